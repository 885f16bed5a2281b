import { wrapDegrees } from "../plane/orientation.js";
import { depthOf, pointAt, spanAt, trimmed } from "../plane/view.js";

/** @import { Observable } from "../observable.js" */
/** @import { Offset } from "../plane/view.js" */
/** @import { Camera } from "./camera.js" */
/** @import { TileMap } from "./map.js" */
/** @typedef {{clientX: number, clientY: number, timeStamp: number}} Touch */
/**
 * @typedef {object} Hooks
 * @property {HTMLElement} box
 * @property {Observable<boolean>} boxing makes the next drag draw a box, as Shift does
 * @property {(offset: Offset) => void} pointed a tap, which may yet become a double one
 * @property {(offset: Offset) => void} tapped a tap that has stayed single
 * @property {() => void} doubled
 */

const CLICK_PIXELS = 4;
const TAP_PIXELS = 9;
const DOUBLE_TAP_PIXELS = 24;
const DOUBLE_TAP_MS = 500;
/** Most second taps have come by now. */
const LIKELY_SINGLE_MS = 250;
/** A throw takes its speed from this last stretch of the drag. */
const THROW_MS = 100;
const GLIDE_MS = 850;
const SLOWEST_THROW = 0.15;
const FASTEST_THROW = 5;
/** Fingers always twist a little in a pinch, so the picture turns only once they have clearly meant it. */
const TWIST_DEGREES = 20;
const SMALLEST_BOX_PIXELS = 8;
/** Doublings for each unit of a wheel's delta, by its mode: pixels, lines and pages. */
const WHEEL_RATES = [1 / 200, 1 / 6, 1];
const TOUCHPAD_PINCH_RATE = 1 / 70;

/**
 * @param {Touch} a
 * @param {Touch} b
 */
const apart = (a, b) => Math.hypot(b.clientX - a.clientX, b.clientY - a.clientY);
/**
 * @param {Touch} a
 * @param {Touch} b
 */
const bearing = (a, b) => (Math.atan2(b.clientY - a.clientY, b.clientX - a.clientX) * 180) / Math.PI;
/**
 * @param {Touch} a
 * @param {Touch} b
 */
const midway = (a, b) => ({ clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });

/** Turns what a mouse, pen or fingers do on the map into moves of the camera. */
export class Gestures {
  /** @type {Map<number, Touch>} */
  #touches = new Map();
  /** @type {"tap" | "drag" | "pinch" | "box" | "cancelled"} */
  #gesture = "tap";
  /** @type {Touch[]} */
  #trail = [];
  #twist = 0;
  /** @type {{touch: Touch, timers: number[]} | undefined} */
  #firstTap;
  #map;
  #camera;
  #hooks;

