/** The view of a whole set. */
import { Decimal } from "./decimal.js";
import { DEFAULT_FORMULA, iteratorOf, namedFormula } from "./formula.js";
import { clampSpan } from "./view.js";

/** @import { Formula } from "./formula.js" */
/** @import { View } from "./view.js" */
/** @typedef {{re: number, im: number, width: number, height: number}} Box */

/** A link that gives no place means one of these two, so they must not change. */
const MANDELBROT = { re: -0.7, im: 0, width: 3, height: 2.8 };
const CENTERED = { re: 0, im: 0, width: 3.6, height: 3 };

/** Every set lies within 2 of 0. So few steps leave its threads thick enough for a coarse grid to meet. */
const SURVEY = { reach: 2.2, spacing: 0.05, steps: 9, margin: 0.5 };
/** A set that hangs this far below the real axis, as the Burning Ship does, is known the other way up. */
const HANGING = -0.25;

/**
 * The box round the points that are slow to escape.
 * @param {Formula} formula
 * @returns {Box}
 */
function surveyed(formula) {
  const iterate = iteratorOf(formula);
  const { reach, spacing, steps, margin } = SURVEY;
  const along = Array.from({ length: 1 + Math.round((2 * reach) / spacing) }, (_, index) => index * spacing - reach);
  const slow = along.flatMap((re) =>
    along.filter((im) => iterate?.(re, im, steps).count === steps).map((im) => [re, im]),
  );
  if (!slow.length) return CENTERED;
  const [[re, width], [im, height]] = [0, 1].map((axis) => {
    const [low, high] = [Math.min, Math.max].map((end) => end(...slow.map((point) => point[axis])));
    return [Number(((low + high) / 2).toFixed(1)), high - low + margin];
  });
  return { re, im, width, height };
}

/**
 * @param {Formula} formula
 * @returns {Box}
 */
function boxOf(formula) {
  const { formula: text = DEFAULT_FORMULA, power = 2, juliaRe } = formula;
  if (juliaRe !== undefined) return CENTERED;
  if (text === DEFAULT_FORMULA) return power === 2 ? MANDELBROT : CENTERED;
  const home = power === 2 && namedFormula(formula)?.home;
  if (!home) return surveyed(formula);
  return { re: Number(home.re), im: Number(home.im), width: Number(home.span), height: Number(home.span) };
}

/**
 * @param {Formula} formula
 * @param {number} aspect the window's width over its height
 * @returns {View}
 */
export function homeView(formula, aspect) {
  const { re, im, width, height } = boxOf(formula);
  const span = clampSpan(Decimal.parse(Math.max(height, width / aspect).toFixed(1)));
  return { re: Decimal.from(re), im: Decimal.from(im), span, rotation: 0, mirror: im < HANGING };
}
