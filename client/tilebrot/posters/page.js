// Shows a Deep Zoom image from the folder beside this page.
const MOST_TILES = 1024; // that are kept
const MOST_MAGNIFICATION = 8;
const WHEEL_FOR_A_DOUBLING = 300;
const PIXELS_IN_A_LINE = 33;
const ARROW_PIXELS = 80;

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
/** @type {{folder: string, width: number, height: number, tileSize: number, lastLevel: number}} */
const { folder, width, height, tileSize, lastLevel } = JSON.parse(canvas.dataset.image ?? "");
/** @type {Map<string, HTMLImageElement>} The one that was wanted last is last. */
const tiles = new Map();
/** @type {Map<number, {x: number, y: number}>} */
const pointers = new Map();
/** The picture's point at the middle of the window, and the window's pixels to one of the picture's. */
const view = { x: width / 2, y: height / 2, scale: 0 };
let drawing = false;

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @type {(halvings: number, column: number, row: number) => string} */
const address = (halvings, column, row) => `${folder}/${lastLevel - halvings}/${column}_${row}.png`;

/** @param {string} source */
function want(source) {
  const tile = tiles.get(source) ?? Object.assign(new Image(), { onload: redraw, src: source });
  tiles.delete(source);
  tiles.set(source, tile);
  for (const [oldest, image] of tiles) {
    if (tiles.size <= MOST_TILES) break;
    image.removeAttribute("src");
    tiles.delete(oldest);
  }
}

/** Until a tile has come, a coarser one stands in for it. */
function drawTile(/** @type {number} */ halvings, /** @type {number} */ column, /** @type {number} */ row) {
  const side = tileSize * 2 ** halvings;
  const [left, top] = [column * side, row * side];
  const [right, bottom] = [Math.min(left + side, width), Math.min(top + side, height)];
  // Edges on whole pixels leave no seams.
  const scale = view.scale * devicePixelRatio;
  const [x, farX] = [left, right].map((edge) => Math.round(canvas.width / 2 + (edge - view.x) * scale));
  const [y, farY] = [top, bottom].map((edge) => Math.round(canvas.height / 2 + (edge - view.y) * scale));
  for (let up = 0; halvings + up <= lastLevel; up++) {
    const tile = tiles.get(address(halvings + up, column >> up, row >> up));
    if (!tile?.complete || !tile.naturalWidth) continue;
    const [pixel, covered] = [2 ** (halvings + up), side * 2 ** up];
    const [fromX, fromY] = [(left % covered) / pixel, (top % covered) / pixel];
    context.drawImage(tile, fromX, fromY, (right - left) / pixel, (bottom - top) / pixel, x, y, farX - x, farY - y);
    return;
  }
}

/** The first and the last tile that show along one axis. */
function inSight(/** @type {number} */ middle, /** @type {number} */ seen, /** @type {number[]} */ [whole, side]) {
  return [-0.5, 0.5].map((end) => Math.floor(clamp(middle + (end * seen) / view.scale, 0, whole - 1) / side));
}

function draw() {
  drawing = false;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const halvings = clamp(Math.floor(-Math.log2(view.scale * devicePixelRatio)), 0, lastLevel);
  const side = tileSize * 2 ** halvings;
  const [firstColumn, lastColumn] = inSight(view.x, canvas.clientWidth, [width, side]);
  const [firstRow, lastRow] = inSight(view.y, canvas.clientHeight, [height, side]);
  want(address(clamp(lastLevel - Math.log2(tileSize), 0, lastLevel), 0, 0)); // the whole, which stands in for any part
  for (let row = firstRow; row <= lastRow; row++) {
    for (let column = firstColumn; column <= lastColumn; column++) {
      want(address(halvings, column, row));
      drawTile(halvings, column, row);
    }
  }
}

function redraw() {
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

/** Zooms about a point of the window, and then moves by so many of the window's pixels. */
function move({ factor = 1, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2, right = 0, down = 0 }) {
  const fitting = Math.min(canvas.clientWidth / width, canvas.clientHeight / height) || 1;
  const scale = clamp(view.scale * factor, fitting, Math.max(fitting, MOST_MAGNIFICATION));
  const shrinkage = 1 / (view.scale || scale) - 1 / scale;
  const halfWidth = Math.min(canvas.clientWidth / scale, width) / 2;
  const halfHeight = Math.min(canvas.clientHeight / scale, height) / 2;
  view.x = clamp(view.x + (x - canvas.clientWidth / 2) * shrinkage - right / scale, halfWidth, width - halfWidth);
  view.y = clamp(view.y + (y - canvas.clientHeight / 2) * shrinkage - down / scale, halfHeight, height - halfHeight);
  view.scale = scale;
  redraw();
}

/** The middle of the fingers, and how far apart they are. */
function grip() {
  const [one, other = one] = pointers.values();
  return { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2, spread: Math.hypot(one.x - other.x, one.y - other.y) };
}

canvas.onpointerdown = ({ pointerId, x, y }) => {
  canvas.setPointerCapture(pointerId);
  pointers.set(pointerId, { x, y });
};
canvas.onpointermove = ({ pointerId, x, y }) => {
  if (!pointers.has(pointerId)) return;
  const before = grip();
  pointers.set(pointerId, { x, y });
  const now = grip();
  const factor = before.spread && now.spread ? now.spread / before.spread : 1;
  move({ factor, x: before.x, y: before.y, right: now.x - before.x, down: now.y - before.y });
};
canvas.onlostpointercapture = ({ pointerId }) => pointers.delete(pointerId);
canvas.ondblclick = ({ x, y, shiftKey }) => move({ factor: shiftKey ? 0.5 : 2, x, y });
canvas.onwheel = (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? PIXELS_IN_A_LINE : 1);
  move({ factor: 2 ** (-pixels / WHEEL_FOR_A_DOUBLING), x: event.x, y: event.y });
};
canvas.onkeydown = (event) => {
  const change = {
    "+": { factor: 2 },
    "=": { factor: 2 },
    "-": { factor: 0.5 },
    0: { factor: 0 },
    ArrowLeft: { right: ARROW_PIXELS },
    ArrowRight: { right: -ARROW_PIXELS },
    ArrowUp: { down: ARROW_PIXELS },
    ArrowDown: { down: -ARROW_PIXELS },
  }[event.key];
  if (change && !event.ctrlKey && !event.metaKey && !event.altKey) move(change);
};
new ResizeObserver(() => move({})).observe(canvas);
