import { find } from "../ui/dom.js";

/** @import { Explorer } from "../explorer.js" */

const HIGHEST_POWER = 16;
/** The Julia set to show when the constant has not been chosen from the map. */
const FIRST_JULIA = { re: "-0.8", im: "0.156" };

/** @param {Explorer} explorer */
export function mountFormula(explorer) {
  const power = find("power", HTMLSelectElement);
  const [mandelbrot, julia] = ["set-mandelbrot", "set-julia"].map((id) => find(id, HTMLInputElement));
  let constant = FIRST_JULIA;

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
