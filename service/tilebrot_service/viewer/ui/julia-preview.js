import { renderPicture } from "../api/calls.js";
import { uncover } from "../panels/tabs.js";
import { UNMAPPED } from "../places/settings.js";
import { homeView } from "../plane/home.js";
import { pointAt } from "../plane/view.js";
import { find, onUse, showPicture } from "./dom.js";
import { report } from "./notices.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Observable } from "../observable.js" */
/** @import { Offset, Point } from "../plane/view.js" */

/** Enough to show the set's shape, and few enough to keep up with the cursor. */
const ITERATIONS = 1000;

/**
 * Shows the Julia set of the point where the cursor last was, or with no cursor that of the centre.
 * @param {Explorer} explorer
 * @param {Observable<boolean>} previewing
 */
export function mountJuliaPreview(explorer, previewing) {
  const { camera, map, settings } = explorer;
  const canvas = find("julia-picture", HTMLCanvasElement);
  const [card, crosshair] = ["julia-preview", "crosshair"].map((id) => find(id, HTMLElement));
  /** @type {Offset | undefined} */
  let cursor;
  let hovering = false;
  /** @type {Point | undefined} The constant of the set in the picture. */
  let shown;
  let request = new AbortController();
  let rendering = false;
  let stale = false;

  /** @param {Offset} offset */
  const constantAt = (offset = [0, 0]) => pointAt(camera.view.value, offset);

  async function render() {
    const { re, im } = constantAt(cursor);
    const formula = { juliaRe: String(re), juliaIm: String(im), maxIterations: ITERATIONS };
    const julia = { ...settings.value, ...formula, ...UNMAPPED, antialias: undefined };
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.ceil(side * devicePixelRatio));
    const place = { view: homeView(julia, width / height), settings: julia };
    await showPicture(canvas, (await renderPicture(place, { width, height }, request.signal)).png);
    shown = { re, im };
  }

  function mark() {
    const [right, down] = cursor ?? [0, 0];
    crosshair.hidden = !previewing.value || hovering;
    crosshair.style.translate = `${right * map.bounds.height}px ${down * map.bounds.height}px`;
  }

  /** One render at a time: while it runs, later positions replace each other. */
  async function refresh() {
    mark();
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

  /** @param {Offset} offset */
  const pick = (offset) => explorer.enterJulia(constantAt(offset));

  previewing.watch((on) => {
    card.hidden = !on;
    shown = undefined;
    if (!hovering) cursor = undefined;
    if (on) uncover(card);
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
    hovering = event.pointerType !== "touch";
    cursor = hovering ? map.offsetAt(event) : undefined;
    refresh();
  });
  map.canvas.addEventListener("pointerleave", () => {
    hovering = false;
    mark();
  });
  onUse("julia-open", () => explorer.enterJulia(shown ?? constantAt(cursor)));
  return { pick };
}
