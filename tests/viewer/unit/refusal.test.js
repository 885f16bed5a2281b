import assert from "node:assert/strict";
import { test } from "node:test";
import { Refusal } from "../../../service/tilebrot_service/viewer/api/refusal.js";

const about = (field, detail) =>
  new Refusal(422, { detail: `${field}: ${detail}`, errors: [{ field, detail }] }).message;

test("a refusal names things as the panels do, and drops advice for programs", () => {
  assert.equal(about("maxIterations", "must be at least 1, not 0"), "The iteration limit must be at least 1, not 0.");
  assert.equal(about("descriptor.rows", "must be at most 9"), "The height must be at most 9.");
  assert.equal(about("body", "is empty; send the file itself, as with curl --data-binary @FILE"), "The file is empty.");
  assert.equal(about("body", "no location was found; try another"), "No location was found; try another.");
  assert.equal(
    about("formula", "'absZ' is no word; did you mean absx?"),
    "The formula: 'absZ' is no word; did you mean absx?",
  );
  assert.equal(about("descriptor", "its rows, columns and matrices make 9 pixels"), "The size is 9 pixels.");
  const late = new Refusal(504, { detail: "The deadline of 9 s passed; ask for a lower maxIterations" });
  assert.equal(late.message, "The deadline of 9 s passed; ask for a lower iteration limit.");
  const failed = new Refusal(500, { detail: "The service failed. Its log has the cause, under this X-Request-Id" });
  assert.equal(failed.message, "The service failed.");
});
