/** The client of Waypost. This entry point loads no agent framework. */

export type { Token } from "./address.ts";
export type { Attachable, Uploadable } from "./attachments.ts";
export * from "./client.ts";
export type { ClientOptions, Logger } from "./connection.ts";
export {
  BadReceipt,
  BadSignature,
  Busy,
  Conflict,
  Erased,
  Invalid,
  KeyReused,
  NotApproved,
  NotFound,
  NotGranted,
  NotJson,
  Pruned,
  type ReceiptFault,
  Refused,
  StillWaiting,
  Unauthenticated,
  Unavailable,
  WaypostError,
} from "./errors.ts";
export type { Json, JsonObject } from "./exact.ts";
export { Numeral, parse as parseJson, stringify as stringifyJson } from "./exact.ts";
export { type Receipt, type ReceiptOptions, verifyReceipt } from "./receipts/checks.ts";
export { type KeySet, readReceipt } from "./receipts/signatures.ts";
export type {
  Actor,
  Approval,
  Approved,
  Attachment,
  AuditEvent,
  Decision,
  Draft,
  Outcome,
  Run,
  Unapproved,
  Use,
} from "./records.ts";
export { verifyWebhook, type WebhookHeaders } from "./webhooks.ts";
