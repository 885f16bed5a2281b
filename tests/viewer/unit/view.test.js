import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal } from "../../../service/tilebrot_service/viewer/plane/decimal.js";
import { flightPath } from "../../../service/tilebrot_service/viewer/plane/flight.js";
import { depthOf, homeView, moved, offsetOf, pointAt } from "../../../service/tilebrot_service/viewer/plane/view.js";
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
