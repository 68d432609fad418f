/** Scripted agents with a reviewed refund, and the store in which their runs pause. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { type Approval, Client } from "../../src/index.ts";
import type { Arguments } from "../../src/tools/calls.ts";
import type { RunOptions } from "../../src/tools/runs.ts";
import { vote, waypost } from "../support/site.ts";
import type { Script, ScriptedCall, ScriptedTool, Subject } from "./script.ts";

export function refund(amount: unknown, id = "call-1"): ScriptedCall {
  return { id, tool: "refund", input: { amount } };
}

export function edit(approval: Approval, edited: object): Promise<void> {
  const data = { ...Object(approval.draft.data), arguments: edited };
  return vote(approval, "approve", { draft: { data } });
}

/** The options of one run, whose state is kept in memory. */
export class Store {
  readonly runId = randomUUID();
  state: string | undefined;

  get options() {
    const save = (state: string) => {
      this.state = state;
    };
    const from = this.state ? { state: this.state } : { input: "Refund order 1042." };
    return { client: waypost, runId: this.runId, save, ...from };
  }

  /** Oldest first. */
  async approvals(): Promise<Approval[]> {
    return (await waypost.approvals({ run: this.runId })).reverse();
  }

  async latest(): Promise<Approval> {
    const approval = (await this.approvals()).at(-1);
    assert(approval, "Nobody was asked.");
    return approval;
  }
}

/** A client whose requests fail, if `isLost` says so. */
export function losing(isLost: (url: string) => boolean, warnings: string[] = []): Client {
  return new Client({
    patienceSeconds: 0,
    logger: { warn: (words) => warnings.push(words) },
    fetch: (url, init) => (isLost(String(url)) ? Promise.reject(new Error()) : fetch(url, init)),
  });
}

/**
 * A client for which the approval gets a yes, and reads as erased from the first request that has
 * `text` in its address. test_erasure.py has a real erasure, which cannot be timed so exactly.
 */
export function erasingAt(text: string, approval: Approval): Client {
  let isErased = false;
  return new Client({
    async fetch(url, init) {
      const path = String(url);
      isErased ||= path.includes(text);
      const isDue = isErased || path.includes("wait=");
      if (isDue && !(await waypost.get(approval)).decision) await vote(approval);
      if (!isErased) return fetch(url, init);
      if (path.endsWith("/redeem")) {
        const headers = { "Content-Type": "application/problem+json" };
        return Response.json({ code: "erased", detail: "Erased." }, { status: 410, headers });
      }
      const { raw } = await waypost.get(approval);
      const decision = { ...Object(raw.decision), draft: null };
      const left = { ...raw, draft: null, decision, erased_at: new Date() };
      return Response.json(path.includes("key=") ? { results: [left] } : left);
    },
  });
}

export type Agents = ReturnType<typeof agents>;

export function agents(subject: Subject) {
  return (script: Script, own: Partial<ScriptedTool> = {}) => {
    const [ran, lookedUp, store] = [[] as Arguments[], [] as Arguments[], new Store()];
    const tools = {
      refund: {
        schema: z.object({ amount: z.number() }),
        review: { editable: true },
        ...own,
        execute(input: Arguments) {
          ran.push({ ...input });
          return own.execute ? own.execute(input) : "Refunded.";
        },
      },
      look_up: { schema: z.object({}), execute: (input: Arguments) => lookedUp.push(input) },
    };
    let told = () => "";
    // Each time with a new agent, as in a new process.
    const advance = (options: Partial<RunOptions<string>> = {}) => {
      const agent = subject(tools, script);
      told = agent.told;
      return agent.run({ ...store.options, ...options });
    };
    const pause = async () => {
      assert.equal((await advance()).status, "waiting");
      return store.latest();
    };
    return { ran, lookedUp, store, advance, pause, told: () => told() };
  };
}
