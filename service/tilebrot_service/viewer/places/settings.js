import { Decimal } from "../plane/decimal.js";
import { DEFAULT_FORMULA, tidyFormula } from "../plane/formula.js";

/**
 * The render fields that the viewer keeps, as the API takes them. One that is absent has the service's default.
 * @typedef {object} Settings
 * @property {string} [formula]
 * @property {number} [power]
 * @property {string} [juliaRe]
 * @property {string} [juliaIm]
 * @property {number} [maxIterations]
 * @property {number} [escapeRadius]
 * @property {string} [palette]
 * @property {number | "fit" | "equalize"} [colorPeriod]
 * @property {string} [colorCurve] numbers with commas between, or "equalize"
 * @property {number} [colorOffset]
 * @property {string} [shading]
 * @property {number} [lightAngle]
 * @property {number} [shadingStrength]
 * @property {number} [antialias]
 * @property {string} [insideValue]
 * @property {string} [undecidedValue]
 * @property {string} [device]
 * @property {number[]} [localSize]
 */
/** @typedef {keyof Settings} SettingName */

export const DEFAULT_LIGHT_ANGLE = 135;
/** The changes that bring back the default mapping from counts to colours. */
export const UNMAPPED = { colorPeriod: undefined, colorCurve: undefined };

/** @param {string} text */
export function readNumber(text) {
  const value = Number(Decimal.parse(text).toString());
  if (!Number.isFinite(value)) throw new Error(`“${text}” is too large.`);
  return value;
}

/** @param {string} text */
export const readDegrees = (text) => readNumber(text.replace("°", ""));

/**
 * Reads the words that ask for colours to be worked out from the view, and leaves other texts to `read`.
 * @param {(text: string) => unknown} read
 */
const orWorkedOut = (read) => (/** @type {string} */ text) =>
  /^(fit|equali[sz]e)$/.test(text) ? text.replace("ise", "ize") : read(text);

/** @param {string} text */
const readExact = (text) => Decimal.parse(text).toString();

/** @param {string} text */
function readShape(text) {
  const match = /^(\d+)\s*[x×,]\s*(\d+)$/.exec(text);
  if (!match) throw new Error(`“${text}” is not a shape such as 8x8.`);
  return match.slice(1).map(Number);
}

/**
 * A name, or colours as `rrggbb,rrggbb`.
 * @param {string} text
 */
function readPalette(text) {
  const words = text.match(/[^\s,#]+/g);
  return words?.map((word) => (/^[0-9a-f]{3}$/.test(word) ? word.replace(/./g, "$&$&") : word)).join(",");
}

/**
 * How each is read, and the text that means its default. Their ranges are the service's to check.
 * @type {Record<SettingName, {read: (text: string) => unknown, usual?: string}>}
 */
const FIELDS = {
  formula: { read: tidyFormula, usual: DEFAULT_FORMULA },
  power: { read: readNumber, usual: "2" },
  juliaRe: { read: readExact },
  juliaIm: { read: readExact },
  maxIterations: { read: (text) => (text === "auto" ? text : readNumber(text)), usual: "auto" },
  escapeRadius: { read: readNumber, usual: "256" },
  palette: { read: readPalette },
  colorPeriod: { read: orWorkedOut(readNumber) },
  colorCurve: { read: orWorkedOut((text) => text.split(",").map(readNumber).join(",")) },
  colorOffset: { read: readNumber, usual: "0" },
  shading: { read: String, usual: "none" },
  lightAngle: { read: readDegrees, usual: String(DEFAULT_LIGHT_ANGLE) },
  shadingStrength: { read: readNumber, usual: "1" },
  antialias: { read: readNumber, usual: "1" },
  insideValue: { read: String },
  undecidedValue: { read: String },
  device: { read: String },
  localSize: { read: readShape },
};

export const SETTING_NAMES = /** @type {SettingName[]} */ (Object.keys(FIELDS));

/**
 * One setting from text. Nothing, or the default, gives `undefined`.
 * @param {SettingName} name
 * @param {string} text
 */
export function readSetting(name, text) {
  const { read, usual } = FIELDS[name];
  const typed = name === "device" ? text.trim() : text.trim().toLowerCase();
  const value = typed ? read(typed) : undefined;
  return String(value) === usual ? undefined : value;
}

/**
 * The settings that are not at their defaults, as text and in a fixed order.
 * @param {Settings} settings
 * @returns {Record<string, string>}
 */
export function writeSettings(settings) {
  const given = SETTING_NAMES.filter((name) => settings[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, [settings[name]].flat().join("x")]));
}

/**
 * @param {Settings} a
 * @param {Settings} b
 */
export const sameSettings = (a, b) => JSON.stringify(writeSettings(a)) === JSON.stringify(writeSettings(b));

/**
 * Settings after some changes. A period and a curve each take the other's place.
 * @param {Settings} settings
 * @param {Settings} changes
 * @returns {Settings}
 */
export const changed = (settings, changes) => ({
  ...settings,
  ...((changes.colorPeriod ?? changes.colorCurve) !== undefined && UNMAPPED),
  ...changes,
});

/**
 * The changes that drop what was fitted to one view. A curve's offset was chosen with it.
 * @param {Settings} settings
 * @returns {Settings}
 */
export const unfitted = ({ colorCurve }) => ({ ...UNMAPPED, ...(colorCurve && { colorOffset: undefined }) });

/**
 * Whether the colours are yet to be worked out from the view.
 * @param {Settings} settings
 */
export const isUnsettled = ({ colorPeriod, colorCurve }) =>
  typeof colorPeriod === "string" || colorCurve === "equalize";

/**
 * The settings that decide the picture, without those that belong to this service's hardware.
 * @param {Settings} settings
 * @returns {Settings}
 */
export const portable = (settings) => ({ ...settings, device: undefined, localSize: undefined });

/**
 * The settings that decide which set is drawn.
 * @param {Settings} settings
 * @returns {Settings}
 */
export const formulaOf = ({ formula, power, juliaRe, juliaIm }) => ({ formula, power, juliaRe, juliaIm });

/**
 * The settings that numbers such as counts depend on.
 * @param {Settings} settings
 * @returns {Settings}
 */
export function uncolored(settings) {
  const { maxIterations, escapeRadius, device } = settings;
  return { ...formulaOf(settings), maxIterations, escapeRadius, device };
}
