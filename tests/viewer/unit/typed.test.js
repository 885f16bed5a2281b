import assert from "node:assert/strict";
import { test } from "node:test";
import { splitPosition } from "../../../service/tilebrot_service/viewer/places/typed.js";
import { Decimal } from "../../../service/tilebrot_service/viewer/plane/decimal.js";

/** The position in a text as "re im span", with a dash for each part that it leaves out. */
function read(text) {
  const parts = splitPosition(text) ?? { re: text };
  return [parts.re, parts.im, parts.span].map((part) => (part === undefined ? "-" : Decimal.parse(part))).join(" ");
}

const POSITIONS = {
  "-0.743643887037151 - -": [
    "Re = -0.743 643 887 037 151",
    "Re = \u22120.743\u2009643\u2009887\u00a0037\u202f151",
    "re: -0.7436438\r\n87037151\r\n",
    "Real: \u20130.743643887037151",
    "-0.743 643 887 037 151",
    "-0,743 643 887\n037 151",
    "\ufeff\u2014 0.743643\u200b887037151",
    'location.real = """\\\n-0.743643\\\n887037151\\\n"""',
  ],
  "-0.75 0.125 4e-6": [
    "Re: -0.75\nIm: 0.125\nZoom: 1e6",
    "Re: -0.75, Im: 0.125, Zoom: 1,000,000",
    "RE=-0,75; IM=0,125i; magnification=1 × 10⁶",
    "Real part: -0.75 Imaginary part: +0.125 Zoom: 10^6",
    "Re: -0.75\r\nIm: 0.125\r\nZoom: 1E6\r\nIterations: 200\r\nreal: 1\r\nimag: 1\r\n",
    '[location]\nreal = "-0.75"\nimag = "0.125"\nzoom = "1e6"\n\n[bailout]\niterations = 9',
    'location.real = "-0.75"\nlocation.imag = "0.125"\nlocation.zoom = "1e6"\n',
    '{"region": {"re": "-0.75", "im": 0.125, "span": "4e-6"}, "power": 2}',
    "http://localhost:8000/#re=-0.75&im=0.125&span=4e-6&palette=ember",
    "Re -0.75\nIm 0.125\nZoom 1e6",
    "Re: -0.75\nIm: 0.125\nZoom factor: 1e6",
    "x = -0.75 y = 0.125 radius = 2e-6",
    "Centre: -0.75 + 0.125i\nZoom: 1e6x",
    "-0.75 + 0.125i, zoom: 1e6",
  ],
  "-0.75 0.125 -": [
    "-0.75 + 0.125i",
    "(-0.75+0.125j)",
    "c = \u22120.75 + i 0.125",
    "-7.5e-1+1.25e-1*I",
    "-0.75, 0.125",
    "(-0.75,0.125)",
    "-0,75; 0,125",
    "-0,75, 0,125",
    "-0,75 + 0,125 i",
    "-0.75 0.125",
    "-0.75 0.125i",
    "-0.75\n0.125\n",
    "-0.75\t+0.125",
  ],
  "0.123456 -0.654321 -": ["0.123 456 - 0.654 321 i", "0.123 456, -0.654 321", "0.123\n456 \u2013 0.654\n321i"],
  "0 1 -": ["i", "0 1", "0 + i", "0, 1"],
  "-1 0.5 -": ["-1 0.5", "-1,0.5"],
  "1.5e-6 - -": ["1.5 × 10⁻⁶", "1,5*10^-6"],
  "- - 4e-12": ["Zoom: 1e12"],
};

test("a position is read with every digit, however it was written", () => {
  for (const [wanted, texts] of Object.entries(POSITIONS)) {
    for (const text of texts) assert.equal(read(text), wanted, JSON.stringify(text));
  }
});

test("what cannot be read whole is refused, and never cut short", () => {
  assert.throws(() => read("Re: -0.743…151"), /not a number/);
  assert.throws(() => read("Re: -0.74 O3 Im: 0"), /not a number/);
  assert.throws(() => read("Re: 1 0.5"), /two numbers|not a number/);
  assert.throws(() => read("0.1, 0.2, 1e6"), /three numbers/);
  assert.throws(() => read("0.1\n0.2\n1e6"), /three numbers/);
  assert.throws(() => read("Zoom: 1,000"), /thousands/);
  assert.throws(() => read("Zoom: 0"), /more than 0/);
});
