import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal } from "../../../service/tilebrot_service/viewer/plane/decimal.js";
import { flightPath } from "../../../service/tilebrot_service/viewer/plane/flight.js";
import { tileBasis } from "../../../service/tilebrot_service/viewer/plane/grid.js";
import { homeView } from "../../../service/tilebrot_service/viewer/plane/home.js";
import { basisOf, orientationOf } from "../../../service/tilebrot_service/viewer/plane/orientation.js";
import { depthOf, moved, offsetOf, pointAt } from "../../../service/tilebrot_service/viewer/plane/view.js";
import { DEPTHS, seeded } from "./random.js";

const d = Decimal.parse;
const PLAIN = { re: d("1"), im: d("2"), span: d("4"), rotation: 0, mirror: false };

function assertNear([x, y], [wantedX, wantedY], tolerance = 1e-7) {
  assert.ok(Math.hypot(x - wantedX, y - wantedY) < tolerance, `${[x, y]} is not ${[wantedX, wantedY]}`);
}

test("a point is the centre plus e^(i rotation) (x + iy), with y upward unless mirrored", () => {
  const upperRight = (changes) => Object.values(pointAt({ ...PLAIN, ...changes }, [0.5, -0.25])).map(String);
  assert.deepEqual(upperRight({}), ["3", "3"]);
  assert.deepEqual(upperRight({ mirror: true }), ["3", "1"]);
  assert.deepEqual(upperRight({ rotation: 90 }), ["0", "4"]);
  assert.deepEqual(upperRight({ rotation: 90, mirror: true }), ["2", "4"]);
});

test("at any depth, the point that a move is about goes exactly where the pan takes it", () => {
  const { between, view: randomView } = seeded(2);
  for (const places of DEPTHS) {
    const view = randomView(places);
    const [about, pan] = [0, 1].map(() => [between(-1, 1), between(-1, 1)]);
    const after = moved(view, { about, pan, doublings: between(-3, 3), degrees: between(-90, 90) });
    assertNear(offsetOf(after, pointAt(view, about)), [about[0] + pan[0], about[1] + pan[1]]);
  }
});

test("an offset is mirrored, then stretched, then rotated", () => {
  const upperRight = (changes) => Object.values(pointAt({ ...PLAIN, ...changes }, [0.5, -0.25])).map(String);
  assert.deepEqual(upperRight({ stretch: 2 }), ["5", "2.5"]);
  assert.deepEqual(upperRight({ stretch: 2, stretchAngle: 90, rotation: 90, mirror: true }), ["3", "3"]);
  assert.deepEqual(upperRight({ stretch: 2, stretchAngle: 45, mirror: true }), ["2.75", "2.25"]);
});

test("under any stretch a move carries every point as it would with none, and keeps the tiles", () => {
  const { between, stretched } = seeded(11);
  for (const places of [...DEPTHS, ...DEPTHS]) {
    const view = stretched(places);
    const [about, pan, other] = [0, 1, 2].map(() => [between(-1, 1), between(-1, 1)]);
    const move = { about, pan, doublings: between(-1, 3), degrees: between(-90, 90) };
    const carried = (from) => offsetOf(moved(from, move), pointAt(from, other));
    assertNear(carried(view), carried({ ...view, stretch: undefined }), 1e-3);
    assert.deepEqual(tileBasis(moved(view, move)), tileBasis(view));
  }
});

test("a basis gives back an orientation that shows the same picture", () => {
  const random = seeded(12);
  for (let round = 0; round < 200; round++) {
    const view = random.stretched(3);
    const same = { ...view, ...orientationOf(basisOf(view)) };
    assertNear(offsetOf(same, pointAt(view, [0.5, 0.3])), [0.5, 0.3], 1e-3);
  }
});

test("a stretched flight moves in small steps, with the tiles of one stretch", () => {
  const random = seeded(13);
  for (const places of DEPTHS.slice(1)) {
    const from = random.stretched(places);
    const path = flightPath(from, moved(from, { pan: [9, -5], doublings: 2, degrees: 40 }));
    for (let step = 0; step < 40; step++) {
      assertNear(offsetOf(path.at(step / 40), path.at((step + 1) / 40)), [0, 0], 0.5);
      assert.deepEqual(tileBasis(path.at(step / 40)), tileBasis(from));
    }
  }
});

test("a positive turn is clockwise on the screen, mirrored or not", () => {
  for (const mirror of [false, true]) {
    const view = { ...PLAIN, mirror };
    assertNear(offsetOf(moved(view, { degrees: 90 }), pointAt(view, [1, 0])), [0, 1]);
  }
});

test("a thousand small zooms about one place do not drift, nor does the way back", () => {
  const about = [0.3721, -0.2113];
  let view = seeded(3).view(2);
  const point = pointAt(view, about);
  for (const doublings of [0.7, -0.7, 0.7]) {
    for (let step = 0; step < 1000; step++) view = moved(view, { about, doublings });
    assertNear(offsetOf(view, point), about);
  }
  assert.ok(view.span.log10 < -200);
});

test("zooming stops at the limits, without sliding", () => {
  const wide = moved(PLAIN, { doublings: -100, about: [0.5, 0] });
  assert.equal(String(wide.span), "32");
  assertNear(offsetOf(wide, pointAt(PLAIN, [0.5, 0])), [0.5, 0]);
  assert.equal(String(moved(PLAIN, { doublings: 1e6 }).span), "1e-10023");
});

test("a flight leaves from its start, moves in small steps and ends exactly at its goal", () => {
  const random = seeded(4);
  for (const places of DEPTHS) {
    const from = random.view(places);
    for (const move of [{ pan: [40, -25], doublings: 3 }, { pan: [0.01, 0] }, { doublings: 12 }, { degrees: 30 }]) {
      const to = moved(from, move);
      const path = flightPath(from, to);
      const views = Array.from({ length: 41 }, (_, step) => path.at(step / 40));
      assertNear(offsetOf(from, views[0]), [0, 0]);
      assert.equal(views[40], to);
      for (const [step, view] of views.slice(1).entries()) {
        assertNear(offsetOf(view, views[step]), [0, 0], 0.5);
        assert.ok(Math.abs(depthOf(view) - depthOf(views[step])) < 0.5);
      }
    }
  }
});

test("a flight over thousands of digits is cut short, and closes in on its goal", () => {
  const random = seeded(5);
  const goal = random.view(10_000);
  for (const from of [homeView({}, 1.5), random.view(3000)]) {
    const path = flightPath(from, goal);
    assert.ok(path.length < 50);
    assertNear(offsetOf(path.at(0.5), goal), [0, 0], 0.01);
    assert.ok(Math.abs(depthOf(path.at(0.999)) - depthOf(goal)) < 0.1);
  }
});
