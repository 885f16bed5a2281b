import { fetchTile, TILE_SLOTS } from "../api/calls.js";
import { Observable } from "../observable.js";
import { isUnsettled } from "../places/settings.js";
import { Grid, levelFor } from "../plane/grid.js";
import { sleep } from "../sleep.js";
import { layerOf } from "./layer.js";
import { Meter } from "./meter.js";
import { compose, paint } from "./painter.js";
import { plan } from "./plan.js";
import { TileSet } from "./tiles.js";

/** @import { Settings } from "../places/settings.js" */
/** @import { Offset, View } from "../plane/view.js" */
/** @import { Afterimage } from "./afterimage.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Layer } from "./layer.js" */

const MEMORY_BYTES = 160 * 2 ** 20;
const ANCESTOR_LEVELS = 20;
const DESCENDANT_LEVELS = 2;
const LONGEST_FRAME_MS = 250;
const LONGEST_WAIT_MS = 600;
/** New colours go with a slider, so they do not fade in. */
const FADE_MS = { usual: 160, recoloring: 1 };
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
  /** The share of the view that has reached the iteration limit undecided, once all its tiles have come. */
  undecided = new Observable(0);
  meter = new Meter();

  #context;
  #afterimage;
  #camera;
  #settings;
  /** Whether tiles in the present settings fill the window, however coarsely. */
  #covered = new Observable(false);
  /** @type {Layer & {tiles: TileSet} | undefined} */
  #layer;
  /** @type {View | undefined} The last view to have had all its tiles, which the service can therefore recolour. */
  #finished;
  #recoloring = false;
  /** The view for which relief is lit. It does not follow a twist until the fingers lift. */
  #lit;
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
    this.#lit = camera.view.value;
    for (const source of [camera.view, camera.motion, camera.held]) source.watch(() => this.#schedule());
    settings.watch(() => {
      this.#covered.value = false;
      this.#schedule();
    });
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

  /** Waits until the last change shows, but not for long. */
  shown() {
    return Promise.race([this.#covered.until(Boolean), sleep(LONGEST_WAIT_MS)]);
  }

  retry() {
    this.#layer?.tiles.retryFailed();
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
    this.#tileSize = devicePixelRatio >= 1.5 ? 512 : 256;
    this.#redraw();
  }

  #redraw() {
    this.#drawn = undefined;
    this.#schedule();
  }

  /**
   * The tiles for the present settings and view.
   * @param {boolean} fitting whether new colours are being worked out, until when the old ones can stay
   */
  #currentTiles(fitting) {
    const camera = this.#camera;
    if (!camera.held.value) this.#lit = camera.goal;
    const old = this.#layer;
    const layer = layerOf(this.#settings.value, camera.view.value, this.#lit, this.#tileSize);
    const sameCounts = old?.counts === layer.counts;
    if (old && (old.query === layer.query || (fitting && sameCounts))) return old.tiles;

    old?.tiles.close();
    this.meter.endRun();
    if (!sameCounts) this.#finished = undefined;
    this.#recoloring = this.#finished === camera.view.value;
    this.#drawn = undefined;
    const tiles = new TileSet({
      slots: TILE_SLOTS,
      capacity: MEMORY_BYTES / (4 * this.#tileSize ** 2),
      load: (address, signal) => this.meter.measure(fetchTile(address, layer.query, signal)),
      settled: () => this.#schedule(),
    });
    this.#layer = { ...layer, tiles };
    return tiles;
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
    // Tiles cannot fit their colours to the view, so where it has landed they wait for the numbers.
    const fitting = isUnsettled(this.#settings.value) && !camera.flying;
    const tiles = this.#currentTiles(fitting);
    if (this.#finished !== view) this.#recoloring = false;
    tiles.want(fitting ? [] : plan(camera, this.#size, this.#tileSize, this.#recoloring), grid);
    const { fading, blur, cells } = this.#draw(grid, tiles);
    if (fading) this.#schedule();
    const pace = Math.min(Math.max(BLURRED / blur, SLOWEST_PACE), 1);
    this.#pace += (pace - this.#pace) * (elapsed / LONGEST_FRAME_MS);

    const { progress, failure } = tiles;
    if (!progress.pending) this.meter.endRun();
    if (blur === 1 && camera.resting) this.#finish(view, cells);
    else this.undecided.value = 0;
    this.failure.value = failure;
    this.#covered.value = Number.isFinite(blur);
    this.progress.value = progress;
    this.canvas.ariaBusy = String(this.#scheduled || fitting || progress.pending > 0);
  }

  /**
   * @param {View} view
   * @param {ReturnType<typeof compose>["cells"]} cells
   */
  #finish(view, cells) {
    this.#finished = view;
    this.undecided.value = cells.reduce((sum, { layers }) => sum + layers[0].undecided, 0) / cells.length;
  }

  /**
   * @param {Grid} grid
   * @param {TileSet} tiles
   */
  #draw(grid, tiles) {
    const { canvas } = this;
    const view = this.#camera.view.value;
    const pictures = tiles.visible(grid, ANCESTOR_LEVELS, DESCENDANT_LEVELS);
    const composition = compose(grid, pictures, performance.now(), FADE_MS[this.#recoloring ? "recoloring" : "usual"]);
    const cover = Number.isFinite(composition.blur) ? WHOLE : pictures.length ? PARTIAL : NONE;
    if (cover < this.#cover) this.#afterimage.keep(canvas);
    if (cover === WHOLE) this.#afterimage.clear();
    this.#cover = cover;

    if (canvas.width !== this.#size.width || canvas.height !== this.#size.height) Object.assign(canvas, this.#size);
    paint(this.#context, composition, view.mirror, this.#drawn?.view === view ? this.#drawn.time : undefined);
    this.#drawn = { view, time: composition.now };
    return composition;
  }
}
