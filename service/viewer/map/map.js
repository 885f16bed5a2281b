import { fetchTile, TILE_SLOTS } from "../api/calls.js";
import { Observable } from "../observable.js";
import { Grid, levelFor } from "../plane/grid.js";
import { paint } from "./painter.js";
import { plan } from "./plan.js";
import { TileSet } from "./tiles.js";

/** @import { Usage } from "../api/calls.js" */
/** @import { Settings } from "../places/settings.js" */
/** @import { Offset } from "../plane/view.js" */
/** @import { Afterimage } from "./afterimage.js" */
/** @import { Camera } from "./camera.js" */

const MEMORY_BYTES = 160 * 2 ** 20;
const ANCESTOR_LEVELS = 20;
const DESCENDANT_LEVELS = 2;
const LONGEST_FRAME_MS = 250;
/** A flight slows down to this pace while its tiles are enlarged more than this. */
const SLOW_PACE = 0.3;
const BLURRED = 16;

/** Keeps the canvas showing the camera's view. It draws only while something changes. */
export class TileMap {
  /** Tiles wanted for the view, and those yet to come. */
  progress = new Observable({ wanted: 0, pending: 0 });
  /** What the latest run of tiles cost: `totalMs` runs from the first request to the last answer. */
  usage = new Observable(/** @type {Usage | null} */ (null));
  /** Why a tile was not drawn. */
  failure = new Observable(/** @type {unknown} */ (null));

  #context;
  #afterimage;
  #camera;
  #settings;
  /** @type {TileSet | undefined} */
  #tiles;
  #tileSize = 0;
  #size = { width: 0, height: 0 };
  #run = { started: 0, kernelMs: 0 };
  #scheduled = false;
  #lastFrame = 0;
  #pace = 1;
  #blank = true;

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
    this.failure.value = null;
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
    this.#schedule();
  }

  #discardTiles() {
    this.#tiles?.close();
    this.#tiles = undefined;
    this.#run.started = 0;
    this.failure.value = null;
    this.#schedule();
  }

  #openTiles() {
    const [settings, tileSize] = [this.#settings.value, this.#tileSize];
    return new TileSet({
      slots: TILE_SLOTS,
      capacity: MEMORY_BYTES / (4 * tileSize ** 2),
      load: async (address, signal) => {
        if (!this.#run.started) this.#run = { started: performance.now(), kernelMs: 0 };
        const run = this.#run;
        const { image, usage } = await fetchTile(address, tileSize, settings, signal);
        const before = run.kernelMs ? (this.usage.value?.maxIterations ?? 0) : 0;
        run.kernelMs += usage.kernelMs;
        this.usage.value = {
          ...usage,
          maxIterations: Math.max(usage.maxIterations, before),
          kernelMs: run.kernelMs,
          totalMs: performance.now() - run.started,
        };
        return image;
      },
      settled: (error) => {
        if (error) this.failure.value = error;
        this.#schedule();
      },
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
    this.#pace += ((stretch > BLURRED ? SLOW_PACE : 1) - this.#pace) * Math.min(elapsed / LONGEST_FRAME_MS, 1);

    const { progress } = this.#tiles;
    if (!progress.pending) this.#run.started = 0;
    this.progress.value = progress;
    this.canvas.ariaBusy = String(this.#scheduled || fitting || progress.pending > 0);
  }

  /**
   * @param {Grid} grid
   * @param {TileSet} tiles
   */
  #draw(grid, tiles) {
    const { canvas } = this;
    const pictures = tiles.visible(grid, ANCESTOR_LEVELS, DESCENDANT_LEVELS);
    if (!pictures.length && !this.#blank) this.#afterimage.keep(canvas);
    this.#blank = !pictures.length;
    if (canvas.width !== this.#size.width || canvas.height !== this.#size.height) Object.assign(canvas, this.#size);
    const painted = paint(this.#context, grid, this.#camera.view.value.mirror, pictures);
    if (Number.isFinite(painted.stretch)) this.#afterimage.clear();
    return painted;
  }
}
