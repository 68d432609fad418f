/** That a receipt allows exactly this call. The checks and their codes are the Python client's. */

import { createHash } from "node:crypto";
import { BadReceipt, NotJson } from "../errors.ts";
import { firstDifference, type JsonObject, parse, same } from "../exact.ts";
import { type Actor, type Answer, type Draft, readDraft } from "../records.ts";
import { bare, isText, type KeySet, readReceipt } from "./signatures.ts";

/** One that has passed every check. Act once for each `jti`. `raw` has all of its claims. */
export interface Receipt {
  readonly jti: string;
  readonly approvalId: string;
  readonly issuer: string;
  readonly service: string;
  readonly policy: string | null;
  readonly decidedBy: Actor;
  readonly decidedAt: Date;
  readonly expiresAt: Date | null;
  /** Their usernames. A rule or a deadline can approve with none. */
  readonly approvers: readonly string[];
  readonly rule: string | null;
  readonly draft: Draft;
  readonly raw: JsonObject;
}

/** Each file's name, with its SHA-256 digest in hex. */
type Digests = Readonly<Record<string, string>> | Iterable<readonly [string, string]>;

export interface ReceiptOptions {
  keys: KeySet;
  /** Null means an inline policy. */
  policy: string | null;
  service: string;
  /** Null means a draft without data. Read it with `parseJson`, which keeps every digit. */
  data: unknown;
  /** Checked if it is given. A draft that has only text needs it. */
  text?: string | null | undefined;
  /** Checked if they are given. */
  attachments?: Digests | null | undefined;
  /** Waypost's address. Checked if it is given. */
  issuer?: string | URL | null | undefined;
  /** For a draft of over 64 KB: what `Client.draftJson` gave. */
  draftJson?: string | Uint8Array | null | undefined;
}

/**
 * Throws `BadReceipt` unless it is approved, unexpired, and for exactly these. It never calls the
 * network. Without an `await`, your code goes on whatever the receipt says.
 */
export async function verifyReceipt(
  receipt: string | Uint8Array | null | undefined,
  options: ReceiptOptions,
): Promise<Receipt> {
  const { keys, policy, service, data, text, attachments, issuer, draftJson, ...unknown } = {
    ...options,
  };
  const [name] = Object.keys(unknown);
  // In plain JavaScript, a misspelt option would mean a check that is not made.
  if (name) throw new TypeError(`verifyReceipt has no option \`${name}\`.`);
  const claims: Answer = await readReceipt(receipt, keys);
  try {
    checkDecision(claims, options);
    const verified = asReceipt(claims, draftOf(claims, draftJson));
    const attached = listOf(claims.attachments.map((each: Answer) => [each.name, each.sha256]));
    checkDraft(verified.draft, data, text);
    if (attachments != null && !areThese(attachments, attached)) {
      throw new BadReceipt("These are not the files that were approved.", "wrong_attachments");
    }
    return verified;
  } catch (error) {
    if (error instanceof BadReceipt) throw error;
    throw new BadReceipt("What was signed is not a receipt.", "malformed");
  }
}

function checkDecision(claims: Answer, { issuer, service, policy }: ReceiptOptions): void {
  if (issuer != null && address(String(issuer)) !== address(claims.iss)) {
    throw new BadReceipt(`The receipt is from ${claims.iss}, not ${issuer}.`, "wrong_issuer");
  }
  if (claims.approved !== true || claims.outcome !== "approved") {
    const outcome = claims.outcome.replaceAll("_", " ");
    throw new BadReceipt(`The approval ended as ${outcome}.`, "not_approved");
  }
  if ("exp" in claims && !(Date.now() / 1000 < claims.exp)) {
    throw new BadReceipt(`The receipt expired at ${time(claims.exp).toISOString()}.`, "expired");
  }
  if (typeof service !== "string") {
    throw new BadReceipt("Give `service`: the name of the one that may ask.", "wrong_service");
  }
  if (!isNamed(claims.service, service)) {
    const detail = `The receipt is for the service '${claims.service}', not '${service}'.`;
    throw new BadReceipt(detail, "wrong_service");
  }
  if (typeof policy !== "string" && policy !== null) {
    throw new BadReceipt("Give `policy`: its name, or null for an inline one.", "wrong_policy");
  }
  if (!isNamed(claims.policy, policy)) {
    const [its, wanted] = [claims.policy, policy].map((name) =>
      name === null ? "an inline policy" : `the policy '${name}'`,
    );
    throw new BadReceipt(`The receipt is for ${its}, not ${wanted}.`, "wrong_policy");
  }
}

/** Waypost keeps each name in one spelling, however it was typed. */
function isNamed(stored: unknown, typed: string | null): boolean {
  if (stored === typed || typed === null) return stored === typed;
  return stored === typed.toLowerCase().normalize("NFC").trim().replace(/\s+/g, " ");
}

function address(url: string): string {
  return url.trim().replace(/\/+$/, "").toLowerCase();
}

function draftOf(claims: Answer, given: unknown): Draft {
  const draftJson = given ?? claims.draft_json;
  if (draftJson === null) {
    const detail = "The draft is over 64 KB, so the receipt lacks it. Give it as `draftJson`.";
    throw new BadReceipt(detail, "draft_needed");
  }
  const content = isText(draftJson) ? bare(draftJson) : "";
  const digest = createHash("sha256").update(content).digest("hex");
  // Half of a surrogate pair would be hashed as U+FFFD, and so pass for one.
  if (digest !== claims.draft_sha256 || !content.isWellFormed()) {
    throw new BadReceipt("`draftJson` is not the text that the receipt names.", "wrong_draft");
  }
  return readDraft(parse(content) as Answer | null);
}

function asReceipt(claims: Answer, draft: Draft): Receipt {
  const { jti, service, policy, rule } = claims;
  return {
    ...{ jti, service, policy, rule, draft },
    approvalId: claims.sub,
    issuer: claims.iss,
    decidedBy: claims.decided_by,
    decidedAt: time(claims.iat),
    expiresAt: "exp" in claims ? time(claims.exp) : null,
    approvers: claims.approvers.map(({ id }: Actor) => id),
    raw: claims,
  };
}

function time(seconds: number): Date {
  return new Date(seconds * 1000);
}

function checkDraft(draft: Draft, data: unknown, text: unknown): void {
  if (data === undefined) {
    throw new BadReceipt("Give `data`: what you will act on, or null for none.", "wrong_data");
  }
  try {
    if (!same(data, draft.data)) {
      const place = firstDifference(data, draft.data);
      const where = place && ` It differs at ${JSON.stringify(place.slice(0, 200))}.`;
      throw new BadReceipt(`This is not the data that was approved.${where}`, "wrong_data");
    }
  } catch (error) {
    if (!(error instanceof NotJson)) throw error;
    throw new BadReceipt(`The data is not JSON. ${error.message}`, "wrong_data");
  }
  if (text == null && draft.data === null && draft.text !== null) {
    throw new BadReceipt("What was approved is a text. Give it as `text`.", "wrong_text");
  }
  if (text != null && text !== draft.text) {
    throw new BadReceipt("This is not the text that was approved.", "wrong_text");
  }
}

function areThese(given: Digests, attached: string): boolean {
  try {
    return listOf(Symbol.iterator in given ? [...given] : Object.entries(given)) === attached;
  } catch {
    // They may come straight from a request, in any shape.
    return false;
  }
}

/** The same in any order. */
function listOf(files: (readonly [string, string])[]): string {
  const written = files.map(([name, digest]) => JSON.stringify([name, digest.toLowerCase()]));
  return written.sort().join();
}
