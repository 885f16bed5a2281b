import { renderPicture } from "../api/calls.js";
import { Refusal } from "../api/refusal.js";
import { find, make, onUse } from "../ui/dom.js";
import { duration, whole } from "../ui/format.js";
import { attempt } from "../ui/notices.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Place } from "../places/link.js" */
/** @import { Size } from "../plane/grid.js" */

/** The first run may compile kernels and compute an orbit, so the best of several is shown. */
const RUNS = 3;

/**
 * @param {Place} place
 * @param {Size} size
 * @param {AbortSignal} signal
 */
async function resultCells(place, size, signal) {
  const runs = [];
  try {
    while (runs.length < RUNS) runs.push((await renderPicture(place, size, signal)).usage);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [make("td", { colSpan: 3 }, error.message)];
  }
  const [best] = runs.sort((a, b) => a.totalMs - b.totalMs);
  return [best.localSize, duration(best.kernelMs), duration(best.totalMs)].map((text) => make("td", {}, text));
}

/**
 * Times the view on each device in turn, with one iteration limit for all.
 * @param {Explorer} explorer
 */
export function mountBenchmark(explorer) {
  const table = find("benchmark", HTMLTableElement);
  let running = new AbortController();

  /** @param {AbortSignal} signal */
  async function run(signal) {
    const { view, settings } = explorer.place;
    const { width, height } = explorer.map.canvas;
    const { best, devices } = await explorer.devices;
    const { maxIterations } = (await explorer.probe({}, signal)).usage;
    await explorer.map.progress.until(({ pending }) => !pending);
    const rows = [];
    for (const { key, name } of devices) {
      const localSize = key === (settings.device ?? best) ? settings.localSize : undefined;
      const place = { view, settings: { ...settings, maxIterations, device: key, localSize } };
      const cells = await resultCells(place, { width, height }, signal);
      // The last table stays until this one has a whole row to show.
      rows.push(make("tr", {}, make("th", { scope: "row" }, name), ...cells));
      table.createCaption().textContent = `${width} × ${height} pixels, ${whole(maxIterations)} iterations`;
      table.tBodies[0].replaceChildren(...rows);
      table.hidden = false;
      table.scrollIntoView({ block: "nearest" });
    }
  }

  onUse("benchmark-run", () => {
    running.abort();
    running = new AbortController();
    attempt("Timing the devices", run, running.signal);
  });
}
