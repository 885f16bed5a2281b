import { measurePoint } from "../api/calls.js";
import { revealMap } from "../panels/tabs.js";
import { Decimal } from "../plane/decimal.js";
import { offsetOf, pointAt } from "../plane/view.js";
import { find, onUse, showFacts } from "./dom.js";
import { coordinate, magnitude, whole } from "./format.js";
import { copy } from "./hand-over.js";
import { report } from "./notices.js";
import { drawOrbit, orbitOf } from "./orbit.js";
import { placeCard } from "./placement.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Offset, Point } from "../plane/view.js" */

const OBSTACLES = "header, footer, .panel, #tools .surface, #minimap, #messages .notice";

/**
 * @param {Awaited<ReturnType<typeof measurePoint>>} measures
 * @param {Decimal} pixel
 * @returns {Record<string, string>}
 */
function describe({ limit, undecided, count, distance }, pixel) {
  if (count === undefined) return { Count: undecided ? `Undecided after ${whole(limit)}` : "Inside the set" };
  const log10 = Math.log10(distance);
  return { Count: whole(count), Distance: magnitude(log10 + pixel.log10), "In pixels": magnitude(log10) };
}

/**
 * A pin in the map, with the count, distance and orbit of its point.
 * @param {Explorer} explorer
 */
export function mountInspector(explorer) {
  const { camera, map, settings } = explorer;
  const [pin, card, facts] = ["pin", "inspector", "inspector-facts"].map((id) => find(id, HTMLElement));
  /** @type {{point: Point, orbit: number[][], request: AbortController} | undefined} */
  let pinned;

  function close() {
    pinned?.request.abort();
    pinned = undefined;
    pin.hidden = card.hidden = true;
    drawOrbit([], camera.view.value, map.bounds);
  }

  function place() {
    if (!pinned) return;
    const { width, height } = map.bounds;
    const [right, down] = offsetOf(camera.view.value, pinned.point);
    const [x, y] = [width / 2 + right * height, height / 2 + down * height];
    if (!(x >= 0 && x <= width && y >= 0 && y <= height)) return close();
    const obstacles = [...document.querySelectorAll(OBSTACLES)].map((each) => each.getBoundingClientRect());
    const { left, top } = placeCard(card.getBoundingClientRect(), [x, y], map.bounds, obstacles);
    pin.style.translate = `${x}px ${y}px`;
    card.style.translate = `${left}px ${top}px`;
    drawOrbit(pinned.orbit, camera.view.value, map.bounds);
  }

  /** @param {Offset} offset */
  async function open(offset) {
    close();
    revealMap();
    const view = camera.view.value;
    const point = pointAt(view, offset);
    const pixel = view.span.times(Decimal.from(1 / map.bounds.height));
    const request = new AbortController();
    /** @param {Record<string, string>} measures */
    const show = (measures) => {
      showFacts(facts, { Re: coordinate(point.re, view), Im: coordinate(point.im, view), ...measures });
      place();
    };
    pinned = { point, orbit: orbitOf(settings.value, point), request };
    pin.hidden = card.hidden = false;
    show({ Count: "…" });
    try {
      const onePixel = { view: { ...view, ...point, span: pixel }, settings: settings.value };
      show(describe(await measurePoint(onePixel, request.signal), pixel));
    } catch (error) {
      if (request.signal.aborted) return;
      close();
      report(error, "The point cannot be measured");
    }
  }

  camera.view.watch(place);
  settings.watch(close);
  const resizing = new ResizeObserver(place);
  for (const element of [map.canvas, ...document.querySelectorAll(".panel, #messages")]) resizing.observe(element);
  onUse("inspector-close", close);
  onUse("inspector-copy", () => copy(`re: ${pinned?.point.re}\nim: ${pinned?.point.im}\n`, "the point"));
  onUse("inspector-julia", () => pinned && explorer.enterJulia(pinned.point));
  return { open, close };
}
