/**
 * A turn is one stretch of a framework's own loop, between two pauses. A reviewed tool runs only
 * inside one, and only for a call that Waypost approved, whatever the framework was told.
 */

import { AsyncLocalStorage } from "node:async_hooks";
import type { Client, Report } from "../client.ts";
import { WaypostError } from "../errors.ts";
import { same } from "../exact.ts";
import type { Approval, Approved } from "../records.ts";
import { asEdited, type Parse } from "./arguments.ts";
import { dataOf, type Review, type ToolCall } from "./calls.ts";
import * as messages from "./messages.ts";
import { NotRun, type Permit, redeem, report } from "./permits.ts";

/** Waypost cannot guard this tool or this use of it, so the call was not run. */
export class Unguarded extends WaypostError {
  override name = "Unguarded";
}

/** The property under which a reviewed tool keeps its `Gate`. It survives copying the tool. */
export const GATE = Symbol("waypost.gate");

export interface Gate {
  readonly review: Review;
  readonly parse: Parse;
}

export function gateOf(tool: object | undefined): Gate | undefined {
  return (tool as { [GATE]?: Gate } | undefined)?.[GATE];
}

/** A call that has a yes, which is not redeemed yet. `id` is the model's. */
export interface Granted {
  readonly id: string;
  readonly gate: Gate;
  readonly call: ToolCall;
  readonly approval: Approval;
  readonly decision: Approved;
}

/** The framework's wish to run a tool. */
export interface Attempt {
  readonly id: string;
  readonly gate: Gate;
  readonly input: unknown;
  readonly signal: AbortSignal | undefined;
  needsApproval(): boolean | PromiseLike<boolean>;
}

/** Run the tool with `input`, and then call `end` once. */
export interface Execution {
  readonly input: unknown;
  readonly note: string;
  end(failure?: { error: unknown }): Promise<void>;
}

// Tools are shared by all runs, so what belongs to one run travels with its calls.
const current = new AsyncLocalStorage<Turn>();

export function currentTurn(): Turn | undefined {
  return current.getStore();
}

/** Throws `NotRun` for the model. Any other error also ends the turn. */
export async function begin(attempt: Attempt): Promise<Execution> {
  return currentTurn()?.begin(attempt) ?? unreviewed(attempt);
}

export class Turn {
  readonly notRun: NotRun[] = [];
  /** What ran in place of the model's arguments, by the call's id. */
  readonly edits = new Map<string, Execution>();
  readonly #client: Client;
  readonly #granted: Granted[];
  readonly #stop = new AbortController();
  #running = 0;
  #failure: { error: unknown } | undefined;

  constructor(client: Client, granted: Granted[]) {
    this.#client = client;
    this.#granted = [...granted];
  }

  /** Frameworks turn a tool's error into a message and go on. This throws it all the same. */
  async run<Result>(advance: (stop: AbortSignal) => Promise<Result>): Promise<Result> {
    try {
      return await current.run(this, advance, this.#stop.signal);
    } finally {
      this.#granted.length = 0;
      this.#throwIfFailed();
    }
  }

  throwIfStopped(): void {
    this.#stop.signal.throwIfAborted();
  }

  #throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }

  async begin(attempt: Attempt): Promise<Execution> {
    this.#running++;
    try {
      this.#throwIfFailed();
      const granted = this.#take(attempt);
      const execution = await (granted ? this.#redeem(granted, attempt) : unreviewed(attempt));
      if (execution.note) this.edits.set(attempt.id, execution);
      else this.edits.delete(attempt.id);
      return { ...execution, end: (how) => execution.end(how).finally(() => this.#leave()) };
    } catch (error) {
      if (error instanceof NotRun) this.notRun.push(error);
      else this.#failure ??= { error };
      this.#leave();
      throw error;
    }
  }

  #take({ id, gate, input }: Attempt): Granted | undefined {
    const index = this.#granted.findIndex(
      (each) => each.id === id && each.gate === gate && same(each.call.arguments, input),
    );
    return index < 0 ? undefined : this.#granted.splice(index, 1)[0];
  }

  async #redeem({ call, approval, decision }: Granted, attempt: Attempt): Promise<Execution> {
    const permit = await redeem(this.#client, call, approval, decision, attempt);
    const tell = (said: Report) => report(this.#client, approval, said);
    const input = await inputFor(permit, call, attempt).catch(async (error) => {
      await tell({ result: "failed", detail: `It was not run. ${messages.wordsOf(error)}` });
      attempt.signal?.throwIfAborted();
      const words = messages.unusableEdit(call.arguments, permit.call.arguments, error);
      throw new NotRun(words, "invalid", approval);
    });
    // A copy, because the tool may change its input.
    const executed = { ...dataOf(call), arguments: structuredClone(input) };
    const end: Execution["end"] = (failure) =>
      failure
        ? tell({ result: "failed", detail: messages.wordsOf(failure.error), executed })
        : tell({ result: "done", executed });
    return { input, note: permit.note, end };
  }

  /** A failure stops the framework only when no call is under way, so that none is cut in two. */
  #leave(): void {
    this.#running--;
    if (this.#failure && this.#running === 0) this.#stop.abort(this.#failure.error);
  }
}

async function inputFor(permit: Permit, asked: ToolCall, attempt: Attempt): Promise<unknown> {
  const isEdited = !same(permit.call.arguments, asked.arguments);
  const input = isEdited
    ? await asEdited(permit.call.arguments, attempt.gate.parse)
    : attempt.input;
  attempt.signal?.throwIfAborted();
  return input;
}

async function unreviewed(attempt: Attempt): Promise<Execution> {
  if (await attempt.needsApproval()) {
    throw new Unguarded(
      `The call ${attempt.id} was not run, because Waypost has not approved it. ` +
        "Run the agent with runReviewed, and let nothing else answer for a reviewed tool.",
    );
  }
  return { input: attempt.input, note: "", end: async () => {} };
}
