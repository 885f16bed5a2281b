/**
 * A value that tells its watchers when it is replaced.
 * @template T
 */
export class Observable {
  #value;
  /** @type {Set<(value: T) => void>} */
  #watchers = new Set();

  /** @param {T} value */
  constructor(value) {
    this.#value = value;
  }

  get value() {
    return this.#value;
  }

  set value(value) {
    if (value === this.#value) return;
    this.#value = value;
    // A watcher may replace the value again, and those after it must not be left with the older one.
    for (const watcher of this.#watchers) watcher(this.#value);
  }

  /**
   * Calls `watcher` now and after each change.
   * @param {(value: T) => void} watcher
   */
  watch(watcher) {
    this.#watchers.add(watcher);
    watcher(this.#value);
  }

  /**
   * Waits for a value that passes the test, which may be the present one.
   * @param {(value: T) => boolean} test
   * @returns {Promise<void>}
   */
  until(test) {
    return new Promise((resolve) => {
      /** @param {T} value */
      const watcher = (value) => {
        if (!test(value)) return;
        this.#watchers.delete(watcher);
        resolve();
      };
      this.watch(watcher);
    });
  }
}
