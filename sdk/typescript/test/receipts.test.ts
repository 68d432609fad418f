/** What only JavaScript can get wrong. test_receipts.py has the cases that both clients share. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { createLocalJWKSet, type JSONWebKeySet, jwtVerify } from "jose";
import { BadReceipt, Numeral, readReceipt, verifyReceipt } from "../src/index.ts";
import { approved, register, waypost } from "./support/site.ts";

const keys = (await (await fetch(`${waypost.url}/.well-known/jwks.json`)).json()) as JSONWebKeySet;
const data = { id: 9007199254740993n, amount: new Numeral("12.50") };
const decision = await waypost.wait(await approved({ draft: { data }, validFor: "1h" }));
const receipt = await waypost.receipt(decision);
const expected = { keys, policy: decision.raw.policy as string | null, service: "shop", data };

function refuses(change: object, code: string, message = /./) {
  const refusal = { name: BadReceipt.name, code, message };
  return assert.rejects(verifyReceipt(receipt, { ...expected, ...change }), refusal);
}

test("jose alone accepts a receipt through the published keys, until it expires", async () => {
  const options = { algorithms: ["ES256"], issuer: waypost.url, subject: decision.approvalId };

  const { payload } = await jwtVerify(receipt, createLocalJWKSet(keys), options);

  assert.deepEqual([payload.jti, payload.approved], [decision.decisionId, true]);
  assert.match(String(payload.draft_json), /"id": ?9007199254740993, ?"amount": ?12\.50/);
  const later = { ...options, currentDate: new Date(Date.now() + 3_600_000) };
  await assert.rejects(jwtVerify(receipt, createLocalJWKSet(keys), later), { claim: "exp" });
});

test("a number is compared by its value, and one that JavaScript rounded is refused", async () => {
  const same = { amount: 12.5, id: new Numeral("9007199254740993"), note: undefined };

  const { draft } = await verifyReceipt(receipt, { ...expected, data: same });

  assert.deepEqual(draft.data, { id: same.id, amount: data.amount });
  await refuses({ data: { ...data, id: Number(data.id) } }, "wrong_data", /differs at "\/id"/);
});

test("an option that is undefined or misspelt skips no check", async () => {
  await refuses({ keys: undefined }, "bad_keys");
  for (const name of ["policy", "service", "data"]) {
    await refuses({ [name]: undefined }, `wrong_${name}`, new RegExp(`^Give \`${name}\``));
  }
  // @ts-expect-error: The options are required.
  await assert.rejects(verifyReceipt(receipt), { code: "bad_keys" });
  // @ts-expect-error: It is misspelt.
  await assert.rejects(verifyReceipt(receipt, { ...expected, isuer: "x" }), /no option `isuer`/);
});

test("an option of the wrong kind is a refusal with that option's code", async () => {
  await refuses({ data: { ...data, amount: Number.NaN } }, "wrong_data", /\/amount: NaN/);
  await refuses({ data: new Map() }, "wrong_data", /not JSON/);
  await refuses({ draftJson: { data } }, "wrong_draft");
  for (const attachments of ["a.txt", [1], { "a.txt": null }]) {
    await refuses({ attachments }, "wrong_attachments");
  }
});

test("a receipt and its keys may be the bytes of files, however they were saved", async () => {
  for (const save of [
    (text: string) => new TextEncoder().encode(text),
    (text: string) => Buffer.from(`\ufeff${text}\r\n`),
    (text: string) => Buffer.from(`\ufeff${text}\r\n`, "utf16le"),
    (text: string) => Buffer.from(`\ufeff${text}\r\n`, "utf16le").swap16(),
  ]) {
    const options = { ...expected, keys: save(JSON.stringify(keys)), issuer: new URL(waypost.url) };

    assert.equal((await verifyReceipt(save(receipt), options)).jti, decision.decisionId);
  }
});

test("a receipt expires at the very second of its `exp`", async (t) => {
  const { expiresAt } = await verifyReceipt(receipt, expected);
  t.mock.timers.enable({ apis: ["Date"], now: Number(expiresAt) - 1 });
  await verifyReceipt(receipt, expected);

  t.mock.timers.tick(1);

  await refuses({}, "expired");
});

test("an approval has a receipt once it has ended, and one for a no can be read", async () => {
  const approval = await register();
  await assert.rejects(waypost.receipt(approval), { name: "Conflict", code: "still_pending" });
  await waypost.cancel(approval);

  const claims = await readReceipt(await waypost.receipt(approval.id), keys);

  assert.deepEqual([claims.sub, claims.outcome], [approval.id, "cancelled"]);
});

test("the text of a draft that is too large for its receipt is fetched beside it", async () => {
  const large = { ...data, note: `\ufffd${"é".repeat(40_000)}` };
  const approval = await approved({ draft: { data: large } });
  const [signed, text] = [await waypost.receipt(approval), await waypost.draftJson(approval)];
  const verify = (draftJson: string | null) =>
    verifyReceipt(signed, { ...expected, data: large, draftJson });

  assert.equal((await verify(text)).approvalId, approval.id);
  await assert.rejects(verify(String(text).replace("\ufffd", "\ud800")), { code: "wrong_draft" });
  assert.equal(await waypost.draftJson(decision), null);
});
