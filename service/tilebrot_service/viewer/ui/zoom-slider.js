import { depthOf, NARROWEST_SPAN, spanAt, WIDEST_SPAN } from "../plane/view.js";
import { find } from "./dom.js";
import { magnification } from "./format.js";

/** @import { Camera } from "../map/camera.js" */

const LEAST_REACH = 40;
const BEYOND = 10;

/**
 * The slider runs from the whole set to a little past the deepest view of the present centre, so that it can lift out
 * of a deep place and sink back into it.
 * @param {Camera} camera
 */
export function mountZoomSlider(camera) {
  const slider = find("zoom-slider", HTMLInputElement);
  let center = camera.view.value;
  let sliding = false;

  function follow() {
    const view = camera.view.value;
    slider.ariaValueText = magnification(view);
    if (sliding) return;
    const reach = view.re === center.re && view.im === center.im ? Number(slider.max) : LEAST_REACH;
    center = view;
    slider.max = String(
      Math.ceil(Math.min(Math.max(reach, depthOf(view) + BEYOND), depthOf({ span: NARROWEST_SPAN }))),
    );
    slider.valueAsNumber = depthOf(view);
  }

  slider.min = String(depthOf({ span: WIDEST_SPAN }));
  camera.view.watch(follow);
  slider.addEventListener("input", () => {
    sliding = true;
    camera.jump({ ...camera.view.value, span: spanAt(slider.valueAsNumber) });
  });
  for (const type of ["change", "pointerup", "blur"]) {
    slider.addEventListener(type, () => {
      sliding = false;
      follow();
    });
  }
}
