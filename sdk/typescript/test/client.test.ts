import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import {
  Client,
  Conflict,
  type Fields,
  NotApproved,
  Numeral,
  parseJson,
  StillWaiting,
  stringifyJson,
} from "../src/index.ts";
import { type Fault, pass, relay } from "./support/relay.ts";
import { approved, register, vote, waypost } from "./support/site.ts";

test("a yes that comes during the wait has the reviewer's edit", async (t) => {
  const asked = {
    key: randomUUID(),
    title: "Refund",
    draft: { data: { amount: 120 } },
    editable: true,
  };
  const approval = await waypost.register(asked);
  const voteMeanwhile: Fault = (...request) =>
    Promise.all([pass(...request), vote(approval, "approve", { draft: { data: { amount: 60 } } })]);
  const { client } = await relay(t, [pass, voteMeanwhile]);

  const { approvalId, draft, edited, byline, decidedAt } = await client.ask(asked);

  assert.deepEqual(
    [approvalId, draft.data, edited, byline],
    [approval.id, { amount: 60 }, true, "by reviewer-1"],
  );
  assert(decidedAt < approval.deadlineAt);
});

for (const [outcome, fields, end] of [
  ["rejected", {}, "reject"],
  ["changes_requested", { revisable: true }, "request_changes"],
  ["expired", { deadline: 0.1 }, null],
] as const) {
  test(`\`if (await ask())\` does not take ${outcome} for a yes`, async () => {
    const asked = { key: randomUUID(), title: "Refund", draft: "Sorry.", ...fields };
    if (end) await vote(await waypost.register(asked), end, { comment: "Too much." });

    const error = await waypost.ask(asked).catch((thrown) => thrown);

    assert(error instanceof NotApproved);
    assert.deepEqual([error.decision.approved, error.decision.outcome], [false, outcome]);
    assert.match(error.message, end ? /by reviewer-1: Too much\.$/ : /^Not approved: expired/);
  });
}

test("a no has no draft to act on, for the compiler or at run time", async () => {
  const cancelled = await waypost.cancel(await register({ draft: "Sorry." }), { comment: "Paid." });

  const decision = await waypost.wait(cancelled.id);

  // @ts-expect-error: Only a decision that is known to be approved has one.
  assert.equal(decision.draft, undefined);
  assert.deepEqual(
    [decision.approved, decision.outcome, decision.comment],
    [false, "cancelled", "Paid."],
  );
  await assert.rejects(waypost.redeem(decision), { name: "Conflict", code: "not_approved" });
});

test("a wait that runs out leaves the approval pending", async () => {
  const approval = await register();

  for (const timeoutSeconds of [0, 0.05]) {
    const error = await waypost.wait(approval, { timeoutSeconds }).catch((thrown) => thrown);

    assert(error instanceof StillWaiting);
    assert.deepEqual([error.pending.id, error.pending.status], [approval.id, "pending"]);
  }
  await assert.rejects(waypost.redeem(approval), { code: "still_pending" });
});

test("fields and filters reach the server under its own names", async () => {
  const [run, deadline] = [`${randomUUID()} & é+`, new Date(Date.now() + 3_600_000)];
  const approval = await register({ run, deadline, requestedBy: "lead-1", context: undefined });
  const listed = (filters: object) => waypost.approvals({ run, policy: undefined, ...filters });

  assert.deepEqual([approval.deadlineAt, approval.run], [deadline, run]);
  assert.match(stringifyJson(approval.raw.requested_by), /lead-1/);
  assert.deepEqual(await listed({ until: deadline, edited: false, status: "pending" }), [approval]);
  assert.deepEqual(await listed({ since: deadline }), []);
});

