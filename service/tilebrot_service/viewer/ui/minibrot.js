import { findMinibrot } from "../api/calls.js";
import { Refusal } from "../api/refusal.js";
import { readRequest } from "../places/link.js";
import { framed } from "../plane/view.js";
import { whole } from "./format.js";
import { attempt, notify } from "./notices.js";

/** @import { Explorer } from "../explorer.js" */

/** How much red, green and blue each add to a colour's brightness. */
const LUMA = [0.21, 0.72, 0.07];

/**
 * An equalised picture comes to the end of the palette beside the set. This is the offset that puts the brightest colour
 * there, so that the black of the minibrot stands out.
 * @param {string[]} colors
 */
function brightestOffset(colors) {
  const brightness = colors.map((color) =>
    LUMA.reduce((sum, weight, at) => sum + weight * Number.parseInt(color.slice(2 * at, 2 * at + 2), 16), 0),
  );
  return Number((brightness.indexOf(Math.max(...brightness)) / colors.length).toFixed(2)) || undefined;
}

/**
 * Finds the minibrot of lowest period in the view, and flies to it.
 * @param {Explorer} explorer
 */
export function flyToMinibrot(explorer) {
  const { place, map } = explorer;
  if (place.settings.juliaRe !== undefined) return notify("A Julia set has no minibrots.");

  /** @param {AbortSignal} signal */
  async function search(signal) {
    try {
      const found = await findMinibrot(place, map.canvas, signal);
      const colorOffset = brightestOffset(await explorer.colors());
      const { rotation, mirror } = place.view;
      const { view } = readRequest({ region: { rotation, mirror, ...found.region } }, map.aspect);
      // The old view's limit would drown the minibrot in black, and its colours would turn it to static.
      explorer.change({ maxIterations: undefined, colorCurve: "equalize", colorOffset });
      explorer.camera.fly(framed(view, map.aspect));
      notify(`Found a minibrot of period ${whole(found.period)}.`);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      notify("No minibrot was found here. Try a view with more of the set’s boundary in it.");
    }
  }

  attempt("Looking for a minibrot", search, explorer.beginSearch());
}
