/** Positions as people copy them: from a web page, a forum, another program's file or the viewer itself. */
import { Decimal, withPlainSigns } from "../plane/decimal.js";

/** @typedef {{re?: string, im?: string, span?: string}} TypedPosition */

/** What each part may be called, the likeliest first: a `.kfr` file has `real` beside `Re`, with another meaning. */
const LABELS = {
  re: ["re", "real", "x", "cx"],
  im: ["im", "imag", "imaginary", "y", "cy"],
  span: ["span"],
  radius: ["radius"],
  zoom: ["zoom", "magnification", "magn", "mag"],
  point: ["c", "center", "centre", "position", "point"],
};
/** Any word is a label before a colon or an equals sign, and the known ones are also before a number. */
const LABEL = new RegExp(
  String.raw`(?<![\p{L}\d])(\p{L}\w*)(?: part| axis| factor|\([cz]\))?` +
    String.raw`(?:["']?\s*[:=]|(?<=\b(?:${Object.values(LABELS).flat().join("|")}))\s+(?=[-+.\d]))`,
  "iu",
);
/** Where a value ends, if it does before the next label: a link's next field, a file's section or a line of words. */
const AFTER_VALUE = /[&#}]|\n\s*(?:\[|\p{L}{2})|[\p{L}_]+\.$/u;
const WRAPPING = /^[\s"'([{]+|[\s"')\]},;]+$|\\/g;
const ZOOM_DIGITS = 10;

/**
 * The numbers in a list. Blanks also break up a long number, so they part two only where one could not go on.
 * @param {string} text
 */
function listed(text) {
  const items = text.split(text.includes(".") ? /[;,]/ : /;|,(?=[\s+-])/);
  /** @type {string[]} */
  const numbers = [];
  for (const item of items) {
    for (const [index, piece] of item.trim().split(/\s+/).entries()) {
      const before = (index && numbers.at(-1)) || "";
      const begun = /^[+-]?$|e[+-]?$/i.test(before);
      const goesOn = /[.,e]/i.test(before) ? !/^[+-]|[.,]/.test(piece) : /^(\d{3}(?!\d)|e)/i.test(piece);
      // After a point, a round number such as 1e6 is more likely a zoom than the end of the imaginary part.
      const isThird = numbers.length === 2 && /^\de/i.test(piece);
      if (index && (begun || (goesOn && !isThird))) numbers[numbers.length - 1] += piece;
      else numbers.push(piece);
    }
  }
  return numbers;
}

/** @param {string} text */
const withoutUnit = (text) => text.replace(/[ij]$/i, "");

/**
 * `a + bi` or `a, b`. A single real number gives nothing.
 * @param {string} text
 * @returns {TypedPosition | undefined}
 */
function readPoint(text) {
  const numbers = listed(text);
  if (numbers.length === 2 && !/^[+-]?[ij]/i.test(numbers[1])) return { re: numbers[0], im: withoutUnit(numbers[1]) };
  const [, re, sign, before, after] =
    /^(?:([^i]*[^ie])(?=[+-]))?([+-]?)(?:([^i]*?)\*?[ij]|[ij]\*?([^i]+))$/i.exec(text.replace(/\s/g, "")) ?? [];
  if (sign !== undefined && !/,[\sij]|;/i.test(text)) return { re: re ?? "0", im: sign + (before || after || "1") };
  if (numbers.length > 2) throw new Error("Of three numbers it is unclear which is which. Label them Re, Im and Zoom.");
  return numbers.length === 2 ? { re: numbers[0], im: numbers[1] } : undefined;
}

/** @param {string} text */
function spanOfZoom(text) {
  const bare = text.replace(/^[×x]|[×x]$/i, "");
  const zoom = Decimal.parse(/^\d{1,3}(,\d{3}){2,}$/.test(bare) ? bare.replaceAll(",", "") : bare);
  if (zoom.sign <= 0) throw new Error("The zoom must be more than 0.");
  return String(Decimal.exp2(2 - zoom.log2, ZOOM_DIGITS));
}

/**
 * The parts of a position in a text, or nothing if it is just one number. Each part is still to be read as a number,
 * and is given whole, so that a fault in it is reported and not cut off.
 * @param {string} typed
 * @returns {TypedPosition | undefined}
 */
export function splitPosition(typed) {
  const [unlabelled, ...rest] = withPlainSigns(typed).split(LABEL);
  const values = rest.map((part, at) =>
    at % 2 ? part.split(AFTER_VALUE)[0].replace(WRAPPING, "") : part.toLowerCase(),
  );
  /** @param {string[]} labels */
  const labelled = (labels) => {
    const at = labels.map((label) => values.indexOf(label)).find((index) => index % 2 === 0);
    return at === undefined ? undefined : values[at + 1];
  };
  const [re, im, span, radius, zoom] = [LABELS.re, LABELS.im, LABELS.span, LABELS.radius, LABELS.zoom].map((labels) => {
    const value = labelled(labels);
    if (value && listed(value).length > 1) throw new Error(`There are two numbers for ${labels[0]}, and it takes one.`);
    return value?.replace(/\s/g, "");
  });
  const point =
    re === undefined && im === undefined
      ? readPoint(labelled(LABELS.point) ?? unlabelled.replace(WRAPPING, ""))
      : { re, im: im && withoutUnit(im) };
  const diameter = radius && String(Decimal.parse(radius).times(new Decimal(2n)));
  const height = span ?? (zoom ? spanOfZoom(zoom) : diameter);
  return point || height ? { ...point, span: height } : undefined;
}
