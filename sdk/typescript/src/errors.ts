/** Everything that the client throws. A refusal carries the server's own words. */

import type { Approval, Run, Unapproved } from "./records.ts";

export class WaypostError extends Error {
  // Each name is written out, because a bundler may rename the class.
  override name = "WaypostError";
}

/** Waypost answered no, and sending the same again would not change that. */
export class Refused extends WaypostError {
  override name = "Refused";
  readonly status: number;
  readonly code: string;
  /** What is wrong with each field, by JSON pointer. */
  readonly errors: Readonly<Record<string, string>>;

  constructor(detail: string, status = 0, code = "", errors: Record<string, string> = {}) {
    super(detail);
    this.status = status;
    this.code = code;
    this.errors = errors;
  }
}

export class Invalid extends Refused {
  override name = "Invalid";
}

/** A value that JSON cannot hold, found before anything was sent. */
export class NotJson extends Invalid {
  override name = "NotJson";

  constructor(pointer: string, detail: string) {
    super(pointer ? `${pointer}: ${detail}` : detail, 400, "invalid", { [pointer]: detail });
  }
}

export class Unauthenticated extends Refused {
  override name = "Unauthenticated";
}

export class NotGranted extends Refused {
  override name = "NotGranted";
}

export class NotFound extends Refused {
  override name = "NotFound";
}

export class Conflict extends Refused {
  override name = "Conflict";
}

export class Pruned extends Refused {
  override name = "Pruned";
}

/** Its content was erased, so there is nothing left to act on. */
export class Erased extends Refused {
  override name = "Erased";
}

export class KeyReused extends Refused {
  override name = "KeyReused";
}

/** No answer came in time. The call may have had its effect, and is safe to make again. */
export class Unavailable extends WaypostError {
  override name = "Unavailable";
}

/** The service is past one of its limits, or paused, and stayed so while patience lasted. */
export class Busy extends Unavailable {
  override name = "Busy";
  readonly limit: string;
  /** How long Waypost last asked the caller to wait. */
  readonly retryAfterSeconds: number;

  constructor(detail: string, limit: string, retryAfterSeconds: number) {
    super(detail);
    this.limit = limit;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** The wait's own timeout ran out. What it waited for, `pending`, goes on. */
export class StillWaiting extends WaypostError {
  override name = "StillWaiting";
  readonly pending: Approval | Run;

  constructor(pending: Approval | Run) {
    super(`${pending.url} is still ${pending.status}.`);
    this.pending = pending;
  }
}

/** The answer to `ask` was not a yes. */
export class NotApproved extends WaypostError {
  override name = "NotApproved";
  readonly decision: Unapproved;

  constructor(decision: Unapproved) {
    const { outcome, byline, comment } = decision;
    super(
      `Not approved: ${outcome.replaceAll("_", " ")} ${byline}${comment ? `: ${comment}` : "."}`,
    );
    this.decision = decision;
  }
}

export class BadSignature extends WaypostError {
  override name = "BadSignature";
}

export type ReceiptFault =
  | "bad_keys"
  | "malformed"
  | "unknown_key"
  | "bad_signature"
  | "wrong_issuer"
  | "not_approved"
  | "expired"
  | "wrong_service"
  | "wrong_policy"
  | "draft_needed"
  | "wrong_draft"
  | "wrong_data"
  | "wrong_text"
  | "wrong_attachments";

/** A receipt does not allow this call. `code` says why. */
export class BadReceipt extends WaypostError {
  override name = "BadReceipt";
  readonly code: ReceiptFault;

  constructor(detail: string, code: ReceiptFault) {
    super(detail);
    this.code = code;
  }
}

/** The body of an error of Waypost's. */
export interface Problem {
  code: string;
  detail: string;
  limit?: string;
  errors?: { pointer: string; detail: string }[];
}

const BY_STATUS: Record<number, typeof Refused> = {
  400: Invalid,
  401: Unauthenticated,
  403: NotGranted,
  404: NotFound,
  409: Conflict,
  410: Pruned,
  413: Invalid,
  422: KeyReused,
};

export function refusal(status: number, { detail, code, errors = [] }: Problem): Refused {
  const byPointer = Object.fromEntries(errors.map((each) => [each.pointer, each.detail]));
  const Kind = code === "erased" ? Erased : (BY_STATUS[status] ?? Refused);
  return new Kind(detail, status, code, byPointer);
}
