/** JSON whose numbers keep every digit, and which refuses what it would otherwise change. */

import { createHash } from "node:crypto";
import { NotJson, WaypostError } from "./errors.ts";

export type Json = null | boolean | number | Numeral | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };

// Node 22 has these, and TypeScript's ES2024 library does not.
const { rawJSON, isRawJSON } = JSON as unknown as {
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): value is { rawJSON: string };
};
// On import, since an error while reading an answer would come after the request had its effect.
if (!rawJSON) {
  throw new WaypostError(
    `waypost-client needs Node 22 or later, to keep every digit. This is ${process.version}.`,
  );
}

const NUMBER = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
const DEEPEST = 500;
const ADVICE =
  "so it would not come back as it went. Send it as text, a number, a list or a plain object.";
const HALF_A_PAIR = "Holds half of a UTF-16 surrogate pair. Was the text cut inside an emoji?";

/** A number that a `number` would change or spell differently: 9007199254740993, or 120.50. */
export class Numeral {
  readonly text: string;

  constructor(text: string) {
    if (typeof text !== "string" || !NUMBER.test(text)) {
      throw new TypeError(`Give a number's digits as text, such as "120.50", not ${String(text)}.`);
    }
    this.text = text;
    Object.freeze(this);
  }

  /** Whether a `number` has the same value, as 120.5 has for 120.50. */
  get fitsNumber(): boolean {
    const number = Number(this.text);
    return Number.isFinite(number) && canonical(String(number)) === canonical(this.text);
  }

  /** For `Number(numeral)` and arithmetic. It throws rather than lose a digit. */
  valueOf(): number {
    if (!this.fitsNumber) {
      throw new RangeError(`A number cannot hold ${this.text}. Use its \`text\`.`);
    }
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }

  /** So that `JSON.stringify` keeps the digits too. */
  toJSON(): unknown {
    return rawJSON(this.text);
  }
}

/** As `JSON.parse`, with a `Numeral` for each number that would not be written back the same. */
export function parse(text: string): Json {
  return JSON.parse(text, (_name, value, context?: object) => {
    if (typeof value !== "number") return value;
    const { source } = context as { source: string };
    const isUnsafe = /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
    return spelling(value) === source && !isUnsafe ? value : new Numeral(source);
  });
}

/** Takes a `bigint` too, and leaves out an object's `undefined` fields. Throws `NotJson`. */
export function stringify(value: unknown): string {
  return write(value, "", [], false);
}

/** A name for the value, the same in any order of keys, and for 1.5 as for 1.50. */
export function digest(value: unknown): string {
  return createHash("sha256")
    .update(write(value, "", [], true))
    .digest("hex")
    .slice(0, 32);
}

/** By JSON's rules: 1 is 1.0, but is not true. */
export function same(one: unknown, other: unknown): boolean {
  // Not by their digests, which are too short to stop someone who chooses both values.
  return write(one, "", [], true) === write(other, "", [], true);
}

/** A JSON pointer to a field, for two values that differ. It shows neither of them. */
export function firstDifference(one: unknown, other: unknown, at = ""): string {
  if (!isPlainObject(one) || !isPlainObject(other)) return at;
  const ones = new Map(Object.entries(one));
  const others = new Map(Object.entries(other));
  for (const name of new Set([...others.keys(), ...ones.keys()])) {
    const [a, b] = [ones.get(name), others.get(name)];
    if (a === undefined || b === undefined ? a !== b : !same(a, b)) {
      return firstDifference(a, b, pointerBelow(at, name));
    }
  }
  return at;
}

function pointerBelow(at: string, name: string): string {
  return `${at}/${name.toWellFormed().replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

function write(value: unknown, at: string, parents: unknown[], isCanonical: boolean): string {
  if (value === null || typeof value === "boolean") return String(value);
  if (typeof value === "string") return quoted(value, at);
  if (isNumber(value)) return isCanonical ? canonical(spelling(value)) : spelling(value);
  if (isRawJSON(value)) return write(parse(value.rawJSON), at, parents, isCanonical);
  if (parents.includes(value)) throw new NotJson(at, "It contains itself, which JSON cannot.");
  if (parents.length >= DEEPEST) throw new NotJson(at, "It is nested too deeply.");

  const path = [...parents, value];
  if (Array.isArray(value)) {
    // Unlike `map`, this visits the holes of a sparse list.
    const items = Array.from(value, (item, i) => write(item, `${at}/${i}`, path, isCanonical));
    return `[${items.join(",")}]`;
  }
  if (!isPlainObject(value)) throw new NotJson(at, `${kindOf(value)} is not JSON, ${ADVICE}`);
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([name, member]) => {
      const below = pointerBelow(at, name);
      return `${quoted(name, below)}:${write(member, below, path, isCanonical)}`;
    });
  return `{${(isCanonical ? members.sort() : members).join(",")}}`;
}

function quoted(text: string, at: string): string {
  if (!text.isWellFormed()) throw new NotJson(at, HALF_A_PAIR);
  return JSON.stringify(text);
}

function isNumber(value: unknown): value is number | bigint | Numeral {
  return Number.isFinite(value) || typeof value === "bigint" || value instanceof Numeral;
}

function spelling(number: number | bigint | Numeral): string {
  return Object.is(number, -0) ? "-0.0" : String(number);
}

/** One spelling for each value: 120.50 and 1.205e2 are both 1205e-1. */
function canonical(text: string): string {
  const [, sign, whole, fraction = "", exponent = "0"] = NUMBER.exec(text) ?? [];
  const digits = `${whole}${fraction}`.replace(/^0+/, "");
  const significant = digits.replace(/(?<!0)0+$/, "");
  const shift = digits.length - significant.length - fraction.length;
  return significant ? `${sign}${significant}e${BigInt(exponent) + BigInt(shift)}` : "0";
}

/** Also one from another realm, as under Jest. */
function isPlainObject(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function kindOf(value: unknown): string {
  if (value === undefined || typeof value === "number") return String(value);
  return Object(value).constructor?.name || "This object";
}
