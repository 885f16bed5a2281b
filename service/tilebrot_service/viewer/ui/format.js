/** Numbers as the viewer shows them. */
import { SUPERSCRIPTS } from "../plane/decimal.js";

/** @import { Decimal } from "../plane/decimal.js" */
/** @import { View } from "../plane/view.js" */

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const LONGEST_COORDINATE = 20;

/** @param {number} value */
export const whole = (value) => WHOLE.format(value);

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds >= 999.5) return `${(milliseconds / 1000).toFixed(milliseconds < 10_000 ? 2 : 1)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 2 : 0)} ms`;
}

/**
 * A positive number of any size, from its logarithm.
 * @param {number} log10
 */
export function magnitude(log10) {
  if (log10 >= -3 && log10 < 5) return ROUGH.format(10 ** log10);
  const [leading, carry] = (10 ** (log10 - Math.floor(log10))).toExponential(1).split("e");
  const power = String(Math.floor(log10) + Number(carry)).replace("-", "⁻");
  return `${leading} × 10${power.replace(/\d/g, (digit) => SUPERSCRIPTS[Number(digit)])}`;
}

/**
 * How many times larger a view shows things than a span of 4 does.
 * @param {View} view
 */
export const magnification = (view) => magnitude(Math.log10(4) - view.span.log10);

/** @param {View} view */
const decimalPlaces = (view) => 4 - Math.floor(view.span.log10);

/**
 * The most characters that a coordinate usually has in this view.
 * @param {View} view
 */
export const coordinateLength = (view) => Math.min("-0.".length + decimalPlaces(view), LONGEST_COORDINATE);

/**
 * A coordinate to the precision of a pixel. A long one loses its middle, since it is the end that changes.
 * @param {Decimal} value
 * @param {View} view
 */
export function coordinate(value, view) {
  const text = String(value.round(-decimalPlaces(view))).replaceAll("-", "−");
  return text.length > LONGEST_COORDINATE ? `${text.slice(0, 9)}…${text.slice(-9)}` : text;
}
