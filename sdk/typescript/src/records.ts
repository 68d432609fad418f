/** What Waypost answers. Each keeps its whole JSON as `raw`, with any fields that are newer. */

import type { Json, JsonObject } from "./exact.ts";

export type Outcome = "approved" | "rejected" | "changes_requested" | "expired" | "cancelled";

export interface Actor {
  readonly type: string;
  readonly id: string;
  readonly name: string;
  readonly email: string;
}

export interface Draft {
  readonly text: string | null;
  readonly format: string;
  readonly data: Json;
}

/** A file that Waypost has. */
export interface Attachment {
  readonly id: string;
  readonly name: string;
  readonly size: number;
  readonly sha256: string;
  /** The media type that Waypost found in the bytes. */
  readonly type: string;
  /** Only an approval's have it. */
  readonly url?: string;
}

interface Decided {
  readonly approvalId: string;
  readonly decisionId: string;
  readonly key: string;
  readonly decidedBy: Actor;
  readonly decidedAt: Date;
  /** The name of the policy's rule that decided, if no person did. */
  readonly rule: string | null;
  /** Why a reviewer rejected it, if its policy has a list of reasons. */
  readonly reason: string | null;
  /** Such as "by finance-1 (reason: fraud)". It has only names, and no free text. */
  readonly byline: string;
  readonly comment: string;
  readonly edited: boolean;
  readonly answers: JsonObject;
  /** The client always sets it. One that you build, such as for a test, may leave it out. */
  readonly attachments?: readonly Attachment[];
  readonly metadata: JsonObject;
  readonly raw: JsonObject;
}

export interface Approved extends Decided {
  readonly approved: true;
  readonly outcome: "approved";
  /** It has the reviewer's edits: it is the one to act on. */
  readonly draft: Draft;
}

/** It has no `draft`, so code that does not test `approved` has nothing to act on. */
export interface Unapproved extends Decided {
  readonly approved: false;
  readonly outcome: Exclude<Outcome, "approved">;
}

/** Test `decision.approved`. The decision itself is truthy even when it is a no. */
export type Decision = Approved | Unapproved;

/** What was done with a decision. */
export interface Use {
  readonly redeemedAt: Date | null;
  readonly by: string | null;
  readonly result: "done" | "failed" | null;
  readonly detail: string | null;
  /** Whether what was executed is what had been approved. */
  readonly matches: boolean | null;
}

/** The client always sets these. A record that you build, such as for a test, may leave them out. */
interface Erasable {
  /** Whom its content is about, such as "customer:4711". */
  readonly subjects?: readonly string[];
  /** Null unless its content was erased. Then only the outcome is left, and nothing to act on. */
  readonly erasedAt?: Date | null;
}

/** A question, not a yes. Test `approval.decision?.approved`. */
export interface Approval extends Erasable {
  readonly id: string;
  readonly url: string;
  readonly key: string;
  readonly run: string | null;
  readonly title: string;
  readonly status: "pending" | Outcome;
  /** As it was asked. The one to act on is the decision's. */
  readonly draft: Draft;
  /** The client always sets it. One that you build, such as for a test, may leave it out. */
  readonly attachments?: readonly Attachment[];
  readonly deadlineAt: Date;
  readonly warnings: readonly string[];
  /** Null while it is pending. */
  readonly decision: Decision | null;
  /** Null until it is redeemed, or a result is reported. */
  readonly use: Use | null;
  readonly raw: JsonObject;
}

export interface AuditEvent {
  readonly id: number;
  readonly type: string;
  readonly at: Date;
  readonly actor: Actor;
  readonly data: JsonObject;
}

export interface Run extends Erasable {
  readonly id: string;
  readonly url: string;
  readonly key: string;
  readonly flow: string;
  readonly status:
    | "running"
    | "waiting"
    | "compensating"
    | "completed"
    | "rejected"
    | "failed"
    | "timed_out"
    | "cancelled";
  readonly state: JsonObject;
  readonly error: string | null;
  readonly stuck: string | null;
  readonly raw: JsonObject;
}

// biome-ignore lint/suspicious/noExplicitAny: The server's JSON gets its types in this file.
export type Answer = Record<string, any>;

export function readDecision(raw: Answer): Decision {
  // A decision that an earlier release stored lacks `rule`, `reason` and `attachments`.
  const { key, outcome, comment, edited, answers, metadata, rule = null, reason = null } = raw;
  const who = rule ? `the rule '${rule}'` : raw.decided_by.id;
  const decided = {
    approvalId: raw.approval_id,
    decisionId: raw.decision_id,
    decidedBy: raw.decided_by,
    decidedAt: new Date(raw.decided_at),
    attachments: raw.attachments ?? [],
    byline: reason ? `by ${who} (reason: ${reason})` : `by ${who}`,
    ...{ key, outcome, rule, reason, comment, edited, answers, metadata, raw },
  };
  return outcome === "approved" && raw.approved === true
    ? { approved: true, draft: readDraft(raw.draft), ...decided }
    : { approved: false, ...decided };
}

export function readApproval(raw: Answer): Approval {
  const { id, url, key, run, title, status, warnings } = raw;
  return {
    ...{ id, url, key, run, title, status, warnings },
    draft: readDraft(raw.draft),
    attachments: raw.attachments ?? [],
    deadlineAt: new Date(raw.deadline_at),
    decision: raw.decision ? readDecision(raw.decision) : null,
    use: raw.use ? readUse(raw.use) : null,
    ...readErasable(raw),
    raw,
  };
}

export function readAttachment({ id, name, size, sha256, type }: Answer): Attachment {
  return { id, name, size, sha256, type };
}

export function readEvent({ id, type, at, actor, data }: Answer): AuditEvent {
  return { id, type, at: new Date(at), actor, data };
}

export function readRun(raw: Answer): Run {
  const { id, url, key, flow, status, state, error, stuck } = raw;
  return { id, url, key, flow, status, state, error, stuck, ...readErasable(raw), raw };
}

function readErasable({ subjects, erased_at }: Answer): Erasable {
  return { subjects: subjects ?? [], erasedAt: erased_at ? new Date(erased_at) : null };
}

export function readDraft(raw: Answer | null): Draft {
  return { text: raw?.text ?? null, format: raw?.format ?? "markdown", data: raw?.data ?? null };
}

function readUse({ redeemed_at, by, result, detail, matches }: Answer): Use {
  return { redeemedAt: redeemed_at ? new Date(redeemed_at) : null, by, result, detail, matches };
}
