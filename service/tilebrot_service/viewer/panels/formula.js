import { renderPicture } from "../api/calls.js";
import { Refusal } from "../api/refusal.js";
import { readSetting } from "../places/settings.js";
import { DEFAULT_FORMULA, HIGHEST_POWER, namedFormula, STEP_SEPARATOR } from "../plane/formula.js";
import { homeView } from "../plane/home.js";
import { find, make, onUse } from "../ui/dom.js";
import { attempt } from "../ui/notices.js";
import { sketch } from "../ui/sketch.js";
import { refuse } from "./setting-fields.js";
import { revealMap } from "./tabs.js";

/** @import { Explorer } from "../explorer.js" */

/** The Julia set to show when the constant has not been chosen from the map. */
const FIRST_JULIA = { re: "-0.8", im: "0.156" };
const THUMBNAIL = { width: 160, height: 120 };

/** @param {string} text */
const formulaIn = (text) => /** @type {string | undefined} */ (readSetting("formula", text));

/**
 * A picture to press for each formula that has a name.
 * @param {Explorer} explorer
 */
async function mountPicker(explorer) {
  const list = find("formulas", HTMLElement);
  const choices = (await explorer.formulas).map(({ name, words }) => {
    const formula = formulaIn(name);
    const canvas = make("canvas", THUMBNAIL);
    const onclick = () => {
      revealMap();
      explorer.switchFormula({ formula });
    };
    const button = make("button", { title: words, onclick }, canvas, make("b", {}, name.replaceAll("-", " ")));
    return { name, formula, canvas, button };
  });
  list.append(...choices.map(({ button }) => make("li", {}, button)));
  explorer.settings.watch((settings) => {
    for (const { name, button } of choices) button.ariaPressed = String(name === namedFormula(settings)?.name);
  });

  const sighting = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    sighting.disconnect();
    for (const { formula, canvas } of choices) {
      sketch(canvas, { formula }, homeView({ formula }, THUMBNAIL.width / THUMBNAIL.height));
    }
  });
  sighting.observe(list);
}

/**
 * A field for words and hybrids. The service checks them first, so that a slip does not cost the view.
 * @param {Explorer} explorer
 */
function mountWords(explorer) {
  const field = find("formula-text", HTMLInputElement);
  let shown = "";

  /** @param {AbortSignal} signal */
  async function check(signal) {
    const { power, device } = explorer.settings.value;
    const formula = formulaIn(field.value);
    const place = { view: homeView({}, 1), settings: { formula, power, device, maxIterations: 1 } };
    try {
      await renderPicture(place, { width: 1, height: 1 }, signal);
    } catch (error) {
      if (error instanceof Refusal) return refuse(field, error);
      throw error;
    }
    revealMap();
    explorer.switchFormula({ formula });
  }

  explorer.settings.watch(({ formula = DEFAULT_FORMULA }) => {
    if (formula !== shown) field.value = formula.split(STEP_SEPARATOR).join(", ");
    shown = formula;
  });
  onUse("formula-form", () => attempt("Preparing the formula", check, explorer.beginSearch()));
}

/** @param {Explorer} explorer */
export function mountFormula(explorer) {
  const power = find("power", HTMLSelectElement);
  const [mandelbrot, julia] = ["set-mandelbrot", "set-julia"].map((id) => find(id, HTMLInputElement));
  let constant = FIRST_JULIA;

  mountPicker(explorer);
  mountWords(explorer);
  for (let value = 2; value <= HIGHEST_POWER; value++) power.add(new Option(String(value)));
  explorer.settings.watch(({ power: value = 2, juliaRe, juliaIm }) => {
    power.value = String(value);
    (juliaRe === undefined ? mandelbrot : julia).checked = true;
    if (juliaRe !== undefined && juliaIm !== undefined) constant = { re: juliaRe, im: juliaIm };
  });
  power.addEventListener("change", () =>
    explorer.switchFormula({ power: power.selectedIndex ? Number(power.value) : undefined }),
  );
  mandelbrot.addEventListener("change", () => explorer.leaveJulia());
  julia.addEventListener("change", () => explorer.enterJulia(constant));
}
