import { Observable } from "../observable.js";
import { flightPath } from "../plane/flight.js";
import { wrapDegrees } from "../plane/orientation.js";
import { depthOf, moved } from "../plane/view.js";

/** @import { Move, View } from "../plane/view.js" */
/**
 * @typedef {object} Motion
 * @property {(part: number) => View} at the view when this part of the time has passed
 * @property {number} duration in milliseconds
 * @property {number} elapsed
 * @property {Move} [move] what an easing makes in all; a flight has none
 */

const EASING_MS = 300;
const TAKE_OFF_MS = 450;
const MS_PER_DOUBLING = 150;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** @param {number} part */
const easeOut = (part) => 1 - (1 - part) ** 3;
/** @param {number} part */
const easeInOut = (part) => (1 - Math.cos(Math.PI * part)) / 2;

/** Where the viewer looks, and how that is changing. */
export class Camera {
  /** @type {Observable<Motion | null>} */
  motion = new Observable(/** @type {Motion | null} */ (null));
  /** Whether a finger or a button holds the picture. */
  held = new Observable(false);
  /** Goes up each time that the camera is sent somewhere, but not as it travels. */
  steerings = new Observable(0);

  /** @param {View} view */
  constructor(view) {
    this.view = new Observable(view);
  }

  get resting() {
    return !this.motion.value && !this.held.value;
  }

  get flying() {
    return this.motion.value !== null && !this.motion.value.move;
  }

  /** The view at which the camera will come to rest. */
  get goal() {
    return this.ahead(Number.POSITIVE_INFINITY);
  }

  /** @param {number} milliseconds */
  ahead(milliseconds) {
    const motion = this.motion.value;
    return motion ? motion.at(Math.min((motion.elapsed + milliseconds) / motion.duration, 1)) : this.view.value;
  }

  /** @param {View} view */
  jump(view) {
    this.#stopAt(view);
    this.steerings.value++;
  }

  /**
   * Makes a move at once, as under a finger.
   * @param {Move} move
   */
  shift(move) {
    this.jump(moved(this.view.value, move));
  }

  /**
   * Makes a move that starts at three times its mean speed and slows to rest. What is left of an earlier move of the
   * same kind is added, so that quick notches of a wheel all count.
   * @param {Move} move
   */
  ease(move, duration = EASING_MS) {
    const from = this.view.value;
    const total = { ...move };
    const earlier = this.motion.value;
    if (earlier?.move) {
      const goal = this.goal;
      const left = 1 - easeOut(earlier.elapsed / earlier.duration);
      const [right, down] = earlier.move.pan ?? [0, 0];
      if (total.pan) total.pan = [total.pan[0] + right * left, total.pan[1] + down * left];
      if (total.doublings) total.doublings += depthOf(goal) - depthOf(from);
      if (total.degrees) total.degrees += wrapDegrees(goal.rotation - from.rotation) * (from.mirror ? -1 : 1);
    }
    this.#start({ at: (part) => moved(from, total, easeOut(part)), duration, elapsed: 0, move: total });
  }

  /** @param {View} goal */
  fly(goal) {
    const path = flightPath(this.view.value, goal);
    const duration = TAKE_OFF_MS + MS_PER_DOUBLING * path.length;
    this.#start({ at: (part) => path.at(easeInOut(part)), duration, elapsed: 0 });
  }

  /** @param {Motion} motion */
  #start(motion) {
    if (calm.matches) this.#stopAt(motion.at(1));
    else this.motion.value = motion;
    this.steerings.value++;
  }

  /** @param {View} view */
  #stopAt(view) {
    this.motion.value = null;
    this.view.value = view;
  }

  /** @param {number} milliseconds */
  advance(milliseconds) {
    const motion = this.motion.value;
    if (!motion) return;
    motion.elapsed += milliseconds;
    if (motion.elapsed >= motion.duration) this.#stopAt(this.goal);
    else this.view.value = this.ahead(0);
  }
}
