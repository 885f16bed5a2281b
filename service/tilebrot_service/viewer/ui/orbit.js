import { iteratorOf } from "../plane/formula.js";
import { apply, basisOf, inverse } from "../plane/orientation.js";
import { depthOf } from "../plane/view.js";
import { find, pathThrough } from "./dom.js";

/** @import { Formula } from "../plane/formula.js" */
/** @import { Extent } from "./placement.js" */
/** @import { Point, View } from "../plane/view.js" */

const MOST_STEPS = 200;
/** Deeper in, an orbit's steps are so much longer than the window that its lines say nothing. */
const DEEPEST = 6;

/** @param {Point} point */
const inDoubles = ({ re, im }) => [re, im].map((part) => Number(String(part)));

/**
 * The first values of `z` for a point.
 * @param {Formula} formula
 * @param {Point} point
 */
export function orbitOf(formula, point) {
  /** @type {number[][]} */
  const orbit = [];
  const [re, im] = inDoubles(point);
  iteratorOf(formula)?.(re, im, MOST_STEPS, (...z) => orbit.push(z));
  return orbit;
}

/**
 * Draws an orbit over the map, if the view is shallow.
 * @param {number[][]} orbit
 * @param {View} view
 * @param {Extent} window
 */
export function drawOrbit(orbit, view, { width, height }) {
  const shown = depthOf(view) < DEEPEST ? orbit : [];
  const [re, im] = shown.length ? inDoubles(view) : [0, 0];
  const [toPicture, scale] = [inverse(basisOf(view)), height * 2 ** (depthOf(view) - 2)];
  const pixels = shown.map(([x, y]) => {
    const [right, up] = apply(toPicture, [x - re, y - im]);
    return [width / 2 + right * scale, height / 2 - up * scale].map((part) => Number(part.toFixed(1)));
  });
  find("orbit-lines", SVGElement).setAttribute("d", pathThrough(pixels));
  find("orbit-dots", SVGElement).setAttribute("d", pixels.map((pixel) => `M${pixel}h0`).join(""));
}
