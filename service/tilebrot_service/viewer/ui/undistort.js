import { measureSlopes } from "../api/calls.js";
import { undistorted } from "../plane/distortion.js";
import { isConformal } from "../plane/formula.js";
import { stretchFields } from "../plane/orientation.js";
import { attempt, notify } from "./notices.js";

/** @import { Explorer } from "../explorer.js" */

/** The samples are of a square, so that the window's shape favours no direction. */
const SAMPLES = { width: 72, height: 72 };
/** Each stretch brings other parts into the picture, so it is measured again until little is left to mend. */
const MOST_ROUNDS = 6;
const CLOSE_ENOUGH = 1.05;

/**
 * Stretches the view so that its shapes look undistorted.
 * @param {Explorer} explorer
 */
export function undistort(explorer) {
  const { view: start, settings } = explorer.place;
  if (isConformal(settings)) {
    explorer.camera.jump({ ...start, ...stretchFields() });
    return notify("This formula has no folds, so it is undistorted with no stretch.");
  }

  /** @param {AbortSignal} signal */
  async function search(signal) {
    let view = start;
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const found = undistorted(view, await measureSlopes({ view, settings }, SAMPLES, signal));
      if (!found && view === start) return notify("This view has too little detail to undistort.");
      if (!found || found.factor < CLOSE_ENOUGH) break;
      view = { ...view, ...found.orientation };
    }
    if (view === start) notify("This view is already undistorted.");
    else explorer.camera.jump(view);
  }

  attempt("Undistorting the view", search, explorer.beginSearch());
}
