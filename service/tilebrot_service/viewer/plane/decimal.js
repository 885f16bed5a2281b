const LOG2_TEN = Math.log2(10);
const MAX_DIGITS = 20_000;
const NUMBER = /^([+-]?)(\d*)(?:[.,](\d*))?(?:e([+-]?\d+))?$/i;
export const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** @param {number} power */
const tenTo = (power) => 10n ** BigInt(power);

/**
 * Division that rounds down, where BigInt's own rounds towards zero.
 * @param {bigint} top
 * @param {bigint} bottom positive
 */
const floorDivide = (top, bottom) => (top < 0n ? top - bottom + 1n : top) / bottom;

/** @param {string} raised such as ⁻¹² */
const lowered = (raised) => [...raised].map((mark) => (mark === "⁻" ? "-" : SUPERSCRIPTS.indexOf(mark))).join("");

/**
 * The text with a hyphen for each minus sign or dash, an `e` for each `× 10⁶` or `*10^6`, and none of the invisible marks
 * that come with copied text.
 * @param {string} text
 */
export const withPlainSigns = (text) =>
  text
    .replace(/[\u2010-\u2015\u2212\uff0d]/g, "-")
    .replace(/\p{Cf}/gu, "")
    .replace(/[⁻⁰¹²³⁴-⁹]+/g, (raised) => `^${lowered(raised)}`)
    .replace(/\s*[×x*·]\s*10\s*\^/g, "e")
    .replace(/(?<![\d.,])10\s*\^/g, "1e");

/** An exact number of any length, `digits * 10 ** exponent`. Decimal, so that a link holds it without loss. */
export class Decimal {
  /**
   * @param {bigint} digits
   * @param {number} exponent
   */
  constructor(digits, exponent = 0) {
    this.digits = digits;
    this.exponent = exponent;
  }

  /**
   * Reads a number as people type it. Spaces may break up a long one.
   * @param {string} text
   */
  static parse(text) {
    const typed = withPlainSigns(text).replace(/\s/g, "");
    const shown = typed.length > 24 ? `${typed.slice(0, 24)}…` : typed;
    const [, sign, whole = "", fraction = "", power = "0"] = NUMBER.exec(typed) ?? [];
    if (!whole && !fraction) throw new Error(`“${shown}” is not a number.`);
    if (THOUSANDS.test(typed)) {
      throw new Error(`“${shown}” could be thousands or a fraction. Leave the comma out, or use a point.`);
    }
    const exponent = Number(power) - fraction.length;
    if (Math.max(-exponent, (whole + fraction).length + Math.max(exponent, 0) - 1) > MAX_DIGITS) {
      throw new Error(`“${shown}” has more than ${MAX_DIGITS} digits when written out.`);
    }
    return new Decimal(BigInt(sign + whole + fraction), exponent);
  }

  /** @param {number} value */
  static from(value) {
    return Decimal.parse(value.toExponential());
  }

  /**
   * `2 ** power`, far past the range of a double.
   * @param {number} power
   * @param {number} significant digits to keep
   */
  static exp2(power, significant) {
    const exponent = Math.floor(power / LOG2_TEN) - significant + 1;
    return new Decimal(BigInt(Math.round(2 ** (power - exponent * LOG2_TEN))), exponent);
  }

  get sign() {
    return Math.sign(Number(this.digits));
  }

  /** The binary logarithm of the magnitude, and -Infinity for zero. */
  get log2() {
    const hex = (this.digits < 0n ? -this.digits : this.digits).toString(16);
    const head = hex.slice(0, 13);
    return Math.log2(Number.parseInt(head, 16)) + 4 * (hex.length - head.length) + this.exponent * LOG2_TEN;
  }

  get log10() {
    return this.log2 / LOG2_TEN;
  }

  /**
   * @param {Decimal} other
   * @returns {Decimal}
   */
  plus(other) {
    if (other.digits === 0n) return this;
    const [fine, coarse] = this.exponent < other.exponent ? [this, other] : [other, this];
    return new Decimal(fine.digits + coarse.digits * tenTo(coarse.exponent - fine.exponent), fine.exponent);
  }

  /** @param {Decimal} other */
  minus(other) {
    return this.plus(new Decimal(-other.digits, other.exponent));
  }

  /** @param {Decimal} other */
  times(other) {
    return new Decimal(this.digits * other.digits, this.exponent + other.exponent);
  }

  /**
   * The quotient as a double, good to about ten digits.
   * @param {Decimal} other
   */
  over(other) {
    return this.sign * other.sign * 2 ** (this.log2 - other.log2);
  }

  /**
   * The nearest multiple of `10 ** exponent`.
   * @param {number} exponent
   * @returns {Decimal}
   */
  round(exponent) {
    if (exponent <= this.exponent) return this;
    const unit = tenTo(exponent - this.exponent);
    return new Decimal(floorDivide(this.digits + unit / 2n, unit), exponent);
  }

  /**
   * `floor(this / divisor * 2 ** bits)`
   * @param {number} bits not negative
   * @param {Decimal} divisor positive
   */
  toFixedPoint(bits, divisor = new Decimal(1n)) {
    const exponent = this.exponent - divisor.exponent;
    const top = (this.digits << BigInt(bits)) * tenTo(Math.max(exponent, 0));
    return floorDivide(top, divisor.digits * tenTo(Math.max(-exponent, 0)));
  }

  /** Every digit, with an exponent only where that saves a long run of zeros. */
  toString() {
    if (this.digits === 0n) return "0";
    const sign = this.digits < 0n ? "-" : "";
    const all = this.digits.toString().slice(sign.length);
    const point = all.length + this.exponent;
    let end = all.length;
    while (all[end - 1] === "0") end--;
    const kept = all.slice(0, end);
    if (point < -4 || point > 15) return `${sign}${kept[0]}${end > 1 ? "." : ""}${kept.slice(1)}e${point - 1}`;
    if (point <= 0) return `${sign}0.${"0".repeat(-point)}${kept}`;
    return sign + (point >= end ? kept.padEnd(point, "0") : `${kept.slice(0, point)}.${kept.slice(point)}`);
  }

  toJSON() {
    return this.toString();
  }
}
