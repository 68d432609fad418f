/** An agent with a scripted model, described in the same way for every framework. */

import type { z } from "zod";
import type { Arguments, Review } from "../../src/tools/calls.ts";
import type { RunOptions, RunOutcome } from "../../src/tools/runs.ts";

export interface ScriptedCall {
  id: string;
  tool: string;
  /** As text, it reaches the framework with every digit. */
  input: string | object;
}

/** The calls of each of the model's turns. A turn without calls, or past the end, says "Done." */
export type Script = ScriptedCall[][];

export interface ScriptedTool {
  schema: z.ZodObject;
  execute(input: Arguments): unknown;
  needsApproval?(input: Arguments): boolean;
  /** Without it, the tool is not a reviewed one. */
  review?: Review;
}

export interface ScriptedAgent {
  run(options: RunOptions<string>): Promise<RunOutcome<unknown>>;
  /** What the model was told about its calls, when it was last asked. */
  told(): string;
}

export type Subject = (tools: Record<string, ScriptedTool>, script: Script) => ScriptedAgent;

export const DESCRIPTION = "Pay money back to a customer.";

export function asText({ input }: ScriptedCall): string {
  return typeof input === "string" ? input : JSON.stringify(input);
}
