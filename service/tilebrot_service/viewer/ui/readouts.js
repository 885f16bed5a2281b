import { find } from "./dom.js";
import { coordinate, coordinateLength, duration, magnification, whole } from "./format.js";

/** @import { Explorer } from "../explorer.js" */

/**
 * @param {string} name
 * @param {string} text
 */
function show(name, text) {
  find(`readout-${name}`, HTMLElement).textContent = text;
}

/** @param {Explorer} explorer */
export function mountReadouts({ camera, map, devices }) {
  camera.view.watch((view) => {
    show("zoom", magnification(view));
    show("re", coordinate(view.re, view));
    show("im", coordinate(view.im, view));
    find("readouts", HTMLElement).style.setProperty("--characters", String(coordinateLength(view)));
    find("compass", HTMLElement).hidden = !view.rotation && !view.mirror;
    find("needle", SVGElement).style.rotate = `${view.mirror ? 180 - view.rotation : view.rotation}deg`;
  });
  map.meter.usage.watch(async (usage) => {
    if (!usage) return;
    show("iterations", whole(usage.maxIterations));
    show("kernel", usage.kernelMs ? duration(usage.kernelMs) : "Cached");
    show("total", duration(usage.totalMs));
    const name = (await devices).devices.find(({ key }) => key === usage.device)?.name ?? usage.device;
    show("device", name);
    find("readout-device", HTMLElement).title = `${name}, local size ${usage.localSize}`;
  });
}
