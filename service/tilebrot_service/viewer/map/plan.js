import { Grid, levelFor } from "../plane/grid.js";
import { stretchedAs } from "../plane/orientation.js";

/** @import { Size } from "../plane/grid.js" */
/** @import { View } from "../plane/view.js" */
/** @import { Camera } from "./camera.js" */

/** An overview has an eighth of the resolution, so a few tiles fill the window. */
const OVERVIEW = 3;
const LOOK_AHEAD_MS = [0, 250, 500, 900];

/**
 * Which tiles to load, most urgent first.
 * @param {Camera} camera
 * @param {Size} size
 * @param {number} tileSize
 * @param {boolean} recoloring whether the view's own tiles are quick to come, so that an overview would only blur it
 * @returns {Grid[]}
 */
export function plan(camera, size, tileSize, recoloring) {
  /**
   * @param {View} view
   * @param {number} coarser
   */
  const grid = (view, coarser, margin = 1) =>
    new Grid(stretchedAs(view, camera.view.value), size, Math.max(levelFor(view, size, tileSize) - coarser, 0), margin);
  const { goal } = camera;

  if (camera.flying) {
    // One tile of the goal comes first: its reference orbit will serve the levels on the way.
    const overviews = LOOK_AHEAD_MS.map((time) => grid(camera.ahead(time), OVERVIEW));
    const soon = camera.ahead(LOOK_AHEAD_MS[1]);
    return [grid(goal, OVERVIEW, 1e-6), ...overviews, grid(soon, 2), grid(soon, 1)];
  }
  const grids = [grid(goal, OVERVIEW), grid(camera.view.value, OVERVIEW), grid(goal, 0)];
  // Last come the surroundings, to stand in during the next pan or zoom out.
  if (grids[2].z >= OVERVIEW) grids.push(grid(goal, OVERVIEW + 1, 2.5));
  return recoloring ? [grids[2], ...grids] : grids;
}
