import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal } from "../../../service/tilebrot_service/viewer/plane/decimal.js";
import { Grid, levelFor, neighborhood, tileBasis } from "../../../service/tilebrot_service/viewer/plane/grid.js";
import { offsetOf, pointAt } from "../../../service/tilebrot_service/viewer/plane/view.js";
import { DEPTHS, seeded } from "./random.js";

const d = Decimal.parse;
const SIZE = { width: 1600, height: 900 };
const gridOf = (view) => new Grid(view, SIZE, levelFor(view, SIZE, 256));
const addresses = (grid) => grid.cells().map((cell) => grid.addressOf(cell));

/** Whether a tile holds a point, by the API's definition, with 4 / 2^z written as 4 * 5^z / 10^z. */
function holds({ z, x, y }, { re, im }) {
  const side = new Decimal(4n * 5n ** BigInt(z), -z);
  const inside = (length, index) =>
    length.minus(side.times(new Decimal(index))).sign >= 0 &&
    length.minus(side.times(new Decimal(index + 1n))).sign < 0;
  return inside(re.plus(d("2")), x) && inside(d("2").minus(im), y);
}

test("the first cell holds the centre, and others hold the window's corners", () => {
  const random = seeded(6);
  for (const places of DEPTHS.slice(0, -1)) {
    const view = random.view(places);
    const tiles = addresses(gridOf(view));
    assert.ok(holds(tiles[0], view));
    for (const corner of [-0.888, 0.888].flatMap((x) => [-0.499, 0.499].map((y) => pointAt(view, [x, y])))) {
      assert.ok(tiles.some((tile) => holds(tile, corner)));
    }
  }
});

test("under any stretch the centre lies in its tile where the service, given the basis, puts it", () => {
  const random = seeded(14);
  for (const places of DEPTHS) {
    const view = random.stretched(places);
    const { z, x, y, center } = gridOf(view);
    const side = new Decimal(4n * 5n ** BigInt(z), -z);
    const along = (index, part) => side.times(new Decimal(index).plus(Decimal.from(part)));
    const [u, v] = [along(x, center[0]).minus(d("2")), d("2").minus(along(y, center[1]))];
    const [a, b, c, e] = tileBasis(view).map(String).map(d);
    const point = { re: a.times(u).plus(b.times(v)), im: c.times(u).plus(e.times(v)) };
    assert.ok(Math.hypot(...offsetOf(view, point)) < 1e-6);
  }
});

test("tiles continue past the edge of the first one", () => {
  const view = { re: d("-3"), im: d("2.5"), span: d("0.1"), rotation: 0, mirror: false };
  assert.deepEqual(addresses(new Grid(view, SIZE, 0)), [{ z: 0, x: -1n, y: -1n }]);
});

test("tiles are never stretched by more than 11%, nor shrunk to less than half", () => {
  const random = seeded(7);
  for (const places of DEPTHS) {
    const { cellPixels } = gridOf(random.view(places));
    assert.ok(cellPixels > 128 && cellPixels < 285, String(cellPixels));
  }
});

test("a turned window asks for no tile in the corners of the box round it", () => {
  const view = { ...seeded(8).view(20), rotation: 45 };
  const grid = gridOf(view);
  assert.ok(grid.cells().length < 0.8 * (4 * grid.reach[0] * grid.reach[1]));
});

test("ancestors and descendants are placed exactly at the deepest levels", () => {
  const grid = gridOf(seeded(9).view(10_000));
  const { z, x, y } = grid;
  assert.deepEqual(grid.locate({ z: z + 1, x: 2n * x + 3n, y: 2n * y - 1n }), { left: 1.5, top: -0.5, side: 0.5 });
  assert.deepEqual(grid.locate({ z: z - 3, x: x >> 3n, y: y >> 3n }), {
    left: Number(-(x & 7n)),
    top: Number(-(y & 7n)),
    side: 8,
  });
});

test("a deep neighbourhood has one short hint at every level, even on the real axis, and shallow tiles have none", () => {
  const hints = (re, im, spans) =>
    new Set(
      spans.flatMap((span) =>
        addresses(gridOf({ re: d(re), im: d(im), span: d(span), rotation: 0 })).map(neighborhood),
      ),
    );
  const spans = ["1e-10", "1e-30", "1e-300", "1e-10000"];
  const places = [hints("0", "1", spans), hints("-2", "0", spans), hints("-0.74364388703", "0.1318259042", spans)];
  const all = places.flatMap((set) => [...set]);
  assert.equal(all.length, 3);
  assert.equal(new Set(all).size, 3);
  for (const hint of all) assert.match(hint, /^[\w.-]{3,16}$/);
  assert.deepEqual([...hints("0", "1", ["1", "1e-8"])], [undefined]);
});
