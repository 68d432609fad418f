/** Requests and their retries. Each is safe to repeat, since a write names its key or its id. */

import timers from "node:timers/promises";
import { baseUrl, type Token, tokenSource } from "./address.ts";
import { changed, type LocalFile } from "./attachments.ts";
import { Busy, type Problem, Refused, refusal, Unavailable } from "./errors.ts";
import { parse, stringify } from "./exact.ts";
import type { Answer } from "./records.ts";

const PATIENCE_SECONDS = 120;
const ANSWER_WITHIN_SECONDS = 30;
// An attempt that carries a file is given longer, as if the network were this slow.
const SLOWEST_BYTES_A_SECOND = 100_000;
// Under the minute after which many proxies close a quiet connection.
const LONG_POLL_SECONDS = 50;
const FIRST_PAUSE_SECONDS = 0.25;
const LONGEST_PAUSE_SECONDS = 10;
// A timer that is set for longer fires at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface ClientOptions {
  /** The default is WAYPOST_URL. */
  url?: string | URL | undefined;
  /** The default is WAYPOST_TOKEN. */
  token?: Token | undefined;
  /** How long a call is tried again while Waypost is unavailable. The default is 120. */
  patienceSeconds?: number | undefined;
  /** Is told of outages, and of results that could not be reported. The default is `console`. */
  logger?: Logger | undefined;
  /** In place of the global one, for example to go through a proxy. */
  fetch?: typeof fetch | undefined;
}

export interface Logger {
  warn(message: string): void;
}

export interface Request {
  query?: Record<string, string>;
  body?: unknown;
  /** In place of `body`. */
  file?: LocalFile;
  /** The size of the file that the answer will be. */
  answerSize?: number;
  signal?: AbortSignal | undefined;
  /** Makes it a long-poll, which is held and tried again until this `now()` at the latest. */
  waitUntil?: number;
}

/** A response that has been read to its end. */
interface Reply {
  status: number;
  headers: Headers;
  bytes: Uint8Array;
  url: URL;
}

/** In seconds, by a clock that never goes back. */
export function now(): number {
  return performance.now() / 1000;
}

export function seconds(name: string, given: unknown): number {
  if (typeof given !== "number" || Number.isNaN(given)) {
    throw new TypeError(`Give \`${name}\` as a number of seconds.`);
  }
  return given;
}

export class Connection {
  readonly url: string;
  readonly logger: Logger;
  readonly #token: () => Promise<string>;
  readonly #patience: number;
  readonly #fetch: typeof fetch | undefined;

  constructor(options: ClientOptions) {
    this.url = baseUrl(options.url);
    this.logger = options.logger ?? console;
    this.#token = tokenSource(options.token);
    this.#patience = seconds("patienceSeconds", options.patienceSeconds ?? PATIENCE_SECONDS);
    this.#fetch = options.fetch;
  }

  async send(method: "GET" | "POST", path: string, request: Request): Promise<Answer> {
    return read(await this.#persist(method, path, request));
  }

  async download(path: string, size: number, signal: AbortSignal | undefined): Promise<Uint8Array> {
    const reply = await this.#persist("GET", path, { answerSize: size, signal });
    if (reply.status !== 200) throw refusalIn(reply);
    return reply.bytes;
  }

  async #persist(method: "GET" | "POST", path: string, request: Request): Promise<Reply> {
    const { signal, waitUntil, file } = request;
    const retryUntil = waitUntil ?? now() + this.#patience;
    const url = new URL(`${this.url}/api/v1/${path}`);
    url.search = String(new URLSearchParams(request.query));
    const body = file?.blob ?? (request.body === undefined ? null : stringify(request.body));
    const transfer = (file?.blob.size ?? request.answerSize ?? 0) / SLOWEST_BYTES_A_SECOND;

    for (let pause = FIRST_PAUSE_SECONDS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_SECONDS)) {
      const wait = Math.max(0, Math.min(LONG_POLL_SECONDS, (waitUntil ?? 0) - now()));
      if (waitUntil !== undefined) url.searchParams.set("wait", wait.toFixed(3));
      const outcome = await this.#attempt(url, { method, body }, wait + transfer, signal);
      if (!(outcome instanceof Unavailable) && !isPassing(outcome)) return outcome;
      if (file && !(await isReadable(file.blob))) throw changed(file);
      const askedFor = outcome instanceof Unavailable ? 0 : retryAfter(outcome);
      const failure = outcome instanceof Unavailable ? outcome : failureIn(outcome, askedFor);
      const left = retryUntil - now();
      if (left <= askedFor) throw failure;
      if (pause === FIRST_PAUSE_SECONDS) {
        this.logger.warn(`The call will be tried again. ${failure.message}`);
      }
      await rest(Math.max(askedFor, Math.min(pause * (0.5 + Math.random() / 2), left)), signal);
    }
  }

  async #attempt(
    url: URL,
    init: RequestInit,
    extraSeconds: number,
    signal: AbortSignal | undefined,
  ): Promise<Reply | Unavailable> {
    const token = await this.#token();
    signal?.throwIfAborted();
    const attempt = new AbortController();
    const abort = () => attempt.abort(new Error("No answer came in time."));
    const timer = setTimeout(abort, (ANSWER_WITHIN_SECONDS + extraSeconds) * 1000);
    const isFile = init.body instanceof Blob;
    const type = isFile ? "application/octet-stream" : "application/json";
    try {
      const response = await (this.#fetch ?? fetch)(url, {
        ...init,
        headers: { Authorization: `Bearer ${token}`, "Content-Type": type },
        // A redirect could take the token and the draft elsewhere.
        redirect: "manual",
        // With any other settings, fetch keeps a copy of the whole body in memory.
        ...(isFile && { redirect: "error", window: null }),
        signal: signal ? AbortSignal.any([signal, attempt.signal]) : attempt.signal,
      });
      const bytes = new Uint8Array(await response.arrayBuffer());
      return { status: response.status, headers: response.headers, bytes, url };
    } catch (error) {
      signal?.throwIfAborted();
      if (causeOf(error) === "unexpected redirect") throw notWaypost(`A redirect from ${url}`);
      return new Unavailable(`Waypost is unavailable at ${this.url}. ${causeOf(error)}`);
    } finally {
      clearTimeout(timer);
    }
  }
}

