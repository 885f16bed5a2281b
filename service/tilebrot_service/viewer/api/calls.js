/** The routes of the service that the viewer uses. */
import { formulaOf, portable, writeSettings } from "../places/settings.js";
import { neighborhood } from "../plane/grid.js";
import { jsonOf, request } from "./request.js";

/** @import { Place } from "../places/link.js" */
/** @import { Settings } from "../places/settings.js" */
/** @import { Address, Size } from "../plane/grid.js" */
/** @typedef {{key: string, name: string, type: string, localSize: number[]}} Device */
/** @typedef {{name: string, colors: string[], description?: string, colorBlindSafe?: boolean}} Palette */
/** @typedef {{name: string, request?: Record<string, any>, notes?: string[], refused?: string}} FileLocation */
/** @typedef {{device: string, localSize: string, maxIterations: number, kernelMs: number, totalMs: number}} Usage */

const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
/** A browser opens six connections to an HTTP/1.1 host. One is left free, so that a click does not wait for tiles. */
export const TILE_SLOTS = /^h[23]/.test(navigation?.nextHopProtocol ?? "") ? 16 : 5;

/**
 * @param {Headers} headers
 * @returns {Usage}
 */
const usageOf = (headers) => ({
  device: headers.get("X-Device") ?? "",
  localSize: headers.get("X-Local-Size") ?? "",
  maxIterations: Number(headers.get("X-Max-Iterations")),
  kernelMs: Number(headers.get("X-Kernel-Ms")),
  totalMs: Number(headers.get("X-Elapsed-Ms")),
});

/** @param {ArrayBuffer} body */
const pngOf = (body) => new Blob([body], { type: "image/png" });

/**
 * @param {Address} address
 * @param {number} tileSize
 * @param {Settings} settings
 * @param {AbortSignal} signal
 */
export async function fetchTile(address, tileSize, settings, signal) {
  const query = new URLSearchParams({ ...writeSettings(settings), tileSize: String(tileSize) });
  const near = neighborhood(address);
  if (near) query.set("near", near);
  const { headers, body } = await request(`v1/tiles/${address.z}/${address.x}/${address.y}.png?${query}`, { signal });
  return { image: await createImageBitmap(pngOf(body)), usage: usageOf(headers) };
}

/**
 * @param {Place} place
 * @param {Size} size
 * @param {AbortSignal} [signal]
 */
export async function renderPicture({ view, settings }, { width, height }, signal) {
  const json = { region: view, descriptor: { rows: height, columns: width }, ...settings };
  const { headers, body } = await request("v1/render", { json, signal });
  return { png: pngOf(body), usage: usageOf(headers), colorPeriod: Number(headers.get("X-Color-Period")) };
}

/**
 * The count and the distance, in spans, of a place's centre.
 * @param {Place} place
 * @param {AbortSignal} signal
 */
export async function measurePoint({ view, settings }, signal) {
  const { maxIterations, escapeRadius, device } = settings;
  const descriptor = { rows: 1, columns: 1, dataType: "float64" };
  const fields = { region: view, descriptor, format: "raw", ...formulaOf(settings), escapeRadius, device };
  /** @param {object} more */
  const measure = async (more) => {
    const { headers, body } = await request("v1/render", { json: { ...fields, ...more }, signal });
    return { headers, value: new DataView(body).getFloat64(0, true) };
  };
  const { headers, value: count } = await measure({ value: "count", maxIterations });
  const limit = usageOf(headers).maxIterations;
  if (count >= limit) return { limit, undecided: headers.get("X-Undecided-Pixels") !== "0" };
  return { limit, count, distance: (await measure({ value: "distance", maxIterations: limit })).value };
}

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
export async function findMinibrot({ view, settings }, { width, height }, signal) {
  const json = { region: view, descriptor: { rows: height, columns: width }, power: settings.power };
  return jsonOf(await request("v1/minibrots", { json, signal }));
}

/**
 * @param {Place} place
 * @param {AbortSignal} signal
 * @returns {Promise<Record<string, string>>} URLs by protocol
 */
export const makePyramid = async ({ view, settings }, signal) =>
  jsonOf(await request("v1/pyramids", { json: { region: view, ...portable(settings) }, signal }));
