import { fetchTile, TILE_SLOTS } from "../api/calls.js";
import { Observable } from "../observable.js";
import { Grid, levelFor } from "../plane/grid.js";
import { Meter } from "./meter.js";
import { compose, paint } from "./painter.js";
import { plan } from "./plan.js";
import { TileSet } from "./tiles.js";

/** @import { Settings } from "../places/settings.js" */
/** @import { Offset, View } from "../plane/view.js" */
/** @import { Afterimage } from "./afterimage.js" */
/** @import { Camera } from "./camera.js" */

const MEMORY_BYTES = 160 * 2 ** 20;
const ANCESTOR_LEVELS = 20;
const DESCENDANT_LEVELS = 2;
const LONGEST_FRAME_MS = 250;
/** A flight slows down while its tiles are enlarged more than this. */
const BLURRED = 8;
const SLOWEST_PACE = 0.35;
/** How much of the canvas tiles cover. */
const [NONE, PARTIAL, WHOLE] = [0, 1, 2];

/** Keeps the canvas showing the camera's view. It draws only while something changes. */
export class TileMap {
  /** Tiles wanted for the view, and those yet to come. */
  progress = new Observable({ wanted: 0, pending: 0 });
  /** Why a tile of the view cannot be drawn. */
  failure = new Observable(/** @type {unknown} */ (undefined));
  /** Whether tiles in the present settings fill the window, however coarsely. */
  covered = new Observable(false);
  meter = new Meter();

  #context;
  #afterimage;
  #camera;
  #settings;
  /** @type {TileSet | undefined} */
  #tiles;
  #tileSize = 0;
  #size = { width: 0, height: 0 };
  /** @type {{view: View, time: number} | undefined} What the canvas holds, if it can be touched up. */
  #drawn;
  #scheduled = false;
  #lastFrame = 0;
  #pace = 1;
  #cover = NONE;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Afterimage} afterimage
   * @param {Camera} camera
   * @param {Observable<Settings>} settings
   */
  constructor(canvas, afterimage, camera, settings) {
    this.canvas = canvas;
    this.bounds = canvas.getBoundingClientRect();
    this.#context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#afterimage = afterimage;
    this.#camera = camera;
    this.#settings = settings;
    camera.view.watch(() => this.#schedule());
    camera.motion.watch(() => this.#schedule());
    settings.watch(() => this.#discardTiles());
    new ResizeObserver(() => this.#measure()).observe(canvas);
    canvas.addEventListener("contextrestored", () => this.#redraw());
    this.#followDensity();
  }

  get aspect() {
    return this.bounds.width / this.bounds.height || 1;
  }

  /**
   * @param {{clientX: number, clientY: number}} position
   * @returns {Offset}
   */
  offsetAt({ clientX, clientY }) {
    const { left, top, width, height } = this.bounds;
    return [(clientX - left - width / 2) / height, (clientY - top - height / 2) / height];
  }

  retry() {
    this.#tiles?.retryFailed();
    this.#schedule();
  }

  #followDensity() {
    this.#measure();
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", () => this.#followDensity(), {
      once: true,
    });
  }

  #measure() {
    this.bounds = this.canvas.getBoundingClientRect();
    const [width, height] = [this.bounds.width, this.bounds.height].map((side) => Math.round(side * devicePixelRatio));
    this.#size = { width, height };
    const tileSize = devicePixelRatio >= 1.5 ? 512 : 256;
    if (tileSize !== this.#tileSize) this.#discardTiles();
    this.#tileSize = tileSize;
    this.#redraw();
  }

  #discardTiles() {
    this.#tiles?.close();
    this.#tiles = undefined;
    this.covered.value = false;
    this.meter.endRun();
    this.#redraw();
  }

  #redraw() {
    this.#drawn = undefined;
    this.#schedule();
  }

  #openTiles() {
    const [settings, tileSize] = [this.#settings.value, this.#tileSize];
    return new TileSet({
      slots: TILE_SLOTS,
      capacity: MEMORY_BYTES / (4 * tileSize ** 2),
      load: async (address, signal) => (await this.meter.measure(fetchTile(address, tileSize, settings, signal))).image,
      settled: () => this.#schedule(),
    });
  }

  #schedule() {
    this.canvas.ariaBusy = "true";
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.#lastFrame = performance.now();
    requestAnimationFrame(() => this.#frame());
  }

  #frame() {
    const camera = this.#camera;
    const elapsed = Math.min(performance.now() - this.#lastFrame, LONGEST_FRAME_MS);
    this.#scheduled = false;
    if (camera.motion.value) this.#schedule();
    camera.advance(camera.flying ? elapsed * this.#pace : elapsed);
    if (!this.#size.width || !this.#size.height) return;

    const view = camera.view.value;
    const grid = new Grid(view, this.#size, levelFor(view, this.#size, this.#tileSize));
    this.#tiles ??= this.#openTiles();
    // Tiles cannot fit their colours to the view, so they wait until "fit" has been turned into a number.
    const fitting = this.#settings.value.colorPeriod === "fit";
    this.#tiles.want(fitting ? [] : plan(camera, this.#size, this.#tileSize), grid);
    const { fading, stretch } = this.#draw(grid, this.#tiles);
    if (fading) this.#schedule();
    const pace = Math.min(Math.max(BLURRED / stretch, SLOWEST_PACE), 1);
    this.#pace += (pace - this.#pace) * (elapsed / LONGEST_FRAME_MS);

    const { progress, failure } = this.#tiles;
    if (!progress.pending) this.meter.endRun();
    this.failure.value = failure;
    this.covered.value = Number.isFinite(stretch);
    this.progress.value = progress;
    this.canvas.ariaBusy = String(this.#scheduled || fitting || progress.pending > 0);
  }

  /**
   * @param {Grid} grid
   * @param {TileSet} tiles
   */
  #draw(grid, tiles) {
    const { canvas } = this;
    const view = this.#camera.view.value;
    const pictures = tiles.visible(grid, ANCESTOR_LEVELS, DESCENDANT_LEVELS);
    const composition = compose(grid, pictures, performance.now());
    const cover = Number.isFinite(composition.stretch) ? WHOLE : pictures.length ? PARTIAL : NONE;
    if (cover < this.#cover) this.#afterimage.keep(canvas);
    if (cover === WHOLE) this.#afterimage.clear();
    this.#cover = cover;

    if (canvas.width !== this.#size.width || canvas.height !== this.#size.height) Object.assign(canvas, this.#size);
    paint(this.#context, composition, view.mirror, this.#drawn?.view === view ? this.#drawn.time : undefined);
    this.#drawn = { view, time: composition.now };
    return composition;
  }
}
