import { find, iconButton, make } from "./dom.js";

/** @typedef {{label: string, run: () => void}} Action */

const NEWS_MS = 5000;
const MOST_NOTICES = 4;
const list = find("notices", HTMLElement);

/**
 * @param {"news" | "error" | "work"} kind
 * @param {string} text
 * @param {Action} [action] a button, which also closes the notice
 */
function post(kind, text, action) {
  const notice = make("div", { className: `notice surface ${kind}` }, make("p", {}, text));
  const act = () => {
    notice.remove();
    action?.run();
  };
  if (action) notice.append(make("button", { onclick: act }, action.label));
  if (kind === "error") notice.role = "alert";
  const passive = [...list.querySelectorAll(".notice:not(.work)")];
  for (const [index, older] of passive.entries()) {
    if (older.firstChild?.textContent === text || index <= passive.length - MOST_NOTICES) older.remove();
  }
  list.append(notice);
  return notice;
}

/**
 * Says something for a few seconds.
 * @param {string} text
 * @param {Action} [action]
 */
export function notify(text, action) {
  const notice = post("news", text, action);
  setTimeout(() => notice.remove(), NEWS_MS + 30 * text.length);
}

/** @param {HTMLElement} notice */
function dismissible(notice) {
  notice.append(iconButton("close", "Dismiss", () => notice.remove()));
  return notice;
}

/**
 * Suggests something, until it is taken up or dismissed.
 * @param {string} text
 * @param {Action} action
 */
export const offer = (text, action) => dismissible(post("news", text, action));

/**
 * Says what went wrong, until it is dismissed.
 * @param {unknown} error
 * @param {string} context
 * @param {Action} [remedy]
 */
export function report(error, context, remedy) {
  return dismissible(post("error", `${context}. ${error instanceof Error ? error.message : error}`, remedy));
}

/**
 * Runs work that the user waits for. It shows what is going on, can be cancelled, and reports its failure.
 * @param {string} doing such as "Saving the picture"
 * @param {(signal: AbortSignal) => Promise<unknown>} work
 * @param {AbortSignal} [needless] cancels it too
 */
export async function attempt(doing, work, needless) {
  const cancel = new AbortController();
  needless?.addEventListener("abort", () => cancel.abort());
  const notice = post("work", `${doing}…`, { label: "Cancel", run: () => cancel.abort() });
  cancel.signal.addEventListener("abort", () => notice.remove());
  try {
    await work(cancel.signal);
  } catch (error) {
    if (!cancel.signal.aborted) report(error, `${doing} failed`);
  } finally {
    notice.remove();
  }
}