test("subjects may be a list or one text, and none are not sent", async (t) => {
  const { client, requests } = await relay(t);
  const named = async (subjects: Fields["subjects"]) =>
    (await client.register({ key: randomUUID(), title: "Refund", subjects })).subjects;

  assert.deepEqual(await named(["customer:1", "order:2"]), ["customer:1", "order:2"]);
  assert.deepEqual(await named("customer:1"), ["customer:1"]);
  for (const none of [[], null]) {
    assert.deepEqual(await named(none), []);
    assert.doesNotMatch(`${requests.at(-1)?.body}`, /subjects/);
  }
  await assert.rejects(named(""), { name: "Invalid", message: /subjects/ });
});

test("a refusal has its type and the server's words", async () => {
  const { key } = await register();

  await assert.rejects(new Client({ token: "wrong" }).approvals(), {
    name: "Unauthenticated",
    message: /waypost addtoken/,
  });
  await assert.rejects(register({ policy: "refunds" }), {
    name: "NotGranted",
    code: "not_granted",
  });
  await assert.rejects(waypost.register({ key, title: "Another" }), { name: "KeyReused" });
  await assert.rejects(waypost.get(randomUUID()), { name: "NotFound", status: 404 });
  const invalid = await register({ deadline: new Date("soon") }).catch((thrown) => thrown);
  assert.deepEqual([invalid.name, Object.keys(invalid.errors)], ["Invalid", ["/deadline"]]);
  // @ts-expect-error: A misspelt field must not be dropped.
  await assert.rejects(register({ polcy: "strict" }), { name: "Invalid", message: /polcy/ });
});

test("of many attempts at once, one may act", async () => {
  const approval = await approved();

  const attempts = await Promise.allSettled([1, 2, 3, 4, 5].map(() => waypost.redeem(approval)));

  const refusals = attempts.flatMap((each) => (each.status === "rejected" ? [each.reason] : []));
  assert.equal(refusals.length, 4);
  assert(refusals.every((each) => each instanceof Conflict && each.code === "already_redeemed"));
});

test("an approval cannot be redeemed once `validFor` has passed", async () => {
  const approval = await approved({ validFor: 0.001 });
  await waypost.get(approval);

  await assert.rejects(waypost.redeem(approval), { code: "no_longer_valid" });
});

test("a long or broken detail does not cost the report", async () => {
  const approval = await approved();
  await waypost.redeem(approval);

  const { use, warnings } = await waypost.ack(approval, {
    result: "failed",
    detail: `\0${"😀".repeat(9000)}`,
  });

  assert.deepEqual([use?.result, warnings], ["failed", []]);
  assert.match(`${use?.detail}`, /^\ufffd😀/);
  const types = (await waypost.events(approval)).map((event) => event.type);
  assert.deepEqual([types[0], types.includes("approval.redeemed")], ["approval.registered", true]);
});

test("every digit survives registering, reading, editing, redeeming and reporting", async () => {
  const sent =
    '{"id":9007199254740993,"rate":0.1234567890123456789012,"amount":120.50,"count":3,"__proto__":{"a":1}}';
  const edit = sent.replace("120.50", "60.10").replace("9012", "9013");
  const approval = await register({
    draft: { data: parseJson(sent) },
    editable: true,
    metadata: { id: 2n ** 64n },
  });
  assert.equal(stringifyJson((await waypost.get(approval)).draft.data), sent);
  await vote(approval, "approve", { draft: { data: parseJson(edit) } });

  const decision = await waypost.wait(approval);

  assert(decision.approved);
  assert.equal(stringifyJson(decision.draft.data), edit);
  assert.deepEqual(decision.metadata, { id: new Numeral("18446744073709551616") });
  for (const data of [JSON.parse(edit), parseJson(edit.replace("993", "992"))]) {
    await assert.rejects(waypost.redeem(decision, { data }), { code: "draft_mismatch" });
  }
  await waypost.redeem(decision, { data: decision.draft.data });
  const { use } = await waypost.ack(decision, { result: "done", executed: decision.draft.data });
  assert.deepEqual(
    [use?.result, use?.matches, use?.redeemedAt instanceof Date],
    ["done", true, true],
  );
});
