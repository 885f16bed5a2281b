import { renderPicture } from "../api/calls.js";
import { Refusal } from "../api/request.js";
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
async function bestRun(place, size, signal) {
  const runs = [];
  while (runs.length < RUNS) runs.push((await renderPicture(place, size, signal)).usage);
  return runs.sort((a, b) => a.totalMs - b.totalMs)[0];
}

/**
 * Times the view on each device in turn, with one iteration limit for all.
 * @param {Explorer} explorer
 */
export function mountBenchmark(explorer) {
  const table = find("benchmark", HTMLTableElement);
  const button = find("benchmark-run", HTMLButtonElement);

  /** @param {AbortSignal} signal */
  async function run(signal) {
    const { view, settings } = explorer.place;
    const { width, height } = explorer.map.canvas;
    const { best, devices } = await explorer.devices;
    const { maxIterations } = (await explorer.probe({}, signal)).usage;
    await explorer.map.progress.until(({ pending }) => !pending);
    table.createCaption().textContent = `${width} × ${height} pixels, ${whole(maxIterations)} iterations`;
    table.tBodies[0].replaceChildren();
    table.hidden = false;
    for (const { key, name } of devices) {
      const row = table.tBodies[0].insertRow();
      row.append(make("th", { scope: "row" }, name));
      const localSize = key === (settings.device ?? best) ? settings.localSize : undefined;
      const place = { view, settings: { ...settings, maxIterations, device: key, localSize } };
      try {
        const usage = await bestRun(place, { width, height }, signal);
        row.append(
          ...[usage.localSize, duration(usage.kernelMs), duration(usage.totalMs)].map((t) => make("td", {}, t)),
        );
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        row.append(make("td", { colSpan: 3 }, error.message));
      }
    }
  }

  onUse("benchmark-run", async () => {
    button.disabled = true;
    await attempt("Timing the devices", run);
    button.disabled = false;
  });
}
