/** @import { Grid, Square } from "../plane/grid.js" */
/** @typedef {Square & {image: ImageBitmap, arrived: number}} Picture A loaded tile and where it lies. */

const FADE_MS = 160;
/** A slanting edge is blended over this many pixels, so turned tiles must overlap by as much to leave no hairline. */
const SLANT_OVERLAP = 0.71;

/**
 * Worst first: ancestors from the farthest, then descendants from the farthest, then the level's own tile.
 * @param {Picture} picture
 */
const merit = ({ side }) => (side > 1 ? -side : side);

/**
 * @param {Square} a
 * @param {Square} b
 */
const overlap = (a, b) =>
  a.left < b.left + b.side && b.left < a.left + a.side && a.top < b.top + b.side && b.top < a.top + a.side;

/**
 * Turns a square of the grid into a rectangle of pixels that meets its neighbours with no gap.
 * @param {Grid} grid
 * @returns {(square: Square) => [number, number, number, number]}
 */
function pixelsOn(grid) {
  const slanted = grid.cos !== 0 && grid.sin !== 0;
  /**
   * @param {number} cells
   * @param {number} axis
   * @param {number} outward
   */
  const edge = (cells, axis, outward) => {
    const exact = (cells - grid.center[axis]) * grid.cellPixels;
    const windowEdge = grid.reach[axis] * grid.cellPixels;
    return slanted ? exact + outward * SLANT_OVERLAP : Math.round(exact + windowEdge) - windowEdge;
  };
  return ({ left, top, side }) => {
    const [x, y] = [edge(left, 0, -1), edge(top, 1, -1)];
    return [x, y, edge(left + side, 0, 1) - x, edge(top + side, 1, 1) - y];
  };
}

/**
 * Draws each cell of the grid from the best tiles that there are. What no tile covers is left clear.
 * @param {CanvasRenderingContext2D} context
 * @param {Grid} grid
 * @param {boolean} mirror
 * @param {Picture[]} pictures
 * @returns {{fading: boolean, stretch: number}} `stretch` is how far the worst cell is enlarged: Infinity if it is bare
 */
export function paint(context, grid, mirror, pictures) {
  const { width, height } = context.canvas;
  const now = performance.now();
  const flip = mirror ? -1 : 1;
  const pixels = pixelsOn(grid);
  const ranked = pictures.toSorted((a, b) => merit(a) - merit(b));
  const result = { fading: false, stretch: 1 };

  context.resetTransform();
  context.clearRect(0, 0, width, height);
  context.setTransform(grid.cos, flip * grid.sin, -grid.sin, flip * grid.cos, width / 2, height / 2);
  for (const cell of grid.cells()) {
    const layers = ranked.filter((picture) => overlap(picture, cell));
    const base = layers.findLastIndex(({ side, arrived }) => side >= 1 && now - arrived >= FADE_MS);
    result.stretch = Math.max(result.stretch, base < 0 ? Number.POSITIVE_INFINITY : layers[base].side);
    for (const picture of layers.slice(Math.max(base, 0))) {
      const part = picture.side > 1 ? cell : picture;
      const scale = picture.image.width / picture.side;
      const [x, y, side] = [(part.left - picture.left) * scale, (part.top - picture.top) * scale, part.side * scale];
      context.globalAlpha = Math.min((now - picture.arrived) / FADE_MS, 1);
      result.fading ||= context.globalAlpha < 1;
      context.drawImage(picture.image, x, y, side, side, ...pixels(part));
    }
  }
  return result;
}
