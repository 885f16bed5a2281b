import { Decimal } from "./decimal.js";
import { direction, stretchOf } from "./orientation.js";
import { depthOf } from "./view.js";

/** @import { Orientation } from "./orientation.js" */
/** @import { View } from "./view.js" */
/** @typedef {{z: number, x: bigint, y: bigint}} Address */
/** @typedef {{width: number, height: number}} Size In the screen's own pixels. */
/** @typedef {{left: number, top: number, side: number}} Square In a grid's cells, from the corner of its centre one. */

const LAST_LEVEL = 33_300;
const TWO = new Decimal(2n);
const FRACTION_BITS = 32;
/** Tiles may be enlarged by this many doublings (11%) before the next level, with four times the pixels, is used. */
const ENLARGEMENT = 0.15;
const BASIS_PLACES = 12;
const LAST_SHALLOW_LEVEL = 32;
const NEIGHBORHOOD_LEVEL = 28;

/**
 * The level whose pixels are as fine as the screen's.
 * @param {View} view
 * @param {Size} size
 * @param {number} tileSize
 */
export function levelFor(view, size, tileSize) {
  const level = Math.ceil(depthOf(view) + Math.log2(size.height / tileSize) - ENLARGEMENT);
  return Math.min(Math.max(level, 0), LAST_LEVEL);
}

/**
 * A short name that deep tiles share with their neighbours at every level, so that a load balancer can send them all to
 * the replica that holds their reference orbit. Shallow tiles need no orbit and have none.
 * @param {Address} address
 */
export function neighborhood({ z, x, y }) {
  if (z <= LAST_SHALLOW_LEVEL) return undefined;
  // Neighbourhoods are moved by 5/16 of their side, so that the real axis and points such as i are not on their edges.
  const index = (/** @type {bigint} */ along) => ((along >> BigInt(z - NEIGHBORHOOD_LEVEL - 4)) + 5n) >> 4n;
  return `${index(x).toString(36)}.${index(y).toString(36)}`;
}

/**
 * The `basis` of a view's tiles. It holds the stretch, so that on the screen they are only turned and mirrored.
 * @param {Orientation} orientation
 */
export const tileBasis = (orientation) => stretchOf(orientation).map((part) => Decimal.from(part).round(-BASIS_PLACES));

/**
 * How far the view's centre lies rightward and downward from the corner of tile 0/0/0, in fixed point. It is worked out
 * from the basis as the service is given it, since at depth the least rounding would move it by many tiles.
 * @param {View} view
 * @param {number} bits
 */
function gridCenter(view, bits) {
  const [a, b, c, d] = tileBasis(view);
  const determinant = a.times(d).minus(b.times(c));
  const [u, v] = [view.re.times(d).minus(view.im.times(b)), view.im.times(a).minus(view.re.times(c))];
  const corner = TWO.times(determinant);
  return [u.plus(corner), corner.minus(v)].map((length) => length.toFixedPoint(bits, determinant));
}

/** One level's tiles as a view sees them. It turns their huge indices into small numbers, counted from the centre. */
export class Grid {
  /**
   * @param {View} view
   * @param {Size} size
   * @param {number} z
   * @param {number} margin how many times the window's width and height to cover
   */
  constructor(view, size, z, margin = 1) {
    const [x, y] = gridCenter(view, z - 2 + FRACTION_BITS);
    this.z = z;
    this.x = x >> BigInt(FRACTION_BITS);
    this.y = y >> BigInt(FRACTION_BITS);
    /** Where the view's centre lies in the centre cell. */
    this.center = [x, y].map((fixed) => Number(BigInt.asUintN(FRACTION_BITS, fixed)) / 2 ** FRACTION_BITS);
    this.cellPixels = size.height * 2 ** (depthOf(view) - z);
    const [cos, sin] = direction(view.rotation);
    this.cos = cos;
    this.sin = sin;
    this.slanted = cos !== 0 && sin !== 0;
    /** Half the window along its own axes, in cells. */
    this.half = [size.width, size.height].map((pixels) => (pixels * margin) / 2 / this.cellPixels);
    /** Half the box round the window along the grid's axes, in cells. */
    this.reach = [0, 1].map((axis) => this.half[axis] * Math.abs(cos) + this.half[1 - axis] * Math.abs(sin));
  }

  /**
   * From the view's centre to a square's, in cells.
   * @param {Square} square
   */
  #toward({ left, top, side }) {
    return [left + side / 2 - this.center[0], top + side / 2 - this.center[1]];
  }

  /** @param {Square} square */
  shows(square) {
    const [u, v] = this.#toward(square);
    const radius = square.side / 2;
    const turnedRadius = radius * (Math.abs(this.cos) + Math.abs(this.sin));
    return (
      Math.abs(u) < this.reach[0] + radius &&
      Math.abs(v) < this.reach[1] + radius &&
      Math.abs(u * this.cos - v * this.sin) < this.half[0] + turnedRadius &&
      Math.abs(u * this.sin + v * this.cos) < this.half[1] + turnedRadius
    );
  }

  /**
   * The cells in the window, from the centre outwards.
   * @returns {Square[]}
   */
  cells() {
    const cells = [];
    for (let top = Math.floor(this.center[1] - this.reach[1]); top < this.center[1] + this.reach[1]; top++) {
      for (let left = Math.floor(this.center[0] - this.reach[0]); left < this.center[0] + this.reach[0]; left++) {
        const cell = { left, top, side: 1 };
        if (this.shows(cell)) cells.push({ cell, distance: Math.hypot(...this.#toward(cell)) });
      }
    }
    return cells.sort((a, b) => a.distance - b.distance).map(({ cell }) => cell);
  }

  /**
   * @param {Square} cell
   * @returns {Address}
   */
  addressOf({ left, top }) {
    return { z: this.z, x: this.x + BigInt(left), y: this.y + BigInt(top) };
  }

  /**
   * Where a tile of this or a nearby level lies.
   * @param {Address} address
   * @returns {Square}
   */
  locate({ z, x, y }) {
    const finest = Math.max(z, this.z);
    const [theirs, ours] = [BigInt(finest - z), BigInt(finest - this.z)];
    const unit = 2 ** (this.z - finest);
    return {
      left: Number((x << theirs) - (this.x << ours)) * unit,
      top: Number((y << theirs) - (this.y << ours)) * unit,
      side: 2 ** (this.z - z),
    };
  }
}
