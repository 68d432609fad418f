import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { inspect } from "node:util";
import { Busy, Client, Unavailable } from "../src/index.ts";
import { dropAfterAccepting, type Fault, relay, skipPauses, status } from "./support/relay.ts";
import { approved, register, waypost } from "./support/site.ts";

const JSON_TYPE = { "Content-Type": "application/json" };
const PROBLEM_TYPE = { "Content-Type": "application/problem+json" };

const refund = () => ({ key: randomUUID(), title: "Refund" });
const outage = (requests: number) => Array<Fault>(requests).fill(status(503));

test("a registration whose answer is lost makes one approval, and one warning", async (t) => {
  const cutShort: Fault = (response) => response.write("{", () => response.destroy());
  const faults = [dropAfterAccepting, cutShort, status(502), status(500), status(408)];
  const { client, warnings } = await relay(t, faults);
  const pauses = skipPauses(t);

  const { id, key } = await client.register(refund());

  assert.deepEqual(
    (await waypost.approvals({ key })).map((each) => each.id),
    [id],
  );
  assert.deepEqual([pauses.length, warnings.length], [5, 1]);
});

test("pauses grow to ten seconds, and end after two minutes", async (t) => {
  const { client } = await relay(t, outage(100));
  const pauses = skipPauses(t);

  await assert.rejects(client.register(refund()), { name: "Unavailable", message: /HTTP 503/ });

  assert.equal(Math.round(pauses.reduce((sum, pause) => sum + pause)), 120);
  assert(Number(pauses[0]) <= 0.25 && Math.max(...pauses) >= 5 && Math.max(...pauses) <= 10);
});

test("Retry-After is honoured as seconds and as a date, and ignored as anything else", async (t) => {
  const headers = ["7", new Date(Date.now() + 90_000).toUTCString(), "soon 2999"];
  const { client } = await relay(
    t,
    headers.map((each) => status(429, { "Retry-After": each })),
  );
  const pauses = skipPauses(t);

  await client.register(refund());

  const [seconds, date = 0, neither = 0] = pauses;
  assert.deepEqual([seconds, date > 10 && date <= 90, neither <= 1], [7, true, true]);
});

test("a Retry-After beyond all patience is not slept through", async (t) => {
  const problem = JSON.stringify({ code: "busy", detail: "It is paused.", limit: "paused" });
  const { client } = await relay(t, [
    status(429, { ...PROBLEM_TYPE, "Retry-After": 86400 }, problem),
  ]);
  const pauses = skipPauses(t);

  const error = await client.register(refund()).catch((thrown) => thrown);

  assert(error instanceof Busy && error instanceof Unavailable);
  assert.deepEqual(
    [error.message, error.limit, error.retryAfterSeconds, pauses],
    ["Waypost is busy. It is paused.", "paused", 86400, []],
  );
});

test("a server that stays away is reported with the cause, and without the token", async (t) => {
  const { client, close, warnings } = await relay(t, [], { token: "hunter2" });
  skipPauses(t);
  close();

  const error = await client.approvals().catch((thrown) => thrown);

  assert(error instanceof Unavailable);
  assert.match(error.message, /ECONNREFUSED/);
  assert.doesNotMatch(inspect([error, warnings]), /hunter2/);
});

test("a request that gets no answer is given up after thirty seconds", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const silent: typeof fetch = async (_url, init) => {
    t.mock.timers.tick(29_999);
    assert.equal(init?.signal?.aborted, false);
    t.mock.timers.tick(1);
    throw init?.signal?.reason;
  };

  const listing = new Client({ fetch: silent, patienceSeconds: 0 }).approvals();

  await assert.rejects(listing, { name: "Unavailable", message: /No answer came in time/ });
});

for (const code of [200, 302, 307, 308, 403]) {
  test(`a ${code} that is not Waypost's is an error, and is never followed`, async (t) => {
    const elsewhere = await relay(t);
    const { client } = await relay(t, [status(code, { Location: elsewhere.url })]);

    await assert.rejects(client.ask(refund()), {
      status: code,
      message: /not an answer of Waypost/,
    });
    assert.deepEqual(elsewhere.requests, []);
  });
}

for (const body of ["", "<html>", "null", "true", "[]", '{"ok":true}', '{"id":"other"}']) {
  test(`a proxy's ${body || "empty body"} does not pass for a redeemed approval`, async (t) => {
    const { client } = await relay(t, [
      status(200, JSON_TYPE, body),
      status(400, PROBLEM_TYPE, body),
    ]);

    for (const code of [200, 400]) {
      await assert.rejects(client.redeem("a"), {
        status: code,
        message: /not an answer of Waypost/,
      });
    }
  });
}

