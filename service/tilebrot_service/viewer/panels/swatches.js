import { find, make, removeButton } from "../ui/dom.js";

/** @import { Palette } from "../api/calls.js" */
/** @import { Explorer } from "../explorer.js" */
/** @typedef {Palette & {remove?: () => void}} Extra A palette beside the built-in ones. */

/**
 * A button for each palette, of which the one in use is pressed.
 * @param {Explorer} explorer
 * @returns {Promise<(extras: Extra[]) => void>} shows palettes after the built-in ones
 */
export async function mountSwatches(explorer) {
  const builtin = await explorer.palettes;
  const list = find("swatches", HTMLElement);

  /**
   * @param {Extra} palette
   * @param {string} value of the `palette` setting
   */
  function makeSwatch({ name, colors, description = name, colorBlindSafe, remove }, value) {
    const strip = make("span", {});
    strip.style.backgroundImage = `linear-gradient(90deg, ${[...colors, colors[0]].map((color) => `#${color}`)})`;
    const title = colorBlindSafe ? `${description}. Suits colour-blind eyes` : description;
    const onclick = () => explorer.change({ palette: value === builtin.default ? undefined : value });
    const className = colorBlindSafe ? "swatch safe" : "swatch";
    const button = make("button", { className, title, value, onclick }, strip, make("b", {}, name));
    return make("li", {}, button, ...(remove ? [removeButton(name, remove)] : []));
  }

  function markChosen() {
    const { palette = builtin.default } = explorer.settings.value;
    for (const swatch of list.querySelectorAll(".swatch")) {
      swatch.ariaPressed = String(swatch.getAttribute("value") === palette);
    }
  }

  list.append(...builtin.palettes.map((palette) => makeSwatch(palette, palette.name)));
  explorer.settings.watch(markChosen);
  return (extras) => {
    for (const old of [...list.children].slice(builtin.palettes.length)) old.remove();
    list.append(...extras.map((palette) => makeSwatch(palette, String(palette.colors))));
    markChosen();
  };
}
