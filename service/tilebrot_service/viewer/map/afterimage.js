const FADING = [{ filter: "none" }, { filter: "grayscale(1) brightness(0.4) blur(12px)" }];

/**
 * What shows through where the map has no tile: a still of the last frame before a jump, a long move or a change of
 * settings. New tiles usually cover it at once. If they are slow it turns into a grey blur, so that it cannot mislead.
 */
export class Afterimage {
  #canvas;
  /** @type {Animation | undefined} */
  #fade;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#canvas = canvas;
  }

  /** @param {HTMLCanvasElement} frame */
  keep(frame) {
    const canvas = this.#canvas;
    if (canvas.hidden) {
      [canvas.width, canvas.height, canvas.hidden] = [frame.width, frame.height, false];
      this.#fade = canvas.animate(FADING, { delay: 400, duration: 400, fill: "forwards" });
    }
    canvas.getContext("2d")?.drawImage(frame, 0, 0, canvas.width, canvas.height);
  }

  clear() {
    if (this.#canvas.hidden) return;
    this.#fade?.cancel();
    [this.#canvas.width, this.#canvas.height, this.#canvas.hidden] = [0, 0, true];
  }
}
