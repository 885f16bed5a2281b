import { whole } from "./format.js";
import { attempt, offer } from "./notices.js";

/** @import { Explorer } from "../explorer.js" */

const MUCH = 0.2;
const RAISE = 4;
const HIGHEST_LIMIT = 2 ** 31 - 1;

/**
 * Offers to raise a fixed iteration limit that leaves much of the view undecided.
 * @param {Explorer} explorer
 */
export function mountLimitOffer(explorer) {
  /** The limit for which the offer was last made. It is made once, as some sets are never decided. */
  let offered = 0;
  /** @type {HTMLElement | undefined} */
  let notice;

  /** @param {number} limit */
  const raise = (limit) =>
    attempt("Raising the limit", async (signal) => {
      const auto = (await explorer.probe({ maxIterations: undefined }, signal)).usage.maxIterations;
      explorer.change({ maxIterations: auto > limit ? undefined : Math.min(RAISE * limit, HIGHEST_LIMIT) });
    });

  explorer.settings.watch(({ maxIterations }) => {
    if (maxIterations === offered) return;
    notice?.remove();
    offered = 0;
  });
  explorer.map.undecided.watch((share) => {
    const { maxIterations: limit } = explorer.settings.value;
    if (!limit || limit === offered || limit === HIGHEST_LIMIT || share < MUCH) return;
    offered = limit;
    const text = `Much of this view is still undecided after ${whole(limit)} iterations.`;
    notice = offer(text, { label: "Raise the limit", run: () => raise(limit) });
  });
}
