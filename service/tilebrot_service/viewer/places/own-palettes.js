/** The palettes that the user has made or opened, as they are kept in the browser. */

/** @typedef {{name: string, colors: string[]}} OwnPalette */

const FORMAT = "tilebrot-palettes";
const VERSION = 1;

/** @param {string} color */
export const isColor = (color) => /^[0-9a-f]{6}$/.test(color);

/** @param {OwnPalette[]} palettes */
export const writeOwnPalettes = (palettes) => JSON.stringify({ format: FORMAT, version: VERSION, palettes });

/**
 * @param {string} text
 * @returns {OwnPalette[]}
 */
export function readOwnPalettes(text) {
  const { format, version, palettes } = JSON.parse(text);
  if (format !== FORMAT || version !== VERSION) throw new Error("They are in a format that needs a newer Tilebrot.");
  return palettes;
}

/**
 * @param {OwnPalette} palette
 * @param {string[]} colors
 */
export const hasColors = (palette, colors) => String(palette.colors) === String(colors);

/**
 * The old palettes and then the new, with no colours and no name twice.
 * @param {OwnPalette[]} old
 * @param {OwnPalette[]} added
 */
export function mergePalettes(old, added) {
  const all = [...old];
  for (const { name, colors } of added) {
    if (all.some((other) => hasColors(other, colors))) continue;
    let free = name;
    for (let number = 2; all.some((other) => other.name === free); number++) free = `${name} ${number}`;
    all.push({ name: free, colors });
  }
  return all;
}
