import { readStretch } from "../places/link.js";
import { readDegrees } from "../places/settings.js";
import { stretchFields, turnedTo, wrapAxis } from "../plane/orientation.js";
import { find, onUse } from "../ui/dom.js";
import { readField } from "./setting-fields.js";

/** @import { Explorer } from "../explorer.js" */

/**
 * The view's rotation, mirror and stretch.
 * @param {Explorer} explorer
 */
export function mountOrientation({ camera, map }) {
  const input = (/** @type {string} */ id) => find(id, HTMLInputElement);
  const [rotation, stretch, angle] = ["rotation", "stretch", "stretch-angle"].map((id) => ({
    field: input(id),
    slider: input(`${id}-slider`),
  }));
  const mirror = input("mirror");
  let sliding = false;
  /** The direction in which to stretch, which a view with no stretch does not hold. */
  let degrees = 0;

  function follow() {
    if (camera.motion.value) return;
    const view = camera.view.value;
    degrees = view.stretchAngle ?? degrees;
    rotation.field.value = rotation.slider.value = String(view.rotation);
    stretch.field.value = String(view.stretch ?? 1);
    angle.field.value = String(Number(degrees.toFixed(3)));
    mirror.checked = view.mirror;
    find("stretch-remove", HTMLButtonElement).disabled = !view.stretch;
    for (const { field } of [rotation, stretch, angle]) field.setCustomValidity("");
    if (sliding) return;
    stretch.slider.value = String(Math.log2(view.stretch ?? 1));
    angle.slider.value = String(wrapAxis(degrees));
  }

  /** @type {(factor: number | undefined, direction: number) => void} */
  function stretchBy(factor, direction) {
    degrees = direction;
    camera.jump({ ...camera.goal, ...stretchFields(factor, direction) });
  }

  /**
   * Each stretch needs new tiles, so a slider's next value waits until the last one shows.
   * @param {() => void} apply
   */
  async function slide(apply) {
    if (sliding) return;
    sliding = true;
    await map.shown();
    apply();
    sliding = false;
  }

  /** @type {(field: HTMLInputElement, read: (text: string) => number, use: (value: number) => void) => void} */
  function onType(field, read, use) {
    field.addEventListener("change", () => {
      const typed = readField(field, read);
      if (typed) use(typed.value);
    });
  }

  const readAngle = (/** @type {string} */ text) => readDegrees(text.trim() || "0");
  const turn = (/** @type {number} */ to) => camera.jump(turnedTo(camera.goal, to));
  const setFactor = (/** @type {number} */ factor) => stretchBy(factor, degrees);
  const setDirection = (/** @type {number} */ direction) => stretchBy(camera.goal.stretch, wrapAxis(direction));

  for (const source of [camera.view, camera.motion]) source.watch(follow);
  onType(rotation.field, readAngle, turn);
  onType(stretch.field, (text) => readStretch(text.trim() || "1"), setFactor);
  onType(angle.field, readAngle, setDirection);
  rotation.slider.addEventListener("input", () => {
    camera.held.value = true;
    turn(rotation.slider.valueAsNumber);
  });
  for (const type of ["change", "pointerup", "blur"]) {
    rotation.slider.addEventListener(type, () => {
      camera.held.value = false;
    });
  }
  stretch.slider.addEventListener("input", () =>
    slide(() => setFactor(Number((2 ** stretch.slider.valueAsNumber).toPrecision(4)))),
  );
  angle.slider.addEventListener("input", () => slide(() => setDirection(angle.slider.valueAsNumber)));
  onUse("stretch-remove", () => setFactor(1));
  mirror.addEventListener("change", () => camera.jump({ ...camera.goal, mirror: mirror.checked }));
}
