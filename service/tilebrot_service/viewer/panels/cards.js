import { readLink } from "../places/link.js";
import { iconButton, make } from "../ui/dom.js";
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
 * @property {() => void} [remove]
 */
/** @typedef {(list: HTMLElement, entries: Entry[]) => void} ShowCards */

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
  function makeCard({ name, link, refused, notes = [], remove }) {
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
    return make("li", {}, button, ...(remove ? [iconButton("close", `Remove ${name}`, remove)] : []));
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
