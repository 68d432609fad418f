/** What each adapter promises, beyond the behaviours that it shares with the Python ones. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, it } from "node:test";
import { z } from "zod";
import { type Approval, Client, Numeral, Unavailable } from "../../src/index.ts";
import type { Arguments } from "../../src/tools/calls.ts";
import type { RunOptions } from "../../src/tools/runs.ts";
import { vote, waypost } from "../support/site.ts";
import type { Script, ScriptedCall, ScriptedTool, Subject } from "./script.ts";

export function refund(amount: unknown, id = "call-1"): ScriptedCall {
  return { id, tool: "refund", input: { amount } };
}

export function edit(approval: Approval, edited: object): Promise<void> {
  const data = { ...Object(approval.draft.data), arguments: edited };
  return vote(approval, "approve", { draft: { data } });
}

/** The options of one run, whose state is kept in memory. */
export class Store {
  readonly runId = randomUUID();
  state: string | undefined;

  get options() {
    const save = (state: string) => {
      this.state = state;
    };
    const from = this.state ? { state: this.state } : { input: "Refund order 1042." };
    return { client: waypost, runId: this.runId, save, ...from };
  }

  /** Oldest first. */
  async approvals(): Promise<Approval[]> {
    return (await waypost.approvals({ run: this.runId })).reverse();
  }

  async latest(): Promise<Approval> {
    const approval = (await this.approvals()).at(-1);
    assert(approval, "Nobody was asked.");
    return approval;
  }
}

/** A client whose requests fail, if `isLost` says so. */
function losing(isLost: (url: string) => boolean, warnings: string[] = []): Client {
  return new Client({
    patienceSeconds: 0,
    logger: { warn: (words) => warnings.push(words) },
    fetch: (url, init) => (isLost(String(url)) ? Promise.reject(new Error()) : fetch(url, init)),
  });
}

/** `everyWay` get the tests in which the way of calling the framework can matter. */
export function keepsItsPromises(everyWay: Record<string, Subject>): void {
  for (const [name, subject] of Object.entries(everyWay)) {
    describe(name, () => pausesAndResumes(agents(subject)));
  }
  describe("the arguments", () => guardsArguments(agents(Object.values(everyWay)[0] as Subject)));
  describe("the run", () => guardsTheRun(agents(Object.values(everyWay)[0] as Subject)));
}

type Agents = ReturnType<typeof agents>;

function agents(subject: Subject) {
  return (script: Script, own: Partial<ScriptedTool> = {}) => {
    const [ran, lookedUp, store] = [[] as Arguments[], [] as Arguments[], new Store()];
    const tools = {
      refund: {
        schema: z.object({ amount: z.number() }),
        review: { editable: true },
        ...own,
        execute(input: Arguments) {
          ran.push({ ...input });
          return own.execute ? own.execute(input) : "Refunded.";
        },
      },
      look_up: { schema: z.object({}), execute: (input: Arguments) => lookedUp.push(input) },
    };
    let told = () => "";
    // Each time with a new agent, as in a new process.
    const advance = (options: Partial<RunOptions<string>> = {}) => {
      const agent = subject(tools, script);
      told = agent.told;
      return agent.run({ ...store.options, ...options });
    };
    const pause = async () => {
      assert.equal((await advance()).status, "waiting");
      return store.latest();
    };
    return { ran, lookedUp, store, advance, pause, told: () => told() };
  };
}

