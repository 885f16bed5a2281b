import { readCoordinate, readSpan } from "../places/link.js";
import { readNumber } from "../places/settings.js";
import { clampSpan, wrapDegrees } from "../plane/view.js";
import { find, onUse } from "../ui/dom.js";
import { copy } from "../ui/hand-over.js";
import { readField } from "./setting-fields.js";
import { revealMap } from "./tabs.js";

/** @import { Explorer } from "../explorer.js" */

const NAMES = /** @type {const} */ (["re", "im", "span"]);

/**
 * The view's centre, span and orientation, to read and to type.
 * @param {Explorer} explorer
 */
export function mountPosition({ camera }) {
  const form = find("position", HTMLFormElement);
  const fields = NAMES.map((name) => find(name, HTMLTextAreaElement));
  const angles = ["rotation", "rotation-slider"].map((id) => find(id, HTMLInputElement));
  const mirror = find("mirror", HTMLInputElement);

  function follow() {
    if (!camera.resting) return;
    const view = camera.view.value;
    for (const [index, field] of fields.entries()) {
      field.value = String(view[NAMES[index]]);
      field.setCustomValidity("");
    }
    for (const input of angles) input.value = String(view.rotation);
    mirror.checked = view.mirror;
  }

  camera.view.watch(follow);
  camera.motion.watch(follow);
  camera.held.watch(follow);
  onUse("position", () => {
    const re = readField(fields[0], readCoordinate);
    const im = re && readField(fields[1], readCoordinate);
    const span = im && readField(fields[2], readSpan);
    if (!re || !im || !span) return;
    revealMap();
    camera.fly({ ...camera.goal, re: re.value, im: im.value, span: clampSpan(span.value) });
  });
  onUse("position-copy", () => copy(NAMES.map((name) => `${name}: ${camera.goal[name]}\n`).join(""), "the position"));
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.target instanceof HTMLTextAreaElement)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  // What the Copy button gives can be pasted whole into any of the fields.
  form.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    for (const field of fields) {
      const [, value] = new RegExp(`\\b${field.id}\\s*[:=]\\s*([^\\s&]+)`, "i").exec(text) ?? [];
      if (!value) continue;
      event.preventDefault();
      field.value = value;
      field.setCustomValidity("");
    }
  });
  for (const input of angles) {
    input.addEventListener(input.type === "range" ? "input" : "change", () => {
      const degrees = readField(input, (text) => readNumber(text.replace("°", "") || "0"));
      if (degrees) camera.jump({ ...camera.goal, rotation: wrapDegrees(degrees.value) });
    });
  }
  mirror.addEventListener("change", () => camera.jump({ ...camera.goal, mirror: mirror.checked }));
}
