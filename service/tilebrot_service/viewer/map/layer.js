/** What the tiles of a view are asked for with. Tiles of two layers never mix. */
import { DEFAULT_LIGHT_ANGLE, isUnsettled, UNMAPPED, writeSettings } from "../places/settings.js";
import { tileBasis } from "../plane/grid.js";
import { wrapDegrees } from "../plane/orientation.js";

/** @import { Settings } from "../places/settings.js" */
/** @import { Orientation } from "../plane/orientation.js" */
/**
 * @typedef {object} Layer
 * @property {number} tileSize
 * @property {string} query
 * @property {string} counts the same for two layers that the service can turn into each other with no iterating
 */

const RECOLORING = ["palette", "colorPeriod", "colorCurve", "colorOffset", "lightAngle", "shadingStrength"];

/**
 * A tile is lit as its own picture lies, and is then turned and mirrored on the screen. This is the light that it needs
 * for the screen to be lit as the settings say.
 * @param {Settings} settings
 * @param {Orientation} orientation
 */
function tileLight({ shading, lightAngle = DEFAULT_LIGHT_ANGLE }, { rotation, mirror }) {
  const angle = wrapDegrees(rotation + (mirror ? -lightAngle : lightAngle));
  return shading === "relief" && angle !== DEFAULT_LIGHT_ANGLE ? angle : undefined;
}

/**
 * @param {Settings} settings
 * @param {Orientation} shown
 * @param {Orientation} lit the orientation in which the light should be right
 * @param {number} tileSize
 * @returns {Layer}
 */
export function layerOf(settings, shown, lit, tileSize) {
  const mapping = isUnsettled(settings) ? UNMAPPED : {};
  const fields = new URLSearchParams(writeSettings({ ...settings, ...mapping, lightAngle: tileLight(settings, lit) }));
  fields.set("tileSize", String(tileSize));
  if (shown.stretch) fields.set("basis", tileBasis(shown).join(","));
  const query = String(fields);
  if (!settings.antialias) for (const name of RECOLORING) fields.delete(name);
  return { tileSize, query, counts: String(fields) };
}
