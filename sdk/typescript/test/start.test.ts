import assert from "node:assert/strict";
import { registerHooks } from "node:module";
import { test } from "node:test";

test("a program that checks no receipt does not wait for jose to load", async () => {
  const imported: string[] = [];
  registerHooks({
    resolve(name, context, next) {
      imported.push(name);
      return next(name, context);
    },
  });

  const { readReceipt } = await import("../src/index.ts");
  assert.equal(imported.includes("jose"), false);

  await assert.rejects(readReceipt("", { keys: [] }), { code: "malformed" });
  assert.equal(imported.includes("jose"), true);
});
