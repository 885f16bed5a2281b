import { find, iconButton, make } from "../ui/dom.js";
import { openPanel } from "./tabs.js";

/** @import { Palette } from "../api/calls.js" */
/** @import { Explorer } from "../explorer.js" */

/** A palette with more colours than fit in the editor is shown by this many of them. */
const MOST_STOPS = 16;
const SAMPLED_STOPS = 8;

/**
 * @param {string[]} colors
 * @param {number} count
 */
const sample = (colors, count) =>
  Array.from({ length: count }, (_, index) => colors[Math.floor((index * colors.length) / count)]);

/**
 * Swatches to choose from, and an editor for a palette of one's own.
 * @param {Explorer} explorer
 * @returns {(palettes: Palette[]) => void} offers the palettes of a file, and uses the first
 */
export function mountPalettes(explorer) {
  const swatches = find("swatches", HTMLElement);
  const editor = find("stops", HTMLElement);
  /** @type {Map<HTMLElement, string | undefined>} */
  const values = new Map();
  /** @type {string[]} */
  let stops = [];

  /**
   * @param {Palette} palette
   * @param {string | undefined} value of the `palette` setting
   */
  function addSwatch({ name, colors, description = name, colorBlindSafe }, value) {
    if ([...values.values()].includes(value)) return;
    const strip = make("span", {});
    strip.style.backgroundImage = `linear-gradient(90deg, ${[...colors, colors[0]].map((color) => `#${color}`)})`;
    const title = colorBlindSafe ? `${description}. Suits colour-blind eyes` : description;
    const onclick = () => explorer.change({ palette: value });
    const swatch = make("button", { type: "button", title, onclick }, strip, make("b", {}, name));
    swatch.classList.toggle("safe", Boolean(colorBlindSafe));
    values.set(swatch, value);
    swatches.append(swatch);
  }

  /** @param {string[]} colors */
  const useStops = (colors) => explorer.change({ palette: colors.join(",") });

  const add = iconButton("plus", "Add a colour", () => useStops([...stops, "ffffff"]));
  const remove = iconButton("minus", "Remove the last colour", () => useStops(stops.slice(0, -1)));
  const wells = Array.from({ length: MOST_STOPS }, (_, index) => {
    const well = make("input", { type: "color", ariaLabel: `Colour ${index + 1}`, hidden: true });
    well.addEventListener("input", () => {
      stops[index] = well.value.slice(1);
      explorer.adjust({ palette: stops.join(",") });
    });
    return well;
  });
  editor.append(...wells, remove, add);

  async function follow() {
    const colors = await explorer.colors();
    const { palette } = explorer.settings.value;
    const chosen = palette === (await explorer.palettes).default ? undefined : palette;
    for (const [swatch, value] of values) swatch.ariaPressed = String(value === chosen);
    const valid = colors.filter((color) => /^[0-9a-f]{6}$/.test(color));
    stops = valid.length > MOST_STOPS ? sample(valid, SAMPLED_STOPS) : valid;
    for (const [index, well] of wells.entries()) {
      well.hidden = index >= stops.length;
      if (!well.hidden) well.value = `#${stops[index]}`;
    }
    add.disabled = stops.length >= MOST_STOPS;
    remove.disabled = stops.length <= 2;
  }

  explorer.palettes.then((builtin) => {
    for (const each of builtin.palettes) addSwatch(each, each.name === builtin.default ? undefined : each.name);
    explorer.settings.watch(follow);
  });
  return (palettes) => {
    for (const palette of palettes) addSwatch(palette, palette.colors.join(","));
    useStops(palettes[0].colors);
    if (palettes.length > 1) openPanel("color");
  };
}
