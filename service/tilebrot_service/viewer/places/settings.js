import { Decimal } from "../plane/decimal.js";

/**
 * The render fields that the viewer keeps, as the API takes them. One that is absent has the service's default.
 * @typedef {object} Settings
 * @property {number} [power]
 * @property {string} [juliaRe]
 * @property {string} [juliaIm]
 * @property {number} [maxIterations]
 * @property {number} [escapeRadius]
 * @property {string} [palette]
 * @property {number | "fit"} [colorPeriod]
 * @property {number} [colorOffset]
 * @property {string} [shading]
 * @property {number} [antialias]
 * @property {string} [insideValue]
 * @property {string} [device]
 * @property {number[]} [localSize]
 */
/** @typedef {keyof Settings} SettingName */

/** @param {string} text */
export function readNumber(text) {
  const value = Number(Decimal.parse(text).toString());
  if (!Number.isFinite(value)) throw new Error(`“${text}” is too large.`);
  return value;
}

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
  power: { read: readNumber, usual: "2" },
  juliaRe: { read: readExact },
  juliaIm: { read: readExact },
  maxIterations: { read: (text) => (text === "auto" ? text : readNumber(text)), usual: "auto" },
  escapeRadius: { read: readNumber, usual: "256" },
  palette: { read: readPalette },
  colorPeriod: { read: (text) => (text === "fit" ? text : readNumber(text)) },
  colorOffset: { read: readNumber, usual: "0" },
  shading: { read: String, usual: "none" },
  antialias: { read: readNumber, usual: "1" },
  insideValue: { read: String },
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
export const formulaOf = ({ power, juliaRe, juliaIm }) => ({ power, juliaRe, juliaIm });
