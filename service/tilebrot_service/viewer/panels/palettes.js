import { Observable } from "../observable.js";
import { hasColors, isColor, mergePalettes, readOwnPalettes, writeOwnPalettes } from "../places/own-palettes.js";
import { find } from "../ui/dom.js";
import { notify } from "../ui/notices.js";
import { mountPaletteEditor } from "./palette-editor.js";
import { Shelf } from "./shelf.js";
import { mountSwatches } from "./swatches.js";
import { openPanel } from "./tabs.js";

/** @import { Palette } from "../api/calls.js" */
/** @import { Explorer } from "../explorer.js" */

/** A built-in palette is a fine gradient, and an edit of it starts from this many of its colours. */
const SAMPLED_COLORS = 8;
const OWN_NAME = "Mine";
/** A file with more is a library to look through. Its palettes last for the visit, unless they are edited. */
const MOST_KEPT_OF_A_FILE = 8;

/** @param {string[]} colors */
const sample = (colors) =>
  Array.from({ length: SAMPLED_COLORS }, (_, index) => colors[Math.floor((index * colors.length) / SAMPLED_COLORS)]);

/**
 * The user's own palettes: those that are edited, typed or opened.
 * @param {Explorer} explorer
 * @returns {(palettes: Palette[]) => void} offers the palettes of a file, and uses the first
 */
export function mountPalettes(explorer) {
  const shelf = new Shelf({ what: "palettes", read: readOwnPalettes, write: writeOwnPalettes });
  /** @type {string[]} The colours in the editor, which may be ahead of the settings. */
  let editing = [];
  const library = new Observable(/** @type {Palette[]} */ ([]));
  const showInEditor = mountPaletteEditor(edited);

  /** @param {Palette[]} palettes */
  const keep = (palettes) => shelf.edit((old) => mergePalettes(old, palettes));

  /**
   * An edit changes a palette of the user's own, and makes a copy of any other.
   * @param {string[]} colors
   */
  function edited(colors) {
    const before = editing;
    const { name = OWN_NAME } = library.value.find((palette) => hasColors(palette, before)) ?? {};
    editing = colors;
    shelf.edit((old) => {
      const changed = old.map((palette) => (hasColors(palette, before) ? { ...palette, colors } : palette));
      return mergePalettes(changed, [{ name, colors }]);
    });
    explorer.adjust({ palette: String(colors) });
  }

  /** @param {Palette} palette */
  function remove(palette) {
    if (!shelf.edit((old) => old.filter((other) => !hasColors(other, palette.colors)))) return;
    notify(`Removed “${palette.name}”.`, { label: "Undo", run: () => keep([palette]) });
  }

  /** @type {string | undefined | null} */
  let followed = null;
  async function follow() {
    const colors = await explorer.colors();
    const { palette } = explorer.settings.value;
    if (palette === followed) return;
    followed = palette;
    const isBuiltin = String(colors) !== palette;
    editing = (isBuiltin ? sample(colors) : colors).filter(isColor);
    showInEditor(editing);
  }

  explorer.settings.watch(follow);
  mountSwatches(explorer).then((show) => {
    const removable = (/** @type {Palette} */ palette) => ({ ...palette, remove: () => remove(palette) });
    for (const source of [shelf.items, library]) {
      source.watch(() => show([...shelf.items.value.map(removable), ...library.value]));
    }
  });
  // The row hears of a change after the field has made it a setting.
  find("palette-row", HTMLElement).addEventListener("change", () => {
    const colors = explorer.settings.value.palette?.split(",") ?? [];
    if (colors.length > 1 && colors.every(isColor)) keep([{ name: OWN_NAME, colors }]);
  });
  return (palettes) => {
    if (palettes.length > MOST_KEPT_OF_A_FILE || !keep(palettes)) library.value = palettes;
    explorer.change({ palette: String(palettes[0].colors) });
    if (palettes.length > 1) openPanel("color");
  };
}