async function rest(seconds: number, signal: AbortSignal | undefined): Promise<void> {
  try {
    await timers.setTimeout(Math.min(seconds * 1000, LONGEST_TIMER_MS), undefined, { signal });
  } finally {
    // As fetch does, it throws the caller's own reason.
    signal?.throwIfAborted();
  }
}

/** Node refuses to read a path's Blob once its file has changed. */
function isReadable(blob: Blob): Promise<boolean> {
  return blob
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => true,
      () => false,
    );
}

/** fetch says only "fetch failed", and keeps the cause inside. */
function causeOf(error: unknown): string {
  if (error instanceof AggregateError) return error.errors.map(causeOf).join(", ");
  if (!(error instanceof Error)) return String(error);
  return error.cause ? causeOf(error.cause) : error.message;
}

function isPassing({ status }: Reply): boolean {
  return status === 408 || status === 429 || status >= 500;
}

function retryAfter({ headers }: Reply): number {
  const header = headers.get("Retry-After") ?? "";
  if (/^\d+$/.test(header)) return Number(header);
  const at = header.endsWith("GMT") ? Date.parse(header) : Number.NaN;
  return Math.max(0, (at - Date.now()) / 1000 || 0);
}

function failureIn(reply: Reply, retryAfter: number): Unavailable {
  const problem = problemIn(reply);
  if (reply.status === 429 && problem?.code === "busy") {
    return new Busy(`Waypost is busy. ${problem.detail}`, problem.limit ?? "", retryAfter);
  }
  const cause = problem?.detail ?? `HTTP ${reply.status} from ${reply.url}.`;
  return new Unavailable(`Waypost is unavailable. ${cause}`);
}

function read(reply: Reply): Answer {
  const answer = reply.status < 300 && objectIn(reply, "application/json");
  // Each of Waypost's answers is a page, a file, a receipt or a record with a key. No other may pass.
  if (answer && ["results", "sha256", "receipt", "key"].some((name) => name in answer))
    return answer;
  throw refusalIn(reply);
}

function refusalIn(reply: Reply): Refused {
  const problem = problemIn(reply);
  if (problem) return refusal(reply.status, problem);
  return notWaypost(`HTTP ${reply.status} from ${reply.url}`, reply.status);
}

function notWaypost(answer: string, status = 0): Refused {
  const advice = "Check its address, and any proxy in between.";
  return new Refused(`${answer} is not an answer of Waypost's. ${advice}`, status);
}

function problemIn(reply: Reply): Problem | undefined {
  // A proxy may give this type to anything.
  const body = objectIn(reply, "application/problem+json");
  return body && "code" in body && "detail" in body ? (body as Problem) : undefined;
}

function objectIn({ headers, bytes }: Reply, mediaType: string): Answer | undefined {
  if (headers.get("Content-Type")?.split(";")[0] !== mediaType) return undefined;
  try {
    return Object(parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
