import { findMinibrot } from "../api/calls.js";
import { Refusal } from "../api/request.js";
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
  attempt("Looking for a minibrot", async (signal) => {
    try {
      const found = await findMinibrot(place, map.canvas, signal);
      const { re, im, span } = readRequest(found, map.aspect).view;
      // A limit that suited the old view would drown the minibrot in black.
      explorer.change({ maxIterations: undefined });
      explorer.camera.fly(framed({ ...place.view, re, im, span }, map.aspect));
      notify(`Found a minibrot of period ${whole(found.period)}.`);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      notify("No minibrot was found here. Try a view with more of the set's boundary in it.");
    }
  });
}
