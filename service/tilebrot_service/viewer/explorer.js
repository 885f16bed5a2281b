import { listDevices, listPalettes, renderPicture } from "./api/calls.js";
import { Afterimage } from "./map/afterimage.js";
import { Camera } from "./map/camera.js";
import { TileMap } from "./map/map.js";
import { Observable } from "./observable.js";
import { formulaOf, sameSettings } from "./places/settings.js";
import { homeView } from "./plane/view.js";
import { report } from "./ui/notices.js";

/** @import { Place } from "./places/link.js" */
/** @import { Settings } from "./places/settings.js" */
/** @import { Decimal } from "./plane/decimal.js" */

/** A render of about this many rows is enough to learn what `auto` or `fit` comes to. */
const PROBE_ROWS = 144;
const LONGEST_ADJUSTMENT_MS = 600;

/** The viewer's state, and the ways to change it that its controls share. */
export class Explorer {
  settings = new Observable(/** @type {Settings} */ ({}));
  camera = new Camera(homeView({}, 1));
  devices = listDevices().catch((error) => {
    report(error, "The devices cannot be listed");
    return { best: "", devices: [] };
  });
  palettes = listPalettes().catch((error) => {
    report(error, "The palettes cannot be listed");
    return { default: "", palettes: [] };
  });
  /** @type {Place | undefined} Where in the Mandelbrot set the present Julia set was chosen. */
  #beforeJulia;
  /** @type {Settings | undefined} */
  #adjustment;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLCanvasElement} behind
   */
  constructor(canvas, behind) {
    this.map = new TileMap(canvas, new Afterimage(behind), this.camera, this.settings);
  }

  /** @returns {Place} */
  get place() {
    return { view: this.camera.goal, settings: this.settings.value };
  }

  /** @param {Settings} changes */
  change(changes) {
    this.#adopt({ ...this.settings.value, ...this.#adjustment, ...changes });
  }

  /**
   * A change that comes many times a second, as from a slider. Each would abort the tiles of the one before, and none
   * would be seen, so it waits for those to show.
   * @param {Settings} changes
   */
  async adjust(changes) {
    const waiting = this.#adjustment;
    this.#adjustment = { ...waiting, ...changes };
    if (waiting) return;
    const tooLong = new Promise((resolve) => setTimeout(resolve, LONGEST_ADJUSTMENT_MS));
    await Promise.race([this.map.covered.until(Boolean), tooLong]);
    this.change({});
  }

  /** @param {Place} place */
  show({ view, settings }) {
    this.#adopt(settings);
    this.camera.jump(view);
  }

  /**
   * Goes to a place from a list or a file, on the device already chosen.
   * @param {Place} place
   * @param {"fly" | "jump"} how
   */
  visit({ view, settings }, how) {
    const { device, localSize } = this.settings.value;
    if (!sameSettings(formulaOf(settings), formulaOf(this.settings.value))) {
      this.camera.jump(homeView(settings, this.map.aspect));
    }
    this.#adopt({ ...settings, device, localSize });
    this.camera[how](view);
  }

  /** A period that was fitted to a deep view would leave the whole set in one colour. */
  flyHome() {
    this.change({ colorPeriod: undefined });
    this.camera.fly(homeView(this.settings.value, this.map.aspect));
  }

  /**
   * Shows the whole of another set. A limit or a period chosen for the old view would not suit it.
   * @param {Settings} formula
   */
  switchFormula(formula) {
    this.change({ ...formula, maxIterations: undefined, colorPeriod: undefined });
    this.camera.jump(homeView(this.settings.value, this.map.aspect));
  }

  /** @param {{re: Decimal | string, im: Decimal | string}} constant */
  enterJulia({ re, im }) {
    this.#beforeJulia = this.place;
    this.switchFormula({ juliaRe: String(re), juliaIm: String(im) });
  }

  leaveJulia() {
    const before = this.#beforeJulia;
    this.switchFormula({ juliaRe: undefined, juliaIm: undefined });
    if (!before || before.settings.power !== this.settings.value.power) return;
    const { maxIterations, colorPeriod } = before.settings;
    this.show({ view: before.view, settings: { ...this.settings.value, maxIterations, colorPeriod } });
  }

  /**
   * Renders the view small, for the sake of the answer's headers.
   * @param {Settings} changes
   * @param {AbortSignal} signal
   */
  probe(changes, signal) {
    const { view, settings } = this.place;
    const size = { width: Math.ceil(PROBE_ROWS * this.map.aspect), height: PROBE_ROWS };
    return renderPicture({ view, settings: { ...settings, antialias: undefined, ...changes } }, size, signal);
  }

  /** The colours of the palette in use. */
  async colors() {
    const builtin = await this.palettes;
    const { palette = builtin.default } = this.settings.value;
    return builtin.palettes.find(({ name }) => name === palette)?.colors ?? palette.split(",");
  }

  /** @param {Settings} settings */
  #adopt(settings) {
    this.#adjustment = undefined;
    if (!sameSettings(settings, this.settings.value)) this.settings.value = settings;
  }
}