test("a redeem keeps its `by` through retries, and the next one has another", async (t) => {
  const approval = await approved();
  const { client, requests } = await relay(t, [dropAfterAccepting]);
  skipPauses(t);

  const { use } = await client.redeem(approval);
  await assert.rejects(client.redeem(approval), { name: "Conflict", code: "already_redeemed" });

  const sent = requests.map(({ body }) => JSON.parse(body).by);
  assert.deepEqual(
    sent.map((by) => by === use?.by),
    [true, true, false],
  );
});

test("a wait outlasts its patience, and polls again when a poll ends with no decision", async (t) => {
  const approval = await approved();
  const stillPending = status(200, JSON_TYPE, JSON.stringify(approval.raw));
  const { client, requests } = await relay(t, [stillPending, ...outage(40)], {
    patienceSeconds: 0,
  });
  skipPauses(t);

  assert.equal((await client.wait(approval)).approved, true);
  assert.deepEqual(
    new Set(requests.map(({ url }) => url)),
    new Set([`/api/v1/approvals/${approval.id}?wait=50.000`]),
  );
});

test("a wait's timeout also ends an outage", async (t) => {
  const { client } = await relay(t, outage(100));
  const pauses = skipPauses(t);

  await assert.rejects(client.wait("a", { timeoutSeconds: 5 }), Unavailable);
  assert.equal(Math.round(pauses.reduce((sum, pause) => sum + pause)), 5);
});

test("a poll that is tried again does not hold the wait beyond its timeout", async (t) => {
  const approval = await approved();
  const { client, requests } = await relay(t, [status(503, { "Retry-After": 25 })]);
  skipPauses(t);

  await client.wait(approval, { timeoutSeconds: 30 });

  assert.deepEqual(
    requests.map(({ url }) => url.split("=")[1]),
    ["30.000", "5.000"],
  );
});

test("a signal ends a long-poll with its own reason, and the approval stays pending", async (t) => {
  const [approval, stop, reason] = [await register(), new AbortController(), new Error("Enough")];
  const { client, requests } = await relay(t, [() => stop.abort(reason)]);

  await assert.rejects(client.wait(approval, { signal: stop.signal }), (error) => error === reason);

  assert.deepEqual([requests.length, (await waypost.get(approval)).status], [1, "pending"]);
});

test("a signal ends a pause with its own reason", async (t) => {
  const [stop, reason] = [new AbortController(), new Error("Enough")];
  const logger = { warn: () => setImmediate(() => stop.abort(reason)) };
  const { client, requests } = await relay(t, [status(503, { "Retry-After": 10 ** 9 })], {
    logger,
  });

  await assert.rejects(client.wait("a", { signal: stop.signal }), (error) => error === reason);
  assert.equal(requests.length, 1);
});

test("mistakes are caught before anything is sent", async (t) => {
  const { client, requests } = await relay(t);

  await assert.rejects(client.ask({ ...refund(), draft: { data: { at: new Date() } } }), {
    name: "NotJson",
    message: /^\/draft\/data\/at: Date is not JSON/,
  });
  for (const id of ["", " ", "..", "\ud83d"]) await assert.rejects(client.get(id), /not an id/);
  await assert.rejects(client.get("a", { signal: AbortSignal.abort() }), { name: "AbortError" });
  await assert.rejects(client.ask(refund(), { timeoutSeconds: Number.NaN }), /number of seconds/);
  // @ts-expect-error: The `await` is missing.
  await assert.rejects(client.redeem(Promise.resolve({ id: "a" })), /`await` missing/);
  // @ts-expect-error: It is `timeoutSeconds`.
  await assert.rejects(client.wait("a", { timeout: 5 }), /no option `timeout`/);
  // @ts-expect-error: It belongs in `data`, and would not be checked.
  await assert.rejects(client.redeem("a", { amount: 120 }), /no option `amount`/);
  assert.deepEqual(requests, []);
});

test("an id cannot name another route", async (t) => {
  const { client, requests } = await relay(t);

  await assert.rejects(client.get("../runs?a#b"), { status: 404 });
  assert.equal(requests[0]?.url, "/api/v1/approvals/..%2Fruns%3Fa%23b");
});

test("every page of a list comes by the client's own address", async (t) => {
  const run = randomUUID();
  const ids = [await register({ run }), await register({ run }), await register({ run })].map(
    (each) => each.id,
  );
  const pagesOfOne: typeof fetch = (url, init) =>
    fetch(String(url).replace(/limit=\d+/, "limit=1"), init);
  const { client, requests } = await relay(t, [], { fetch: pagesOfOne });

  const [all, two] = [await client.approvals({ run }), await client.approvals({ run, limit: 2 })];

  assert.deepEqual(
    all.map((each) => each.id),
    ids.toReversed(),
  );
  assert.deepEqual([two, requests.length], [all.slice(0, 2), 5]);
});
