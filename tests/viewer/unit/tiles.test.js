import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { TileSet } from "../../../service/tilebrot_service/viewer/map/tiles.js";
import { Grid } from "../../../service/tilebrot_service/viewer/plane/grid.js";
import { homeView } from "../../../service/tilebrot_service/viewer/plane/home.js";
import { moved } from "../../../service/tilebrot_service/viewer/plane/view.js";

const gridAt = (heights) => new Grid(moved(homeView({}, 1), { pan: [heights, 0.1] }), { width: 9, height: 9 }, 2);

/** A tile set whose loads finish when the test says so. */
function rig() {
  const [waiting, images, settled] = [[], new Set(), []];
  const tiles = new TileSet({
    slots: 4,
    capacity: 30,
    load: (address, signal) => new Promise((resolve, reject) => waiting.push({ address, signal, resolve, reject })),
    settled: () => settled.push("settled"),
  });
  async function deliver() {
    while (waiting.length) {
      const image = { close: () => images.delete(image) };
      images.add(image);
      waiting.shift().resolve({ image });
      await turn();
    }
  }
  return { tiles, waiting, images, settled, deliver, show: (grid) => tiles.want([grid], grid) };
}

test("memory stays bounded over a long pan, and the view's own tiles are kept", async () => {
  const { tiles, images, deliver, show } = rig();
  for (let heights = 0; heights < 20; heights += 0.7) {
    const grid = gridAt(heights);
    show(grid);
    await deliver();
    assert.ok(images.size <= 30);
    assert.equal(tiles.visible(grid, 0, 0).length, grid.cells().length);
  }
});

test("only so many tiles load at once, the centre first, and those that leave the view are aborted", () => {
  const { waiting, show } = rig();
  const grid = gridAt(0);
  show(grid);
  assert.equal(waiting.length, 4);
  assert.deepEqual([waiting[0].address.x, waiting[0].address.y], [grid.x, grid.y]);
  show(gridAt(5));
  assert.ok(waiting.every(({ signal }) => signal.aborted));
});

test("a tile that comes after its set was closed is freed, and is not announced", async () => {
  const { tiles, images, settled, deliver, show } = rig();
  show(gridAt(0));
  tiles.close();
  await deliver();
  assert.deepEqual([images.size, settled], [0, []]);
});

test("a failed tile is asked for again only on request", async () => {
  const { tiles, waiting, deliver, show } = rig();
  show(gridAt(0));
  waiting.shift().reject(new Error("refused"));
  await deliver();
  show(gridAt(0));
  assert.equal(waiting.length, 0);
  assert.equal(tiles.failure.message, "refused");
  tiles.retryFailed();
  show(gridAt(0));
  assert.equal(waiting.length, 1);
});
