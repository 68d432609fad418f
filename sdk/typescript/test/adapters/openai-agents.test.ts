import assert from "node:assert/strict";
import { it } from "node:test";
import { Agent, type RunContext, run, tool, toolNamespace } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { z } from "zod";
import { reviewedTool, runReviewed } from "../../src/openai-agents.ts";
import { vote } from "../support/site.ts";
import { edit, refund, Store } from "./agents.ts";
import { scriptedModel, subjects } from "./openai-agents-subject.ts";
import { keepsItsPromises } from "./promises/index.ts";
import type { Script } from "./script.ts";

keepsItsPromises(subjects);

const parameters = z.object({ amount: z.number() });

function shop(script: Script = [[refund(120)]], more = {}) {
  const ran: number[] = [];
  const options = {
    name: "refund",
    description: "Pay money back.",
    parameters,
    execute: ({ amount }: { amount: number }) => ran.push(amount),
    ...more,
  };
  const tools = [reviewedTool(options, { editable: true })];
  const [store, scripted] = [new Store(), scriptedModel(script)];
  const billing = new Agent({ name: "Billing", model: scripted.model, tools });
  const advance = (agent = billing, given = {}) =>
    runReviewed({ ...store.options, agent, ...given });
  return { ran, options, tools, store, billing, advance, ...scripted };
}

it("pauses after a handoff, and gives a further message to the agent that answered", async () => {
  const handOff = { id: "over", tool: "transfer_to_Billing", input: {} };
  const script = [[handOff], [refund(120)], [], [refund(120)]];
  const { ran, store, billing, model, advance } = shop(script);
  const support = new Agent({ name: "Support", model, handoffs: [billing] });
  await advance(support);
  await edit(await store.latest(), { amount: 60 });
  await advance(support);

  assert.equal((await advance(support, { input: "Once more." })).status, "waiting");

  await vote(await store.latest());
  assert.deepEqual([(await advance(support)).result?.finalOutput, ran], ["Done.", [60, 120]]);
});

it("pauses inside an agent that is a tool, at each of its gates", async () => {
  const { ran, store, billing, advance, told } = shop([[refund(120, "a")], [refund(120, "b")]]);
  const { model } = scriptedModel([[{ id: "ask", tool: "billing", input: { input: "Refund." } }]]);
  const tools = [billing.asTool({ toolName: "billing" })];
  const support = new Agent({ name: "Support", model, tools });
  await advance(support);
  await edit(await store.latest(), { amount: 60 });
  await advance(support);
  await vote(await store.latest());

  assert.deepEqual([(await advance(support)).status, ran], ["finished", [60, 120]]);
  assert.match(told(), /amount is 60/);
});

it("does not run a call that only the SDK's state approves", async () => {
  const { ran, billing } = shop();
  const { state, interruptions } = await run(billing, "Refund.");
  for (const each of interruptions) state.approve(each, { alwaysApprove: true });

  await assert.rejects(run(billing, state), /Waypost has not approved it/);

  assert.deepEqual(ran, []);
});

it("does not run a decimal that the SDK would round", async () => {
  const input = '{"amount": 0.10000000000000000001}';
  const { ran, advance, told } = shop([[{ ...refund(0), input }]]);

  assert.deepEqual([(await advance()).status, ran], ["finished", []]);
  assert.match(told(), /0\.10000000000000000001 has more digits/);
});

it("does not run a call again when a later turn repeats it with its id", async () => {
  const { ran, tools, store, advance } = shop();
  const turn = () => [functionCall("refund", { amount: 120 }, { callId: "a" })];
  const model = new ScriptedModel([turn(), turn(), [assistantMessage("Done.")]]);
  const agent = new Agent({ name: "Billing", model, tools });
  await advance(agent);
  await vote(await store.latest());

  assert.deepEqual([(await advance(agent)).status, ran], ["finished", [120]]);
});

it("refuses when the SDK reuses a yes for an inner agent that repeats a call's id", async () => {
  const { ran, store, billing, advance } = shop();
  const asking = (id: string) => [{ id, tool: "billing", input: { input: "Refund." } }];
  const { model } = scriptedModel([asking("first"), asking("second")]);
  const tools = [billing.asTool({ toolName: "billing" })];
  const support = new Agent({ name: "Support", model, tools });
  await advance(support);
  await vote(await store.latest());

  await assert.rejects(advance(support), { name: "Unguarded" });

  assert.deepEqual(ran, [120]);
});

it("gives the tool the caller's context and the edited call, and keeps an image an image", async () => {
  const seen: unknown[] = [];
  const execute = (_input: unknown, { context }: RunContext, details: { toolCall: object }) => {
    seen.push(context, Object(details.toolCall).arguments);
    return { type: "image", image: "https://shop.example.com/receipt.png" };
  };
  const { store, billing, advance, outputs } = shop(undefined, { execute });
  const context = { ledger: new Map() };
  await advance(billing, { context });
  await edit(await store.latest(), { amount: 60 });

  await advance(billing, { context });

  assert.deepEqual([seen[0] === context, seen[1]], [true, '{"amount":60}']);
  assert.match(JSON.stringify(outputs()), /"input_text".*amount is 60.*"input_image"/);
});

it("leaves a tool's failure to its own errorFunction", async () => {
  const execute = () => Promise.reject(new Error("The card has expired."));
  const worded = shop(undefined, { execute, errorFunction: () => "Try another card." });
  const fatal = shop(undefined, { execute, errorFunction: null });
  for (const { advance, store } of [worded, fatal]) {
    await advance();
    await vote(await store.latest());
  }

  await worded.advance();
  await assert.rejects(fatal.advance(), /The card has expired/);

  assert.equal(worded.told(), "Try another card.");
  assert.equal((await fatal.store.latest()).use?.result, "failed");
});

it("names a tool with its namespace, and takes a plain JSON Schema", async () => {
  const schema = { type: "object", properties: {}, required: [], additionalProperties: true };
  const { ran, tools, store, advance } = shop([], { parameters: schema, strict: false });
  const model = new ScriptedModel([
    [{ ...functionCall("refund", { amount: 120 }, { callId: "a" }), namespace: "cards" }],
    [assistantMessage("Done.")],
  ]);
  const cards = toolNamespace({ name: "cards", description: "Cards.", tools });
  const agent = new Agent({ name: "Billing", model, tools: [...cards] });
  const { pending } = await advance(agent);
  await edit(await store.latest(), { amount: 60 });

  await advance(agent);

  assert.deepEqual([pending[0]?.title, ran], ["cards.refund(amount=120)", [60]]);
});

it("refuses tools that it cannot guard, and keeps the types of the others", () => {
  const { options } = shop();

  // @ts-expect-error: It is a finished tool.
  assert.throws(() => reviewedTool(tool(options)), /not a finished tool/);
  assert.throws(() => shop([], { outputSchema: parameters }), /outputSchema/);
  // @ts-expect-error: The tool has no such argument.
  assert.equal(reviewedTool(options, { title: (call) => call.arguments.order }).name, "refund");
});
