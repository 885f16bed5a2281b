import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal } from "../../../service/tilebrot_service/viewer/plane/decimal.js";
import { DEPTHS, seeded } from "./random.js";

const d = Decimal.parse;

test("numbers are read as people type them", () => {
  const typed = {
    "1E-50": "1e-50",
    "+.5": "0.5",
    " −0,75\r\n": "-0.75",
    "0,125": "0.125",
    "1.": "1",
    "-0.0": "0",
    "0.123 456": "0.123456",
    "1200e+2": "120000",
    0.000012: "0.000012",
    "1e20": "1e20",
  };
  for (const [text, clean] of Object.entries(typed)) assert.equal(String(d(text)), clean);
});

test("what is no number, is ambiguous or is endless is refused with its cause", () => {
  for (const text of ["", ".", "-", "e5", "1.2.3", "0x10", "NaN", "1e"]) assert.throws(() => d(text), /not a number/);
  assert.throws(() => d("10,000"), /thousands/);
  for (const text of ["1e-20001", "1e999999999999"]) assert.throws(() => d(text), /20000 digits/);
});

test("every digit survives writing, reading, adding and subtracting", () => {
  const random = seeded(1);
  for (const places of DEPTHS) {
    const [a, b] = [random.coordinate(places + 1), random.coordinate(2 * places)];
    assert.equal(d(String(a)).minus(a).sign, 0);
    assert.equal(String(a.plus(b).minus(b)), String(a));
  }
  assert.equal(String(d("1").minus(d("1e-400"))), `0.${"9".repeat(400)}`);
});

test("rounding is to the nearest, and fixed point to the one below, on both sides of zero", () => {
  const rounded = ["1.26", "1.24", "-1.26", "-1.24", "-0.04"].map((text) => String(d(text).round(-1)));
  assert.deepEqual(rounded, ["1.3", "1.2", "-1.3", "-1.2", "0"]);
  const fixed = ["0.3", "-0.3", "-0.25", "2e1"].map((text) => d(text).toFixedPoint(2));
  assert.deepEqual(fixed, [1n, -2n, -1n, 80n]);
});

test("logarithms and quotients hold far outside the range of doubles", () => {
  assert.ok(Math.abs(d("2.5e-9000").log10 - (Math.log10(2.5) - 9000)) < 1e-10);
  assert.ok(Math.abs(d("-3e-9000").over(d("2e-9001")) + 15) < 1e-9);
  assert.equal(String(Decimal.exp2(d("7.25e-9000").log2, 7)), "7.25e-9000");
  assert.equal(d("0").over(d("1e-9000")), 0);
});
