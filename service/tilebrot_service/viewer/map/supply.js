import { fetchTile, TILE_SLOTS } from "../api/calls.js";
import { Meter } from "./meter.js";
import { TileSet } from "./tiles.js";

/** @import { View } from "../plane/view.js" */
/** @import { Layer } from "./layer.js" */

const MEMORY_BYTES = 160 * 2 ** 20;
/** New colours are shown all at once, unless they take longer than this. */
const HOLD_BACK_MS = 500;

/** The tiles of the present layer, and whether they are only new colours for a view that the service has iterated. */
export class Supply {
  meter = new Meter();
  /** @type {Layer & {tiles: TileSet} | undefined} */
  #current;
  /** @type {View | undefined} The last view to have had all its tiles. */
  #finished;
  #recoloring = false;
  #holdingBack = false;
  #timer = 0;
  #changed;

  /** @param {() => void} changed called when there may be something new to draw */
  constructor(changed) {
    this.#changed = changed;
  }

  get recoloring() {
    return this.#recoloring;
  }

  /** Whether the old colours should stay on the screen until all the new ones have come. */
  get holdingBack() {
    return this.#recoloring && this.#holdingBack;
  }

  /**
   * @param {Layer} layer
   * @param {View} view
   * @param {boolean} fitting whether new colours are being worked out, until when the old ones can stay
   */
  tilesFor(layer, view, fitting) {
    const old = this.#current;
    const sameCounts = old?.counts === layer.counts;
    if (!sameCounts || view !== this.#finished) [this.#finished, this.#recoloring] = [undefined, false];
    if (old && (old.query === layer.query || (fitting && sameCounts))) return old.tiles;

    old?.tiles.close();
    this.meter.endRun();
    if (this.#finished) this.#beginRecoloring();
    const tiles = new TileSet({
      slots: TILE_SLOTS,
      capacity: MEMORY_BYTES / (4 * layer.tileSize ** 2),
      load: (address, signal) => this.meter.measure(fetchTile(address, layer.query, signal)),
      settled: this.#changed,
    });
    this.#current = { ...layer, tiles };
    return tiles;
  }

  /** @param {View} view one whose tiles have all come */
  finish(view) {
    this.#finished = view;
    this.#holdingBack = false;
    clearTimeout(this.#timer);
  }

  retryFailed() {
    this.#current?.tiles.retryFailed();
  }

  #beginRecoloring() {
    this.#recoloring = this.#holdingBack = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#holdingBack = false;
      this.#changed();
    }, HOLD_BACK_MS);
  }
}
