/** Gives things to the user: on the clipboard, or as a file. */
import { make } from "./dom.js";
import { notify, report } from "./notices.js";

const DOWNLOAD_MS = 60_000;

/**
 * @param {string} text
 * @param {string} what such as "the link"
 */
export async function copy(text, what) {
  try {
    if (isSecureContext) await navigator.clipboard.writeText(text);
    else copyOverPlainHttp(text);
    notify(`Copied ${what}.`);
  } catch (error) {
    report(error, `The browser would not copy ${what}`);
  }
}

/** @param {string} text */
function copyOverPlainHttp(text) {
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

/**
 * @param {BlobPart} content
 * @param {string} name
 */
export function download(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}
