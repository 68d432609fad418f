/** Checking that a webhook came from Waypost. */

import { isArrayBuffer, isUint8Array } from "node:util/types";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { BadSignature, WaypostError } from "./errors.ts";
import { parse } from "./exact.ts";
import { type Answer, type Decision, readDecision } from "./records.ts";

/** Those of a `Request`, or of Node's `IncomingMessage`. */
export type WebhookHeaders =
  Iterable<[string, string]> | Record<string, string | string[] | undefined>;

/**
 * The decision in a request's raw body. Test its `approved`: a no is signed too.
 * It may come again, with the same `decisionId`.
 */
export function verifyWebhook(
  body: string | Uint8Array | ArrayBuffer,
  headers: WebhookHeaders,
  secret: string | undefined,
): Decision {
  const verifier = verifierWith(secret);
  const bytes = bytesOf(body);
  const pairs = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  const texts = Object.fromEntries(pairs.map(([name, value]) => [name, [value].flat().join(" ")]));
  try {
    verifier.verify(bytes, texts, { jsonParse: false });
  } catch (error) {
    if (!(error instanceof WebhookVerificationError)) throw error;
    throw new BadSignature(`This request is not from Waypost, or is too old: ${error.message}`);
  }
  return readDecision(parse(bytes.toString()) as Answer);
}

function verifierWith(secret: string | undefined): Webhook {
  if (!secret?.trim().replace(/^whsec_/, "")) {
    throw new WaypostError("The webhook secret is empty, and anyone could sign with that.");
  }
  try {
    return new Webhook(secret);
  } catch {
    // The library's own message may quote the secret.
    throw new WaypostError("The webhook secret is not one of Waypost's. They begin with whsec_.");
  }
}

function bytesOf(body: string | Uint8Array | ArrayBuffer): Buffer {
  if (typeof body === "string" || isUint8Array(body)) return Buffer.from(body);
  if (isArrayBuffer(body)) return Buffer.from(body);
  throw new TypeError("Give the request's body as it arrived, as text or bytes, and not parsed.");
}
