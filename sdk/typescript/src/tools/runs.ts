/** An agent's run: it pauses at reviewed calls, is saved, and goes on when all have a decision. */

import type { Client } from "../client.ts";
import { now, seconds } from "../connection.ts";
import { Erased, StillWaiting, WaypostError } from "../errors.ts";
import { same } from "../exact.ts";
import type { Approval } from "../records.ts";
import { plain } from "./arguments.ts";
import { dataOf, type ToolCall } from "./calls.ts";
import * as messages from "./messages.ts";
import { ask, checkFiles, erased, NotRun, refusal } from "./permits.ts";
import { type Gate, type Granted, Turn } from "./turns.ts";

const MOST_TURNS = 50;

export interface RunOptions<Input> {
  client: Client;
  /** Your id for this run or conversation. No other may have it. */
  runId: string;
  /** What `save` was last given. Without it, the run starts. */
  state?: string | null | undefined;
  /** The first message, or a further one for a run that has finished. */
  input?: Input | undefined;
  /** Keeps the state. It is awaited before anyone is asked, and when the run finishes. */
  save(state: string): unknown;
  /** How long to wait for decisions, in all. The default is 0. */
  waitSeconds?: number | undefined;
  /** How often the agent may go on without a wait, as when rules decide. The default is 50. */
  maxTurns?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface RunOutcome<Result> {
  readonly status: "waiting" | "finished";
  /** The framework's latest result. Undefined if the agent had nothing to do this time. */
  readonly result: Result | undefined;
  /** The approvals that it is waiting for. */
  readonly pending: Approval[];
  /** The calls that were not run this time, and why. */
  readonly notRun: NotRun[];
}

/** A call at which the framework paused. */
export interface Paused extends Omit<ToolCall, "arguments"> {
  readonly id: string;
  readonly gate: Gate;
  /** Which pause of the run this is. Two resumes of one state agree on it. */
  readonly position: number;
  /** What the tool would receive. It throws if the model's arguments are not valid. */
  input(): Promise<unknown>;
}

/** What an adapter makes of its framework's state. */
export interface Conversation<Input, Result> {
  paused(): Promise<Paused[]>;
  add(input: Input): void;
  /** `refusals` has, for each paused call, words for the model, or undefined to let it go on. */
  advance(refusals: (string | undefined)[], signal: AbortSignal): Promise<Result>;
  serialize(): string;
}

export type Open<Input, Result> = (saved?: string) => Promise<Conversation<Input, Result>>;

type Asked = Omit<Granted, "decision">;

export async function drive<Input, Result>(
  framework: string,
  open: Open<Input, Result>,
  options: RunOptions<Input>,
): Promise<RunOutcome<Result>> {
  check(options);
  const { client, runId, state, input, signal, maxTurns = MOST_TURNS } = options;
  const until = now() + seconds("waitSeconds", options.waitSeconds ?? 0);
  const conversation = await open(state == null ? undefined : unpack(state, framework, runId));
  const save = async () =>
    options.save(JSON.stringify({ framework, runId, saved: conversation.serialize() }));
  if (input !== undefined) {
    if ((await conversation.paused()).length) {
      throw new WaypostError(`The run ${runId} is paused. Resume it without \`input\` first.`);
    }
    conversation.add(input);
    if ((await conversation.paused()).length) await save();
  }

  const notRun: NotRun[] = [];
  let result: Result | undefined;
  for (let turns = 0, isDue = input !== undefined; ; turns++, isDue = false) {
    const paused = await conversation.paused();
    if (!paused.length && !isDue) return { status: "finished", result, pending: [], notRun };
    // A framework's own limit on steps starts again after each pause.
    if (turns >= maxTurns) {
      throw new WaypostError(`The run ${runId} went on ${turns} times, which is its \`maxTurns\`.`);
    }
    let asked = await askAbout(paused, options);
    if (pendingIn(asked).length && now() < until) {
      asked = await waitFor(asked, until, options);
      turns = 0;
    }
    const pending = pendingIn(asked);
    if (pending.length) return { status: "waiting", result, pending, notRun };

    const answers = await Promise.all(asked.map((each) => answerTo(each, client)));
    const refusals = answers.map((each) => (each instanceof NotRun ? each.message : undefined));
    const turn = new Turn(client, answers.filter(isGranted));
    result = await turn.run((stop) =>
      conversation.advance(refusals, signal ? AbortSignal.any([signal, stop]) : stop),
    );
    // A stream that was cut short ends without an error.
    signal?.throwIfAborted();
    notRun.push(...answers.filter((each) => each instanceof NotRun), ...turn.notRun);
    await save();
  }
}

function check(options: RunOptions<unknown>): void {
  const { client, runId, state, input, save, waitSeconds, maxTurns, signal, ...unknown } = options;
  const [name] = Object.keys(unknown);
  if (name) throw new TypeError(`runReviewed has no option \`${name}\`.`);
  if (!client) throw new TypeError("Give `client`, which is Waypost's `Client`.");
  if (typeof runId !== "string" || !runId.trim()) {
    throw new TypeError("Give `runId`: text that no other run has.");
  }
  if (typeof save !== "function") throw new TypeError("Give `save`, which keeps the run's state.");
  if (state == null && input === undefined) {
    throw new TypeError("Give `input` to start a run, or `state` to resume one.");
  }
}

function unpack(state: string, framework: string, runId: string): string {
  let packed: Record<string, unknown> = {};
  try {
    packed = Object(JSON.parse(String(state).trim()));
  } catch {
    // The next line says what is wrong.
  }
  if (packed.framework !== framework || typeof packed.saved !== "string") {
    throw new TypeError(`\`state\` is not the text that waypost-client/${framework} saved.`);
  }
  if (packed.runId !== runId) {
    throw new TypeError(`\`state\` belongs to the run ${packed.runId}, not to ${runId}.`);
  }
  return packed.saved;
}

async function askAbout(paused: Paused[], options: RunOptions<unknown>) {
  const { client, runId } = options;
  const asked: (Asked | NotRun)[] = [];
  const earlier: ToolCall[] = [];
  for (const { id, gate, position, input, ...about } of paused) {
    const call = await input()
      .then((received) => ({ ...about, arguments: plain(received) }))
      .catch((error) => new NotRun(messages.invalid(error), "invalid", null));
    if (call instanceof NotRun) {
      asked.push(call);
      continue;
    }
    const twins = earlier.filter((each) => same(dataOf(each), dataOf(call))).length;
    earlier.push(call);
    // Not the model's id: two resumes of one state get different ids for the next call, and
    // would each be given an approval for it.
    const scope = [runId, position, twins];
    const approval = await ask(client, call, scope, { run: runId, ...gate.review }, options);
    asked.push(approval instanceof NotRun ? approval : { id, gate, call, approval });
  }
  return asked;
}

async function waitFor(asked: (Asked | NotRun)[], until: number, options: RunOptions<unknown>) {
  const { client, signal } = options;
  const latest = [...asked];
  for (const [index, each] of asked.entries()) {
    if (each instanceof NotRun) continue;
    try {
      const timeoutSeconds = Math.max(0, until - now());
      const decision = await client.wait(each.approval, { timeoutSeconds, signal });
      const approval = { ...each.approval, status: decision.outcome, decision };
      latest[index] = { ...each, approval };
    } catch (error) {
      if (error instanceof Erased) {
        latest[index] = erased(await client.get(each.approval, { signal }));
      } else if (!(error instanceof StillWaiting)) throw error;
    }
  }
  for (const each of latest) {
    if (!(each instanceof NotRun)) await checkFiles(each.call, each.gate.review, each.approval);
  }
  return latest;
}

function pendingIn(asked: (Asked | NotRun)[]): Approval[] {
  return asked.flatMap(({ approval }) => (approval && !approval.decision ? [approval] : []));
}

async function answerTo(asked: Asked | NotRun, client: Client): Promise<Granted | NotRun> {
  if (asked instanceof NotRun) return asked;
  const { decision } = asked.approval;
  if (!decision) throw new StillWaiting(asked.approval);
  return decision.approved ? { ...asked, decision } : refusal(client, asked.approval, decision);
}

function isGranted(answer: Granted | NotRun): answer is Granted {
  return !(answer instanceof NotRun);
}
