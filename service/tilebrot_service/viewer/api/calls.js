/** The routes of the service that the viewer uses. */
import { portable, uncolored } from "../places/settings.js";
import { neighborhood } from "../plane/grid.js";
import { pointAt } from "../plane/view.js";
import { jsonOf, request } from "./request.js";

/** @import { Place } from "../places/link.js" */
/** @import { NamedFormula } from "../plane/formula.js" */
/** @import { Address, Size } from "../plane/grid.js" */
/** @import { Answer } from "./request.js" */
/** @typedef {{key: string, name: string, type: string, localSize: number[]}} Device */
/** @typedef {{name: string, colors: string[], description?: string, colorBlindSafe?: boolean}} Palette */
/** @typedef {{name: string, request?: Record<string, any>, notes?: string[], refused?: string}} FileLocation */
/** @typedef {{device: string, localSize: string, maxIterations: number, kernelMs: number, totalMs: number}} Usage */

const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
/** A browser opens six connections to an HTTP/1.1 host. One is left free, so that a click does not wait for tiles. */
export const TILE_SLOTS = /^h[23]/.test(navigation?.nextHopProtocol ?? "") ? 16 : 5;
/** A slope is measured over this part of a pixel: small beside the detail, and large beside the service's error. */
const SLOPE_PIXELS = 1 / 64;

/**
 * @param {Answer} answer
 * @returns {Usage}
 */
const usageOf = ({ headers, cached }) => ({
  device: headers.get("X-Device") ?? "",
  localSize: headers.get("X-Local-Size") ?? "",
  maxIterations: Number(headers.get("X-Max-Iterations")),
  kernelMs: cached ? 0 : Number(headers.get("X-Kernel-Ms")),
  totalMs: Number(headers.get("X-Elapsed-Ms")),
});

/** @param {ArrayBuffer} body */
const pngOf = (body) => new Blob([body], { type: "image/png" });

/**
 * @param {Address} address
 * @param {string} query
 * @param {AbortSignal} signal
 */
export async function fetchTile(address, query, signal) {
  const near = neighborhood(address);
  const path = `v1/tiles/${address.z}/${address.x}/${address.y}.png?${query}${near ? `&near=${near}` : ""}`;
  const answer = await request(path, { signal });
  const image = await createImageBitmap(pngOf(answer.body));
  const undecided = Number(answer.headers.get("X-Undecided-Pixels")) / (image.width * image.height);
  return { image, undecided, usage: usageOf(answer) };
}

/**
 * The body that renders a place.
 * @param {Place} place
 * @param {Size} size
 */
export const renderBody = ({ view, settings }, { width, height }) => ({
  region: view,
  descriptor: { rows: height, columns: width },
  ...settings,
});

/**
 * @param {Place} place
 * @param {Size} size
 * @param {AbortSignal} [signal]
 */
export async function renderPicture(place, size, signal) {
  const answer = await request("v1/render", { json: renderBody(place, size), signal });
  const [period, colorCurve] = ["Period", "Curve"].map((name) => answer.headers.get(`X-Color-${name}`) ?? undefined);
  const mapping = { colorPeriod: Number(Number(period).toPrecision(6)) || undefined, colorCurve };
  return { png: pngOf(answer.body), usage: usageOf(answer), mapping };
}

/**
 * @param {Place} place
 * @param {Size} size
 * @param {AbortSignal} signal
 */
export async function renderExr({ view, settings }, size, signal) {
  const json = { ...renderBody({ view, settings: uncolored(settings) }, size), format: "exr" };
  return (await request("v1/render", { json, signal })).body;
}

/**
 * @param {Place} place
 * @param {Size} size
 * @param {object} more the `value`, and any fields in which the request differs from the place
 * @param {AbortSignal} signal
 */
async function renderNumbers({ view, settings }, size, more, signal) {
  const body = renderBody({ view, settings: uncolored(settings) }, size);
  const json = { ...body, descriptor: { ...body.descriptor, dataType: "float64" }, format: "raw", ...more };
  const answer = await request("v1/render", { json, signal });
  return { answer, values: new Float64Array(answer.body) };
}

/**
 * The count and the distance, in spans, of a place's centre.
 * @param {Place} place
 * @param {AbortSignal} signal
 */
export async function measurePoint(place, signal) {
  /** @param {object} more */
  const measure = (more) => renderNumbers(place, { width: 1, height: 1 }, more, signal);
  const { answer, values } = await measure({ value: "count" });
  const limit = usageOf(answer).maxIterations;
  if (values[0] >= limit) return { limit, undecided: answer.headers.get("X-Undecided-Pixels") !== "0" };
  return { limit, count: values[0], distance: (await measure({ value: "distance", maxIterations: limit })).values[0] };
}

/**
 * Three pictures of `smooth` in turn: as the place lies, a little to the right, and as little upward.
 * @param {Place} place
 * @param {Size} size
 * @param {AbortSignal} signal
 */
export async function measureSlopes(place, size, signal) {
  const { view } = place;
  const step = SLOPE_PIXELS / size.height;
  const region = [view, pointAt(view, [step, 0]), pointAt(view, [0, -step])].map((center) => ({ ...view, ...center }));
  return (await renderNumbers(place, size, { value: "smooth", region }, signal)).values;
}

/**
 * A place as a location of Kalles Fraktaler's.
 * @param {Place} place
 * @param {Size} size
 * @param {AbortSignal} signal
 */
export const writeKfr = async (place, size, signal) =>
  (await request("v1/locations/kfr", { json: renderBody(place, size), signal })).body;

/** @returns {Promise<NamedFormula[]>} */
export const listFormulas = async () => jsonOf(await request("v1/formulas")).formulas;

/** @returns {Promise<{best: string, devices: Device[]}>} */
export const listDevices = async () => jsonOf(await request("v1/devices"));

/** @returns {Promise<{default: string, palettes: Palette[]}>} */
export const listPalettes = async () => jsonOf(await request("v1/palettes"));

/**
 * @param {"locations" | "palettes"} kind
 * @param {File} file
 * @param {AbortSignal} signal
 */
async function upload(kind, file, signal) {
  const query = new URLSearchParams({ name: file.name });
  return jsonOf(await request(`v1/${kind}?${query}`, { file: await file.arrayBuffer(), signal }))[kind];
}

/** @type {(file: File, signal: AbortSignal) => Promise<Palette[]>} */
export const readPalettes = (file, signal) => upload("palettes", file, signal);

/** @type {(file: File, signal: AbortSignal) => Promise<FileLocation[]>} */
export const readLocations = (file, signal) => upload("locations", file, signal);

/**
 * @param {Place} place
 * @param {Size} size
 * @param {AbortSignal} signal
 * @returns {Promise<{period: number, region: Record<string, string>}>}
 */
export async function findMinibrot({ view, settings: { formula, power } }, size, signal) {
  return jsonOf(
    await request("v1/minibrots", { json: renderBody({ view, settings: { formula, power } }, size), signal }),
  );
}

/**
 * @param {Place} place
 * @param {boolean} isPublic whether the URLs should work with no key
 * @param {AbortSignal} signal
 * @returns {Promise<Record<string, string>>} URLs by protocol
 */
export async function makePyramid({ view, settings }, isPublic, signal) {
  const json = { region: view, ...portable(settings), public: isPublic || undefined };
  return jsonOf(await request("v1/pyramids", { json, signal }));
}
