import { findMinibrot } from "../api/calls.js";
import { Refusal } from "../api/refusal.js";
import { readRequest } from "../places/link.js";
import { framed } from "../plane/view.js";
import { whole } from "./format.js";
import { attempt, notify } from "./notices.js";

/** @import { Explorer } from "../explorer.js" */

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
      const { rotation, mirror } = place.view;
      const { view } = readRequest({ region: { rotation, mirror, ...found.region } }, map.aspect);
      // The old view's limit would drown the minibrot in black, and its colours would turn it to static.
      explorer.change({ maxIterations: undefined, colorCurve: "equalize" });
      explorer.camera.fly(framed(view, map.aspect));
      notify(`Found a minibrot of period ${whole(found.period)}.`);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      notify("No minibrot was found here. Try a view with more of the set’s boundary in it.");
    }
  }

  attempt("Looking for a minibrot", search, explorer.beginSearch());
}
