/**
 * Tells a slow render from a service that has frozen. Both leave a request unanswered, but only the first still answers
 * for its health.
 */
import { Observable } from "../observable.js";
import { sleep } from "../sleep.js";

const OVERDUE_MS = 3000;
const HEALTH_TIMEOUT_MS = 5000;
const BETWEEN_CHECKS_MS = 2000;

/** Whether requests wait on a service that gives no sign of life. */
export const silent = new Observable(false);
/** @type {Set<AbortController>} */
const overdue = new Set();
let checking = false;

/** Browsers keep other connections for requests with no credentials, so this does not queue behind the tiles. */
const isAlive = () =>
  fetch("health", { credentials: "omit", redirect: "manual", signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS) }).then(
    ({ status }) => status < 500,
    () => false,
  );

async function check() {
  checking = true;
  while (overdue.size) {
    const alive = await isAlive();
    // What was sent before the silence may have been lost in it.
    if (alive && silent.value) for (const request of overdue) request.abort();
    silent.value = !alive && overdue.size > 0;
    await sleep(BETWEEN_CHECKS_MS);
  }
  checking = false;
}

/**
 * Runs one exchange with the service. Its signal aborts if it should be made afresh.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} exchange
 */
export async function watched(exchange) {
  const request = new AbortController();
  const timer = setTimeout(() => {
    overdue.add(request);
    if (!checking) check();
  }, OVERDUE_MS);
  try {
    return await exchange(request.signal);
  } finally {
    clearTimeout(timer);
    overdue.delete(request);
    if (!overdue.size) silent.value = false;
  }
}
