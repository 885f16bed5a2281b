import { Decimal } from "../plane/decimal.js";
import { depthOf } from "../plane/view.js";

/** @import { Place } from "./link.js" */

/** Kalles Fraktaler spreads its colours over this many steps of `IterDiv` iterations. */
const COLOR_STEPS = 1024;

/**
 * A place as a Kalles Fraktaler location.
 * @param {Place} place
 * @param {number} iterations the limit, which that format cannot leave to the picture
 * @param {string[]} colors
 */
export function writeKfr({ view, settings }, iterations, colors) {
  if (settings.juliaRe !== undefined) throw new Error("A .kfr file cannot hold a Julia set. Save a PNG, which can.");
  const blueFirst = colors.flatMap((color) => [4, 2, 0].map((at) => Number.parseInt(color.slice(at, at + 2), 16)));
  const fields = {
    Re: view.re,
    Im: view.im,
    Zoom: Decimal.exp2(depthOf(view), 10),
    Iterations: iterations,
    Power: settings.power ?? 2,
    FractalType: 0,
    // It turns the picture first and flips it afterwards, which reverses the sense of the turn.
    RotateAngle: view.mirror ? view.rotation : -view.rotation,
    ImagPointsUp: view.mirror ? 0 : 1,
    Colors: `${blueFirst},`,
    IterDiv: typeof settings.colorPeriod === "number" ? settings.colorPeriod / COLOR_STEPS : 1,
    Smooth: 1,
  };
  return Object.entries(fields)
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join("");
}
