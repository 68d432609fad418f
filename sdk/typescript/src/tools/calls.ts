/** A tool's call, and the approval that asks about it. */

import type { Fields, Registration } from "../client.ts";
import { digest, stringify } from "../exact.ts";

const ARGUMENTS = "/data/arguments";
const LONGEST_TITLE = 160;
const LONGEST_VALUE = 40;
const LONGEST_DESCRIPTION = 4000;

export type Arguments = Record<string, unknown>;
export type Schema = Record<string, unknown>;

export interface ToolCall<Input = Arguments> {
  readonly tool: string;
  readonly arguments: Input;
  readonly description: string;
  /** The JSON Schema of the arguments, which bounds a reviewer's edits. */
  readonly schema: Schema;
}

interface ReviewFields extends Omit<Fields, "draft" | "editable"> {
  title?: string | undefined;
  /** Text to show beside the call. It never replaces the call. */
  draft?: { text: string; format?: string } | undefined;
  /** All arguments, some by name, or names or pointers with a schema for each. */
  editable?: boolean | readonly string[] | Record<string, Schema> | undefined;
}

/** A registration's fields. Each may be a function of the call, giving undefined for the default. */
export type Review<Input = Arguments> = {
  [Name in keyof ReviewFields]:
    | ReviewFields[Name]
    | ((call: ToolCall<Input>) => ReviewFields[Name] | Promise<ReviewFields[Name]>);
};

/** What is approved, and what rules test. */
export function dataOf(call: ToolCall): { tool: string; arguments: Arguments } {
  return { tool: call.tool, arguments: call.arguments };
}

/** Such as `move_file(from="a.txt", to="b.txt")`. No two calls have the same one. */
export function titleOf(call: ToolCall): string {
  const written = (longest: number) =>
    Object.entries(call.arguments)
      .map(([name, value]) => `${name}=${cut(stringify(value), longest)}`)
      .join(", ");
  const short = written(LONGEST_VALUE);
  const title = `${call.tool}(${short})`;
  if (short === written(Infinity) && title === cut(title, LONGEST_TITLE)) return storable(title);
  return storable(`${cut(title, LONGEST_TITLE)} #${digest(dataOf(call)).slice(0, 6)}`);
}

export async function registration(
  call: ToolCall,
  review: Review,
): Promise<Omit<Registration, "key">> {
  const given = await fieldsFor(call, review);
  const about = storable(cut(call.description.trim(), LONGEST_DESCRIPTION));
  const context = [given.context, about && `The tool describes itself as follows.\n\n${about}`];
  return {
    ...given,
    title: given.title || titleOf(call),
    context: context.filter(Boolean).join("\n\n") || undefined,
    draft: { ...given.draft, data: dataOf(call) },
    editable: editablePointers(call, given.editable),
  };
}

export async function fieldsFor(call: ToolCall, review: Review): Promise<ReviewFields> {
  const fields: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(review)) {
    // Each gets a copy, so that none can change what is asked.
    fields[name] = typeof field === "function" ? await field(structuredClone(call)) : field;
  }
  return fields;
}

function editablePointers(call: ToolCall, editable: ReviewFields["editable"]): object | undefined {
  if (!editable) return undefined;
  if (editable === true) return { [ARGUMENTS]: call.schema };
  const rules: [string, unknown][] = Array.isArray(editable)
    ? editable.map((name) => [name, schemaOf(call, name)])
    : Object.entries(editable);
  // A pointer must name a value that the draft has, and a call may leave an argument out.
  const present = rules
    .map(([name, rule]) => [asPointer(name), rule] as const)
    .filter(([pointer]) => isIn(call.arguments, pointer));
  return present.length ? Object.fromEntries(present) : undefined;
}

function schemaOf({ schema }: ToolCall, name: string): Schema {
  const { properties, $defs, definitions } = schema;
  return { ...Object(properties)[name], $defs, definitions };
}

function asPointer(name: string): string {
  if (!name.startsWith("/")) {
    return `${ARGUMENTS}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
  }
  if (`${name}/`.startsWith(`${ARGUMENTS}/`)) return name;
  throw new TypeError(`editable takes an argument's name or ${ARGUMENTS}/NAME, not "${name}".`);
}

function isIn(value: unknown, pointer: string): boolean {
  for (const token of pointer.slice(ARGUMENTS.length).split("/").slice(1)) {
    const name = token.replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, name)) return false;
    value = (value as Arguments)[name];
  }
  return true;
}

/** In the middle, since paths and commands often differ only at their ends. */
function cut(text: string, longest: number): string {
  if (text.length <= longest) return text;
  const end = Math.floor(longest / 2);
  return `${text.slice(0, longest - end - 1)}…${text.slice(-end)}`;
}

/** Words that only explain a request. One bad character in them must not cost the approval. */
function storable(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\ufffd");
}
