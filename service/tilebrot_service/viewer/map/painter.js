/** @import { Grid, Square } from "../plane/grid.js" */
/** @typedef {Square & {image: ImageBitmap, undecided: number, arrived: number}} Picture A loaded tile and where it lies. */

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
  /**
   * @param {number} cells
   * @param {number} axis
   * @param {number} outward
   */
  const edge = (cells, axis, outward) => {
    const exact = (cells - grid.center[axis]) * grid.cellPixels;
    const windowEdge = grid.reach[axis] * grid.cellPixels;
    return grid.slanted ? exact + outward * SLANT_OVERLAP : Math.round(exact + windowEdge) - windowEdge;
  };
  return ({ left, top, side }) => {
    const [x, y] = [edge(left, 0, -1), edge(top, 1, -1)];
    return [x, y, edge(left + side, 0, 1) - x, edge(top + side, 1, 1) - y];
  };
}

/**
 * The best pictures for each cell of the grid, lowest first, and how far the worst cell's are enlarged: Infinity if a
 * cell has nothing opaque to cover it.
 * @param {Grid} grid
 * @param {Picture[]} pictures
 * @param {number} now
 * @param {number} fadeMs how long a new picture takes to become opaque
 */
export function compose(grid, pictures, now, fadeMs) {
  const ranked = pictures.toSorted((a, b) => merit(a) - merit(b));
  let blur = 1;
  const cells = grid.cells().map((cell) => {
    const layers = ranked.filter((picture) => overlap(picture, cell));
    const base = layers.findLastIndex(({ side, arrived }) => side >= 1 && now - arrived >= fadeMs);
    blur = Math.max(blur, base < 0 ? Number.POSITIVE_INFINITY : layers[base].side);
    return { cell, layers: layers.slice(Math.max(base, 0)) };
  });
  return { grid, now, fadeMs, cells, blur, fading: pictures.some(({ arrived }) => now - arrived < fadeMs) };
}

/**
 * Draws a composition. What no tile covers is left clear.
 * @param {CanvasRenderingContext2D} context
 * @param {ReturnType<typeof compose>} composition
 * @param {boolean} mirror
 * @param {number} [since] when the canvas was last painted with this same grid, so that only newer tiles need drawing
 */
export function paint(context, { grid, now, fadeMs, cells }, mirror, since) {
  const { width, height } = context.canvas;
  const flip = mirror ? -1 : 1;
  const pixels = pixelsOn(grid);
  // Slanted cells overlap, so one cannot be redrawn without its neighbours.
  const touchUp = since !== undefined && !grid.slanted;

  context.resetTransform();
  if (!touchUp) context.clearRect(0, 0, width, height);
  context.setTransform(grid.cos, flip * grid.sin, -grid.sin, flip * grid.cos, width / 2, height / 2);
  for (const { cell, layers } of cells) {
    if (touchUp && layers.every(({ arrived }) => since - arrived >= fadeMs)) continue;
    if (touchUp) context.clearRect(...pixels(cell));
    for (const picture of layers) {
      const part = picture.side > 1 ? cell : picture;
      const scale = picture.image.width / picture.side;
      const [x, y, side] = [(part.left - picture.left) * scale, (part.top - picture.top) * scale, part.side * scale];
      context.globalAlpha = Math.min((now - picture.arrived) / fadeMs, 1);
      context.drawImage(picture.image, x, y, side, side, ...pixels(part));
    }
  }
}
