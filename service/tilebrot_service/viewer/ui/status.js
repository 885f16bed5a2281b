import { Refusal } from "../api/refusal.js";
import { delay } from "../api/request.js";
import { SETTING_NAMES } from "../places/settings.js";
import { find } from "./dom.js";
import { report } from "./notices.js";

/** @import { Explorer } from "../explorer.js" */

const SLOW_MS = 2500;

/**
 * Shows how far the map has loaded, what it waits for, and why it failed.
 * @param {Explorer} explorer
 */
export function mountStatus(explorer) {
  const { map, camera } = explorer;
  const bar = find("progress", HTMLProgressElement);
  const status = find("status", HTMLElement);
  let slow = false;
  let timer = 0;
  /** @type {HTMLElement | undefined} */
  let complaint;

  function describe() {
    const { wanted, pending } = map.progress.value;
    const { text = "", progress } = delay.value ?? {};
    const waiting = progress === undefined ? text : `${text}: ${Math.floor(100 * progress)}%`;
    const shown = waiting || (slow && pending ? `Rendering: ${wanted - pending} of ${wanted} tiles` : "");
    if (status.textContent !== shown) status.textContent = shown;
  }

  /** @param {unknown} error */
  function remedyFor(error) {
    const fields = error instanceof Refusal ? error.fields : [];
    const faulty = SETTING_NAMES.filter((name) => fields.some((field) => field.startsWith(name)));
    if (!faulty.length) return { label: "Try again", run: () => map.retry() };
    if (faulty.some((name) => name.startsWith("julia"))) faulty.push("juliaRe", "juliaIm");
    const defaults = Object.fromEntries(faulty.map((name) => [name, undefined]));
    return { label: "Use the default", run: () => explorer.change(defaults) };
  }

  function restartClock() {
    slow = false;
    clearTimeout(timer);
    timer = setTimeout(() => {
      slow = true;
      describe();
    }, SLOW_MS);
  }

  camera.view.watch(restartClock);
  explorer.settings.watch(restartClock);
  delay.watch(describe);
  map.progress.watch(({ wanted, pending }) => {
    bar.value = wanted ? 1 - pending / wanted : 1;
    bar.classList.toggle("done", !pending);
    describe();
  });
  map.failure.watch((error) => {
    complaint?.remove();
    if (error) complaint = report(error, "The view cannot be drawn", remedyFor(error));
  });
}
