import { Observable } from "../observable.js";
import { sleep } from "../sleep.js";
import { Refusal } from "./refusal.js";
import { silent, watched } from "./watchdog.js";

/** @typedef {{text: string, progress?: number}} Delay Why a request waits to be sent again. */

/** Services behind different prefixes of one host have different keys. */
const KEY_ITEM = `tilebrot-key:${location.pathname}`;
const FIRST_RETRY_MS = 250;
const SLOWEST_RETRY_MS = 3000;
const AWAY = { text: "The service is not answering. Trying again…" };
const BUSY = { text: "The service is busy. Trying again…" };
/** The service gives a request's id back, so an answer with another id of a viewer's has come from some cache. */
const ID_PREFIX = "viewer-";

/** The bearer key, and whether the service has turned a request away for want of a better one. */
export const access = new Observable({ key: "", denied: false });
/** Why some request is waiting, if one is. */
export const delay = new Observable(/** @type {Delay | null} */ (null));
/** @type {Map<symbol, Delay>} */
const delays = new Map();
/** After a 429 no request is sent before this time, by `performance.now()`. */
let restUntil = 0;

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

const SILENCE = Symbol("silence");
silent.watch((isSilent) => setDelay(SILENCE, isSilent ? AWAY : undefined));

/**
 * One exchange. Status 0 means that the connection failed.
 * @param {string} path
 * @param {RequestInit & {headers: Headers}} options
 */
async function exchange(path, options) {
  const id = ID_PREFIX + Math.random().toString(36).slice(2);
  options.headers.set("X-Request-Id", id);
  try {
    return await watched(async (lost) => {
      const signal = options.signal ? AbortSignal.any([options.signal, lost]) : lost;
      const response = await fetch(path, { ...options, signal });
      const { status, headers } = response;
      const answered = headers.get("X-Request-Id") ?? "";
      const cached = answered !== id && answered.startsWith(ID_PREFIX);
      return { status, headers, cached, body: await response.arrayBuffer() };
    });
  } catch {
    options.signal?.throwIfAborted();
    return { status: 0, headers: new Headers(), cached: false, body: new ArrayBuffer(0) };
  }
}

/** @typedef {Awaited<ReturnType<typeof exchange>>} Answer */

/** @param {{body: ArrayBuffer}} answer */
export const jsonOf = ({ body }) => JSON.parse(new TextDecoder().decode(body));

/**
 * Why a request that has failed is worth sending again. If it is not, this throws the refusal.
 * @param {Answer} answer
 * @returns {Delay}
 */
function reasonToWait(answer) {
  const { status, headers } = answer;
  const problem = headers.get("Content-Type")?.includes("problem+json") ? jsonOf(answer) : {};
  // A proxy may answer with a problem too, but only the service gives the request's id back with one.
  const own = problem.detail && headers.has("X-Request-Id");
  if (status === 504 && typeof problem.progress === "number") {
    return { text: "Working out the reference orbit", progress: problem.progress };
  }
  if (status === 429 || (status === 503 && own)) return BUSY;
  if (status === 0 || (status >= 500 && !own)) return AWAY;
  throw new Refusal(status, problem);
}

/**
 * What `Retry-After` asks for in milliseconds, be it seconds or a date.
 * @param {Answer} answer
 */
function askedWait({ headers }) {
  const text = headers.get("Retry-After") ?? "0";
  return (/^[\d.]+$/.test(text) ? 1000 * Number(text) : Date.parse(text) - Date.now()) || 0;
}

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
      while (performance.now() < restUntil) {
        signal?.throwIfAborted();
        setDelay(id, BUSY);
        await sleep(restUntil - performance.now(), signal);
      }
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

      setDelay(id, reasonToWait(answer));
      if (status === 429) restUntil = Math.max(restUntil, performance.now() + askedWait(answer));
      await sleep(Math.max(askedWait(answer), pause), signal);
    }
  } finally {
    setDelay(id);
  }
}
