import { formulaOf, writeSettings } from "../places/settings.js";
import { homeView } from "../plane/home.js";
import { depthOf, offsetOf, pointAt, spanAt, trimmed } from "../plane/view.js";
import { find, pathThrough } from "./dom.js";
import { sketch } from "./sketch.js";

/** @import { Explorer } from "../explorer.js" */

/** It appears once the view is this many doublings into the whole set. */
const SHALLOWEST = 1.5;
/** A window that is smaller than this share of the minimap is marked by a ring. */
const SMALLEST_OUTLINE = 0.05;
/** A click can aim no better than at a view this many doublings deep. */
const DEEPEST_AIM = 4;
const CORNERS = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, 1],
];

/**
 * The whole set in a corner, with the window's outline on it. A click goes to that part of the set.
 * @param {Explorer} explorer
 */
export async function mountMinimap({ camera, map, settings, formulas }) {
  const card = find("minimap", HTMLElement);
  const canvas = find("minimap-picture", HTMLCanvasElement);
  const [outline, ring] = ["minimap-outline", "minimap-ring"].map((id) => find(id, SVGElement));
  const wanted = find("minimap-shown", HTMLInputElement);
  await formulas;
  let home = homeView({}, 1);
  /** What `home` and the picture are of. */
  let [surveyed, sketched] = ["", ""];

  function follow() {
    const view = camera.view.value;
    const formula = formulaOf(settings.value);
    const subject = JSON.stringify([writeSettings(formula), view.mirror]);
    if (subject !== surveyed) [home, surveyed] = [{ ...homeView(formula, 1), mirror: view.mirror }, subject];
    card.hidden = !wanted.checked || depthOf(view) < depthOf(home) + SHALLOWEST;
    if (card.hidden) return;
    if (subject !== sketched) sketch(canvas, formula, home);
    sketched = subject;

    const center = offsetOf(home, view);
    const isSmall = view.span.over(home.span) * Math.max(view.stretch ?? 1, 1 / (view.stretch ?? 1)) < SMALLEST_OUTLINE;
    const corners = isSmall
      ? []
      : CORNERS.map(([x, y]) => offsetOf(home, pointAt(view, [(x * map.aspect) / 2, y / 2])));
    outline.setAttribute("d", isSmall ? "" : `${pathThrough(corners)}Z`);
    ring.setAttribute("transform", `translate(${center}) scale(${Number(isSmall)})`);
  }

  for (const source of [camera.view, settings]) source.watch(follow);
  new ResizeObserver(follow).observe(map.canvas);
  wanted.addEventListener("change", follow);
  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    const point = pointAt(home, [offsetX / canvas.clientWidth - 0.5, offsetY / canvas.clientHeight - 0.5]);
    const span = spanAt(Math.min(depthOf(camera.goal), depthOf(home) + DEEPEST_AIM));
    camera.fly(trimmed({ ...camera.goal, ...point, span }));
  });
}
