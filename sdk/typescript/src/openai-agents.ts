/** Approvals for the function tools of the OpenAI Agents SDK. */

import {
  type Agent,
  type AgentInputItem,
  type FunctionTool,
  RunContext,
  type RunResult,
  RunState,
  type RunToolApprovalItem,
  run,
  type ToolExecuteArgument,
  type ToolInputParameters,
  type ToolOptions,
  tool,
  type UnknownContext,
  user,
} from "@openai/agents";
import { WaypostError } from "./errors.ts";
import { parse } from "./exact.ts";
import { asReceived } from "./tools/arguments.ts";
import type { Review, Schema } from "./tools/calls.ts";
import { NotRun } from "./tools/permits.ts";
import {
  type Conversation,
  drive,
  type Paused,
  type RunOptions,
  type RunOutcome,
} from "./tools/runs.ts";
import { begin, currentTurn, GATE, type Gate, gateOf, Unguarded } from "./tools/turns.ts";

export type { Review, ToolCall } from "./tools/calls.ts";
export { NotRun } from "./tools/permits.ts";
export type { RunOutcome } from "./tools/runs.ts";
export { Unguarded } from "./tools/turns.ts";

type Input = string | AgentInputItem[];
// biome-ignore lint/suspicious/noExplicitAny: The SDK's own bound for any agent.
type AnyAgent = Agent<any, any>;
// biome-ignore lint/suspicious/noExplicitAny: The context is the caller's, and is only passed on.
type AnyContext = any;
type Details = Parameters<FunctionTool["invoke"]>[2];
type State<A extends AnyAgent> = RunState<AnyContext, A>;

/** What `run` gives, with `stream` and without. */
interface Generated {
  readonly state: State<AnyAgent>;
  readonly completed?: Promise<void>;
  readonly cancelled?: boolean;
}

export interface ReviewedRun<A extends AnyAgent, Result> extends RunOptions<Input> {
  /** The agent that the run starts with, also when it is resumed. */
  agent: A;
  /** The SDK's context. Without it, a resumed run has the copy that is in its state. */
  context?: AnyContext;
  /** In place of the SDK's `run`: for a `Runner`, a stream or more options. */
  generate?(
    agent: A,
    input: Input | State<A>,
    options: { context: AnyContext; signal: AbortSignal },
  ): Promise<Result>;
}

interface OwnGate extends Gate {
  readonly schema: Schema;
}

const TOOL_FAILED = "The tool failed with an error.";

/**
 * As the SDK's `tool`, for one that runs only with Waypost's approval. It takes the options, since
 * a finished tool hides both what its schema makes of the arguments and whether it failed.
 */
export function reviewedTool<
  Shape extends ToolInputParameters = undefined,
  Context = UnknownContext,
>(
  options: ToolOptions<Shape, Context>,
  review: Review<ToolExecuteArgument<Shape>> = {},
): FunctionTool<Context, Shape, unknown> {
  const { execute, needsApproval, errorFunction } = options;
  if (typeof execute !== "function") {
    throw new Unguarded(
      "reviewedTool takes the options of tool(), with `execute`, and not a finished tool. " +
        "Put an MCP server behind waypost-mcp. Waypost cannot guard a hosted tool.",
    );
  }
  if (options.outputSchema) {
    throw new Unguarded(
      "A reviewed tool cannot have an `outputSchema`: it leaves no room for a reviewer's words.",
    );
  }
  const name = options.name ?? execute.name;
  const isNeeded = typeof needsApproval === "function" ? needsApproval : async () => true;
  const gate = gateFor({ ...options, name }, review as Review);

  const guarded = async (
    sent: ToolExecuteArgument<Shape>,
    context: RunContext<Context>,
    details?: Details,
  ) => {
    const toolCall = details?.toolCall;
    const id = toolCall?.callId ?? name;
    const { input, note, end } = await begin({
      gate,
      id,
      input: sent,
      signal: details?.signal,
      needsApproval: () => isNeeded(context, sent, id),
    });
    const edited = note && toolCall && { ...toolCall, arguments: JSON.stringify(input) };
    try {
      const own = edited ? { ...details, toolCall: edited } : details;
      const output = await execute(input as typeof sent, context, own);
      await end();
      return withNote(note, output);
    } catch (error) {
      await end({ error });
      throw error;
    }
  };

  const explained: NonNullable<typeof errorFunction> = async (context, error, details) => {
    currentTurn()?.throwIfStopped();
    if (error instanceof NotRun) return error.message;
    if (error instanceof Unguarded || errorFunction === null) throw error;
    const words = errorFunction ? await errorFunction(context, error, details) : TOOL_FAILED;
    const note = currentTurn()?.edits.get(details?.toolCall?.callId ?? "")?.note;
    return note ? `${note}\n${words}` : words;
  };

  const made = tool({
    ...options,
    name,
    needsApproval: typeof needsApproval === "function" ? needsApproval : true,
    execute: guarded,
    errorFunction: explained,
  } as ToolOptions<Shape, Context>);
  return Object.assign(made, { [GATE]: gate });
}

