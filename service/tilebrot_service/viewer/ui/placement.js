/** Where a floating card can be seen whole. */

/** @typedef {{left: number, top: number, right: number, bottom: number}} Edges */
/** @typedef {{width: number, height: number}} Extent */

/** A card keeps this many pixels from its pin, and half as many from anything else. */
const GAP = 14;

/**
 * The area that two rectangles share.
 * @param {Edges} a
 * @param {Edges} b
 */
export const overlap = (a, b) =>
  Math.max(Math.min(a.right, b.right) - Math.max(a.left, b.left), 0) *
  Math.max(Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top), 0);

/**
 * The card's corner: within the window, over as little as may be, and then as nearly above the pin as it can get.
 * @param {Extent} card
 * @param {number[]} pin
 * @param {Extent} window
 * @param {Edges[]} obstacles
 */
export function placeCard({ width, height }, [x, y], window, obstacles) {
  const margin = GAP / 2;
  const pin = { left: x - margin, top: y - margin, right: x + margin, bottom: y + margin };
  const avoided = [pin, ...obstacles];
  /** @type {(starts: number[], room: number) => number[]} */
  const within = (starts, room) => starts.map((start) => Math.round(Math.max(Math.min(start, room - margin), margin)));
  const lefts = [x - width / 2, ...avoided.flatMap(({ left, right }) => [left - margin - width, right + margin])];
  const tops = [y - height / 2, ...avoided.flatMap(({ top, bottom }) => [top - margin - height, bottom + margin])];
  const choices = within(lefts, window.width - width).flatMap((left) =>
    within(tops, window.height - height).map((top) => {
      const edges = { left, top, right: left + width, bottom: top + height };
      const covered = avoided.reduce((sum, other) => sum + overlap(edges, other) * (other === pin ? 100 : 1), 0);
      const distance = Math.hypot(left + width / 2 - x, top + height / 2 - y + 1);
      return { left, top, covered, distance };
    }),
  );
  return choices.sort((a, b) => a.covered - b.covered || a.distance - b.distance)[0];
}
