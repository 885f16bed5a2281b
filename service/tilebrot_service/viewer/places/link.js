/** A place as text: the part of a link after `#`. Bookmarks and the gallery hold places in this form too. */
import { Decimal } from "../plane/decimal.js";
import { homeView } from "../plane/home.js";
import { MOST_STRETCH, stretchFields } from "../plane/orientation.js";
import { clampSpan, NARROWEST_SPAN, WIDEST_SPAN } from "../plane/view.js";
import { readNumber, readSetting, SETTING_NAMES, writeSettings } from "./settings.js";

/** @import { View } from "../plane/view.js" */
/** @import { Settings } from "./settings.js" */
/** @typedef {{view: View, settings: Settings}} Place */

/** A link with no `v` is version 1. */
const VERSION = 1;
const FARTHEST = 1e7;
const VIEW_NAMES = /** @type {const} */ (["re", "im", "span", "rotation", "mirror", "stretch", "stretchAngle"]);
const PLACE_NAMES = [...VIEW_NAMES, ...SETTING_NAMES];
export const SPAN_RANGE = `The viewer shows spans from ${NARROWEST_SPAN} to ${WIDEST_SPAN}.`;

/** @param {string} text */
export function readCoordinate(text) {
  const value = Decimal.parse(text);
  if (Math.abs(Number(value.toString())) > FARTHEST) throw new Error(`It must be within ${FARTHEST} of 0.`);
  return value;
}

/** @param {string} text */
export function readSpan(text) {
  const value = Decimal.parse(text);
  if (value.sign <= 0) throw new Error("It must be more than 0.");
  return value;
}

/** @param {string} text */
export function readStretch(text) {
  const value = readNumber(text);
  if (value >= 1 / MOST_STRETCH && value <= MOST_STRETCH) return value;
  throw new Error(`It must be from 1/${MOST_STRETCH} to ${MOST_STRETCH}.`);
}

/** @param {string} text */
function readSwitch(text) {
  if (!/^(true|false|1|0|yes|no|on|off)$/i.test(text.trim())) throw new Error("It must be true or false.");
  return /^(true|1|yes|on)$/i.test(text.trim());
}

/**
 * Reads a place from named texts. What is missing comes from the view of the whole set.
 * @param {Record<string, string>} fields
 * @param {number} aspect the window's width over its height
 * @returns {Place & {notes: string[]}} with what could not be shown as it was given
 */
export function readPlace(fields, aspect) {
  /**
   * @template T
   * @param {string} name
   * @param {(text: string) => T} read
   */
  const field = (name, read) => {
    try {
      return name in fields ? read(fields[name]) : undefined;
    } catch (error) {
      throw new Error(`${name}: ${/** @type {Error} */ (error).message}`);
    }
  };
  /** @type {Settings} */
  const settings = Object.fromEntries(
    SETTING_NAMES.map((name) => [name, field(name, (text) => readSetting(name, text))]),
  );
  const home = homeView(settings, aspect);
  const span = field("span", readSpan) ?? home.span;
  const view = {
    re: field("re", readCoordinate) ?? home.re,
    im: field("im", readCoordinate) ?? home.im,
    span: clampSpan(span),
    rotation: field("rotation", readNumber) ?? 0,
    mirror: field("mirror", readSwitch) ?? false,
    ...stretchFields(field("stretch", readStretch), field("stretchAngle", readNumber)),
  };
  const notes = view.span === span ? [] : [SPAN_RANGE];
  return { view, settings, notes };
}

/**
 * @param {string} link with or without its `#`
 * @param {number} aspect the window's width over its height
 */
export function readLink(link, aspect) {
  // A plus here is a sign, as in 1e+3, and never a space.
  const parameters = new URLSearchParams(link.replace(/^#/, "").replaceAll("+", "%2B"));
  const { v = String(VERSION), ...fields } = Object.fromEntries(parameters);
  if (v !== String(VERSION)) throw new Error(`It is in format ${v}, which needs a newer Tilebrot.`);
  const place = readPlace(fields, aspect);
  const unknown = Object.keys(fields).filter((name) => !PLACE_NAMES.some((known) => known === name));
  if (unknown.length) place.notes.push(`The viewer has no use for ${unknown.join(", ")} in the link.`);
  return place;
}

/**
 * Whether a link leaves its place to the home view of a formula that the service has to explain.
 * @param {string} link
 */
export function needsFormulas(link) {
  const fields = new URLSearchParams(link.replace(/^#/, ""));
  return fields.has("formula") && !["re", "im", "span"].every((name) => fields.has(name));
}

/** @param {Place} place */
export function writeLink({ view, settings }) {
  const given = VIEW_NAMES.filter((name) => view[name]).map((name) => [name, String(view[name])]);
  const fields = new URLSearchParams([...given, ...Object.entries(writeSettings(settings))]);
  return String(fields).replaceAll("%2C", ",").replaceAll("+", "%20");
}

/**
 * A region that is given by its edges, by its centre instead. Oblong pixels become a stretch.
 * @param {Record<string, string>} region
 * @param {{rows: number, columns: number}} descriptor
 */
function centered(region, { rows, columns }) {
  const [left, bottom, right, top] = ["cx1", "cy1", "cx2", "cy2"].map((name) => Decimal.parse(String(region[name])));
  const [half, height] = [Decimal.from(0.5), top.minus(bottom)];
  const oblong = Math.sqrt((right.minus(left).over(height) * rows) / columns);
  const stretch = Math.min(Math.max(Number(oblong.toPrecision(7)), 1 / MOST_STRETCH), MOST_STRETCH);
  const span = height.times(Decimal.from(stretch));
  return { re: left.plus(right).times(half), im: bottom.plus(top).times(half), span, stretch };
}

/**
 * The place in a body for `/v1/render`.
 * @param {Record<string, any>} request
 * @param {number} aspect the window's width over its height
 */
export function readRequest({ region, ...settings }, aspect) {
  const given = Object.entries({ ...settings, ...("cx1" in region ? centered(region, settings.descriptor) : region) });
  return readPlace(Object.fromEntries(given.map(([name, value]) => [name, String(value ?? "")])), aspect);
}
