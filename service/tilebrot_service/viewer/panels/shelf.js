import { Observable } from "../observable.js";
import { report } from "../ui/notices.js";

/**
 * A list that is kept in the browser's local storage, and that other tabs may change too.
 * @template T
 */
export class Shelf {
  items = new Observable(/** @type {T[]} */ ([]));
  #format;

  /** @param {{what: string, read: (text: string) => T[], write: (items: T[]) => string}} format */
  constructor(format) {
    this.#format = format;
    this.edit();
    addEventListener("storage", ({ key }) => key === this.#key && this.edit());
  }

  get #key() {
    return `tilebrot-${this.#format.what}`;
  }

  /**
   * Each edit starts from what is stored now. What cannot be read is left alone.
   * @param {(items: T[]) => T[]} [change]
   * @returns {boolean} whether it was kept
   */
  edit(change) {
    const { what, read, write } = this.#format;
    try {
      const text = localStorage.getItem(this.#key);
      const stored = text ? read(text) : [];
      const items = change?.(stored) ?? stored;
      if (change) localStorage.setItem(this.#key, write(items));
      this.items.value = items;
      return true;
    } catch (error) {
      report(error, `This browser cannot keep your ${what}`);
      return false;
    }
  }
}
