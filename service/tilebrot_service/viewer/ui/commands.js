import { openedPanel, openPanel } from "../panels/tabs.js";
import { turnedTo } from "../plane/orientation.js";
import { find, onUse } from "./dom.js";
import { flyToMinibrot } from "./minibrot.js";
import { undistort } from "./undistort.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Gestures } from "../map/gestures.js" */
/** @import { Observable } from "../observable.js" */
/** @import { Offset } from "../plane/view.js" */
/**
 * @typedef {object} Controls
 * @property {Gestures} gestures
 * @property {Observable<boolean>} boxing
 * @property {Observable<boolean>} previewing
 * @property {{open: (offset: Offset) => void, close: () => void}} inspector
 */

const PAN_STEP = 0.15;
const TURN_STEP = 15;

/** @type {Record<string, string>} */
const KEYS = {
  arrowleft: "left",
  arrowright: "right",
  arrowup: "up",
  arrowdown: "down",
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  _: "zoom-out",
  "[": "turn-left",
  "]": "turn-right",
  n: "upright",
  h: "home",
  home: "home",
  b: "box",
  i: "inspect",
  j: "julia",
  m: "minibrot",
  u: "undistort",
  f: "fit",
  e: "equalize",
  "?": "help",
  escape: "dismiss",
};

/**
 * @param {Explorer} explorer
 * @param {Controls} controls
 * @returns {Record<string, () => void>}
 */
function commandsFor(explorer, { gestures, boxing, previewing, inspector }) {
  const { camera, settings } = explorer;
  return {
    left: () => camera.ease({ pan: [PAN_STEP, 0] }),
    right: () => camera.ease({ pan: [-PAN_STEP, 0] }),
    up: () => camera.ease({ pan: [0, PAN_STEP] }),
    down: () => camera.ease({ pan: [0, -PAN_STEP] }),
    "zoom-in": () => camera.ease({ doublings: 1 }),
    "zoom-out": () => camera.ease({ doublings: -1 }),
    "turn-left": () => camera.ease({ degrees: -TURN_STEP }),
    "turn-right": () => camera.ease({ degrees: TURN_STEP }),
    upright: () => camera.fly({ ...turnedTo(camera.goal, 0), mirror: false }),
    home: () => explorer.flyHome(),
    inspect: () => inspector.open([0, 0]),
    minibrot: () => flyToMinibrot(explorer),
    fit: () => explorer.change({ colorPeriod: "fit" }),
    equalize: () => explorer.change({ colorCurve: "equalize" }),
    undistort: () => undistort(explorer),
    help: () => find("help", HTMLDialogElement).showModal(),
    box() {
      boxing.value = !boxing.value;
    },
    julia() {
      if (settings.value.juliaRe === undefined) previewing.value = !previewing.value;
      else explorer.leaveJulia();
    },
    dismiss() {
      // Whoever closes the panel that began a flight wants to watch it.
      if (camera.flying && !openedPanel()) camera.jump(camera.view.value);
      explorer.cancelSearch();
      gestures.cancelBox();
      previewing.value = false;
      inspector.close();
      openPanel();
    },
  };
}

/**
 * Whether a key is meant for the focused control rather than for the map.
 * @param {KeyboardEvent} event
 */
function isTyping({ target, key }) {
  if (!(target instanceof Element)) return false;
  if (target.closest("dialog[open]")) return true;
  if (key === "Escape") return false;
  if (target.matches("textarea, select, input:not([type=range], [type=radio], [type=checkbox])")) return true;
  return key.length > 1 && target.closest("input, .panel") !== null;
}

/**
 * Runs commands from keys, and from buttons with `data-command`.
 * @param {Explorer} explorer
 * @param {Controls} controls
 */
export function mountCommands(explorer, controls) {
  const commands = commandsFor(explorer, controls);

  /** @param {() => void} command */
  function run(command) {
    // A waiting tap was meant for the view and the mode of before.
    controls.gestures.cancelTap();
    command();
  }

  for (const button of document.querySelectorAll("[data-command]")) {
    button.addEventListener("click", () => run(commands[button.getAttribute("data-command") ?? ""]));
  }
  onUse("help-close", () => find("help", HTMLDialogElement).close());
  addEventListener("keydown", (event) => {
    const onMap = event.key === "Enter" && event.target === explorer.map.canvas;
    const command = commands[onMap ? "inspect" : KEYS[event.key?.toLowerCase()]];
    // Many keyboards need AltGr or Option for the brackets.
    const shortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !"[]".includes(event.key));
    if (!command || shortcut || isTyping(event)) return;
    event.preventDefault();
    run(command);
  });

  const showJuliaState = () => {
    const inJulia = explorer.settings.value.juliaRe !== undefined;
    document.body.classList.toggle("julia", inJulia);
    find("julia-button", HTMLElement).ariaPressed = String(inJulia || controls.previewing.value);
  };
  explorer.settings.watch(showJuliaState);
  controls.previewing.watch(showJuliaState);
  controls.boxing.watch((on) => {
    find("box-button", HTMLElement).ariaPressed = String(on);
    explorer.map.canvas.classList.toggle("boxing", on);
  });
}
