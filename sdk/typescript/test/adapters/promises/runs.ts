/** How a run is saved, waits, fails and is stopped. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { it } from "node:test";
import { type Approval, Client, Unavailable } from "../../../src/index.ts";
import type { Arguments } from "../../../src/tools/calls.ts";
import { vote, waypost } from "../../support/site.ts";
import { type Agents, edit, erasingAt, losing, refund } from "../agents.ts";

export function guardsTheRun(agentWith: Agents): void {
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

  it("names whom a call is about", async () => {
    const subjects = (call: { arguments: Arguments }) => [`amount:${call.arguments.amount}`];

    const approval = await agentWith([[refund(120)]], { review: { subjects } }).pause();

    assert.deepEqual(approval.subjects, ["amount:120"]);
  });

  for (const [moment, request] of Object.entries({
    "before it is found": "key=",
    "during the wait": "wait=",
    "just before the call": "/redeem",
  })) {
    it(`runs nothing on a yes that is erased ${moment}`, async () => {
      const agent = agentWith([[refund(120)]]);
      const approval = await agent.pause();
      const client = erasingAt(request, approval);

      const { status, notRun } = await agent.advance({ client, waitSeconds: Infinity });

      assert.deepEqual([status, agent.ran], ["finished", []]);
      assert.deepEqual([notRun[0]?.why, notRun[0]?.approval?.id], ["erased", approval.id]);
      assert.match(agent.told(), /has been erased/);
    });
  }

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
