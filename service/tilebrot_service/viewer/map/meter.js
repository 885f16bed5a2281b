import { Observable } from "../observable.js";

/** @import { Usage } from "../api/calls.js" */

/** Adds up what a run of tiles costs. A run lasts from a first request until no tile is wanted. */
export class Meter {
  /** `kernelMs` is the sum over the run's tiles, `maxIterations` their highest, and `totalMs` its time by the clock. */
  usage = new Observable(/** @type {Usage | null} */ (null));
  /** @type {{started: number, kernelMs: number, maxIterations: number} | undefined} */
  #run;
  /** @type {Usage | null} */
  #latest = null;

  /**
   * @template {{usage: Usage}} T
   * @param {Promise<T>} request
   */
  async measure(request) {
    this.#run ??= { started: performance.now(), kernelMs: 0, maxIterations: 0 };
    const run = this.#run;
    const answer = await request;
    run.kernelMs += answer.usage.kernelMs;
    run.maxIterations = Math.max(run.maxIterations, answer.usage.maxIterations);
    if (run === this.#run) this.#latest = { ...answer.usage, ...run, totalMs: performance.now() - run.started };
    return answer;
  }

  /** Tells the watchers. Once a frame is enough, however many tiles have come. */
  publish() {
    this.usage.value = this.#latest;
  }

  endRun() {
    this.#run = undefined;
  }
}
