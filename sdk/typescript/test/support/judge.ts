/** Judges the receipts of tests/sdk/typescript/test_receipts.py, which has the cases. */

import { readFileSync } from "node:fs";
import { BadReceipt, parseJson, stringifyJson, verifyReceipt } from "../../src/index.ts";

globalThis.fetch = () => process.exit(1);

const cases = Object(parseJson(readFileSync(String(process.argv[2]), "utf8")));
const verdicts: Record<string, unknown> = {};
for (const name of Object.keys(cases)) {
  const { receipt, draft_json, ...options } = cases[name];
  try {
    const read = await verifyReceipt(receipt, { ...options, draftJson: draft_json });
    const times = [read.decidedAt, read.expiresAt].map((time) => time && time.getTime() / 1000);
    const { jti, approvalId, issuer, service, policy, decidedBy, approvers, rule, draft } = read;
    const who = [decidedBy.id, approvers, rule];
    verdicts[name] = [jti, approvalId, issuer, service, policy, ...who, ...times, draft];
  } catch (error) {
    if (!(error instanceof BadReceipt)) throw error;
    verdicts[name] = error.code;
  }
}
console.log(stringifyJson(verdicts));
