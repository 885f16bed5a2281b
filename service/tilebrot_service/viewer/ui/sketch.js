/** Small pictures of whole sets. They are drawn here from the formula's words, which spares the service a kernel each. */

import { ESCAPED, iteratorOf } from "../plane/formula.js";
import { sleep } from "../sleep.js";

/** @import { Formula } from "../plane/formula.js" */
/** @import { View } from "../plane/view.js" */

const STEPS = 40;
/** A whole sketch takes longer than a frame may, so it pauses after this many rows. */
const ROWS_AT_ONCE = 12;
/** @type {WeakMap<HTMLCanvasElement, ImageData>} The last sketch to have been begun on each canvas. */
const latest = new WeakMap();
/** From points that escape at once to those that are slowest to. The set itself stays black. */
const GLOW = [
  [22, 28, 64],
  [58, 92, 180],
  [251, 191, 84],
  [255, 244, 220],
];

/** @param {number} share from 0 to 1 */
function glow(share) {
  const along = Math.min(Math.max(share, 0), 0.999) * (GLOW.length - 1);
  const [from, to] = GLOW.slice(Math.floor(along));
  return from.map((level, channel) => level + (to[channel] - level) * (along % 1));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Formula} formula
 * @param {View} home neither turned nor stretched
 */
export async function sketch(canvas, formula, home) {
  const iterate = iteratorOf(formula);
  const { width, height } = canvas;
  const [re, im, span] = [home.re, home.im, home.span].map((part) => Number(String(part)));
  const [right, down] = [span / height, (home.mirror ? span : -span) / height];
  const picture = new ImageData(width, height);
  latest.set(canvas, picture);
  for (let row = 0; iterate && row < height; row++) {
    if (row % ROWS_AT_ONCE === 0) await sleep(0);
    if (latest.get(canvas) !== picture) return;
    for (let column = 0; column < width; column++) {
      const { count, norm } = iterate(
        re + (column + 0.5 - width / 2) * right,
        im + (row + 0.5 - height / 2) * down,
        STEPS,
      );
      const smooth = count - Math.min(Math.log2(Math.log(norm) / Math.log(ESCAPED)), 1);
      const color = count < STEPS ? glow(Math.log(smooth / 2) / Math.log(STEPS / 2) || 0) : [0, 0, 0];
      picture.data.set([...color, 255], 4 * (row * width + column));
    }
  }
  canvas.getContext("2d")?.putImageData(picture, 0, 0);
}
