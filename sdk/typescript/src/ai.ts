/** Approvals for the tools of Vercel's AI SDK, versions 6 and 7. */

import {
  asSchema,
  type InferToolInput,
  type ModelMessage,
  type Tool,
  type ToolApprovalRequest,
  type ToolCallPart,
  type ToolResultPart,
  type ToolSet,
} from "ai";
import { WaypostError } from "./errors.ts";
import { asReceived } from "./tools/arguments.ts";
import type { Review } from "./tools/calls.ts";
import { wordsOf } from "./tools/messages.ts";
import { type Conversation, drive, type RunOptions, type RunOutcome } from "./tools/runs.ts";
import { begin, currentTurn, GATE, type Gate, gateOf, Unguarded } from "./tools/turns.ts";

export type { Review, ToolCall } from "./tools/calls.ts";
export { NotRun } from "./tools/permits.ts";
export type { RunOutcome } from "./tools/runs.ts";
export { Unguarded } from "./tools/turns.ts";

type Input = string | ModelMessage[];
type Output = ToolResultPart["output"];
type Options = Parameters<NonNullable<Tool["execute"]>>[1];
type Later<T> = T | PromiseLike<T>;

/** What `generateText`, `streamText` and an agent's `generate` and `stream` all give. */
interface Generated {
  readonly finishReason: Later<string>;
  readonly responseMessages?: Later<ModelMessage[]>;
  readonly response: Later<{ messages: ModelMessage[] }>;
}

export interface ReviewedRun<Result> extends RunOptions<Input> {
  /** The same tools that `generate` gives to the model. */
  tools: ToolSet;
  /** Calls the SDK, and passes all of `turn` on to it. */
  generate(turn: { messages: ModelMessage[]; abortSignal: AbortSignal }): Later<Result>;
}

/** A copy of the tool that runs only with Waypost's approval. */
export function reviewedTool<T extends Tool>(tool: T, review: Review<InferToolInput<T>> = {}): T {
  const original: Tool = tool;
  const { execute, needsApproval } = original;
  if (!execute) {
    throw new Unguarded(
      "A reviewed tool needs `execute`. Waypost cannot guard one that a provider or a browser runs.",
    );
  }
  if (gateOf(tool)) throw new TypeError("This tool is reviewed already.");
  const gate: Gate = { review: review as Review, parse: (sent) => validated(original, sent) };
  const isNeeded = typeof needsApproval === "function" ? needsApproval : () => true;

  const outputs = async function* (sent: unknown, options: Options) {
    const { input, note, end } = await begin({
      gate,
      id: options.toolCallId,
      input: sent,
      signal: options.abortSignal,
      needsApproval: () => isNeeded(sent, options),
    });
    let failure: { error: unknown } | undefined = { error: "It was stopped before its end." };
    try {
      const output = execute.call(tool, input, options);
      if (Symbol.asyncIterator in Object(output)) yield* output;
      else yield await output;
      failure = undefined;
    } catch (error) {
      failure = { error };
      throw note ? new Error(`${note}\n${wordsOf(error)}`, { cause: error }) : error;
    } finally {
      await end(failure);
    }
  };

  const toModelOutput: Tool["toModelOutput"] = async (ran) => {
    const edit = currentTurn()?.edits.get(ran.toolCallId);
    const own = await original.toModelOutput?.(edit ? { ...ran, input: edit.input } : ran);
    const output = own ?? asOutput(ran.output);
    return edit ? withNote(edit.note, output) : output;
  };

  // The SDK sends each value of a generator to the user as a preliminary result.
  const streams = execute.constructor.name === "AsyncGeneratorFunction";
  return {
    ...tool,
    [GATE]: gate,
    needsApproval: isNeeded,
    execute: streams ? outputs : (sent: unknown, options: Options) => last(outputs(sent, options)),
    toModelOutput,
  };
}

/** Starts or resumes a run, and takes it as far as the decisions allow. */
export function runReviewed<Result extends Generated>(
  run: ReviewedRun<Result>,
): Promise<RunOutcome<Result>> {
  const { tools, generate, ...shared } = run;
  return drive("ai", async (saved = "[]") => conversation(run, JSON.parse(saved, revived)), shared);
}

