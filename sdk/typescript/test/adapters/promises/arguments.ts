/** What the reviewer sees is what the tool receives. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { it } from "node:test";
import { z } from "zod";
import { Numeral } from "../../../src/index.ts";
import { vote } from "../../support/site.ts";
import { type Agents, edit, losing, refund } from "../agents.ts";
import type { ScriptedTool } from "../script.ts";

export function guardsArguments(agentWith: Agents): void {
  it("shows what the tool will receive, with its description", async () => {
    const schema = z.object({
      amount: z.number().overwrite((euros) => euros * 100),
      currency: z.string().default("EUR"),
    });
    const agent = agentWith([[refund(12)]], { schema });
    const approval = await agent.pause();
    await vote(approval);

    await agent.advance();

    const shown = { amount: 1200, currency: "EUR" };
    assert.deepEqual(
      [approval.draft.data, agent.ran],
      [{ tool: "refund", arguments: shown }, [shown]],
    );
    assert.equal(approval.title, 'refund(amount=1200, currency="EUR")');
    assert.match(String(approval.raw.context), /Pay money back to a customer\./);
  });

  it("bounds edits by the tool's schema, which may have optional fields", async () => {
    const schema = z.object({ amount: z.number().max(200), note: z.string().optional() });
    const agent = agentWith([[refund(120)]], { schema });
    const approval = await agent.pause();

    await assert.rejects(edit(approval, { amount: 201 }), /edit_not_allowed/);

    await edit(approval, { amount: new Numeral("60.50") });
    await agent.advance();
    assert.deepEqual(agent.ran, [{ amount: 60.5 }]);
  });

  const unusable: Record<string, [z.ZodType, unknown, RegExp]> = {
    "a refinement refuses": [z.number().refine((amount) => amount !== 13), 13, /amount is 13/],
    "the schema would convert": [z.number().overwrite((n) => n * 100), 60, /"amount":6000/],
    "is too large for a float": [z.number(), 9007199254740993n, /9007199254740993 has more/],
    "is too fine for a float": [z.number(), new Numeral("0.10000000000000000001"), /more digits/],
  };
  for (const [fault, [amount, edited, words]] of Object.entries(unusable)) {
    it(`does not run an edit that ${fault}, and tells the model and Waypost`, async () => {
      const agent = agentWith([[refund(120)]], { schema: z.object({ amount }) });
      await edit(await agent.pause(), { amount: edited });

      const { notRun } = await agent.advance();

      const { use } = await agent.store.latest();
      assert.deepEqual([agent.ran, notRun[0]?.why], [[], "invalid"]);
      assert.deepEqual([use?.result, use?.matches], ["failed", null]);
      assert.match(agent.told(), words);
    });
  }

  const unshowable: Record<string, [z.ZodType, string, RegExp]> = {
    "a rounded integer": [z.number(), "9007199254740993", /more digits/],
    "a rounded integer of 24 digits": [z.number(), "123456789012345678901234", /more digits/],
    "more than Waypost takes": [z.string(), `"${"a".repeat(2_200_000)}"`, /2 MB at most/],
    "a list that is too deep": [z.any(), `${"[".repeat(200)}${"]".repeat(200)}`, /deep/],
    "a Date": [
      z.string().overwrite((day) => new Date(day) as never),
      '"2026-01-02"',
      /Date is not JSON/,
    ],
    "a random value": [z.string().overwrite(() => randomUUID()), '""', /another value each time/],
    "half of an emoji": [z.string(), '"\\ud83d"', /surrogate/],
  };
  for (const [fault, [amount, sent, words]] of Object.entries(unshowable)) {
    it(`asks nobody about ${fault}, and does not run it`, async () => {
      const call = { ...refund(0), input: `{"amount": ${sent}}` };
      const agent = agentWith([[call]], { schema: z.object({ amount }) });

      assert.equal((await agent.advance()).status, "finished");

      assert.deepEqual([agent.ran, await agent.store.approvals()], [[], []]);
      assert.match(agent.told(), words);
    });
  }

  it("asks nobody about arguments that are not valid", async () => {
    const agent = agentWith([[refund("all of it")]]);

    assert.equal((await agent.advance()).status, "finished");

    assert.deepEqual([agent.ran, await agent.store.approvals()], [[], []]);
  });

  it("does not spend an approval on arguments that were changed in the state", async () => {
    const agent = agentWith([[refund(7654321)]]);
    await vote(await agent.pause());

    const state = agent.store.state?.replaceAll("7654321", "9999999");
    const { pending } = await agent.advance({ state });

    assert.deepEqual([pending[0]?.title, agent.ran], ["refund(amount=9999999)", []]);
  });

  it("takes a registration's fields from the call", async () => {
    const schema = z.object({ amount: z.number().max(200), to: z.string().default("card") });
    const review: ScriptedTool["review"] = {
      title: async (call) => `Refund ${call.arguments.amount} EUR`,
      policy: () => undefined,
      editable: ["amount", "absent"],
      draft: { text: "The parcel was lost." },
    };

    const approval = await agentWith([[refund(120)]], { schema, review }).pause();

    assert.deepEqual(
      [approval.title, approval.draft.text],
      ["Refund 120 EUR", "The parcel was lost."],
    );
    assert.deepEqual(approval.raw.editable, {
      "/data/arguments/amount": { type: "number", maximum: 200 },
    });
  });

  it("still asks if Waypost cannot enforce the limits on edits", async () => {
    const warnings: string[] = [];
    const review = { editable: { amount: { type: "money" } } };
    const agent = agentWith([[refund(120)]], { review });

    const { pending } = await agent.advance({ client: losing(() => false, warnings) });

    assert.equal(Boolean(pending[0]?.raw.editable), false);
    assert.match(String(warnings), /cannot be edited/);
  });
}
