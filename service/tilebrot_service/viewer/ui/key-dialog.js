import { access, useKey } from "../api/request.js";
import { find, onUse } from "./dom.js";

/** Asks for a bearer key whenever the service wants one. */
export function mountKeyDialog() {
  const dialog = find("key-dialog", HTMLDialogElement);
  const input = find("key", HTMLInputElement);

  function ask() {
    const { key, denied } = access.value;
    find("key-refused", HTMLElement).hidden = !key;
    if (!denied) return dialog.close();
    dialog.showModal();
    input.select();
  }

  access.watch(ask);
  // Nothing works without a key, so there is nothing to close the dialog for.
  dialog.addEventListener("close", ask);
  onUse("key-form", () => useKey(input.value.trim(), find("key-remember", HTMLInputElement).checked));
}
