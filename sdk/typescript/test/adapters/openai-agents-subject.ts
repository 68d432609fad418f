/** Scripted agents in the OpenAI Agents SDK, with a stream and without. */

import { Agent, type AgentInputItem, run, setTracingDisabled, tool } from "@openai/agents";
import {
  assistantMessage,
  functionCall,
  modelResponder,
  ScriptedModel,
} from "@openai/agents/testing";
import { reviewedTool, runReviewed } from "../../src/openai-agents.ts";
import { asText, DESCRIPTION, type Script, type ScriptedTool, type Subject } from "./script.ts";

setTracingDisabled(true);

export function scriptedModel(script: Script) {
  let latest: AgentInputItem[] = [];
  const step = modelResponder(({ request: { input } }) => {
    model.enqueue(step);
    latest = typeof input === "string" ? [] : input;
    const calls = script[turnsIn(latest)] ?? [];
    if (!calls.length) return [assistantMessage("Done.")];
    return calls.map((call) => functionCall(call.tool, asText(call), { callId: call.id }));
  });
  const model = new ScriptedModel([step]);
  const outputs = () =>
    latest.flatMap((item) => (item.type === "function_call_result" ? [item.output].flat() : []));
  const told = () =>
    outputs()
      .map((output) => Object(output).text ?? output)
      .join("\n");
  return { model, outputs, told };
}

function turnsIn(items: AgentInputItem[]): number {
  const isModels = (item?: AgentInputItem) =>
    item?.type === "function_call" || Object(item).role === "assistant";
  return items.filter((item, index) => isModels(item) && !isModels(items[index - 1])).length;
}

function toolOf([name, { schema, execute, needsApproval, review }]: [string, ScriptedTool]) {
  const options = {
    name,
    description: DESCRIPTION,
    parameters: schema,
    execute,
    needsApproval:
      needsApproval &&
      (async (_context: unknown, input: Record<string, unknown>) => needsApproval(input)),
  };
  return review ? reviewedTool(options, review) : tool(options);
}

function subject(stream: boolean): Subject {
  return (tools, script) => {
    const { model, told } = scriptedModel(script);
    const agent = new Agent({ name: "Support", model, tools: Object.entries(tools).map(toolOf) });
    return {
      told,
      run: (options) =>
        stream
          ? runReviewed({
              ...options,
              agent,
              generate: (first, input, more) => run(first, input, { ...more, stream: true }),
            })
          : runReviewed({ ...options, agent }),
    };
  };
}

export const subjects = { run: subject(false), "run with a stream": subject(true) };
