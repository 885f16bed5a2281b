import { isUnsettled, UNMAPPED } from "../places/settings.js";
import { find, onUse } from "../ui/dom.js";
import { attempt } from "../ui/notices.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Settings } from "../places/settings.js" */

/**
 * How counts become colours: the period's slider, and turning "fit" and "equalize" into numbers.
 * @param {Explorer} explorer
 */
export function mountColoring(explorer) {
  const { camera, settings } = explorer;
  const slider = find("period-slider", HTMLInputElement);
  /** @type {Settings} What to go back to if the numbers cannot be had. */
  let before = UNMAPPED;
  let settling = new AbortController();

  /** @param {AbortSignal} superseded */
  async function settle(superseded) {
    await camera.motion.until(() => !camera.flying);
    if (superseded.aborted) return;
    let mapping = before;
    /** @param {AbortSignal} signal */
    const measure = async (signal) => {
      ({ mapping } = await explorer.probe({}, signal));
    };
    await attempt(settings.value.colorCurve ? "Equalising the colours" : "Fitting the colours", measure, superseded);
    if (!superseded.aborted) explorer.change(mapping);
  }

  settings.watch(({ colorPeriod, colorCurve, shading = "none" }) => {
    settling.abort();
    settling = new AbortController();
    const { signal } = settling;
    find("color", HTMLElement).dataset.shading = shading;
    // The view that comes with these settings is set just after them.
    if (isUnsettled(settings.value)) return queueMicrotask(() => settle(signal));
    before = { colorPeriod, colorCurve };
    const unset = colorCurve ? "Equalised" : "Default";
    slider.value = colorPeriod ? String(Math.log10(Number(colorPeriod))) : slider.defaultValue;
    slider.ariaValueText = colorPeriod ? `${colorPeriod} iterations` : unset;
    find("period", HTMLInputElement).placeholder = unset;
    find("mapping-default", HTMLButtonElement).disabled = !colorPeriod && !colorCurve;
  });
  slider.addEventListener("input", () =>
    explorer.adjust({ colorPeriod: Number((10 ** slider.valueAsNumber).toPrecision(3)) }),
  );
  onUse("mapping-default", () => explorer.change(UNMAPPED));
}
