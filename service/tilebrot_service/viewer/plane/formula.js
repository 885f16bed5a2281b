/** A formula's words, followed in doubles. That is enough for sketches of whole sets and for shallow orbits. */

/** @typedef {{formula?: string, power?: number, juliaRe?: string, juliaIm?: string}} Formula */
/** @typedef {{name: string, words: string, home: {re: string, im: string, span: string}}} NamedFormula */
/** @typedef {{x: number, y: number, keptX: number, keptY: number}} Registers */

export const DEFAULT_FORMULA = "mandelbrot";
/** Orbits are followed until `abs(z) ** 2` passes this. */
export const ESCAPED = 64;
export const HIGHEST_POWER = 16;
/** A comma in braces is a decimal comma. */
export const STEP_SEPARATOR = /,(?![^{}]*\})/;

/** @type {Map<string, NamedFormula>} */
const named = new Map();

/** @param {NamedFormula[]} formulas as the service lists them */
export function learnFormulas(formulas) {
  for (const formula of formulas) named.set(formula.name, formula);
  return formulas;
}

/**
 * The formula in lower case with single spaces, and each step that is a name spelt as one.
 * @param {string} text
 */
export function tidyFormula(text) {
  const steps = text.toLowerCase().replaceAll("\u2212", "-").split(STEP_SEPARATOR);
  const tidy = (/** @type {string} */ step) => {
    const words = (step.match(/rot\s*\{[^{}]*\}|[^\s+]+/g) ?? []).map((word) => word.replace(/\s/g, ""));
    const name = words.join("-").replaceAll("_", "-");
    return named.has(name) ? name : words.join(" ");
  };
  return steps.map(tidy).join(",");
}

/** @param {Formula} formula */
export const namedFormula = ({ formula = DEFAULT_FORMULA }) => named.get(tidyFormula(formula));

/**
 * The words of each step.
 * @param {Formula} formula
 */
export const stepsOf = ({ formula = "pow" }) =>
  tidyFormula(formula)
    .split(STEP_SEPARATOR)
    .map((step) => (named.get(step)?.words ?? step).split(" "));

/**
 * Whether the formula keeps angles. Only a fold can leave a part of the set distorted.
 * @param {Formula} formula
 */
export const isConformal = (formula) => !stepsOf(formula).some((words) => words.some((word) => word.startsWith("abs")));

/**
 * What `rot{DEGREES}` multiplies by, rounded to float32 as the API says. Any other word gives nothing.
 * @param {string} word
 */
function factorOf(word) {
  const degrees = Number(/^rot\{(.+)\}$/.exec(word)?.[1].replace(",", "."));
  if (Number.isNaN(degrees)) return undefined;
  const angle = Math.fround(Math.fround(Math.fround(degrees) * Math.fround(Math.PI)) / 180);
  return [Math.cos(angle), Math.sin(angle)].map(Math.fround);
}

/** @type {(z: Registers, x: number, y: number) => void} */
function multiply(z, x, y) {
  const real = z.x * x - z.y * y;
  z.y = z.x * y + z.y * x;
  z.x = real;
}

/** @type {(z: Registers, power: number) => void} */
function raise(z, power) {
  const { x, y } = z;
  for (let degree = 1; degree < power; degree++) multiply(z, x, y);
}

/** @type {Map<string, (z: Registers, power: number) => unknown>} */
const OPERATIONS = new Map([
  ["absx", (z) => (z.x = Math.abs(z.x))],
  ["absy", (z) => (z.y = Math.abs(z.y))],
  ["negx", (z) => (z.x = -z.x)],
  ["negy", (z) => (z.y = -z.y)],
  ["pow", raise],
  ["sqr", (z) => raise(z, 2)],
  ["store", (z) => Object.assign(z, { keptX: z.x, keptY: z.y })],
  ["mul", (z) => multiply(z, z.keptX, z.keptY)],
]);

/** @param {string} word */
function operationOf(word) {
  const factor = factorOf(word);
  return factor ? (/** @type {Registers} */ z) => multiply(z, factor[0], factor[1]) : OPERATIONS.get(word);
}

/**
 * A function that follows a point for at most so many steps, shows each `z` to `visit`, and gives the number of steps
 * and the last `abs(z) ** 2`. There is none for a formula that is not understood.
 * @param {Formula} formula
 */
export function iteratorOf(formula) {
  const { power = 2, juliaRe, juliaIm } = formula;
  const steps = stepsOf(formula).map((words) => words.map(operationOf));
  if (power > HIGHEST_POWER || steps.flat().includes(undefined)) return undefined;
  const julia = juliaRe === undefined ? undefined : [Number(juliaRe), Number(juliaIm)];
  /**
   * @param {number} re
   * @param {number} im
   * @param {number} most
   * @param {(re: number, im: number) => void} [visit]
   */
  return (re, im, most, visit) => {
    const [addX, addY] = julia ?? [re, im];
    const z = { x: re, y: im, keptX: re, keptY: im };
    for (let count = 0; ; count++) {
      const norm = z.x * z.x + z.y * z.y;
      visit?.(z.x, z.y);
      if (count === most || norm > ESCAPED) return { count, norm };
      for (const operation of steps[count % steps.length]) operation?.(z, power);
      z.keptX = z.x += addX;
      z.keptY = z.y += addY;
    }
  };
}
