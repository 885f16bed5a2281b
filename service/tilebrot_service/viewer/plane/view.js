import { Decimal } from "./decimal.js";
import { apply, basisOf, inverse, stretchDigits, turnedTo } from "./orientation.js";

/** @import { Orientation } from "./orientation.js" */
/** @typedef {{re: Decimal, im: Decimal}} Point */
/** @typedef {Point & {span: Decimal} & Orientation} View The API's `region`. */
/** @typedef {[number, number]} Offset Rightward and downward from the window's centre, in window heights. */
/**
 * @typedef {object} Move
 * @property {Offset} [pan] how far the picture slides
 * @property {number} [doublings] how far it zooms in
 * @property {number} [degrees] how far it turns clockwise
 * @property {Offset} [about] what stays put as it zooms and turns
 */

/** Wider views would take hundreds of the largest tiles, and narrower ones tiles past the service's last level. */
export const WIDEST_SPAN = Decimal.parse("32");
export const NARROWEST_SPAN = Decimal.parse("1e-10023");
const SPAN_DIGITS = 7;
const CENTER_DIGITS = 9;

/**
 * How many times the view has been doubled from a span of 4.
 * @param {{span: Decimal}} view
 */
export const depthOf = (view) => 2 - view.span.log2;

/** @param {Decimal} span */
export function clampSpan(span) {
  if (span.log2 > WIDEST_SPAN.log2) return WIDEST_SPAN;
  return span.log2 < NARROWEST_SPAN.log2 ? NARROWEST_SPAN : span;
}

/** @param {number} depth */
export const spanAt = (depth) => clampSpan(Decimal.exp2(2 - depth, SPAN_DIGITS));

/**
 * The power of ten below which digits make no difference to the picture.
 * @param {View} view
 */
const grainOf = (view) => Math.floor(view.span.log10 - stretchDigits(view)) - CENTER_DIGITS;

/**
 * The point of the plane that lies at an offset in the window.
 * @param {View} view
 * @param {Offset} offset
 * @returns {Point}
 */
export function pointAt(view, [right, down]) {
  const [re, im] = apply(basisOf(view), [right, -down]).map((heights) =>
    view.span.times(Decimal.from(heights)).round(grainOf(view)),
  );
  return { re: view.re.plus(re), im: view.im.plus(im) };
}

/**
 * Where in the window a point of the plane lies.
 * @param {View} view
 * @param {Point} point
 * @returns {Offset}
 */
export function offsetOf(view, point) {
  const heights = [point.re.minus(view.re), point.im.minus(view.im)].map((length) => length.over(view.span));
  const [right, up] = apply(inverse(basisOf(view)), heights);
  return [right, -up];
}

/**
 * Whether two views show much the same part of the plane.
 * @param {View} a
 * @param {View} b
 */
export const isNear = (a, b) => Math.abs(depthOf(a) - depthOf(b)) < 0.4 && Math.hypot(...offsetOf(a, b)) < 1;

/**
 * The view without the digits that it cannot show.
 * @param {View} view
 * @returns {View}
 */
export const trimmed = (view) => ({ ...view, re: view.re.round(grainOf(view)), im: view.im.round(grainOf(view)) });

/**
 * The view after a move, or a part of one. Only a pan drops digits, so zooming out and in again finds the same place.
 * @param {View} view
 * @param {Move} move
 * @returns {View}
 */
export function moved(view, { pan, doublings = 0, degrees = 0, about = [0, 0] }, part = 1) {
  const pivot = pointAt(view, about);
  const next = degrees ? turnedTo(view, view.rotation + (view.mirror ? -degrees : degrees) * part) : { ...view };
  if (doublings) next.span = spanAt(depthOf(view) + doublings * part);
  const [right, down] = pan ?? [0, 0];
  const landed = pointAt(next, [about[0] + right * part, about[1] + down * part]);
  next.re = view.re.plus(pivot.re.minus(landed.re));
  next.im = view.im.plus(pivot.im.minus(landed.im));
  return pan ? trimmed(next) : next;
}

/**
 * The view widened, in an upright window, until the square of side `span` fits across it.
 * @param {View} view
 * @param {number} aspect the window's width over its height
 * @returns {View}
 */
export const framed = (view, aspect) =>
  aspect < 1 ? { ...view, span: spanAt(depthOf(view) + Math.log2(aspect)) } : view;
