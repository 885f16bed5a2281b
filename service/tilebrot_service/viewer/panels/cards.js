import { readLink } from "../places/link.js";
import { iconButton, make, removeButton } from "../ui/dom.js";
import { magnification } from "../ui/format.js";
import { notify } from "../ui/notices.js";
import { revealMap } from "./tabs.js";
import { Thumbnails } from "./thumbnails.js";

/** @import { Explorer } from "../explorer.js" */
/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} link
 * @property {string} [refused] why it cannot be opened
 * @property {string[]} [notes] what to say when it is opened
 * @property {{remove: () => void, rename: (name: string) => void}} [own] what the user may do to a place of their own
 */
/** @typedef {(list: HTMLElement, entries: Entry[]) => void} ShowCards */

/**
 * A button that lays a field for a new name over its card. Enter or leaving the field keeps the name, and Esc does not.
 * @param {string} name
 * @param {(name: string) => void} rename
 */
function renameButton(name, rename) {
  const button = iconButton("pencil", `Rename ${name}`, () => {
    const field = make("input", { value: name, ariaLabel: "New name" });
    const finish = () => {
      field.onblur = null;
      field.remove();
      if (field.value.trim() && field.value.trim() !== name) rename(field.value.trim());
    };
    field.onblur = finish;
    field.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      event.stopPropagation();
      if (event.key === "Escape") field.value = name;
      finish();
    };
    button.before(field);
    field.focus();
    field.select();
  });
  return button;
}

/**
 * Lists of places, each a picture to press.
 * @param {Explorer} explorer
 * @returns {ShowCards}
 */
export function mountCards(explorer) {
  const thumbnails = new Thumbnails(explorer.map);
  /** @type {WeakMap<HTMLElement, Map<string, HTMLElement>>} */
  const made = new WeakMap();

  /** @param {Entry} entry */
  function makeCard({ name, link, refused, notes = [], own }) {
    const canvas = make("canvas", {});
    const caption = make("small", {}, refused ?? "");
    const button = make("button", { type: "button", title: name }, canvas, make("b", {}, name), caption);
    try {
      if (refused) throw new Error(refused);
      const place = readLink(link, explorer.map.aspect);
      caption.textContent = `Zoom ${magnification(place.view)}`;
      thumbnails.add(canvas, place);
      button.onclick = () => {
        revealMap();
        explorer.visit(place, "fly");
        for (const note of notes) notify(note);
      };
    } catch (error) {
      button.disabled = true;
      button.title = caption.textContent = /** @type {Error} */ (error).message;
    }
    return make("li", {}, button, ...(own ? [renameButton(name, own.rename), removeButton(name, own.remove)] : []));
  }

  // A card that stays in its list is kept, and with it its picture.
  return (list, entries) => {
    const before = made.get(list);
    /** @type {Map<string, HTMLElement>} */
    const cards = new Map();
    for (const entry of entries) {
      const key = `${entry.link} ${entry.name}`;
      cards.set(key, before?.get(key) ?? makeCard(entry));
    }
    made.set(list, cards);
    list.replaceChildren(...cards.values());
  };
}
