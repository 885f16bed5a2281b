import { readSetting, writeSettings } from "../places/settings.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { SettingName } from "../places/settings.js" */

/**
 * Reads a field's text, or has the browser say at the field what is wrong with it.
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
    field.setCustomValidity(/** @type {Error} */ (error).message);
    field.reportValidity();
    field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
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
    explorer.settings.watch((settings) => {
      const text = writeSettings(settings)[name];
      if (input.type === "radio") input.checked = text === undefined ? input.defaultChecked : text === input.value;
      else input.value = text ?? input.defaultValue;
      input.setCustomValidity("");
    });
  }
}
