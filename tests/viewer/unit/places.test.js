import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  mergeBookmarks,
  readBookmarks,
  writeBookmarks,
} from "../../../service/tilebrot_service/viewer/places/bookmarks.js";
import { GALLERY } from "../../../service/tilebrot_service/viewer/places/gallery.js";
import { readLink, readRequest, writeLink } from "../../../service/tilebrot_service/viewer/places/link.js";
import { DEPTHS, seeded } from "./random.js";

const plain = (value) => JSON.parse(JSON.stringify(value));
const tidied = (link) => writeLink(readLink(link, 1.5));

const VERSION_1_LINK =
  "re=-0.743643887037158704752191506114774&im=0.131825904205311970493132056385139&span=2.5e-30&rotation=-12.5" +
  "&mirror=true&power=3&juliaRe=-0.8&juliaIm=0.156&maxIterations=50000&escapeRadius=2&palette=001133,ffcc00" +
  "&colorPeriod=120.5&colorOffset=0.25&shading=relief&antialias=2&insideValue=ffffff&device=cpu-0&localSize=8x4";

test("a link of version 1 opens whole, and is written again as it was", () => {
  assert.deepEqual(plain(readLink(`#${VERSION_1_LINK}`, 1.5)), {
    view: {
      re: "-0.743643887037158704752191506114774",
      im: "0.131825904205311970493132056385139",
      span: "2.5e-30",
      rotation: -12.5,
      mirror: true,
    },
    settings: {
      power: 3,
      juliaRe: "-0.8",
      juliaIm: "0.156",
      maxIterations: 50000,
      escapeRadius: 2,
      palette: "001133,ffcc00",
      colorPeriod: 120.5,
      colorOffset: 0.25,
      shading: "relief",
      antialias: 2,
      insideValue: "ffffff",
      device: "cpu-0",
      localSize: [8, 4],
    },
    notes: [],
  });
  assert.equal(tidied(`v=1&${VERSION_1_LINK}`), VERSION_1_LINK);
});

test("a link holds every digit at any depth", () => {
  const random = seeded(10);
  for (const places of DEPTHS) {
    const view = random.view(places);
    assert.deepEqual(plain(readLink(writeLink({ view, settings: {} }), 1).view), plain(view));
  }
});

test("a typed link means the same as a clean one, and defaults are left out", () => {
  const typed =
    "span=1E-3&im=+.5&re=%E2%88%920,75&mirror=False&maxIterations=AUTO&power=2&shading=Edges&colorPeriod=1e+2";
  assert.equal(tidied(typed), "re=-0.75&im=0.5&span=0.001&colorPeriod=100&shading=edges");
});

test("a link that cannot be opened, or not as it is, says why", () => {
  assert.throws(() => tidied("re=abc"), /^Error: re: .*not a number/);
  assert.throws(() => tidied("im=2e7"), /^Error: im: .*within/);
  assert.throws(() => tidied("span=0"), /^Error: span: .*more than 0/);
  assert.throws(() => tidied("maxIterations=10,000"), /^Error: maxIterations: .*thousands/);
  assert.throws(() => tidied("v=2&re=0"), /newer Tilebrot/);
  assert.match(readLink("span=1000", 1).notes[0], /spans from/);
  assert.match(readLink("pallete=ember", 1).notes[0], /pallete/);
});

test("typed colours are tidied", () => {
  assert.equal(readLink("palette=%23F00%20%20%2300aa55,", 1).settings.palette, "ff0000,00aa55");
});

test("a request with edges opens at their middle, and oblong pixels become a stretch", () => {
  const opened = (rows, columns) =>
    writeLink(readRequest({ region: { cx1: "-2", cy1: "0", cx2: "2", cy2: "1" }, descriptor: { rows, columns } }, 1));
  assert.equal(opened(100, 400), "re=0&im=0.5&span=1");
  assert.equal(opened(100, 100), "re=0&im=0.5&span=2&stretch=2");
  assert.equal(opened(100, 1600), "re=0&im=0.5&span=0.5&stretch=0.5");
});

test("formulas, stretch, curves and light go through a link unchanged", () => {
  const link =
    "re=0&im=0&span=1&stretch=12.5&stretchAngle=-33.00000001&formula=absx%20rot%7B1,5%7D%20pow,tricorn" +
    "&colorCurve=1,2.5,1e%2B21&shading=relief&lightAngle=10&shadingStrength=0.5&undecidedValue=ff0000";
  assert.equal(tidied(link), link);
  assert.equal(readLink(link, 1).settings.formula, "absx rot{1,5} pow,tricorn");
  const typed = "re=0&im=0&span=1&stretch=1&stretchAngle=9&formula=ABSX+pow,%20sqr&colorCurve=Equalise&lightAngle=135";
  assert.equal(tidied(typed), "re=0&im=0&span=1&formula=absx%20pow,sqr&colorCurve=equalize");
  assert.throws(() => tidied("stretch=3000"), /^Error: stretch: .*2048/);
});

test("bookmarks of version 1 open whole, however an editor has saved them", () => {
  const bookmarks = [{ name: "Île <b>", link: "re=0&im=1&span=1e-300" }];
  const saved =
    '{"format":"tilebrot-bookmarks",\r\n"version":1,"bookmarks":[{"name":"Île <b>","link":"re=0&im=1&span=1e-300"}]}';
  assert.deepEqual(readBookmarks(`\ufeff${saved}\r\n`), bookmarks);
  assert.deepEqual(JSON.parse(writeBookmarks(bookmarks)), JSON.parse(saved));
});

test("other documents are not taken for bookmarks", () => {
  assert.throws(() => readBookmarks("Re: 0"), /not JSON/);
  assert.throws(() => readBookmarks("null"), /not a file of Tilebrot bookmarks/);
  assert.throws(() => readBookmarks('{"format":"tilebrot-bookmarks","version":2}'), /newer Tilebrot/);
  assert.throws(() => readBookmarks('{"format":"tilebrot-bookmarks","version":1,"bookmarks":[{}]}'), /name and a link/);
});

test("importing keeps every old bookmark and doubles none", () => {
  const [a, b, c] = ["a", "b", "b"].map((name, index) => ({ name, link: `re=${index}` }));
  assert.deepEqual(mergeBookmarks([a, b], [{ ...b }, c]), [c, a, b]);
});

test("every place in the gallery opens as it is given", () => {
  for (const { link } of Object.values(GALLERY).flat()) assert.deepEqual(readLink(link, 1.5).notes, []);
});

test("the stored link and bookmarks of the first release open unchanged", () => {
  const stored = (name) => readFileSync(new URL(`../../stored/v1/${name}`, import.meta.url), "utf8");
  const links = [
    stored("link.txt").trim().split("#")[1],
    ...readBookmarks(stored("bookmarks.json")).map((b) => b.link),
  ];
  assert.equal(links.length, 3);
  for (const link of links) assert.equal(writeLink(readLink(link, 1.5)), link);
});