function pausesAndResumes(agentWith: Agents): void {
  it("pays the 60 that was approved, and not the 120 that was asked", async () => {
    const agent = agentWith([[refund(120)]]);
    await edit(await agent.pause(), { amount: 60 });

    assert.equal((await agent.advance()).status, "finished");

    const { use } = await agent.store.latest();
    assert.deepEqual([agent.ran, use?.result, use?.matches], [[{ amount: 60 }], "done", true]);
    assert.match(agent.told(), /amount is 60 \(you sent 120\)\.\nRefunded\./);
  });

  it("runs nothing until each call has a decision, and an ungated call only once", async () => {
    const lookUp = { id: "c", tool: "look_up", input: {} };
    const agent = agentWith([[refund(10, "a"), refund(20, "b"), lookUp]]);
    const [first, second] = (await agent.advance()).pending as [Approval, Approval];
    await vote(first);
    const { pending } = await agent.advance();
    assert.deepEqual([pending.map(({ id }) => id), agent.ran], [[second.id], []]);
    await vote(second, "reject", { comment: "Paid last week." });

    const { notRun } = await agent.advance();

    assert.deepEqual([agent.ran, agent.lookedUp.length], [[{ amount: 10 }], 1]);
    assert.deepEqual([notRun.length, notRun[0]?.why], [1, "refused"]);
    assert.match(agent.told(), /A reviewer rejected it\. Reason: Paid last week\./);
  });

  it("says that a second resume ran nothing", async () => {
    const agent = agentWith([[refund(120)]]);
    await vote(await agent.pause());
    const { state } = agent.store;
    await agent.advance();

    const { notRun } = await agent.advance({ state });

    assert.deepEqual([agent.ran.length, notRun[0]?.why], [1, "used"]);
    assert.match(agent.told(), /already been used/);
  });

  it("asks once about the next call of two resumes, whatever their models did first", async () => {
    const script = [[refund(120)], [refund(5, "first")]];
    const agent = agentWith(script);
    await vote(await agent.pause());
    const { state } = agent.store;
    const next = await agent.pause();
    const first = agent.store.state;
    script.splice(1, 1, [{ id: "look", tool: "look_up", input: {} }], [refund(5, "second")]);

    const { pending } = await agent.advance({ state });

    assert.equal(pending[0]?.id, next.id);
    await vote(next);
    await agent.advance();
    script.length = 1;
    await agent.advance({ state: first });
    assert.deepEqual(agent.ran, [{ amount: 120 }, { amount: 5 }]);
  });

  it("asks about each of two identical calls in one turn", async () => {
    const agent = agentWith([[refund(5, "a"), refund(5, "b")]]);
    const [first, second] = (await agent.advance()).pending as [Approval, Approval];
    await Promise.all([vote(first, "reject", { comment: "Once is enough." }), vote(second)]);

    await agent.advance();

    assert.deepEqual(agent.ran, [{ amount: 5 }]);
  });

  it("throws if Waypost is lost just before the call, and can be resumed", async () => {
    const agent = agentWith([[refund(120)], [{ id: "next", tool: "look_up", input: {} }]]);
    await vote(await agent.pause());
    const { state } = agent.store;

    const client = losing((url) => url.endsWith("/redeem"));
    await assert.rejects(agent.advance({ client }), Unavailable);

    assert.deepEqual([agent.ran, agent.lookedUp, agent.store.state], [[], [], state]);
    await agent.advance();
    assert.deepEqual(agent.ran, [{ amount: 120 }]);
  });

  it("asks anew at each gate, also after a further message", async () => {
    const agent = agentWith([[refund(5, "a")], [refund(5, "b")], [], [refund(5, "c")]]);
    await vote(await agent.pause());
    await vote(await agent.pause());
    assert.equal((await agent.advance()).status, "finished");

    const [third] = (await agent.advance({ input: "Once more." })).pending as [Approval];

    assert.equal(agent.ran.length, 2);
    await vote(third);
    await agent.advance();
    assert.deepEqual([agent.ran.length, (await agent.store.approvals()).length], [3, 3]);
  });

  it("keeps the edits of runs that share an agent and their calls' ids apart", async () => {
    const agent = agentWith([[refund(120)]]);
    const stores = [new Store(), new Store()];
    const advanceAll = () =>
      Promise.all(stores.map(({ options }) => agent.advance({ input: undefined, ...options })));
    await advanceAll();
    for (const [index, store] of stores.entries()) {
      await edit(await store.latest(), { amount: index });
    }

    await advanceAll();

    assert.deepEqual(agent.ran.map(({ amount }) => amount).sort(), [0, 1]);
    for (const store of stores) assert.equal((await store.latest()).use?.matches, true);
  });
}

