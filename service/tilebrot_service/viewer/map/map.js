import { Observable } from "../observable.js";
import { isUnsettled } from "../places/settings.js";
import { Grid, levelFor } from "../plane/grid.js";
import { sleep } from "../sleep.js";
import { layerOf } from "./layer.js";
import { compose, paint } from "./painter.js";
import { plan } from "./plan.js";
import { Supply } from "./supply.js";

/** @import { Settings } from "../places/settings.js" */
/** @import { Offset, View } from "../plane/view.js" */
/** @import { Afterimage } from "./afterimage.js" */
/** @import { Camera } from "./camera.js" */
/** @import { TileSet } from "./tiles.js" */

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
  #supply = new Supply(() => this.#schedule());
  meter = this.#supply.meter;

  #context;
  #afterimage;
  #camera;
  #settings;
  /** Whether tiles in the present settings fill the window, however coarsely. */
  #covered = new Observable(false);
  /** The view for which relief is lit. It does not follow a twist until the fingers lift. */
  #lit;
  #tileSize = 0;
  #size = { width: 0, height: 0 };
  /** @type {{view: View, tiles: TileSet, time: number} | undefined} What the canvas holds, if it can be touched up. */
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
    this.#supply.retryFailed();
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

    const [view, settings, supply] = [camera.view.value, this.#settings.value, this.#supply];
    const grid = new Grid(view, this.#size, levelFor(view, this.#size, this.#tileSize));
    if (!camera.held.value) this.#lit = camera.goal;
    // Tiles cannot fit their colours to the view, so where it has landed they wait for the numbers.
    const fitting = isUnsettled(settings) && !camera.flying;
    const tiles = supply.tilesFor(layerOf(settings, view, this.#lit, this.#tileSize), view, fitting);
    tiles.want(fitting ? [] : plan(camera, this.#size, this.#tileSize, supply.recoloring), grid);
    const pictures = tiles.visible(grid, ANCESTOR_LEVELS, DESCENDANT_LEVELS);
    const composition = compose(grid, pictures, performance.now(), FADE_MS[supply.recoloring ? "recoloring" : "usual"]);
    const { fading, blur, cells } = composition;
    if (fading) this.#schedule();
    if (supply.holdingBack && blur > 1 && !fitting) return;

    this.#draw(composition, tiles, Number.isFinite(blur) ? WHOLE : pictures.length ? PARTIAL : NONE);
    const pace = Math.min(Math.max(BLURRED / blur, SLOWEST_PACE), 1);
    this.#pace += (pace - this.#pace) * (elapsed / LONGEST_FRAME_MS);
    const finished = blur === 1 && camera.resting;
    if (finished) supply.finish(view);
    this.undecided.value = finished
      ? cells.reduce((sum, { layers }) => sum + layers[0].undecided, 0) / cells.length
      : 0;
    this.#covered.value = Number.isFinite(blur);
    this.#report(tiles, fitting);
  }

  /**
   * @param {ReturnType<typeof compose>} composition
   * @param {TileSet} tiles
   * @param {number} cover
   */
  #draw(composition, tiles, cover) {
    const { canvas } = this;
    const view = this.#camera.view.value;
    if (cover < this.#cover) this.#afterimage.keep(canvas);
    if (cover === WHOLE) this.#afterimage.clear();
    this.#cover = cover;

    if (canvas.width !== this.#size.width || canvas.height !== this.#size.height) Object.assign(canvas, this.#size);
    const drawn = this.#drawn;
    paint(
      this.#context,
      composition,
      view.mirror,
      drawn?.view === view && drawn.tiles === tiles ? drawn.time : undefined,
    );
    this.#drawn = { view, tiles, time: composition.now };
  }

  /**
   * @param {TileSet} tiles
   * @param {boolean} fitting
   */
  #report({ progress, failure }, fitting) {
    this.meter.publish();
    if (!progress.pending) this.meter.endRun();
    this.failure.value = failure;
    this.progress.value = progress;
    this.canvas.ariaBusy = String(this.#scheduled || fitting || progress.pending > 0);
  }
}
