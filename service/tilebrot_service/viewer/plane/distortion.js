/**
 * Finds the stretch under which a picture's edges face every way alike. The slopes of `smooth` lie across the edges, and
 * a stretch bends their directions towards one axis. Tyler's estimator of shape recovers it from the directions alone.
 */
import { apply, basisOf, orientationOf, product, stretching } from "./orientation.js";

/** @import { Matrix, Orientation } from "./orientation.js" */

const FEWEST_SLOPES = 50;
/** A larger difference has been measured across detail, and its direction is noise. */
const STEEPEST = 0.5;
const PASSES = 30;
/** Slopes that are all parallel would ask for an endless stretch. */
const MOST_AT_ONCE = 16;

/** @param {ArrayLike<number>} smooth three pictures in turn: as it lies, a little to the right, and as little upward */
function slopesIn(smooth) {
  const size = smooth.length / 3;
  const slopes = Array.from({ length: size }, (_, at) => [1, 2].map((n) => smooth[n * size + at] - smooth[at]));
  return slopes.filter((slope) => slope.some(Boolean) && Math.hypot(...slope) < STEEPEST);
}

/**
 * One pass of the estimator: the stretch that evens out the directions' second moments. It looks at the steeper half of
 * the slopes, which are those beside the set.
 * @param {number[][]} all
 */
function evening(all) {
  const median = Float64Array.from(all, ([x, y]) => x * x + y * y).sort()[all.length >> 1];
  const slopes = all.filter(([x, y]) => x * x + y * y >= median);
  let [cosines, sines] = [0, 0];
  for (const [x, y] of slopes) {
    cosines += (x * x - y * y) / (x * x + y * y);
    sines += (2 * x * y) / (x * x + y * y);
  }
  const bias = Math.min(Math.hypot(cosines, sines) / slopes.length, 0.99);
  return stretching(((1 - bias) / (1 + bias)) ** 0.25, (Math.atan2(sines, cosines) * 90) / Math.PI);
}

/**
 * The orientation that shows the measured picture undistorted, and by what factor that changes its stretch. There is
 * none if the picture has too little detail.
 * @param {Orientation} orientation
 * @param {ArrayLike<number>} smooth as `slopesIn` takes it
 */
export function undistorted(orientation, smooth) {
  let slopes = slopesIn(smooth);
  if (slopes.length < FEWEST_SLOPES) return undefined;
  /** @type {Matrix} */
  let correction = [1, 0, 0, 1];
  for (let pass = 0; pass < PASSES; pass++) {
    const step = evening(slopes);
    slopes = slopes.map((slope) => apply(step, slope));
    correction = product(correction, step);
  }
  // Of the corrections that do the same, the one with no turn of its own moves the picture least.
  const { stretch = 1, stretchAngle = 0, rotation } = orientationOf(correction);
  const factor = Math.min(stretch, MOST_AT_ONCE);
  const basis = product(basisOf(orientation), stretching(factor, rotation + stretchAngle));
  return { orientation: orientationOf(basis), factor };
}
