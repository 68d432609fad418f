/** A run pauses at its gated calls, and each that is approved runs once. */

import assert from "node:assert/strict";
import { it } from "node:test";
import { type Approval, Unavailable } from "../../../src/index.ts";
import { vote } from "../../support/site.ts";
import { type Agents, edit, losing, refund, Store } from "../agents.ts";

export function pausesAndResumes(agentWith: Agents): void {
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
