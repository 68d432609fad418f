/** Scripted agents in Vercel's AI SDK, in each way that it can be called. */

import {
  generateText,
  type ModelMessage,
  simulateReadableStream,
  stepCountIs,
  streamText,
  ToolLoopAgent,
  type ToolSet,
  tool,
} from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { reviewedTool, runReviewed } from "../../src/ai.ts";
import { asText, DESCRIPTION, type Script, type ScriptedTool, type Subject } from "./script.ts";

type Prompt = MockLanguageModelV3["doGenerateCalls"][number]["prompt"];
type Settings = { model: MockLanguageModelV3; tools: ToolSet; stopWhen: typeof stopWhen };
type Turn = { messages: ModelMessage[]; abortSignal: AbortSignal };

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

export const stopWhen = stepCountIs(10);

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

export function scriptedModel(script: Script) {
  let latest: Prompt = [];
  const answer = ({ prompt, abortSignal }: { prompt: Prompt; abortSignal?: AbortSignal }) => {
    // As a provider's request would.
    abortSignal?.throwIfAborted();
    latest = prompt;
    const calls = (script[prompt.filter(({ role }) => role === "assistant").length] ?? []).map(
      (call) => ({
        type: "tool-call" as const,
        toolCallId: call.id,
        toolName: call.tool,
        input: asText(call),
      }),
    );
    const unified = calls.length ? ("tool-calls" as const) : ("stop" as const);
    return { calls, end: { finishReason: { unified, raw: undefined }, usage } };
  };
  const model = new MockLanguageModelV3({
    supportedUrls: { "*": [/./] },
    doGenerate: async (request) => {
      const { calls, end } = answer(request);
      const content = calls.length ? calls : [{ type: "text" as const, text: "Done." }];
      return { content, warnings: [], ...end };
    },
    doStream: async (request) => {
      const { calls, end } = answer(request);
      const done = [
        { type: "text-start", id: "text" },
        { type: "text-delta", id: "text", delta: "Done." },
        { type: "text-end", id: "text" },
      ] as const;
      const chunks = [...(calls.length ? calls : done), { type: "finish" as const, ...end }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
  const outputs = () =>
    latest
      .flatMap((message) => (message.role === "tool" ? message.content : []))
      .flatMap((part) => (part.type === "tool-result" ? [part.output] : []));
  const told = () =>
    outputs()
      .map((output) => ("value" in output ? output.value : output.reason))
      .map((words) => (typeof words === "string" ? words : JSON.stringify(words)))
      .join("\n");
  return { model, outputs, told, prompt: () => latest };
}

function toolOf({ schema, execute, needsApproval, review }: ScriptedTool) {
  const made = tool({ description: DESCRIPTION, inputSchema: schema, needsApproval, execute });
  return review ? reviewedTool(made, review) : made;
}

function subject(
  call: (
    settings: Settings,
    turn: Turn,
  ) => ReturnType<Parameters<typeof runReviewed>[0]["generate"]>,
): Subject {
  return (scripted, script) => {
    const { model, told } = scriptedModel(script);
    const tools = Object.fromEntries(
      Object.entries(scripted).map(([name, each]) => [name, toolOf(each)]),
    );
    const generate = (turn: Turn) => call({ model, tools, stopWhen }, turn);
    return { told, run: (options) => runReviewed({ ...options, tools, generate }) };
  };
}

export const subjects = {
  generateText: subject((settings, turn) => generateText({ ...settings, ...turn })),
  streamText: subject((settings, turn) => streamText({ ...settings, ...turn })),
  ToolLoopAgent: subject((settings, turn) => new ToolLoopAgent(settings).generate(turn)),
};
