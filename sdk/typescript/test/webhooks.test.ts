import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { BadSignature, stringifyJson, verifyWebhook } from "../src/index.ts";
import { approved, waypost } from "./support/site.ts";

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;
const secret = newSecret();
const decision = await waypost.wait(await approved({ draft: { data: ["né", 2n ** 64n] } }));
const body = stringifyJson(decision.raw);

function signed(text: string, at = new Date()) {
  return {
    "Webhook-Id": decision.decisionId,
    "Webhook-Timestamp": String(Math.floor(at.getTime() / 1000)),
    "Webhook-Signature": new Webhook(secret).sign(decision.decisionId, at, text),
  };
}

test("a body and its headers are taken in each form that a web framework gives", () => {
  const lists = Object.fromEntries(
    Object.entries(signed(body)).map(([name, value]) => [name, [value]]),
  );

  for (const given of [body, Buffer.from(body), new TextEncoder().encode(body).buffer]) {
    for (const headers of [signed(body), new Headers(signed(body)), { ...lists, a: undefined }]) {
      assert.deepEqual(verifyWebhook(given, headers, ` ${secret}\n`), decision);
    }
  }
});

test("a request that Waypost did not sign just now is refused", () => {
  const forgeries: Parameters<typeof verifyWebhook>[] = [
    [body.replace("616", "617"), signed(body), secret],
    [Buffer.from([0xff]), signed(body), secret],
    [body, {}, secret],
    [body, { ...signed(body), "Webhook-Signature": "junk" }, secret],
    [body, { ...signed(body), "Webhook-Timestamp": "soon" }, secret],
    [body, signed(body, new Date(Date.now() - 3_600_000)), secret],
    [body, signed(body), newSecret()],
  ];

  for (const forgery of forgeries) assert.throws(() => verifyWebhook(...forgery), BadSignature);
});

test("the receiver's own mistakes are named, and are not taken for forgeries", () => {
  for (const empty of [undefined, "", " whsec_ "]) {
    assert.throws(() => verifyWebhook(body, signed(body), empty), /secret is empty/);
  }
  assert.throws(() => verifyWebhook(body, signed(body), `"${secret}"`), /not one of Waypost's/);
  assert.throws(() => verifyWebhook(JSON.parse(body), signed(body), secret), /not parsed/);
});

test("a decision is a yes only if both of its fields say so, and may lack newer ones", () => {
  const read = (change: object) => {
    const text = stringifyJson({ ...decision.raw, ...change });
    return verifyWebhook(text, signed(text), secret);
  };

  for (const change of [{ approved: false }, { approved: "true" }, { outcome: "rejected" }]) {
    assert.equal(read(change).approved, false);
  }
  const { approved, rule, reason } = read({ rule: undefined, reason: undefined });
  assert.deepEqual([approved, rule, reason], [true, null, null]);
  assert.equal(
    read({ rule: "huge", reason: "fraud" }).byline,
    "by the rule 'huge' (reason: fraud)",
  );
});
