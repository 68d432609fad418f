/** Here `ai` is version 6, for the adapter as well as for its tests. */

import assert from "node:assert/strict";
import { registerHooks } from "node:module";

registerHooks({
  resolve: (name, context, next) => next(name.replace(/^ai(?=\/|$)/, "ai-6"), context),
});
assert.equal((await import("ai")).generateText, (await import("ai-6")).generateText);

await import("./ai-cases.ts");
