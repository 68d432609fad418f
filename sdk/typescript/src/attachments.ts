/** Files for reviewers to see: checking what a caller gave, before any of it is sent. */

import { createHash } from "node:crypto";
import { Invalid, KeyReused } from "./errors.ts";
import type { Approval, Attachment } from "./records.ts";

const LARGEST_FILE = 25 * 2 ** 20;
const MOST_FILES = 20;
const LONGEST_NAME = 255;
const DEFAULT_NAME = "attachment";
const TEXT_HINT = " A string is a path. To attach text, use Buffer.from(text).";

/** A string is always a path, and so is a `file:` URL. A `File` brings its name. */
export type Content = string | URL | Uint8Array | ArrayBuffer | Blob;
export type Uploadable = Content | { readonly name: string; readonly content: Content };
export type Attachable = Uploadable | Attachment;

/** One that is within Waypost's limits. A path's `blob` is read from the disk at each use. */
export interface LocalFile {
  readonly name: string;
  readonly sha256: string;
  readonly blob: Blob;
}

/** In the order given. A file that is given twice counts once. */
export async function checked(given: unknown): Promise<(LocalFile | Attachment)[]> {
  const items = listed(given);
  const files = new Map<string, LocalFile | Attachment>();
  for (const item of items) {
    const file = isUploaded(item) ? item : await localFile(item);
    files.set(identity(file), file);
    if (files.size > MOST_FILES) {
      throw invalid(`An approval takes at most ${MOST_FILES} files, not ${items.length}.`);
    }
  }
  return [...files.values()];
}

export async function localFile(item: unknown): Promise<LocalFile> {
  const named = Object(item);
  const content: unknown = "content" in named ? named.content : item;
  const path = await pathOf(content);
  const hint = typeof named.content === "string" ? TEXT_HINT : "";
  const blob = path === undefined ? blobOf(content) : await opened(path, hint);
  const name = lastPart(String(named.name ?? path ?? DEFAULT_NAME));
  const label = quoted(path ?? name);
  if (!blob.size) throw invalid(`${label} is empty.`);
  if (blob.size > LARGEST_FILE) {
    const limit = `A file may be 25 MB (${LARGEST_FILE.toLocaleString("en")} bytes) at most.`;
    const detail = `${label} has ${blob.size.toLocaleString("en")} bytes. ${limit}`;
    throw invalid(detail, 413, "too_large");
  }
  const digest = createHash("sha256");
  await reading(label, async () => {
    for await (const chunk of blob.stream()) digest.update(chunk);
  });
  return { name, blob, sha256: digest.digest("hex") };
}

/**
 * Throws `KeyReused` if a yes to `approval` would be taken for files that it does not have.
 * A path that is gone is no obstacle: nobody can act on it, and Waypost has what was seen.
 */
export async function checkUnchanged(approval: Approval, given: unknown): Promise<void> {
  if (approval.decision?.approved === false || approval.use) return;
  const present = [];
  for (const item of listed(given)) if (!(await isGone(item))) present.push(item);
  const seen = new Set(approval.attachments?.map(identity));
  const other = (await checked(present)).find((file) => !seen.has(identity(file)));
  if (!other) return;
  const detail =
    `${quoted(other.name)} is new or has changed since ${approval.url} was asked, so that ` +
    "approval does not count for it. Put back the file that was attached, or ask anew.";
  throw new KeyReused(detail, 422, "key_reused", { "/attachments": detail });
}

export function changed({ name }: LocalFile): Invalid {
  return invalid(`${quoted(name)} changed while it was being sent.`);
}

/** Waypost's refusal of an upload, as one that names the file. */
export function refused({ name }: LocalFile, error: unknown): unknown {
  if (!(error instanceof Invalid)) return error;
  return invalid(`${quoted(name)} was refused. ${error.message}`, error.status, error.code);
}

function listed(given: unknown): unknown[] {
  return Array.isArray(given) ? given : given === undefined || given === null ? [] : [given];
}

function identity({ name, sha256 }: LocalFile | Attachment): string {
  return `${sha256}/${name}`;
}

function isUploaded(item: unknown): item is Attachment {
  return ["id", "name", "sha256"].every((field) => typeof Object(item)[field] === "string");
}

async function pathOf(content: unknown): Promise<string | undefined> {
  if (!(content instanceof URL)) return typeof content === "string" ? content : undefined;
  const { fileURLToPath } = await import("node:url");
  return reading(quoted(content.href), () => fileURLToPath(content));
}

function blobOf(content: unknown): Blob {
  if (content instanceof Blob) return content;
  if (content instanceof ArrayBuffer || content instanceof Uint8Array) return new Blob([content]);
  throw invalid(
    "An attachment is a path, bytes, a Blob, { name, content }, or what upload() returned. " +
      `This ${content?.constructor?.name ?? content} is none of those.`,
  );
}

async function opened(path: string, hint: string): Promise<Blob> {
  const { openAsBlob, promises: files } = await import("node:fs");
  if (!(await reading(quoted(path), () => files.stat(path), hint)).isFile()) {
    throw invalid(`${quoted(path)} is a folder, a pipe or a device, and not a file.`);
  }
  return reading(quoted(path), async () => {
    // A Blob's own error does not say why it cannot be read.
    await files.access(path, files.constants.R_OK);
    return openAsBlob(await files.realpath(path));
  });
}

async function isGone(item: unknown): Promise<boolean> {
  const path = await pathOf(Object(item).content ?? item);
  return path !== undefined && !(await import("node:fs")).existsSync(path);
}

async function reading<T>(label: string, read: () => T | Promise<T>, hint = ""): Promise<T> {
  try {
    return await read();
  } catch (error) {
    // After a comma, Node repeats the path.
    const cause = String(Object(error).message).split(",")[0];
    throw invalid(`${label} cannot be read: ${cause}.${hint}`);
  }
}

/** The name as Waypost keeps it. */
function lastPart(name: string): string {
  const last = name.toWellFormed().split(/[/\\]/).at(-1)?.trim().normalize("NFC") ?? "";
  if (/^\.*$|[\p{Cc}\p{Zl}\p{Zp}]/u.test(last) || [...last].length > LONGEST_NAME) {
    const rule = `one line of 1 to ${LONGEST_NAME} characters, such as receipt.jpg`;
    throw invalid(`${quoted(name)} cannot name a file. A name is ${rule}.`);
  }
  return last;
}

/** A long one is likely to be a file's text, given in place of its path. */
function quoted(path: string): string {
  const isShort = path.length <= LONGEST_NAME;
  return JSON.stringify(isShort ? path : `${path.slice(0, 60)}…${path.slice(-60)}`);
}

function invalid(detail: string, status = 400, code = "invalid"): Invalid {
  return new Invalid(detail, status, code, { "/attachments": detail });
}
