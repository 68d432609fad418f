/** Arguments that a reviewer and a tool read as the same. These frameworks hold numbers as floats. */

import { Numeral, parse, same, stringify } from "../exact.ts";
import type { Arguments } from "./calls.ts";

/** A tool's own schema: from what was sent to what the tool receives. It throws if invalid. */
export type Parse = (sent: unknown) => Promise<unknown>;

/** A plain copy. It throws for what JSON cannot show, and for a number that may be rounded. */
export function plain(input: unknown): Arguments {
  if (typeof input !== "object" || input === null || Array.isArray(input)) {
    throw new TypeError("They are not an object.");
  }
  return withFloats(parse(stringify(input))) as Arguments;
}

/** What the tool receives for a model's call. It throws unless that is the same each time. */
export async function asReceived(sent: unknown, parseInput: Parse): Promise<Arguments> {
  const received = plain(await parseInput(plain(sent)));
  if (same(received, await parseInput(plain(sent)))) return received;
  throw new TypeError("The tool's schema gives another value each time, as for a random id.");
}

/** What the tool receives for an edit. A schema may drop, add or convert, and then it throws. */
export async function asEdited(approved: Arguments, parseInput: Parse): Promise<unknown> {
  const input = await parseInput(plain(approved));
  if (!same(input, approved)) {
    throw new TypeError(`Its schema would turn them into ${stringify(input)}.`);
  }
  return input;
}

function withFloats(value: unknown): unknown {
  if (value instanceof Numeral || typeof value === "number") return asFloat(value);
  if (Array.isArray(value)) return value.map(withFloats);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withFloats(each)]));
}

function asFloat(number: Numeral | number): number {
  const float = typeof number === "number" ? number : Number(number.text);
  // Every float beyond this is an integer, and 9007199254740992 may have been sent as …993.
  const isSafe = Math.abs(float) <= Number.MAX_SAFE_INTEGER;
  if (isSafe && (typeof number === "number" || number.fitsNumber)) return float;
  throw new RangeError(`The number ${number} has more digits than this tool can receive exactly.`);
}
