import { find, make, onUse } from "../ui/dom.js";

const FEWEST_COLORS = 2;
const MOST_COLORS = 1024;

/**
 * A well for each colour of a palette, and buttons that add and remove the last.
 * @param {(colors: string[]) => void} edited
 * @returns {(colors: string[]) => void} shows a palette
 */
export function mountPaletteEditor(edited) {
  const list = find("stops", HTMLElement);
  /** @type {HTMLInputElement[]} */
  const wells = [];
  const colors = () => wells.map(({ value }) => value.slice(1));

  /** @param {string[]} shown */
  function show(shown) {
    for (const well of wells.splice(shown.length)) well.remove();
    for (const [index, color] of shown.entries()) {
      wells[index] ??= list.appendChild(make("input", { type: "color", ariaLabel: `Colour ${index + 1}` }));
      wells[index].value = `#${color}`;
    }
    find("stop-add", HTMLButtonElement).disabled = shown.length >= MOST_COLORS;
    find("stop-remove", HTMLButtonElement).disabled = shown.length <= FEWEST_COLORS;
  }

  /** @param {string[]} next */
  function resize(next) {
    show(next);
    list.scrollTop = list.scrollHeight;
    edited(next);
  }

  list.addEventListener("input", () => edited(colors()));
  onUse("stop-add", () => resize([...colors(), "ffffff"]));
  onUse("stop-remove", () => resize(colors().slice(0, -1)));
  return show;
}
