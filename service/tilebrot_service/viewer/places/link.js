/** A place as text: the part of a link after `#`. Bookmarks and the gallery hold places in this form too. */
import { Decimal } from "../plane/decimal.js";
import { clampSpan, homeView, NARROWEST_SPAN, WIDEST_SPAN } from "../plane/view.js";
import { readNumber, readSetting, SETTING_NAMES, writeSettings } from "./settings.js";

/** @import { View } from "../plane/view.js" */
/** @import { Settings } from "./settings.js" */
/** @typedef {{view: View, settings: Settings}} Place */

/** A link with no `v` is version 1. */
const VERSION = 1;
const FARTHEST = 1e7;
const VIEW_NAMES = /** @type {const} */ (["re", "im", "span", "rotation", "mirror"]);
export const PLACE_NAMES = [...VIEW_NAMES, ...SETTING_NAMES];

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
  };
  const notes = view.span === span ? [] : [`The viewer shows spans from ${NARROWEST_SPAN} to ${WIDEST_SPAN}.`];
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

/** @param {Place} place */
export function writeLink({ view, settings }) {
  const given = VIEW_NAMES.filter((name) => view[name]).map((name) => [name, String(view[name])]);
  return new URLSearchParams([...given, ...Object.entries(writeSettings(settings))]).toString().replaceAll("%2C", ",");
}

/**
 * The centre and height of a region that is given by its edges.
 * @param {Record<string, string>} region
 */
function centered(region) {
  const [left, bottom, right, top] = ["cx1", "cy1", "cx2", "cy2"].map((name) => Decimal.parse(String(region[name])));
  const half = Decimal.from(0.5);
  return { re: left.plus(right).times(half), im: bottom.plus(top).times(half), span: top.minus(bottom) };
}

/**
 * The place in a body for `/v1/render`.
 * @param {Record<string, any>} request
 * @param {number} aspect the window's width over its height
 */
export function readRequest({ region, ...settings }, aspect) {
  const byEdges = "cx1" in region;
  const given = Object.entries({ ...settings, ...(byEdges ? centered(region) : region) });
  const place = readPlace(Object.fromEntries(given.map(([name, value]) => [name, String(value ?? "")])), aspect);
  if (byEdges) place.notes.push("The original had oblong pixels. It is shown here without that stretch.");
  return place;
}
