import { renderPicture } from "../api/calls.js";
import { homeView, pointAt } from "../plane/view.js";
import { find, onUse, showPicture } from "./dom.js";
import { report } from "./notices.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Observable } from "../observable.js" */
/** @import { Offset } from "../plane/view.js" */

/** Enough to show the set's shape, and few enough to keep up with the cursor. */
const ITERATIONS = 1000;

/**
 * Shows the Julia set of the point under the cursor, or with no cursor that of the centre.
 * @param {Explorer} explorer
 * @param {Observable<boolean>} previewing
 */
export function mountJuliaPreview(explorer, previewing) {
  const { camera, map, settings } = explorer;
  const canvas = find("julia-picture", HTMLCanvasElement);
  const crosshair = find("crosshair", HTMLElement);
  /** @type {Offset | undefined} */
  let cursor;
  let request = new AbortController();
  let rendering = false;
  let stale = false;

  /** @param {Offset} offset */
  const constantAt = (offset = [0, 0]) => pointAt(camera.view.value, offset);

  async function render() {
    const { re, im } = constantAt(cursor);
    const formula = { juliaRe: String(re), juliaIm: String(im), maxIterations: ITERATIONS };
    const julia = { ...settings.value, ...formula, colorPeriod: undefined, antialias: undefined };
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.ceil(side * devicePixelRatio));
    const place = { view: homeView(julia, width / height), settings: julia };
    await showPicture(canvas, (await renderPicture(place, { width, height }, request.signal)).png);
  }

  /** One render at a time: while it runs, later positions replace each other. */
  async function refresh() {
    crosshair.hidden = !previewing.value || cursor !== undefined;
    stale = true;
    if (rendering) return;
    rendering = true;
    while (stale && previewing.value) {
      stale = false;
      const { signal } = request;
      await render().catch((error) => signal.aborted || report(error, "The Julia set cannot be previewed"));
    }
    rendering = false;
  }

  /** @param {Offset} [offset] */
  const pick = (offset) => explorer.enterJulia(constantAt(offset));

  previewing.watch((on) => {
    find("julia-preview", HTMLElement).hidden = !on;
    request.abort();
    request = new AbortController();
    refresh();
  });
  settings.watch(({ juliaRe }) => {
    if (juliaRe === undefined) refresh();
    else previewing.value = false;
  });
  camera.view.watch(refresh);
  map.canvas.addEventListener("pointermove", (event) => {
    cursor = event.pointerType === "touch" ? undefined : map.offsetAt(event);
    refresh();
  });
  map.canvas.addEventListener("pointerleave", () => {
    cursor = undefined;
    refresh();
  });
  onUse("julia-open", () => pick(cursor));
  return { pick };
}
