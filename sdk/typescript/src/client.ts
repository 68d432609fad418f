/** What a program can ask of Waypost. */

import { createHash, randomUUID } from "node:crypto";
import {
  type Attachable,
  changed,
  checked,
  type LocalFile,
  localFile,
  refused,
  type Uploadable,
} from "./attachments.ts";
import { type ClientOptions, Connection, type Logger, now, seconds } from "./connection.ts";
import { Erased, NotApproved, StillWaiting, WaypostError } from "./errors.ts";
import {
  type Answer,
  type Approval,
  type Approved,
  type Attachment,
  type AuditEvent,
  type Decision,
  type Run,
  readApproval,
  readAttachment,
  readDecision,
  readEvent,
  readRun,
} from "./records.ts";

const LONGEST_PAGE = 200;
const LONGEST_DETAIL = 10_000;

/** Any of these fields may be left out, or be `undefined`. */
type Optional<T> = { [Name in keyof T]?: T[Name] | undefined };

export type CallOptions = Optional<{ signal: AbortSignal }>;
export type WaitOptions = CallOptions & Optional<{ timeoutSeconds: number }>;

/** The optional fields of a registration. A duration is text such as "2h", or seconds. */
export type Fields = Optional<{
  draft: string | Optional<{ text: string | null; format: string; data: unknown }> | null;
  attachments: readonly Attachable[] | Attachable | null;
  context: string | null;
  run: string | null;
  requestedBy: string | null;
  policy: string | object | null;
  deadline: string | number | Date | null;
  validFor: string | number | null;
  editable: boolean | object | null;
  revisable: boolean | null;
  revises: string | null;
  form: object | null;
  metadata: object | null;
  subjects: readonly string[] | string | null;
  target: object | null;
}>;

export type Registration = { key: string; title: string } & Fields;

export type ApprovalFilters = Optional<{
  status: Approval["status"];
  run: string;
  key: string;
  policy: string;
  service: string;
  rule: string;
  edited: boolean;
  since: Date | string;
  until: Date | string;
  limit: number;
}>;

export type RunFilters = Optional<{
  flow: string;
  status: Run["status"];
  key: string;
  limit: number;
}>;

export type Report = Optional<{ result: "done" | "failed"; detail: string; executed: unknown }>;

export class Client {
  readonly url: string;
  readonly logger: Logger;
  readonly #connection: Connection;

  constructor(options: ClientOptions = {}) {
    this.#connection = new Connection(options);
    this.url = this.#connection.url;
    this.logger = this.#connection.logger;
  }

  /**
   * Ask a person, and wait for a yes. Any other decision throws `NotApproved`, because every
   * object is truthy and a returned no would pass an `if`. The same key gives the same approval.
   */
  async ask(registration: Registration, options: WaitOptions = {}): Promise<Approved> {
    checkWait(options);
    const decision = await this.wait(await this.register(registration, options), options);
    if (!decision.approved) throw new NotApproved(decision);
    return decision;
  }

