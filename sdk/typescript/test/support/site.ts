/** The real Waypost that pytest started, and one of its reviewers. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { type Approval, Client, type Fields, stringifyJson } from "../../src/index.ts";

assert(process.env.REVIEWER_TOKEN, "These tests need a server. Run: pytest tests/sdk/typescript");

export const waypost = new Client();

export function register(fields: Fields = {}): Promise<Approval> {
  return waypost.register({ key: randomUUID(), title: "Refund order 1042", ...fields });
}

export async function vote(approval: Approval, action = "approve", fields = {}): Promise<void> {
  const response = await fetch(`${waypost.url}/api/v1/approvals/${approval.id}/votes`, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.REVIEWER_TOKEN}` },
    body: stringifyJson({ action, draft_hash: approval.raw.draft_hash, ...fields }),
  });
  assert.equal(response.status, 200, await response.text());
}

export async function approved(fields: Fields = {}): Promise<Approval> {
  const approval = await register(fields);
  await vote(approval);
  return approval;
}
