/**
 * How a picture lies in the plane. The API mirrors an offset, stretches it and then turns it. That is the same as to
 * mirror it, turn it and then stretch it along an axis of the plane, which is how it is worked here: while that axis
 * stays put, the picture turns as a whole and its tiles stay good.
 */

/** @typedef {{rotation: number, mirror: boolean, stretch?: number, stretchAngle?: number}} Orientation */
/** @typedef {number[]} Matrix `[a, b, c, d]` takes (u, v) to (a u + b v, c u + d v). */

export const MOST_STRETCH = 2048;
/** An error in the axis is magnified by the square of the stretch, so it needs many more places than a rotation. */
const AXIS_PLACES = 11;
const ROTATION_PLACES = 3;
const DEGREES_A_RADIAN = 180 / Math.PI;

/**
 * @param {number} degrees
 * @param {number} cycle
 * @param {number} places
 */
const wrapped = (degrees, cycle, places) =>
  Number((degrees - cycle * Math.ceil(degrees / cycle - 0.5)).toFixed(places)) + 0;

/** @param {number} degrees */
export const wrapDegrees = (degrees) => wrapped(degrees, 360, ROTATION_PLACES);

/**
 * The angle of a line, from -90 to 90.
 * @param {number} degrees
 */
export const wrapAxis = (degrees) => wrapped(degrees, 180, AXIS_PLACES);

/**
 * Cosine and sine, exact at right angles.
 * @param {number} degrees
 */
export function direction(degrees) {
  const parts = [Math.cos(degrees / DEGREES_A_RADIAN), Math.sin(degrees / DEGREES_A_RADIAN)];
  return degrees % 90 === 0 ? parts.map(Math.round) : parts;
}

/** @type {(matrix: Matrix, vector: number[]) => number[]} */
export const apply = ([a, b, c, d], [u, v]) => [a * u + b * v, c * u + d * v];

/** @type {(second: Matrix, first: Matrix) => Matrix} */
export const product = ([a, b, c, d], [e, f, g, h]) => [a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h];

/**
 * The inverse of a matrix that keeps areas.
 * @param {Matrix} matrix
 * @returns {Matrix}
 */
export const inverse = ([a, b, c, d]) => [d, -b, -c, a].map((part) => part * Math.sign(a * d - b * c));

/**
 * Multiplies lengths along a direction by `factor`, and divides those across it by the same.
 * @param {number} factor
 * @param {number} degrees
 * @returns {Matrix}
 */
export function stretching(factor, degrees) {
  if (factor === 1) return [1, 0, 0, 1];
  const [cos, sin] = direction(degrees);
  const shear = (factor - 1 / factor) * cos * sin;
  return [factor * cos ** 2 + sin ** 2 / factor, shear, shear, factor * sin ** 2 + cos ** 2 / factor];
}

/** @param {Orientation} orientation */
const axisOf = ({ rotation, stretchAngle = 0 }) => wrapAxis(rotation + stretchAngle);

/**
 * The stretch alone, as it acts in the plane.
 * @param {Orientation} orientation
 */
export const stretchOf = (orientation) => stretching(orientation.stretch ?? 1, axisOf(orientation));

/**
 * By how many powers of ten the stretch lengthens one direction.
 * @param {Orientation} orientation
 */
export const stretchDigits = ({ stretch = 1 }) => Math.abs(Math.log10(stretch));

/**
 * From an offset in the picture, rightward and upward, to one in the plane.
 * @param {Orientation} orientation
 */
export function basisOf(orientation) {
  const [cos, sin] = direction(orientation.rotation);
  const flip = orientation.mirror ? -1 : 1;
  return product(stretchOf(orientation), [cos, -sin * flip, sin, cos * flip]);
}

/**
 * The fields for a stretch. No stretch has neither, so that links leave them out.
 * @param {number} stretch
 * @param {number} stretchAngle
 */
export const stretchFields = (stretch = 1, stretchAngle = 0) =>
  stretch === 1 ? { stretch: undefined, stretchAngle: undefined } : { stretch, stretchAngle };

/**
 * A view with the plane stretched as it is in another.
 * @template {Orientation} T
 * @param {T} view
 * @param {Orientation} other
 * @returns {T}
 */
export const stretchedAs = (view, other) => ({
  ...view,
  ...stretchFields(other.stretch, wrapAxis(axisOf(other) - view.rotation)),
});

/**
 * A view whose picture has been turned as a whole.
 * @template {Orientation} T
 * @param {T} view
 * @param {number} degrees
 */
export const turnedTo = (view, degrees) => stretchedAs({ ...view, rotation: wrapDegrees(degrees) }, view);

/**
 * The orientation of a basis that keeps areas, with no more digits than show.
 * @param {Matrix} basis
 * @returns {Orientation}
 */
export function orientationOf(basis) {
  const mirror = basis[0] * basis[3] < basis[1] * basis[2];
  const [a, b, c, d] = product(basis, [1, 0, 0, mirror ? -1 : 1]);
  // Every matrix is a scaled turn plus a scaled reflection. The stretch is the sum of their scales.
  const [turn, reflection] = [Math.atan2(c - b, a + d), Math.atan2(b + c, a - d)].map((r) => r * DEGREES_A_RADIAN);
  const scale = (Math.hypot(c - b, a + d) + Math.hypot(b + c, a - d)) / 2;
  const stretch = Math.min(Number(scale.toPrecision(4)), MOST_STRETCH);
  const rotation = wrapDegrees(turn);
  const axis = wrapped((reflection + turn) / 2, 180, ROTATION_PLACES + Math.ceil(2 * Math.log10(stretch)));
  return { rotation, mirror, ...stretchFields(stretch, wrapAxis(axis - rotation)) };
}
