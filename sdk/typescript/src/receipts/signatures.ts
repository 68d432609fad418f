/** That Waypost signed a receipt, with one of the keys that the receiver has. */

import { isUint8Array } from "node:util/types";
import type { CryptoKey } from "jose";
import { BadReceipt } from "../errors.ts";
import { type JsonObject, parse } from "../exact.ts";

/** The content of /.well-known/jwks.json: parsed, or as text or bytes. */
export type KeySet = { readonly keys: readonly object[] } | string | Uint8Array;

// In characters. A draft of 64 KB, escaped and encoded, takes up to 175,000.
const LONGEST = 1024 * 1024;
const THREE_PARTS = /^[\w-]+\.[\w-]*\.[\w-]*$/;
// On first use, since it is slow to load and most programs check no receipt.
const jose = () => import("jose");

/** Its claims, or `BadReceipt`. This checks only the signature: it may be for a rejection. */
export async function readReceipt(
  receipt: string | Uint8Array | null | undefined,
  keys: KeySet,
): Promise<JsonObject> {
  const { compactVerify, errors } = await jose();
  const listed = await receiptKeys(keys);
  const { signed, alg, kid } = await parsed(receipt);
  if (alg !== "ES256") {
    throw new BadReceipt("The receipt is not signed with ES256.", "bad_signature");
  }
  const key = typeof kid === "string" && listed.get(kid);
  if (!key) {
    const name = String(JSON.stringify(kid)).slice(0, 60);
    const detail = `The receipt's key, ${name}, is not among the keys given for receipts.`;
    throw new BadReceipt(`${detail} Has Waypost's key been rotated?`, "unknown_key");
  }
  try {
    const { payload } = await compactVerify(signed, key, { algorithms: ["ES256"] });
    const claims = parse(new TextDecoder().decode(payload));
    if (claims?.constructor === Object) return claims as JsonObject;
  } catch (error) {
    if (error instanceof errors.JWSSignatureVerificationFailed) {
      throw new BadReceipt("The receipt was altered, or is not Waypost's.", "bad_signature");
    }
  }
  throw new BadReceipt("The receipt's header or claims cannot be read.", "malformed");
}

async function receiptKeys(keys: KeySet): Promise<Map<string, CryptoKey | Uint8Array>> {
  const { importJWK } = await jose();
  try {
    const jwks = isText(keys) ? JSON.parse(bare(keys)) : keys;
    const listed = new Map();
    for (const key of jwks.keys.filter(({ crv }: JsonObject) => crv === "P-256")) {
      listed.set(key.kid, await importJWK(key, "ES256"));
    }
    return listed;
  } catch {
    const detail = "`keys` is not a set of keys. Give the content of /.well-known/jwks.json.";
    throw new BadReceipt(detail, "bad_keys");
  }
}

async function parsed(receipt: unknown): Promise<{ signed: string; alg: string; kid: unknown }> {
  const { decodeProtectedHeader } = await jose();
  if (!isText(receipt) || !receipt.length) {
    throw new BadReceipt("There is no receipt. One is a line of text.", "malformed");
  }
  if (receipt.length > LONGEST) {
    throw new BadReceipt("This is over 1 MB, and no receipt is that long.", "malformed");
  }
  try {
    const signed = bare(receipt);
    const { alg, kid } = decodeProtectedHeader(signed);
    if (THREE_PARTS.test(signed) && typeof alg === "string") return { signed, alg, kid };
  } catch {
    // The next line says what is wrong.
  }
  throw new BadReceipt(
    "This is not a receipt: three parts in base64, joined by dots.",
    "malformed",
  );
}

export function isText(given: unknown): given is string | Uint8Array {
  return typeof given === "string" || isUint8Array(given);
}

/** Without the byte order mark and the line end that a file may have. */
export function bare(given: string | Uint8Array): string {
  if (typeof given === "string") return given.trim();
  // Windows PowerShell saves a command's output as UTF-16.
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[given.subarray(0, 2).join()];
  return new TextDecoder(encoding).decode(given).trim();
}
