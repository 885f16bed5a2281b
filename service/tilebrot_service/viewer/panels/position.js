import { readCoordinate, readLink, readSpan, SPAN_RANGE } from "../places/link.js";
import { splitPosition } from "../places/typed.js";
import { clampSpan, WIDEST_SPAN } from "../plane/view.js";
import { find, onUse } from "../ui/dom.js";
import { copy } from "../ui/hand-over.js";
import { readField } from "./setting-fields.js";
import { revealMap } from "./tabs.js";

/** @import { Explorer } from "../explorer.js" */

const NAMES = /** @type {const} */ (["re", "im", "span"]);
const VIEWER_LINK = /^(?:https?:\/\/[^\s#]*)?#(?=\S*\b(?:re|im|span)=)(\S+)$/i;

/** @param {string} text */
function readShownSpan(text) {
  const span = readSpan(text);
  const nearest = clampSpan(span);
  if (nearest === span) return span;
  throw new Error(nearest === WIDEST_SPAN ? `${SPAN_RANGE} For a magnification, type “Zoom: ${span}”.` : SPAN_RANGE);
}

/**
 * The view's centre and span, to read, type and paste. What has been typed stays until it is used or taken back.
 * @param {Explorer} explorer
 */
export function mountPosition(explorer) {
  const { camera } = explorer;
  const revert = find("position-revert", HTMLElement);
  const form = find("position", HTMLFormElement);
  const fields = NAMES.map((name) => find(name, HTMLTextAreaElement));

  function follow() {
    if (!camera.resting) return;
    for (const [index, field] of fields.entries()) {
      if (field.classList.contains("typed")) continue;
      field.value = String(camera.view.value[NAMES[index]]);
      field.setCustomValidity("");
    }
  }

  function forgetTyping() {
    for (const field of fields) field.classList.remove("typed");
    revert.hidden = true;
    follow();
  }

  /** @param {HTMLTextAreaElement} field */
  function markTyped(field) {
    field.classList.add("typed");
    revert.hidden = false;
  }

  /**
   * A link holds more than a position, such as the formula, so a pasted one is opened. Says whether the text was one.
   * @param {string} text
   */
  function openLink(text) {
    const [, link] = VIEWER_LINK.exec(text.trim()) ?? [];
    if (!link) return false;
    explorer.visit(readLink(link, explorer.map.aspect), "fly");
    forgetTyping();
    return true;
  }

  /**
   * Shares a text out among the fields if it is more than one number, and says whether it was.
   * @param {string} text
   */
  function shareOut(text) {
    const parts = splitPosition(text);
    for (const [index, field] of fields.entries()) {
      const part = parts?.[NAMES[index]];
      if (part === undefined) continue;
      field.value = part;
      markTyped(field);
      field.setCustomValidity("");
    }
    return parts !== undefined;
  }

  /**
   * The same for what was typed in a field, which then goes back to the view's value unless the text had one for it.
   * @param {HTMLTextAreaElement} field
   */
  const shareOutField = (field) =>
    readField(field, (text) => {
      if (!splitPosition(text)) return;
      field.value = String(camera.goal[NAMES[fields.indexOf(field)]]);
      shareOut(text);
    });

  for (const source of [camera.view, camera.motion, camera.held]) source.watch(follow);
  onUse("position", () => {
    if (!fields.every(shareOutField)) return;
    const re = readField(fields[0], readCoordinate);
    const im = re && readField(fields[1], readCoordinate);
    const span = im && readField(fields[2], readShownSpan);
    if (!re || !im || !span) return;
    revealMap();
    camera.fly({ ...camera.goal, re: re.value, im: im.value, span: span.value });
    forgetTyping();
  });
  onUse("position-revert", forgetTyping);
  onUse("position-copy", () => copy(NAMES.map((name) => `${name}: ${camera.goal[name]}\n`).join(""), "the position"));
  for (const field of fields) {
    field.addEventListener("input", () => markTyped(field));
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      form.requestSubmit();
    });
    field.addEventListener("paste", (event) => {
      const text = event.clipboardData?.getData("text/plain") ?? "";
      if (readField(field, () => openLink(text) || shareOut(text))?.value) event.preventDefault();
    });
  }
}
