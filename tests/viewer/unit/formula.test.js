import assert from "node:assert/strict";
import { test } from "node:test";
import { undistorted } from "../../../service/tilebrot_service/viewer/plane/distortion.js";
import { isConformal, iteratorOf, learnFormulas } from "../../../service/tilebrot_service/viewer/plane/formula.js";
import { homeView } from "../../../service/tilebrot_service/viewer/plane/home.js";
import {
  apply,
  basisOf,
  inverse,
  orientationOf,
  product,
} from "../../../service/tilebrot_service/viewer/plane/orientation.js";
import { seeded } from "./random.js";

learnFormulas([{ name: "new-ship", words: "absx absy pow", home: { re: "-0.4", im: "-0.5", span: "3.6" } }]);

function orbit(formula, re, im, steps) {
  const points = [];
  iteratorOf(formula)(re, im, steps, (...z) => points.push(z));
  return points;
}

test("an orbit follows the words of names that the viewer has never heard of, step by step", () => {
  const hybrid = { formula: "New Ship, store negy sqr mul" };
  const wanted = [
    [-0.5, 0.25],
    [-0.3125, 0.5],
  ];
  const [x, y] = wanted[1];
  wanted[2] = [x * (x * x + y * y) - 0.5, -y * (x * x + y * y) + 0.25];
  assert.deepEqual(orbit(hybrid, -0.5, 0.25, 2), wanted);
  assert.deepEqual(orbit({ power: 3, juliaRe: "1", juliaIm: "0" }, 0, 1, 1)[1], [1, -1]);
  assert.ok(Math.hypot(...orbit({ formula: "sqr rot{90,0}", juliaRe: "0", juliaIm: "-1" }, 1, 0, 1)[1]) < 1e-7);
  assert.equal(iteratorOf({ formula: "constructor" }), undefined);
  assert.deepEqual([hybrid, { formula: "negy pow" }].map(isConformal), [false, true]);
});

test("the home view holds the whole set and little more, whatever the formula", () => {
  const { between } = seeded(15);
  const formulas = [
    "absx absy pow",
    "new-ship, sqr",
    "sqr rot{77}",
    "negx pow absy, absx pow, sqr",
    "store absy sqr mul",
  ];
  for (const formula of formulas.flatMap((text) => [2, 3, 7].map((power) => ({ formula: text, power })))) {
    const home = homeView(formula, 1);
    const [re, im, span] = [home.re, home.im, home.span].map((part) => Number(String(part)));
    const iterate = iteratorOf(formula);
    const inside = Array.from({ length: 5000 }, () => [between(-2.5, 2.5), between(-2.5, 2.5)])
      .filter(([x, y]) => iterate(x, y, 60).count === 60)
      .map(([x, y]) => Math.max(Math.abs(x - re), Math.abs(y - im)) / span);
    assert.ok(Math.max(...inside) < 0.5 && Math.max(...inside) > 0.2, JSON.stringify(formula));
  }
});

test("a set that hangs below the axis is shown the other way up", () => {
  assert.deepEqual(
    [{ formula: "new-ship" }, {}].map((formula) => homeView(formula, 1).mirror),
    [true, false],
  );
});

test("the stretch of a distorted field of round hills is found from its slopes", () => {
  const random = seeded(16);
  for (let round = 0; round < 8; round++) {
    const truth = { rotation: 0, mirror: false, stretch: random.between(1, 8), stretchAngle: random.between(-90, 90) };
    const shown = { rotation: Math.round(random.between(-180, 180)), mirror: round % 2 === 1 };
    const toField = product(inverse(basisOf(truth)), basisOf(shown));
    const height = (point) => Math.hypot(...apply(toField, point).map((part) => part - Math.round(part)));
    const points = Array.from({ length: 4000 }, () => [random.between(-9, 9), random.between(-9, 9)]);
    const smooth = [
      [0, 0],
      [1e-6, 0],
      [0, 1e-6],
    ].flatMap(([dx, dy]) => points.map(([x, y]) => -Math.log(height([x + dx, y + dy]))));
    const found = undistorted(shown, smooth).orientation;
    assert.equal(found.mirror, shown.mirror);
    const left = orientationOf(product(inverse(basisOf(truth)), basisOf(found))).stretch ?? 1;
    assert.ok(left < 1.1, `${left} is left of ${truth.stretch}`);
  }
  assert.equal(undistorted({ rotation: 0, mirror: false }, Array(300).fill(Number.POSITIVE_INFINITY)), undefined);
});
