import { listDevices, listFormulas, listPalettes, renderPicture } from "./api/calls.js";
import { Afterimage } from "./map/afterimage.js";
import { Camera } from "./map/camera.js";
import { TileMap } from "./map/map.js";
import { Observable } from "./observable.js";
import { readLink, writeLink } from "./places/link.js";
import { changed, formulaOf, sameSettings, unfitted } from "./places/settings.js";
import { learnFormulas } from "./plane/formula.js";
import { homeView } from "./plane/home.js";
import { isNear } from "./plane/view.js";
import { report } from "./ui/notices.js";

/** @import { Place } from "./places/link.js" */
/** @import { Settings } from "./places/settings.js" */
/** @import { Decimal } from "./plane/decimal.js" */
/** @import { View } from "./plane/view.js" */
/**
 * What is known of a place beside its link. It is kept with each step of history.
 * @typedef {object} Memory
 * @property {string} [beforeJulia] the link of the place where the present Julia set was chosen
 * @property {boolean} [limitIsLocal] whether the iteration limit came with the place, and is left behind with it
 */

/** A render of about this many rows is enough to learn what `auto`, `fit` or `equalize` comes to. */
const PROBE_ROWS = 144;

/**
 * @template T
 * @param {Promise<T>} listing
 * @param {string} what
 * @param {T} empty
 */
const orEmpty = (listing, what, empty) =>
  listing.catch((error) => {
    report(error, `The ${what} cannot be listed`);
    return empty;
  });

/** The viewer's state, and the ways to change it that its controls share. */
export class Explorer {
  settings = new Observable(/** @type {Settings} */ ({}));
  camera = new Camera(homeView({}, 1));
  devices = orEmpty(listDevices(), "devices", { best: "", devices: [] });
  palettes = orEmpty(listPalettes(), "palettes", { default: "", palettes: [] });
  formulas = orEmpty(listFormulas(), "formulas", []).then(learnFormulas);
  /** @type {string | undefined} */
  #beforeJulia;
  /** @type {View | undefined} The view that the iteration limit came with, unless the user chose the limit. */
  #limitsView;
  /** @type {Settings | undefined} */
  #adjustment;
  #search = new AbortController();

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLCanvasElement} behind
   */
  constructor(canvas, behind) {
    this.map = new TileMap(canvas, new Afterimage(behind), this.camera, this.settings);
    this.camera.steerings.watch(() => {
      this.cancelSearch();
      if (this.#limitsView && !isNear(this.#limitsView, this.camera.goal)) this.change({ maxIterations: undefined });
    });
  }

  /** @returns {Place} */
  get place() {
    return { view: this.camera.goal, settings: this.settings.value };
  }

  /** @returns {Memory} */
  get memory() {
    return { beforeJulia: this.#beforeJulia, limitIsLocal: this.#limitsView !== undefined };
  }

  /** @param {Settings} changes */
  change(changes) {
    if ("maxIterations" in changes) this.#limitsView = undefined;
    this.#adopt(changed(changed(this.settings.value, this.#adjustment ?? {}), changes));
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
    await this.map.shown();
    this.change({});
  }

  /**
   * @param {Place} place
   * @param {Memory} memory
   * @param {"fly" | "jump"} how
   */
  show({ view, settings }, { beforeJulia, limitIsLocal }, how = "jump") {
    this.#beforeJulia = beforeJulia;
    this.#limitsView = limitIsLocal && settings.maxIterations ? view : undefined;
    this.#adopt(settings);
    this.camera[how](view);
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
    this.show({ view, settings: { ...settings, device, localSize } }, { limitIsLocal: true }, how);
  }

  /** Colours that were fitted to a deep view would leave the whole set in one colour. */
  flyHome() {
    this.change({ ...unfitted(this.settings.value), ...(this.#limitsView && { maxIterations: undefined }) });
    this.camera.fly(homeView(this.settings.value, this.map.aspect));
  }

  /**
   * Shows the whole of another set. A limit or colours that were chosen for the old view would not suit it.
   * @param {Settings} formula
   */
  switchFormula(formula) {
    this.change({ ...formula, ...unfitted(this.settings.value), maxIterations: undefined });
    this.camera.jump(homeView(this.settings.value, this.map.aspect));
  }

  /** @param {{re: Decimal | string, im: Decimal | string}} constant */
  enterJulia({ re, im }) {
    this.#beforeJulia = writeLink(this.place);
    this.switchFormula({ juliaRe: String(re), juliaIm: String(im) });
  }

  leaveJulia() {
    const before = this.#beforeJulia && readLink(this.#beforeJulia, this.map.aspect);
    this.#beforeJulia = undefined;
    this.switchFormula({ juliaRe: undefined, juliaIm: undefined });
    if (!before || !sameSettings(formulaOf(before.settings), formulaOf(this.settings.value))) return;
    const { maxIterations, colorPeriod, colorCurve, colorOffset } = before.settings;
    const settings = { ...this.settings.value, maxIterations, colorPeriod, colorCurve, colorOffset };
    this.show({ view: before.view, settings }, { limitIsLocal: true });
  }

  /** For work whose answer will move the view. The signal aborts once the user has gone elsewhere, or searches anew. */
  beginSearch() {
    this.cancelSearch();
    this.#search = new AbortController();
    return this.#search.signal;
  }

  cancelSearch() {
    this.#search.abort();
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