  /** Ask without waiting. */
  async register(registration: Registration, { signal }: CallOptions = {}): Promise<Approval> {
    const { requestedBy, validFor, deadline, attachments, subjects, ...others } = registration;
    const ids = [];
    for (const file of await checked(attachments)) {
      ids.push(("id" in file ? file : await this.#upload(file, signal)).id);
    }
    const body = {
      requested_by: requestedBy,
      valid_for: validFor,
      deadline: withDateAsText(deadline),
      ...others,
      attachments: ids.length ? ids : undefined,
      subjects: asSubjects(subjects),
    };
    return readApproval(await this.#connection.send("POST", "approvals", { body, signal }));
  }

  async get(
    approval: Approval | Decision | string,
    { signal }: CallOptions = {},
  ): Promise<Approval> {
    return readApproval(await this.#connection.send("GET", approvalPath(approval), { signal }));
  }

  /**
   * Wait for the decision, through any outage. Test its `approved`: a no is truthy too.
   * Throws `StillWaiting` after `timeoutSeconds`, and `Erased` if its content is gone.
   */
  async wait(approval: Approval | string, options: WaitOptions = {}): Promise<Decision> {
    checkWait(options);
    if (typeof approval === "object" && approval.decision) {
      refuseIfErased(approval);
      return approval.decision;
    }
    const ended = await this.#poll(approvalPath(approval), "decision", readApproval, options);
    return readDecision(ended.decision);
  }

  /** All that match, newest first, or the first `limit`. */
  async approvals(filters: ApprovalFilters = {}, options: CallOptions = {}): Promise<Approval[]> {
    return (await this.#list("approvals", filters, options)).map(readApproval);
  }

  /** Its audit trail, oldest first. */
  async events(
    approval: Approval | Decision | string,
    options: CallOptions = {},
  ): Promise<AuditEvent[]> {
    return (await this.#list(`${approvalPath(approval)}/events`, {}, options)).map(readEvent);
  }

  /** Send a file, for `attachments`. The same name and bytes give the same id. */
  async upload(file: Uploadable, { signal, ...unknown }: CallOptions = {}): Promise<Attachment> {
    refuseAny(unknown);
    return this.#upload(await localFile(file), signal);
  }

  /** The original of one of its `attachments`, checked against that one's digest. */
  async download(
    approval: Approval | Decision | string,
    file: Attachment,
    { signal }: CallOptions = {},
  ): Promise<Uint8Array> {
    // Not its `url`: the server's public address may not be the one that this client uses.
    const path = `${approvalPath(approval)}/files/${segment(file?.id)}`;
    const content = await this.#connection.download(path, file.size, signal);
    if (createHash("sha256").update(content).digest("hex") === file.sha256) return content;
    throw new WaypostError(
      `What came for "${file.name}" does not have that file's SHA-256 digest.`,
    );
  }

  /** Withdraw it. One that has ended stays as it ended, so read the `status`. */
  async cancel(
    approval: Approval | string,
    { comment, signal }: Optional<{ comment: string }> & CallOptions = {},
  ): Promise<Approval> {
    return this.#act(approval, "cancel", { comment: asWords(comment) }, signal);
  }

  /**
   * Take its one use, just before acting. Throws `Conflict` unless this attempt may act.
   * `data` is what you are about to act on, and must be the final draft's.
   */
  async redeem(
    approval: Approval | Decision | string,
    { data, signal, ...unknown }: { data?: unknown } & CallOptions = {},
  ): Promise<Approval> {
    refuseAny(unknown);
    // Only this call's own retries repeat it, so no other attempt can pass for this one.
    return this.#act(approval, "redeem", { by: randomUUID(), data }, signal);
  }

  /** Its decision, signed, for a receiver to check. Throws `Conflict` while it is pending. */
  async receipt(
    approval: Approval | Decision | string,
    options: CallOptions = {},
  ): Promise<string> {
    return (await this.#receipt(approval, options)).receipt;
  }

  /** The exact text of a draft that is too large for its receipt. Null if the receipt has it. */
  async draftJson(
    approval: Approval | Decision | string,
    options: CallOptions = {},
  ): Promise<string | null> {
    return (await this.#receipt(approval, options)).draft_json ?? null;
  }

  /** Say that the decision has been acted on, and perhaps how that went and with what data. */
  async ack(
    approval: Approval | Decision | string,
    { detail, signal, ...report }: Report & CallOptions = {},
  ): Promise<Approval> {
    return this.#act(approval, "ack", { ...report, detail: asWords(detail) }, signal);
  }

  /** Start a run of one of the server's flows. The same key again gives the same run. */
  async startRun(
    start: { flow: string; key: string; input?: unknown } & Pick<Fields, "subjects">,
    { signal }: CallOptions = {},
  ): Promise<Run> {
    const body = { ...start, subjects: asSubjects(start.subjects) };
    return readRun(await this.#connection.send("POST", "runs", { body, signal }));
  }

  /** All that match, newest first, or the first `limit`. */
  async runs(filters: RunFilters = {}, options: CallOptions = {}): Promise<Run[]> {
    return (await this.#list("runs", filters, options)).map(readRun);
  }

  async getRun(run: Run | string, { signal }: CallOptions = {}): Promise<Run> {
    return readRun(await this.#connection.send("GET", runPath(run), { signal }));
  }

  /** Wait for it to end, through any outage. Test its `status`: a failed run is truthy too. */
  async waitForRun(run: Run | string, options: WaitOptions = {}): Promise<Run> {
    checkWait(options);
    return readRun(await this.#poll(runPath(run), "ended_at", readRun, options));
  }

  /** Send what a `Signal` step waits for. The same key again changes nothing. */
  async signal(
    run: Run | string,
    { name, ...body }: { name: string; key: string; data?: unknown },
    { signal }: CallOptions = {},
  ): Promise<Run> {
    const path = `${runPath(run)}/signals/${segment(name)}`;
    return readRun(await this.#connection.send("POST", path, { body, signal }));
  }

  async cancelRun(run: Run | string, { signal }: CallOptions = {}): Promise<Run> {
    return readRun(await this.#connection.send("POST", `${runPath(run)}/cancel`, { signal }));
  }

  async #upload(file: LocalFile, signal: AbortSignal | undefined): Promise<Attachment> {
    const request = { query: { name: file.name }, file, signal };
    const answer = await this.#connection.send("POST", "files", request).catch((error) => {
      throw refused(file, error);
    });
    const stored = readAttachment(answer);
    if (stored.sha256 !== file.sha256) throw changed(file);
    return stored;
  }

  #receipt(approval: Approval | Decision | string, { signal }: CallOptions): Promise<Answer> {
    return this.#connection.send("GET", `${approvalPath(approval)}/receipt`, { signal });
  }

  async #act(
    approval: Approval | Decision | string,
    action: string,
    body: object,
    signal: AbortSignal | undefined,
  ): Promise<Approval> {
    const path = `${approvalPath(approval)}/${action}`;
    return readApproval(await this.#connection.send("POST", path, { body, signal }));
  }

  async #poll(
    path: string,
    ending: string,
    read: (answer: Answer) => Approval | Run,
    { timeoutSeconds = Infinity, signal }: WaitOptions,
  ): Promise<Answer> {
    const waitUntil = now() + timeoutSeconds;
    while (true) {
      const answer = await this.#connection.send("GET", path, { waitUntil, signal });
      if (answer[ending]) {
        refuseIfErased(read(answer));
        return answer;
      }
      if (now() >= waitUntil) throw new StillWaiting(read(answer));
    }
  }

  async #list(
    path: string,
    { limit = Infinity, ...filters }: ApprovalFilters | RunFilters,
    { signal }: CallOptions,
  ): Promise<Answer[]> {
    const found: Answer[] = [];
    let query = asQuery({ ...filters, limit: Math.min(limit, LONGEST_PAGE) });
    while (true) {
      const page = await this.#connection.send("GET", path, { query, signal });
      found.push(...page.results);
      if (!page.next || found.length >= limit) return found.slice(0, limit);
      // Only its query: the server's public address may not be the one that this client uses.
      query = Object.fromEntries(new URL(page.next, this.url).searchParams);
    }
  }
}

function checkWait({ timeoutSeconds = Infinity, signal, ...unknown }: WaitOptions): void {
  refuseAny(unknown);
  seconds("timeoutSeconds", timeoutSeconds);
  signal?.throwIfAborted();
}

/** It still reads as approved or completed, and its empty content would pass for the real one. */
function refuseIfErased({ url, erasedAt }: Approval | Run): void {
  if (erasedAt) throw new Erased(`The content of ${url} was erased.`, 410, "erased");
}

/** In plain JavaScript, a misspelt option would mean an endless wait or an unchecked draft. */
function refuseAny(unknown: object): void {
  const [name] = Object.keys(unknown);
  if (name) throw new TypeError(`This call has no option \`${name}\`.`);
}

function asQuery(filters: object): Record<string, string> {
  const given = Object.entries(filters).filter(
    ([, value]) => value !== undefined && value !== null,
  );
  return Object.fromEntries(given.map(([name, value]) => [name, String(withDateAsText(value))]));
}

/** An invalid date goes as text too, so that the server's refusal names its field. */
function withDateAsText(value: unknown): unknown {
  return value instanceof Date ? (value.toJSON() ?? String(value)) : value;
}

/** Left out if there are none, since an earlier server does not know the field. */
function asSubjects(given: Fields["subjects"]): readonly string[] | undefined {
  if (typeof given === "string") return [given];
  return given === null || given?.length === 0 ? undefined : given;
}

/** They may be an error's, and a long or broken one must not cost the report. */
function asWords(text: string | undefined): string | undefined {
  if (!text) return undefined;
  return String(text).slice(0, LONGEST_DETAIL).toWellFormed().replaceAll("\0", "\ufffd");
}

function approvalPath(approval: Approval | Decision | string): string {
  if (typeof approval !== "object" || !approval) return `approvals/${segment(approval)}`;
  return `approvals/${segment("approvalId" in approval ? approval.approvalId : approval.id)}`;
}

function runPath(run: Run | string): string {
  return `runs/${segment(typeof run === "string" ? run : run?.id)}`;
}

/** One that can name no other route, as a blank id would name the list. */
function segment(text: unknown): string {
  if (typeof text !== "string") {
    throw new TypeError(`${text} is not an id or a name. Is an \`await\` missing?`);
  }
  if (/^\.*$/.test(text.trim()) || !text.isWellFormed()) {
    throw new TypeError(`${JSON.stringify(text)} is not an id or a name.`);
  }
  return encodeURIComponent(text.trim());
}