function conversation<Result extends Generated>(
  { tools, generate }: ReviewedRun<Result>,
  messages: ModelMessage[],
): Conversation<Input, Result> {
  return {
    add(input) {
      const added: Input = typeof input === "string" ? [{ role: "user", content: input }] : input;
      messages.push(...added);
    },

    async paused() {
      const position = messages.filter(isPause).length;
      const calls = openRequests(messages).map(async ({ request, call }) => {
        const tool = Object.hasOwn(tools, call.toolName) ? tools[call.toolName] : undefined;
        const gate = gateOf(tool);
        if (!tool || !gate || call.providerExecuted) {
          throw new Unguarded(
            `The tool ${call.toolName} asks for approval, but is not a reviewedTool in \`tools\`.`,
          );
        }
        return {
          id: call.toolCallId,
          tool: call.toolName,
          description: typeof tool.description === "string" ? tool.description : "",
          schema: { ...(await asSchema(tool.inputSchema).jsonSchema) },
          gate,
          position,
          async input() {
            // Stored messages hide that a schema gave, say, a Date, which could not be resumed.
            const sent = "inputSchemaInput" in request ? request.inputSchemaInput : call.input;
            await asReceived(sent, gate.parse);
            return call.input;
          },
        };
      });
      return Promise.all(calls);
    },

    async advance(refusals, abortSignal) {
      const answered = withAnswers(messages, refusals);
      const result = await generate({ messages: [...answered], abortSignal });
      // A stream ends quietly after a provider's error, and the run would pass for finished.
      if ((await result.finishReason) === "error") {
        throw new WaypostError("The model failed before the agent paused or finished.");
      }
      const added = (await result.responseMessages) ?? (await result.response).messages;
      // As another process would read them, so that a run is the same with a pause and without.
      messages = JSON.parse(JSON.stringify([...answered, ...added], stored), revived);
      return result;
    },

    serialize: () => JSON.stringify(messages, stored),
  };
}

function isPause({ content }: ModelMessage): boolean {
  return Array.isArray(content) && content.some(({ type }) => type === "tool-approval-request");
}

/** The requests of the model's last step whose calls have no result. Any answer is ignored. */
function openRequests(
  messages: ModelMessage[],
): { request: ToolApprovalRequest; call: ToolCallPart }[] {
  const step = messages.findLastIndex(({ role }) => role !== "tool");
  if (messages[step]?.role !== "assistant") return [];
  const parts = messages
    .slice(step)
    .flatMap(({ content }) => (typeof content === "string" ? [] : [...content]));
  const requests = byCall(parts.filter((part) => part.type === "tool-approval-request"));
  const results = byCall(parts.filter((part) => part.type === "tool-result"));
  const calls = [...byCall(parts.filter((part) => part.type === "tool-call")).values()].filter(
    (call) => !results.has(call.toolCallId),
  );
  const open = calls.flatMap((call) => {
    const request = requests.get(call.toolCallId);
    return request ? [{ request, call }] : [];
  });
  const other = calls.find((call) => !requests.has(call.toolCallId) && !call.providerExecuted);
  if (other && open.length) {
    // The SDK would run the approved calls, and then throw for want of this one's result.
    throw new Unguarded(
      `The tool ${other.toolName} has no result, so the reviewed calls beside it cannot go on.`,
    );
  }
  return open;
}

function byCall<Part extends { toolCallId: string }>(parts: Part[]): Map<string, Part> {
  return new Map(parts.map((part) => [part.toolCallId, part]));
}

/** Waypost's answers, in place of any that came with the messages. */
function withAnswers(messages: ModelMessage[], refusals: (string | undefined)[]): ModelMessage[] {
  const answers = openRequests(messages).map(({ request: { approvalId } }, index) => ({
    type: "tool-approval-response" as const,
    approvalId,
    approved: refusals[index] === undefined,
    reason: refusals[index],
  }));
  // The SDK reads answers from the last message only.
  return answers.length ? [...messages, { role: "tool", content: answers }] : messages;
}

async function validated(tool: Tool, sent: unknown): Promise<unknown> {
  const result = await asSchema(tool.inputSchema).validate?.(sent);
  if (result && !result.success) throw result.error;
  return result ? result.value : sent;
}

async function last(outputs: AsyncIterable<unknown>): Promise<unknown> {
  let latest: unknown;
  for await (latest of outputs);
  return latest;
}

function asOutput(output: unknown): Output {
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "json", value: JSON.parse(JSON.stringify(output) ?? "null") };
}

function withNote(note: string, output: Output): Output {
  switch (output.type) {
    case "content":
      return { ...output, value: [{ type: "text", text: note }, ...output.value] };
    case "execution-denied":
      return output;
    case "text":
    case "error-text":
      return { ...output, value: `${note}\n${output.value}` };
    default: {
      const type = output.type === "json" ? "text" : "error-text";
      return { ...output, type, value: `${note}\n${JSON.stringify(output.value)}` };
    }
  }
}

/** Messages may hold files as bytes or as a `URL`. The SDK takes bytes as base64 too. */
function stored(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const original = this[name];
  if (original instanceof URL) return { "waypost:url": original.href };
  if (original instanceof Uint8Array) return Buffer.from(original).toString("base64");
  if (original instanceof ArrayBuffer) return Buffer.from(original).toString("base64");
  return typeof value === "bigint" ? String(value) : value;
}

function revived(_name: string, value: unknown): unknown {
  const href = Object(value)["waypost:url"];
  return typeof href === "string" && URL.canParse(href) ? new URL(href) : value;
}
