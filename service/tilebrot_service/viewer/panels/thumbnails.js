import { renderPicture } from "../api/calls.js";
import { portable } from "../places/settings.js";
import { showPicture } from "../ui/dom.js";

/** @import { TileMap } from "../map/map.js" */
/** @import { Place } from "../places/link.js" */

const SIZE = { width: 256, height: 160 };

/** Draws small pictures of places: only those in sight, one at a time, and only while the map needs nothing. */
export class Thumbnails {
  /** @type {WeakMap<Element, Place>} */
  #places = new WeakMap();
  /** @type {Set<Element>} */
  #inSight = new Set();
  /** @type {{canvas: Element, request: AbortController} | undefined} */
  #current;
  #observer = new IntersectionObserver((entries) => this.#sighted(entries));
  #map;

  /** @param {TileMap} map */
  constructor(map) {
    this.#map = map;
    map.progress.watch(({ pending }) => (pending ? this.#current?.request.abort() : this.#drawNext()));
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Place} place
   */
  add(canvas, { view, settings }) {
    this.#places.set(canvas, { view, settings: { ...portable(settings), antialias: undefined } });
    this.#observer.observe(canvas);
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #sighted(entries) {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.#inSight.add(target);
      else this.#inSight.delete(target);
    }
    if (this.#current && !this.#inSight.has(this.#current.canvas)) this.#current.request.abort();
    this.#drawNext();
  }

  async #drawNext() {
    const [canvas] = this.#inSight;
    const place = this.#places.get(canvas);
    if (!(canvas instanceof HTMLCanvasElement) || !place || this.#current || this.#map.progress.value.pending) return;
    const request = new AbortController();
    this.#current = { canvas, request };
    try {
      await showPicture(canvas, (await renderPicture(place, SIZE, request.signal)).png);
    } catch {
      // The card stays blank. Opening its place will say what is wrong with it.
    }
    if (!request.signal.aborted) {
      this.#observer.unobserve(canvas);
      this.#inSight.delete(canvas);
    }
    this.#current = undefined;
    this.#drawNext();
  }
}
