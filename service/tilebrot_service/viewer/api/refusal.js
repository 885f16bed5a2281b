/** The service's refusals, put in the viewer's words. */

/** @typedef {{detail?: string, errors?: {field: string, detail: string}[]}} Problem */

/**
 * What the panels call the API's fields.
 * @type {Record<string, string>}
 */
const LABELS = {
  body: "",
  region: "the view",
  re: "the real part",
  im: "the imaginary part",
  descriptor: "the size",
  rows: "the height",
  columns: "the width",
  stretchAngle: "the direction of the stretch",
  juliaRe: "the Julia constant’s real part",
  juliaIm: "the Julia constant’s imaginary part",
  maxIterations: "the iteration limit",
  maxPeriod: "the highest period",
  escapeRadius: "the escape radius",
  colorPeriod: "the colour period",
  colorCurve: "the colour curve",
  colorOffset: "the colour offset",
  lightAngle: "the light’s angle",
  shadingStrength: "the shading’s strength",
  insideValue: "the inside colour",
  undecidedValue: "the undecided colour",
  localSize: "the local size",
};
/** Advice that only the writer of a program can take. */
const FOR_PROGRAMS = /\bcurl\b|\/v1\/|\bX-[A-Z]|\bTILEBROT_|\bRetry-After\b|\bmaxPeriod\b/;

/** @type {[RegExp, string][]} */
const PHRASES = [
  [/\bthe body\b/i, "the file"],
  [/^its rows, columns and matrices make/, "is"],
  [/ with any border/, ""],
  [/, so ask for it in parts/, ", but the Poster command has no such limit"],
];

/** @param {string} text */
function plainly(text) {
  const [cause, ...advice] = text.split(/; |\. (?=[A-Z])/);
  const kept = [cause, ...advice.filter((clause) => !FOR_PROGRAMS.test(clause))].join("; ");
  const reworded = PHRASES.reduce((words, [phrase, ours]) => words.replace(phrase, ours), kept);
  return reworded.replace(/(?<!['\w])[a-z]+[A-Z]\w+/g, (name) => LABELS[name]?.replace(/^the /, "") ?? name);
}

/** @param {{field: string, detail: string}} error */
function aboutField({ field, detail }) {
  const name =
    field
      .replace(/\[\d+\]/g, "")
      .split(".")
      .at(-1) ?? "";
  const label = LABELS[name] ?? `the ${name}`;
  const text = plainly(detail);
  // A detail either goes on from the field's name or is a sentence of its own.
  if (/^(must|is|has|needs|takes|may|cannot|does)\b/.test(text)) return `${label || "the file"} ${text}`;
  return label && !/^(a|the) /.test(text) ? `${label}: ${text}` : text;
}

/** @param {string} text */
const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;

/** The service has said no, and asking again will not change that. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {Problem} problem
   */
  constructor(status, { detail = `The service answered with error ${status}`, errors = [] }) {
    super((errors.length ? errors.map(aboutField) : [plainly(detail)]).map(sentence).join(" "));
    this.status = status;
    this.fields = errors.map(({ field }) => field);
  }
}
