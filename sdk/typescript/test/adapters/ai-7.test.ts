import assert from "node:assert/strict";
import { it } from "node:test";
import { generateText } from "ai";
import { z } from "zod";
import { reviewedTool, runReviewed } from "../../src/ai.ts";
import { refund, Store } from "./agents.ts";
import { scriptedModel } from "./ai-subject.ts";
import "./ai-cases.ts";

it("does not let the SDK's own `toolApproval` approve a reviewed tool", async () => {
  const ran: unknown[] = [];
  const inputSchema = z.object({ amount: z.number() });
  const tools = { refund: reviewedTool({ inputSchema, execute: (input) => ran.push(input) }) };
  const { model } = scriptedModel([[refund(120)]]);

  const outcome = runReviewed({
    ...new Store().options,
    tools,
    generate: (turn) => generateText({ model, tools, toolApproval: () => "approved", ...turn }),
  });

  await assert.rejects(outcome, { name: "Unguarded" });
  assert.deepEqual(ran, []);
});
