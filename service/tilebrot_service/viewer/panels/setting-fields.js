import { readSetting, writeSettings } from "../places/settings.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { SettingName } from "../places/settings.js" */

/**
 * Has the browser say at a field what is wrong with it.
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {Error} error
 */
export function refuse(field, { message }) {
  field.setCustomValidity(message);
  field.reportValidity();
  field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
}

/**
 * Reads a field's text, or refuses it.
 * @template T
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {(text: string) => T} read
 * @returns {{value: T} | undefined}
 */
export function readField(field, read) {
  try {
    field.setCustomValidity("");
    return { value: read(field.value) };
  } catch (error) {
    refuse(field, /** @type {Error} */ (error));
    return undefined;
  }
}

/**
 * Ties each input with `data-setting` to the setting of that name. Its first value in the page is the default.
 * @param {Explorer} explorer
 */
export function mountSettingFields(explorer) {
  for (const input of document.querySelectorAll("input")) {
    const name = /** @type {SettingName | undefined} */ (input.dataset.setting);
    if (!name) continue;
    const sliding = input.type === "range";
    input.addEventListener(sliding ? "input" : "change", () => {
      const read = readField(input, (text) => readSetting(name, text));
      if (read) explorer[sliding ? "adjust" : "change"]({ [name]: read.value });
    });
    /** @type {string | undefined | null} */
    let shown = null;
    explorer.settings.watch((settings) => {
      const text = writeSettings(settings)[name];
      // A change to another setting must not wipe what is being typed.
      if (text === shown && input === document.activeElement && input.type === "text") return;
      shown = text;
      if (input.type === "radio") input.checked = text === undefined ? input.defaultChecked : text === input.value;
      else input.value = text ?? input.defaultValue;
      input.setCustomValidity("");
    });
  }
}