  /**
   * @param {TileMap} map
   * @param {Camera} camera
   * @param {Hooks} hooks
   */
  constructor(map, camera, hooks) {
    this.#map = map;
    this.#camera = camera;
    this.#hooks = hooks;
    const { canvas } = map;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#lift(event));
    canvas.addEventListener("pointercancel", (event) => this.#forget(event));
    addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** Gives up the box that is being drawn, or that the next drag would draw. */
  cancelBox() {
    this.#hooks.boxing.value = false;
    this.#hooks.box.hidden = true;
    if (this.#gesture === "box") this.#gesture = "cancelled";
  }

  /** Drops a tap that is still waiting to see whether it stays single. */
  cancelTap() {
    for (const timer of this.#firstTap?.timers ?? []) clearTimeout(timer);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    // Panels and dialogs scroll. All else that floats over the map lets the wheel through.
    if (event.target instanceof Element && event.target.closest(".panel, dialog")) return;
    event.preventDefault();
    // Browsers report a pinch on a touchpad as small steps of the wheel with Control held.
    const pinch = event.ctrlKey && event.deltaMode === 0 && Math.abs(event.deltaY) < 50;
    const doublings = -event.deltaY * (pinch ? TOUCHPAD_PINCH_RATE : WHEEL_RATES[event.deltaMode]);
    if (!doublings) return;
    const move = { doublings, about: this.#map.offsetAt(event) };
    // The next step of a drag would cut an easing short.
    if (!this.#touches.size) return this.#camera.ease(move);
    if (this.#gesture === "tap") this.#gesture = "drag";
    this.#camera.shift(move);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button !== 0 || this.#touches.size === 2) return;
    const camera = this.#camera;
    this.#map.canvas.setPointerCapture(event.pointerId);
    this.#touches.set(event.pointerId, event);
    this.#trail = [event];
    this.#twist = 0;
    this.cancelTap();
    // A press that catches a gliding or flying picture is meant to stop it, and is no tap.
    const caught = camera.flying || camera.motion.value?.move?.pan;
    if (this.#touches.size === 2) this.#gesture = "pinch";
    else if (event.shiftKey || this.#hooks.boxing.value) this.#gesture = "box";
    else this.#gesture = caught ? "drag" : "tap";
    this.#hooks.box.hidden = true;
    camera.held.value = true;
    if (caught) camera.jump(camera.view.value);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const before = this.#touches.get(event.pointerId);
    if (!before || this.#gesture === "cancelled") return;
    if (this.#gesture === "tap") {
      if (apart(before, event) < (event.pointerType === "mouse" ? CLICK_PIXELS : TAP_PIXELS)) return;
      this.#gesture = "drag";
    }
    this.#touches.set(event.pointerId, event);
    const other = [...this.#touches.values()].find((touch) => touch !== event);
    if (other) this.#pinch(other, before, event);
    else if (this.#gesture === "box") this.#drawBox(this.#trail[0], event);
    else {
      this.#camera.shift({ pan: this.#between(before, event) });
      this.#trail = [...this.#trail.filter(({ timeStamp }) => event.timeStamp - timeStamp < THROW_MS), event];
    }
  }

  /** @param {PointerEvent} event */
  #lift(event) {
    if (!this.#touches.has(event.pointerId)) return;
    const [start] = this.#trail;
    if (this.#gesture === "drag") this.#throw(event);
    else if (this.#gesture === "box" && apart(start, event) >= SMALLEST_BOX_PIXELS) this.#zoomToBox(start, event);
    else if (this.#gesture === "tap" || this.#gesture === "box") this.#tap(event);
    this.#forget(event);
  }

  /** @param {PointerEvent} event */
  #forget(event) {
    this.#touches.delete(event.pointerId);
    this.#hooks.box.hidden = true;
    this.#camera.held.value = this.#touches.size > 0;
  }

  /**
   * @param {Omit<Touch, "timeStamp">} from
   * @param {Omit<Touch, "timeStamp">} to
   * @returns {Offset}
   */
  #between(from, to, times = 1) {
    const scale = times / this.#map.bounds.height;
    return [(to.clientX - from.clientX) * scale, (to.clientY - from.clientY) * scale];
  }

  /** @param {Touch} release */
  #throw(release) {
    const from = this.#trail.find(({ timeStamp }) => release.timeStamp - timeStamp < THROW_MS);
    if (!from) return;
    const time = Math.max(release.timeStamp - from.timeStamp, apart(from, release) / FASTEST_THROW);
    if (apart(from, release) > SLOWEST_THROW * time) {
      this.#camera.ease({ pan: this.#between(from, release, GLIDE_MS / 3 / time) }, GLIDE_MS);
    }
  }

  /**
   * @param {Touch} still
   * @param {Touch} from
   * @param {Touch} to
   */
  #pinch(still, from, to) {
    if (!apart(still, from) || !apart(still, to)) return;
    const degrees = wrapDegrees(bearing(still, to) - bearing(still, from));
    const turning = Math.abs(this.#twist) > TWIST_DEGREES;
    if (!turning) this.#twist += degrees;
    this.#camera.shift({
      about: this.#map.offsetAt(midway(still, from)),
      pan: this.#between(from, to, 0.5),
      doublings: Math.log2(apart(still, to) / apart(still, from)),
      degrees: turning ? degrees : 0,
    });
  }

  /** @param {PointerEvent} event */
  #tap(event) {
    const about = this.#map.offsetAt(event);
    const first = this.#firstTap?.touch;
    if (
      first &&
      this.#trail[0].timeStamp - first.timeStamp <= DOUBLE_TAP_MS &&
      apart(first, event) < DOUBLE_TAP_PIXELS
    ) {
      this.#firstTap = undefined;
      this.#hooks.doubled();
      this.#camera.ease({ doublings: event.shiftKey ? -1 : 1, about });
    } else {
      const { pointed, tapped } = this.#hooks;
      const timers = [setTimeout(pointed, LIKELY_SINGLE_MS, about), setTimeout(tapped, DOUBLE_TAP_MS, about)];
      this.#firstTap = { touch: event, timers };
    }
  }

  /**
   * @param {Touch} from
   * @param {Touch} to
   */
  #drawBox(from, to) {
    this.#hooks.box.hidden = false;
    Object.assign(this.#hooks.box.style, {
      left: `${Math.min(from.clientX, to.clientX)}px`,
      top: `${Math.min(from.clientY, to.clientY)}px`,
      width: `${Math.abs(to.clientX - from.clientX)}px`,
      height: `${Math.abs(to.clientY - from.clientY)}px`,
    });
  }

  /**
   * @param {Touch} from
   * @param {Touch} to
   */
  #zoomToBox(from, to) {
    const view = this.#camera.view.value;
    const [width, height] = this.#between(from, to).map(Math.abs);
    const span = spanAt(depthOf(view) - Math.log2(Math.max(height, width / this.#map.aspect)));
    this.#hooks.boxing.value = false;
    this.#camera.fly(trimmed({ ...view, ...pointAt(view, this.#map.offsetAt(midway(from, to))), span }));
  }
}
