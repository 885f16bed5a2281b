/**
 * The way from one view to another that van Wijk and Nuij describe in "Smooth and efficient zooming and panning": half
 * a circle over the plane, with the span as height. At parameter r the span goes as 1 / cosh r and the position as
 * tanh r. It is worked in logarithms, because the two ends may differ by thousands of digits.
 */
import { Decimal } from "./decimal.js";
import { inverse, stretchDigits, stretchedAs, stretchOf, turnedTo, wrapDegrees } from "./orientation.js";
import { depthOf, spanAt, trimmed } from "./view.js";

/** @import { View } from "./view.js" */

/** A longer way than this, in doublings, would pass as a flicker. It is cut to its start and its approach. */
const LONGEST = 48;
const BEFORE_CUT = 6;
const AFTER_CUT = 26;

/** @param {number} r */
const log2Cosh = (r) => (Math.abs(r) + Math.log1p(Math.exp(-2 * Math.abs(r)))) / Math.LN2 - 1;
/** @param {number} r not negative */
const log2Sinh = (r) => (r + Math.log(-Math.expm1(-2 * r))) / Math.LN2 - 1;

/**
 * asinh(top / 2 ** log2Bottom)
 * @param {Decimal} top
 * @param {number} log2Bottom
 */
function asinhOver(top, log2Bottom) {
  const log2 = top.log2 - log2Bottom;
  return top.sign * (log2 > 30 ? (log2 + 1) * Math.LN2 : Math.asinh(2 ** log2));
}

/** @typedef {{length: number, at: (travelled: number) => View}} Path Lengths are in doublings. */

/**
 * @param {View} from
 * @param {View} to with the same stretch
 * @returns {Path}
 */
function arc(from, to) {
  const [re, im] = [to.re.minus(from.re), to.im.minus(from.im)];
  if (re.sign === 0 && im.sign === 0) {
    const rise = depthOf(to) - depthOf(from);
    return { length: Math.abs(rise), at: (gone) => ({ ...to, span: spanAt(depthOf(from) + Math.sign(rise) * gone) }) };
  }
  const [a, b, c, d] = inverse(stretchOf(from)).map(Decimal.from);
  const [across, up] = [re.times(a).plus(im.times(b)), re.times(c).plus(im.times(d))];
  // Doubling the distance makes the top of the arc just high enough to show both ends.
  const apartSquared = across.times(across).plus(up.times(up)).times(new Decimal(4n));
  const growth = to.span.times(to.span).minus(from.span.times(from.span));
  const start = -asinhOver(growth.plus(apartSquared), 1 + from.span.log2 + apartSquared.log2 / 2);
  const end = -asinhOver(growth.minus(apartSquared), 1 + to.span.log2 + apartSquared.log2 / 2);
  if (end - start < 1e-6) return { length: 0, at: () => to };

  return {
    length: (end - start) / Math.LN2,
    at(travelled) {
      const r = start + travelled * Math.LN2;
      const span = spanAt(depthOf(from) - log2Cosh(start) + log2Cosh(r));
      // Measuring from the end on this side of the top keeps the error far below a pixel.
      const [base, sign, gap, far] = r < 0 ? [from, 1n, r - start, end] : [to, -1n, end - r, start];
      if (gap <= 0) return { ...base, span };
      const log2Share = log2Sinh(gap) + log2Cosh(far) - log2Sinh(end - start) - log2Cosh(r);
      const share = Decimal.exp2(log2Share, 12).times(new Decimal(sign));
      return { ...base, re: base.re.plus(re.times(share)), im: base.im.plus(im.times(share)), span };
    },
  };
}

/**
 * @param {View} from
 * @param {View} to
 * @returns {{length: number, at: (part: number) => View}} its length in doublings, and the view from 0 to 1
 */
export function flightPath(from, to) {
  // Each stretch has tiles of its own, so the whole way is flown in one of them.
  const milder = stretchDigits(from) < stretchDigits(to) ? from : to;
  const whole = arc(stretchedAs(from, milder), stretchedAs(to, milder));
  const length = whole.length > LONGEST ? BEFORE_CUT + AFTER_CUT : whole.length;
  const turn = wrapDegrees(to.rotation - from.rotation);
  return {
    length,
    at(part) {
      if (part >= 1) return to;
      const gone = part * length;
      const view = whole.at(gone > BEFORE_CUT ? gone + whole.length - length : gone);
      return trimmed({ ...turnedTo(view, from.rotation + turn * part), mirror: to.mirror });
    },
  };
}
