import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { Client, WaypostError } from "../src/index.ts";
import { relay } from "./support/relay.ts";

const { WAYPOST_URL, WAYPOST_TOKEN } = process.env;

test("settings work as people paste them", async () => {
  const url = `\ufeff ${WAYPOST_URL?.toUpperCase()}/api/v1/, https://other.example.com`;
  const client = new Client({ url, token: `${WAYPOST_TOKEN}\r\n` });

  assert.equal(client.url, WAYPOST_URL);
  assert.deepEqual(await client.approvals({ key: "never used" }), []);
});

test("an address may have a path", async (t) => {
  const { url, requests } = await relay(t);

  await assert.rejects(new Client({ url: new URL("/waypost/", url) }).get("a"), { status: 404 });
  assert.equal(requests[0]?.url, "/waypost/api/v1/approvals/a");
});

for (const [url, token, message] of [
  [" ", "hunter2", "WAYPOST_URL"],
  ["localhost:8000", "hunter2", "must begin with http"],
  ["hunter2", "http://127.0.0.1", "must begin with http"],
  ["http://me:hunter2@127.0.0.1", "t", "name or password"],
  ["http://me:hunter2@127.0.0.1:1x", "t", "its port"],
  ["http://127.0.0.1?token=hunter2", "t", "a ? or #"],
  ["http://127.0.0.1", "Bearer hunter2", "the token alone"],
  ["http://127.0.0.1", " ", "WAYPOST_TOKEN"],
  ["http://127.0.0.1", "hunter2\nhunter2", "line break"],
  ["http://127.0.0.1", "“hunter2”", "another character"],
] as const) {
  test(`a broken setting is named with "${message}", and not printed`, () => {
    assert.throws(
      () => new Client({ url, token }),
      (error) =>
        error instanceof WaypostError &&
        error.message.includes(message) &&
        !inspect(error).includes("hunter2"),
    );
  });
}

test("a function gives the token of each request", async (t) => {
  const tokens = [`${WAYPOST_TOKEN}\n`, "hunter2\nhunter2"];
  const { client, requests } = await relay(t, [], { token: async () => tokens.shift() ?? "" });

  assert.deepEqual(await client.approvals({ key: "never used" }), []);
  await assert.rejects(client.approvals(), { message: /^The token has a line break/ });
  assert.equal(requests.length, 1);
});

test("a client that is logged does not show its token", () => {
  const client = new Client({ token: "hunter2" });

  assert.doesNotMatch(inspect(client, { depth: null, showHidden: true }), /hunter2/);
});