function guardsArguments(agentWith: Agents): void {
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

function guardsTheRun(agentWith: Agents): void {
  it("saves before it asks, and waits if it is told to", async () => {
    const agent = agentWith([[refund(120)]]);
    const askedAtEachSave: number[] = [];
    const save = async () => askedAtEachSave.push((await agent.store.approvals()).length);
    const client = new Client({
      async fetch(url, init) {
        if (String(url).includes("wait=")) await vote(await agent.store.latest());
        return fetch(url, init);
      },
    });

    const { status } = await agent.advance({ client, save, waitSeconds: Infinity });

    assert.deepEqual([status, askedAtEachSave, agent.ran.length], ["finished", [0, 1], 1]);
  });

  it("takes a yes for no file that changed meanwhile, but outlives a deleted one", async () => {
    const receipt = join(tmpdir(), randomUUID());
    writeFileSync(receipt, "120");
    const agent = agentWith([[refund(120)]], { review: { attachments: () => [receipt] } });
    const client = new Client({
      async fetch(url, init) {
        if (String(url).includes("wait=")) {
          writeFileSync(receipt, "999");
          await vote(await agent.store.latest());
        }
        return fetch(url, init);
      },
    });

    await assert.rejects(agent.advance({ client, waitSeconds: Infinity }), { name: "KeyReused" });
    await assert.rejects(agent.advance(), /is new or has changed/);
    truncateSync(receipt, 26 * 2 ** 20);
    await assert.rejects(agent.advance(), /25 MB/);
    assert.deepEqual(agent.ran, []);
    rmSync(receipt);

    assert.deepEqual([(await agent.advance()).status, agent.ran.length], ["finished", 1]);
  });

  it("is still waiting when its time to wait is over", async () => {
    const client = new Client({
      fetch: (url, init) => fetch(String(url).replace(/\?wait.*/, ""), init),
    });

    const outcome = await agentWith([[refund(120)]]).advance({ client, waitSeconds: 1 });

    assert.deepEqual([outcome.status, outcome.pending.length], ["waiting", 1]);
  });

  it("has saved the run if Waypost is down when it first asks", async () => {
    const agent = agentWith([[refund(120)]]);
    await assert.rejects(agent.advance({ client: losing(() => true) }), Unavailable);

    assert(agent.store.state);
    assert.equal((await agent.pause()).title, "refund(amount=120)");
  });

  it("lets a call that has begun end, when Waypost is lost for the one beside it", async () => {
    const agent = agentWith([[refund(10, "a"), refund(20, "b")]]);
    const [first, second] = (await agent.advance()).pending as [Approval, Approval];
    await Promise.all([vote(first), vote(second)]);

    const client = losing((url) => url.endsWith(`${second.id}/redeem`));
    await assert.rejects(agent.advance({ client }), Unavailable);

    assert.equal((await waypost.get(first)).use?.result, "done");
    await agent.advance();
    assert.deepEqual(agent.ran, [{ amount: 10 }, { amount: 20 }]);
  });

  it("tells the model of an approval that is too old to redeem", async () => {
    const agent = agentWith([[refund(120)]]);
    await vote(await agent.pause());
    const problem = { code: "no_longer_valid", detail: "It could be redeemed until noon." };
    const headers = { "Content-Type": "application/problem+json" };
    const late = Response.json(problem, { status: 409, headers });
    const client = new Client({
      fetch: async (url, init) => (String(url).endsWith("/redeem") ? late : fetch(url, init)),
    });

    const { notRun } = await agent.advance({ client });

    assert.deepEqual([agent.ran, notRun[0]?.why], [[], "late"]);
    assert.match(agent.told(), /too long ago/);
  });

  it("can be resumed after its signal has stopped it", async () => {
    const agent = agentWith([[refund(120)]]);
    await vote(await agent.pause());
    const stop = new AbortController();
    const client = new Client({
      fetch(url, init) {
        if (String(url).endsWith("/redeem")) stop.abort(new Error("Shutting down."));
        return fetch(url, init);
      },
    });

    await assert.rejects(agent.advance({ client, signal: stop.signal }), /Shutting down/);

    assert.deepEqual(agent.ran, []);
    assert.deepEqual([(await agent.advance()).status, agent.ran.length], ["finished", 1]);
  });

  it("keeps a result that could not be reported", async () => {
    const warnings: string[] = [];
    const agent = agentWith([[refund(120)]]);
    await vote(await agent.pause());

    await agent.advance({ client: losing((url) => url.endsWith("/ack"), warnings) });

    assert.equal(agent.told(), "Refunded.");
    assert.match(String(warnings), /could not be reported/);
  });

  it("reports a tool's failure with what it received, and still tells of the edit", async () => {
    const execute = (input: Arguments) => {
      input.amount = 0;
      throw new Error("The card has expired.");
    };
    const agent = agentWith([[refund(120)]], { execute });
    await edit(await agent.pause(), { amount: 60 });

    await agent.advance();

    const { use } = await agent.store.latest();
    assert.deepEqual(
      [use?.result, use?.detail, use?.matches],
      ["failed", "The card has expired.", true],
    );
    assert.match(agent.told(), /amount is 60/);
  });

  it("asks only about the calls that the tool's own condition picks", async () => {
    const needsApproval = ({ amount }: Arguments) => Number(amount) > 100;
    const agent = agentWith([[refund(5, "a"), refund(120, "b")]], { needsApproval });

    await edit(await agent.pause(), { amount: 60 });
    await agent.advance();

    assert.deepEqual(agent.ran, [{ amount: 5 }, { amount: 60 }]);
    assert.equal((await agent.store.approvals()).length, 1);
  });

  it("refuses a tool that asks for approval and is not a reviewed one", async () => {
    const agent = agentWith([[refund(120)]], { review: undefined, needsApproval: () => true });

    await assert.rejects(agent.advance(), { name: "Unguarded", message: /refund asks/ });

    assert.deepEqual(agent.ran, []);
  });

  it("stops a model that goes on and on without a wait", async () => {
    const script = ["a", "b", "c", "d"].map((id) => [refund(2 ** 60, id)]);

    await assert.rejects(agentWith(script).advance({ maxTurns: 3 }), /maxTurns/);
  });

  it("does nothing for a run that has finished", async () => {
    const agent = agentWith([]);
    assert((await agent.advance()).result);

    const { status, result } = await agent.advance();

    assert.deepEqual([status, result], ["finished", undefined]);
  });

  it("names what is wrong with its options", async () => {
    const agent = agentWith([[refund(120)]]);
    await agent.pause();
    const state = String(agent.store.state);

    await assert.rejects(agent.advance({ input: "Hello?" }), /is paused/);
    await assert.rejects(agent.advance({ runId: "other" }), /belongs to the run/);
    await assert.rejects(agent.advance({ runId: " " }), /Give `runId`/);
    await assert.rejects(agent.advance({ save: undefined }), /Give `save`/);
    await assert.rejects(agent.advance({ state: null }), /Give `input`/);
    await assert.rejects(agent.advance({ state: state.slice(0, -9) }), /is not the text/);
    await assert.rejects(agent.advance({ wait: true } as object), /no option `wait`/);
    assert.equal((await agent.advance({ state: `\ufeff${state}\r\n` })).status, "waiting");
  });
}
