import { find, onUse } from "../ui/dom.js";
import { attempt } from "../ui/notices.js";

/** @import { Explorer } from "../explorer.js" */

/**
 * The period of the colours: its slider, and turning "fit" into a number.
 * @param {Explorer} explorer
 */
export function mountColoring(explorer) {
  const { settings } = explorer;
  const slider = find("period-slider", HTMLInputElement);
  /** @type {number | undefined} */
  let before;
  let fitting = new AbortController();

  async function fit() {
    const { signal: superseded } = fitting;
    let period = before;
    /** @param {AbortSignal} signal */
    const measure = async (signal) => {
      period = Number((await explorer.probe({}, signal)).colorPeriod.toPrecision(6)) || undefined;
    };
    await attempt("Fitting the colours", measure, superseded);
    if (!superseded.aborted) explorer.change({ colorPeriod: period });
  }

  settings.watch(({ colorPeriod }) => {
    fitting.abort();
    fitting = new AbortController();
    // The view that comes with these settings is set just after them.
    if (colorPeriod === "fit") return queueMicrotask(fit);
    before = colorPeriod;
    slider.value = colorPeriod ? String(Math.log10(colorPeriod)) : slider.defaultValue;
    slider.ariaValueText = colorPeriod ? `${colorPeriod} iterations` : "default";
    find("period-default", HTMLButtonElement).disabled = !colorPeriod;
  });
  slider.addEventListener("input", () =>
    explorer.adjust({ colorPeriod: Number((10 ** slider.valueAsNumber).toPrecision(3)) }),
  );
  onUse("period-default", () => explorer.change({ colorPeriod: undefined }));
}
