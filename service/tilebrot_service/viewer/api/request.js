import { Observable } from "../observable.js";

/** @typedef {{text: string, progress?: number}} Delay Why a request waits to be sent again. */

/** Services behind different prefixes of one host have different keys. */
const KEY_ITEM = `tilebrot-key:${location.pathname}`;
const FIRST_RETRY_MS = 250;
const SLOWEST_RETRY_MS = 3000;

/** The service has said no, and asking again will not change that. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{detail?: string, errors?: {field: string}[]}} problem
   */
  constructor(status, { detail, errors = [] }) {
    const text = detail ?? `The service answered with error ${status}.`;
    // What the service calls the body is, to the user, the file that they gave.
    super(text.replace(/^body: (.)/, (_, first) => first.toUpperCase()));
    this.status = status;
    this.fields = errors.map(({ field }) => field);
  }
}

/** The bearer key, and whether the service has turned a request away for want of a better one. */
export const access = new Observable({ key: "", denied: false });
/** Why some request is waiting, if one is. */
export const delay = new Observable(/** @type {Delay | null} */ (null));
/** @type {Map<symbol, Delay>} */
const delays = new Map();

try {
  access.value = { key: sessionStorage.getItem(KEY_ITEM) ?? localStorage.getItem(KEY_ITEM) ?? "", denied: false };
} catch {
  // The browser is set to keep nothing for this site, so a key lasts as long as the page.
}

/**
 * @param {string} key
 * @param {boolean} remember whether to keep it after the tab is closed
 */
export function useKey(key, remember) {
  access.value = { key, denied: false };
  sessionStorage.setItem(KEY_ITEM, key);
  if (remember) localStorage.setItem(KEY_ITEM, key);
  else localStorage.removeItem(KEY_ITEM);
}

/**
 * @param {symbol} id
 * @param {Delay} [reason]
 */
function setDelay(id, reason) {
  if (reason) delays.set(id, reason);
  else delays.delete(id);
  delay.value = reason ?? [...delays.values()].at(-1) ?? null;
}

/**
 * @param {number} milliseconds
 * @param {AbortSignal} [signal] ends the wait early
 * @returns {Promise<unknown>}
 */
const sleep = (milliseconds, signal) =>
  new Promise((resolve) => {
    setTimeout(resolve, milliseconds);
    signal?.addEventListener("abort", resolve, { once: true });
  });

/**
 * One exchange. Status 0 means that the connection failed.
 * @param {string} path
 * @param {RequestInit} options
 */
async function exchange(path, options) {
  try {
    const response = await fetch(path, options);
    return { status: response.status, headers: response.headers, body: await response.arrayBuffer() };
  } catch {
    options.signal?.throwIfAborted();
    return { status: 0, headers: new Headers(), body: new ArrayBuffer(0) };
  }
}

/** @param {{body: ArrayBuffer}} answer */
export const jsonOf = ({ body }) => JSON.parse(new TextDecoder().decode(body));

/**
 * Asks the service, and asks again for as long as that may help: while it is away or overloaded, while it works on a
 * reference orbit, and once it has been given a key.
 * @param {string} path relative to the page, so that a path prefix is kept
 * @param {{json?: object, file?: ArrayBuffer, signal?: AbortSignal}} options `json` or `file` makes it a POST
 */
export async function request(path, { json, file, signal } = {}) {
  const id = Symbol(path);
  const body = json ? JSON.stringify(json) : file;
  try {
    for (let pause = FIRST_RETRY_MS; ; pause = Math.min(2 * pause, SLOWEST_RETRY_MS)) {
      await access.until(({ denied }) => !denied);
      const { key } = access.value;
      const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
      if (body) headers.set("Content-Type", json ? "application/json" : "application/octet-stream");
      const answer = await exchange(path, { method: body ? "POST" : "GET", headers, body, signal });
      const { status } = answer;
      if (status === 200 || status === 201) return answer;
      if (status === 401) {
        if (key === access.value.key) access.value = { key, denied: true };
        continue;
      }

      const problem = answer.headers.get("Content-Type")?.includes("problem+json") ? jsonOf(answer) : {};
      if (status === 504 && typeof problem.progress === "number") {
        setDelay(id, { text: "Working out the reference orbit", progress: problem.progress });
      } else if (status === 429 || (status === 503 && problem.detail)) {
        setDelay(id, { text: "The service is busy. Trying again…" });
      } else if (status === 0 || status === 502 || status === 503) {
        setDelay(id, { text: "The service is not answering. Trying again…" });
      } else {
        throw new Refusal(status, problem);
      }
      await sleep(1000 * Number(answer.headers.get("Retry-After")) || pause, signal);
    }
  } finally {
    setDelay(id);
  }
}
