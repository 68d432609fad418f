import assert from "node:assert/strict";
import { it } from "node:test";
import { registration, titleOf } from "../../src/tools/calls.ts";
import { edited } from "../../src/tools/messages.ts";

const call = (given: Record<string, unknown>) => ({
  tool: "write",
  arguments: given,
  description: "",
  schema: {},
});

it("gives long calls short titles that still differ", () => {
  const around = "😀".repeat(300);

  const titles = ["a", "b"].map((middle) => titleOf(call({ text: around + middle + around })));

  assert.notEqual(titles[0], titles[1]);
  assert(titles.every((title) => title.length < 170 && title.isWellFormed()));
});

it("makes editable only what the call has, by name or by pointer", async () => {
  const editable = { "a/b": {}, "/data/arguments/to/0": { maxLength: 9 }, toString: {} };

  const asked = await registration(call({ "a/b": 1, to: ["x"] }), { editable });

  assert.deepEqual(Object.keys(Object(asked.editable)), [
    "/data/arguments/a~1b",
    "/data/arguments/to/0",
  ]);
  await assert.rejects(
    registration(call({}), { editable: { "/data/tool": {} } }),
    /argument's name/,
  );
});

it("tells the model what an edit changed, added and removed", () => {
  assert.equal(edited({ a: 1, b: [1] }, { b: [1], a: 1 }), "");
  assert.match(
    edited({ a: 1, b: 2 }, { a: null, c: "x" }),
    /a is null \(you sent 1\); b is left out \(you sent 2\); c is "x" \(you sent none\)\./,
  );
});