/** Starts or resumes a run, and takes it as far as the decisions allow. */
export function runReviewed<
  A extends AnyAgent,
  Result extends Generated = RunResult<AnyContext, A>,
>(options: ReviewedRun<A, Result>): Promise<RunOutcome<Result>> {
  const { agent, context, generate, ...shared } = options;
  const restored = (saved: string) =>
    context === undefined
      ? RunState.fromString(agent, saved)
      : RunState.fromStringWithContext(agent, saved, new RunContext(context));
  const open = async (saved?: string) => {
    if (saved === undefined) return conversation(options, undefined, 0);
    const { stops, state } = JSON.parse(saved);
    return conversation(options, await restored(state), stops);
  };
  return drive("openai-agents", open, shared);
}

function conversation<A extends AnyAgent, Result extends Generated>(
  { agent, context, generate = run as never }: ReviewedRun<A, Result>,
  state: State<A> | undefined,
  stops: number,
): Conversation<Input, Result> {
  let next: Input | State<A> = state ?? [];
  return {
    add(input) {
      const added = typeof input === "string" ? [user(input)] : input;
      next = state ? [...state.history, ...added] : input;
    },

    async paused() {
      return (state?.getInterruptions() ?? []).map((item) => pausedAt(item, stops));
    },

    async advance(refusals, signal) {
      for (const [index, item] of (state?.getInterruptions() ?? []).entries()) {
        const message = refusals[index];
        if (message === undefined) state?.approve(item);
        else state?.reject(item, { message });
      }
      // A further message goes to the agent that answered last.
      const first = next === state ? agent : (state?.currentAgent ?? agent);
      const result = await generate(first, next, { context, signal });
      await result.completed;
      if (result.cancelled) {
        signal.throwIfAborted();
        throw new WaypostError("The stream was cancelled before the agent paused or finished.");
      }
      state = next = result.state as State<A>;
      stops++;
      return result;
    },

    serialize: () => JSON.stringify({ stops, state: String(state) }),
  };
}

function pausedAt({ agent, name, rawItem }: RunToolApprovalItem, position: number): Paused {
  const isCall = rawItem.type === "function_call";
  const tools = agent.tools.filter((each) => each.type === "function");
  const [found, ...others] = tools.filter((each) => isCall && each.name === rawItem.name);
  const gate = gateOf(found) as OwnGate | undefined;
  if (!isCall || !found || !gate) {
    throw new Unguarded(`The tool ${name} asks for approval, but is not a reviewedTool.`);
  }
  if (others.length) {
    throw new Unguarded(`${agent.name} has several tools named ${found.name}. Rename one.`);
  }
  return {
    id: rawItem.callId,
    tool: name ?? found.name,
    description: found.description,
    schema: gate.schema,
    gate,
    position,
    // The model's own text is at hand, so a number that the SDK would round is noticed.
    input: async () => asReceived(parse(rawItem.arguments), gate.parse),
  };
}

function gateFor<Shape extends ToolInputParameters, Context>(
  { name, parameters, strict }: ToolOptions<Shape, Context>,
  review: Review,
): OwnGate {
  // A twin that returns its input shows what the SDK makes of some arguments.
  const twin = tool({
    ...{ name, parameters, strict, description: "" },
    execute: (input: unknown) => input,
    errorFunction: null,
  } as ToolOptions<Shape, unknown>);
  return {
    review,
    schema: ownSchema(parameters) ?? twin.parameters,
    parse: (sent) => twin.invoke(new RunContext(), JSON.stringify(sent)),
  };
}

/** The model's schema requires every field, but the tool receives none that is optional and null. */
function ownSchema(parameters: unknown): Schema | undefined {
  try {
    return Object(parameters)["~standard"]?.jsonSchema?.input({ target: "draft-2020-12" });
  } catch {
    return undefined;
  }
}

function withNote(note: string, output: unknown): unknown {
  if (!note) return output;
  const parts = [output].flat();
  const isContent = (part: unknown) => ["text", "image", "file"].includes(Object(part).type);
  if (parts.length && parts.every(isContent)) return [{ type: "text", text: note }, ...parts];
  const words = typeof output === "string" ? output : JSON.stringify(output, digits);
  return `${note}\n${words ?? ""}`;
}

function digits(_name: string, value: unknown): unknown {
  return typeof value === "bigint" ? String(value) : value;
}
