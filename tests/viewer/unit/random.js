import { Decimal } from "../../../service/tilebrot_service/viewer/plane/decimal.js";

/** A seeded source of numbers and views, so that a failure can be repeated. */
export function seeded(seed) {
  let state = seed;
  const between = (low, high) => {
    state = (state * 48271) % 2147483647;
    return low + ((high - low) * state) / 2147483647;
  };
  const digits = (count) => Array.from({ length: count }, () => Math.floor(between(0, 10))).join("");
  const coordinate = (places) => Decimal.parse(`${between(0, 1) < 0.5 ? "-" : ""}0.${digits(places)}`);
  const view = (places) => ({
    re: coordinate(places + 6),
    im: coordinate(places + 6),
    span: Decimal.parse(`1.${digits(4)}e-${places}`),
    rotation: Math.round(between(-179, 180)),
    mirror: between(0, 1) < 0.5,
  });
  const stretched = (places) => ({ ...view(places), stretch: 2 ** between(-11, 11), stretchAngle: between(-180, 180) });
  return { between, coordinate, view, stretched };
}

/** Decimal places of the spans to try: round the limits of doubles, and as deep as the service goes. */
export const DEPTHS = [0, 1, 9, 15, 17, 300, 310, 330, 900, 10_000];
