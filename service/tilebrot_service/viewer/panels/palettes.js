import { hasColors, isColor, mergePalettes, readOwnPalettes, writeOwnPalettes } from "../places/own-palettes.js";
import { find, make, removeButton } from "../ui/dom.js";
import { notify } from "../ui/notices.js";
import { mountPaletteEditor } from "./palette-editor.js";
import { Shelf } from "./shelf.js";
import { openPanel } from "./tabs.js";

/** @import { Palette } from "../api/calls.js" */
/** @import { Explorer } from "../explorer.js" */

/** A built-in palette is a fine gradient, and an edit of it starts from this many of its colours. */
const SAMPLED_COLORS = 8;
const OWN_NAME = "Mine";

/** @param {string[]} colors */
const sample = (colors) =>
  Array.from({ length: SAMPLED_COLORS }, (_, index) => colors[Math.floor((index * colors.length) / SAMPLED_COLORS)]);

/**
 * Swatches of the built-in palettes and the user's own, and the editor that makes more.
 * @param {Explorer} explorer
 * @returns {(palettes: Palette[]) => void} keeps the palettes of a file, and uses the first
 */
export function mountPalettes(explorer) {
  const shelf = new Shelf({ what: "palettes", read: readOwnPalettes, write: writeOwnPalettes });
  /** @type {string[]} The colours in the editor, which may be ahead of the settings. */
  let editing = [];
  const showInEditor = mountPaletteEditor(edited);

  /** @param {Palette[]} palettes */
  const keep = (palettes) => shelf.edit((old) => mergePalettes(old, palettes));

  /**
   * An edit changes a palette of the user's own, and makes a copy of any other.
   * @param {string[]} colors
   */
  function edited(colors) {
    const before = editing;
    editing = colors;
    shelf.edit((old) => {
      const changed = old.map((palette) => (hasColors(palette, before) ? { ...palette, colors } : palette));
      return mergePalettes(changed, [{ name: OWN_NAME, colors }]);
    });
    explorer.adjust({ palette: String(colors) });
  }

  /** @param {Palette} palette */
  function remove(palette) {
    if (!shelf.edit((old) => old.filter((other) => !hasColors(other, palette.colors)))) return;
    notify(`Removed “${palette.name}”.`, { label: "Undo", run: () => keep([palette]) });
  }

  /**
   * @param {Palette} palette
   * @param {string} value of the `palette` setting, or empty for the default
   */
  function makeSwatch({ name, colors, description = name, colorBlindSafe }, value) {
    const strip = make("span", {});
    strip.style.backgroundImage = `linear-gradient(90deg, ${[...colors, colors[0]].map((color) => `#${color}`)})`;
    const title = colorBlindSafe ? `${description}. Suits colour-blind eyes` : description;
    const onclick = () => explorer.change({ palette: value || undefined });
    const className = colorBlindSafe ? "swatch safe" : "swatch";
    return make("button", { type: "button", className, title, value, onclick }, strip, make("b", {}, name));
  }

  async function markChosen() {
    const builtin = await explorer.palettes;
    const { palette = "" } = explorer.settings.value;
    for (const swatch of find("swatches", HTMLElement).querySelectorAll("button")) {
      if (swatch.matches(".swatch"))
        swatch.ariaPressed = String(swatch.value === (palette === builtin.default ? "" : palette));
    }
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
    markChosen();
  }

  explorer.palettes.then(({ palettes, default: usual }) => {
    const swatches = palettes.map((each) => make("li", {}, makeSwatch(each, each.name === usual ? "" : each.name)));
    shelf.items.watch((own) => {
      const ownSwatches = own.map((each) =>
        make(
          "li",
          {},
          makeSwatch(each, String(each.colors)),
          removeButton(each.name, () => remove(each)),
        ),
      );
      find("swatches", HTMLElement).replaceChildren(...swatches, ...ownSwatches);
      markChosen();
    });
    explorer.settings.watch(follow);
  });
  // The row hears of a change after the field has made it a setting.
  find("palette-row", HTMLElement).addEventListener("change", () => {
    const colors = explorer.settings.value.palette?.split(",") ?? [];
    if (colors.length > 1 && colors.every(isColor)) keep([{ name: OWN_NAME, colors }]);
  });
  return (palettes) => {
    keep(palettes);
    explorer.change({ palette: String(palettes[0].colors) });
    if (palettes.length > 1) openPanel("color");
  };
}
