/** @import { Address, Grid } from "../plane/grid.js" */
/**
 * @typedef {object} TileState
 * @property {"queued" | "loading" | "loaded" | "failed"} state
 * @property {number} used the last round in which it was wanted or drawn
 * @property {AbortController} request
 * @property {Content} [content]
 * @property {unknown} [error]
 * @property {number} arrived when, by `performance.now()`
 */
/** @typedef {{image: ImageBitmap, undecided: number}} Content `undecided` is a share of the pixels. */
/** @typedef {Address & TileState} Tile */
/**
 * @typedef {object} TileSource
 * @property {(address: Address, signal: AbortSignal) => Promise<Content>} load
 * @property {() => void} settled called when a tile has come or failed
 * @property {number} slots how many tiles to load at once
 * @property {number} capacity how many to keep, if the view does not need more
 */

/** A tile on its way is still worth having as a stand-in this many levels further in. */
const STAND_IN_LEVELS = 4;

/** The tiles of one set of settings, loaded and on their way. New settings get a new set, so the two never mix. */
export class TileSet {
  /** @type {Set<Tile>} */
  #tiles = new Set();
  /** @type {Tile[]} */
  #wanted = [];
  #loading = 0;
  #round = 0;
  #source;

  /** @param {TileSource} source */
  constructor(source) {
    this.#source = source;
  }

  /** How many tiles are wanted, and how many of those have yet to come. */
  get progress() {
    const pending = this.#wanted.filter(({ state }) => state === "queued" || state === "loading");
    return { wanted: this.#wanted.length, pending: pending.length };
  }

  /** Why a wanted tile has failed, if one has. */
  get failure() {
    return this.#wanted.find(({ state }) => state === "failed")?.error;
  }

  /**
   * The loaded tiles of some levels that lie in a grid's window.
   * @param {Grid} grid
   * @param {number} coarser how many levels above the grid's to take
   * @param {number} finer how many below
   */
  visible(grid, coarser, finer) {
    const found = [];
    for (const tile of this.#tiles) {
      if (!tile.content || tile.z < grid.z - coarser || tile.z > grid.z + finer) continue;
      const square = grid.locate(tile);
      if (!grid.shows(square)) continue;
      if (tile.z <= grid.z) tile.used = this.#round;
      found.push({ ...square, ...tile.content, arrived: tile.arrived });
    }
    return found;
  }

  /**
   * Loads the tiles of these grids, in order, and gives up on others.
   * @param {Grid[]} grids
   * @param {Grid} shown what is on the screen now
   */
  want(grids, shown) {
    const wanted = new Set(grids.flatMap((grid) => this.#tilesOf(grid)));
    this.#wanted = [...wanted];
    this.#round++;
    for (const tile of this.#tiles) {
      if (wanted.has(tile)) tile.used = this.#round;
      else if (tile.state !== "loaded" && !this.#standsIn(tile, shown)) this.#drop(tile);
    }
    this.#evict();
    this.#fillSlots();
  }

  retryFailed() {
    for (const tile of this.#tiles) if (tile.state === "failed") this.#drop(tile);
  }

  close() {
    this.#wanted = [];
    for (const tile of this.#tiles) this.#drop(tile);
  }

  /**
   * @param {Tile} tile
   * @param {Grid} shown
   */
  #standsIn(tile, shown) {
    const above = shown.z - tile.z;
    return tile.state === "loading" && above >= 0 && above <= STAND_IN_LEVELS && shown.shows(shown.locate(tile));
  }

  /**
   * A grid's tiles from the centre outwards, with new ones queued.
   * @param {Grid} grid
   */
  #tilesOf(grid) {
    /** @type {Map<string, Tile>} */
    const known = new Map();
    for (const tile of this.#tiles) {
      if (tile.z !== grid.z) continue;
      const { left, top } = grid.locate(tile);
      known.set(`${left},${top}`, tile);
    }
    return grid.cells().map((cell) => known.get(`${cell.left},${cell.top}`) ?? this.#queue(grid.addressOf(cell)));
  }

  /** @param {Address} address */
  #queue(address) {
    /** @type {Tile} */
    const tile = { ...address, state: "queued", used: this.#round, arrived: 0, request: new AbortController() };
    this.#tiles.add(tile);
    return tile;
  }

  /** @param {Tile} tile */
  #drop(tile) {
    this.#tiles.delete(tile);
    if (tile.state === "loading") tile.request.abort();
    tile.content?.image.close();
  }

  #evict() {
    const excess = this.#tiles.size - Math.max(this.#source.capacity, Math.ceil(1.5 * this.#wanted.length));
    if (excess <= 0) return;
    const oldestFirst = [...this.#tiles].sort((a, b) => a.used - b.used);
    for (const tile of oldestFirst.slice(0, excess)) this.#drop(tile);
  }

  #fillSlots() {
    for (const tile of this.#wanted) {
      if (this.#loading >= this.#source.slots) return;
      if (tile.state === "queued") this.#load(tile);
    }
  }

  /** @param {Tile} tile */
  async #load(tile) {
    const { signal } = tile.request;
    tile.state = "loading";
    this.#loading++;
    try {
      tile.content = await this.#source.load(tile, signal);
      tile.arrived = performance.now();
      tile.state = "loaded";
    } catch (error) {
      tile.state = "failed";
      tile.error = error;
    }
    this.#loading--;
    this.#fillSlots();
    if (signal.aborted) tile.content?.image.close();
    else this.#source.settled();
  }
}
