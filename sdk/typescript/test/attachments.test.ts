import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { type Attachable, Client } from "../src/index.ts";
import { readApproval } from "../src/records.ts";
import { dropAfterAccepting, type Fault, relay, skipPauses, status } from "./support/relay.ts";
import { approved, register, waypost } from "./support/site.ts";

const LARGEST = 25 * 2 ** 20;
const folder = mkdtempSync(join(tmpdir(), "attachments-"));
after(() => rmSync(folder, { recursive: true }));

function written(name: string, content: string | Uint8Array, size?: number): string {
  const path = join(folder, name);
  writeFileSync(path, content);
  if (size) truncateSync(path, size);
  return path;
}

const refund = () => ({ key: randomUUID(), title: "Refund" });

test("paths, bytes, files and uploads reach the decision and come back", async () => {
  const [photo, text] = [randomBytes(600_000), Buffer.from("Broken.")];
  const path = written("rec\u0327u  #1 & 2+%20.bin", photo);
  const note = await waypost.upload({ name: " C:\\notes/note.txt ", content: text });
  const json = new File(['{"key": 1}'], "order.json");
  const attachments = [path, { name: "a.txt", content: text }, json, text, note];

  const approval = await approved({ attachments: [...attachments, pathToFileURL(path)] });
  const decision = await waypost.wait(approval.id);

  assert(decision.attachments);
  assert.deepEqual(
    decision.attachments.map((each) => each.name),
    ["reçu  #1 & 2+%20.bin", "a.txt", "order.json", "attachment", "note.txt"],
  );
  assert.deepEqual(decision.attachments.at(-1), note);
  const contents = decision.attachments.map((each) => waypost.download(decision, each));
  assert.deepEqual(
    (await Promise.all(contents)).map((each) => Buffer.from(each)),
    [photo, text, Buffer.from('{"key": 1}'), text, text],
  );
});

test("a key is for the same files, however they are given", async () => {
  const [asked, path] = [refund(), written("total.txt", "120")];
  const first = await waypost.register({ ...asked, attachments: [path] });

  const blob = { name: "total.txt", content: new Blob(["120"]) };
  for (const attachments of [path, blob, first.attachments]) {
    assert.equal((await waypost.register({ ...asked, attachments })).id, first.id);
  }
  written("total.txt", "999");
  await assert.rejects(waypost.register({ ...asked, attachments: [path] }), { name: "KeyReused" });
});

test("one bad file keeps all from being sent", async (t) => {
  const { client, requests } = await relay(t);
  const content = Buffer.from("1");
  const cases: [unknown[], RegExp][] = [
    [["missing"], /^"missing" cannot be read: ENOENT: no such file or directory\.$/],
    [[{ name: "a.csv", content: "a,b\n1,2" }], /ENOENT.*A string is a path.*Buffer\.from/],
    [[written("empty", "")], /empty" is empty/],
    [[written("huge", "", LARGEST + 1)], /huge" has 26,214,401 bytes/],
    [[folder], /is a folder/],
    [[new URL(waypost.url)], /cannot be read: The URL must be of scheme file/],
    [[{ name: "a/..", content }], /cannot name a file/],
    [[{ name: "a".repeat(256), content }], /cannot name a file/],
    [[Promise.resolve(content)], /This Promise is none of those/],
    [[undefined], /This undefined is none of those/],
    [Array.from({ length: 20 }, () => randomBytes(8)), /at most 20 files, not 21/],
  ];

  for (const [bad, message] of cases) {
    const attachments = [content, ...bad] as Attachable[];
    await assert.rejects(client.register({ ...refund(), attachments }), {
      name: "Invalid",
      message,
    });
  }
  assert.deepEqual(requests, []);
});

test("without files the request is as released, and so may the answer be", async (t) => {
  const { client, requests } = await relay(t);
  const asked = refund();
  for (const attachments of [undefined, null, []]) await client.register({ ...asked, attachments });
  const { raw } = await waypost.get(await approved());
  const older = JSON.stringify(raw, (name, value) => (name === "attachments" ? undefined : value));

  const { attachments, decision } = readApproval(JSON.parse(older));

  assert.deepEqual(new Set(requests.map((each) => each.body)), new Set([JSON.stringify(asked)]));
  assert.deepEqual([attachments, decision?.attachments], [[], []]);
});

test("an approval and a decision that a program builds need no attachments", async () => {
  const { attachments: _, ...approval } = await approved();
  const { attachments: __, ...decision } = await waypost.wait(approval);

  for (const built of [approval, decision]) {
    assert.equal((await waypost.get(built)).id, approval.id);
  }
});

test("a retry sends the file from its start", async (t) => {
  const { client, requests } = await relay(t, [dropAfterAccepting, status(503)]);
  const text = "0123456789".repeat(60_000);
  skipPauses(t);

  await client.upload(written("long.txt", text));

  assert.deepEqual(
    requests.map(({ body, headers }) => [body === text, headers["content-length"]]),
    Array(3).fill([true, "600000"]),
  );
});

test("a file that changes on its way is not attached", async (t) => {
  const change: Fault = (response) => {
    written("changing.txt", "9999");
    response.writeHead(503).end();
  };
  const { client, requests } = await relay(t, [change]);
  skipPauses(t);

  const asked = client.register({ ...refund(), attachments: [written("changing.txt", "120")] });

  await assert.rejects(asked, { name: "Invalid", message: /changed while it was being sent/ });
  assert.equal(requests.length, 1);
});

test("an upload follows no redirect, and is not tried again", async (t) => {
  const { client, requests } = await relay(t, [status(307, { Location: "/elsewhere" })]);

  await assert.rejects(client.upload(Buffer.from("120")), { name: "Refused", message: /redirect/ });
  assert.equal(requests.length, 1);
});

test("a download with other bytes, or of another file, is an error", async (t) => {
  const file = await waypost.upload(Buffer.from("120"));
  const { client } = await relay(t, [status(200, {}, "999")]);

  await assert.rejects(client.download(await register({ attachments: file }), file), /digest/);
  await assert.rejects(waypost.download(await register(), file), { name: "NotFound" });
});

test("the largest file passes, and a refusal that comes during it is heard", async () => {
  const path = written("largest", "", LARGEST);
  const stranger = new Client({ token: "wrong", patienceSeconds: 0 });

  assert.equal((await waypost.upload(path)).size, LARGEST);
  await assert.rejects(stranger.upload(path), { name: "Unauthenticated" });
});
