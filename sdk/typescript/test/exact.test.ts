import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { digest, same } from "../src/exact.ts";
import { NotJson, Numeral, parseJson, stringifyJson } from "../src/index.ts";

for (const text of ["0", "-7", "120", "120.5", "0.1", "9007199254740991", "1e+21", "1.5e-7"]) {
  test(`${text} is a plain number`, () => {
    assert.equal(parseJson(text), Number(text));
    assert.equal(stringifyJson(parseJson(text)), text);
  });
}

const LONG = [
  "9007199254740993",
  "-9007199254740993",
  "0.1234567890123456789012",
  "1e400",
  "1e-400",
];

for (const text of [...LONG, "9007199254740992", "120.50", "60.0", "1E3", "-0"]) {
  test(`${text} keeps its digits, also through the platform's JSON.stringify`, () => {
    const json = `{"é€":[${text}],"text":"${text}"}`;

    assert.deepEqual(parseJson(json), { "é€": [new Numeral(text)], text });
    assert.equal(stringifyJson(parseJson(json)), json);
    assert.equal(JSON.stringify(parseJson(json)), json);
    assert.equal(`${parseJson(text)}`, text);
  });
}

test("a numeral becomes a number only if no digit is lost", () => {
  assert.equal(Number(new Numeral("120.50")), 120.5);
  for (const text of LONG) {
    assert.equal(new Numeral(text).fitsNumber, false);
    assert.throws(() => Number(new Numeral(text)), { name: "RangeError", message: /cannot hold/ });
  }
});

test("a numeral is made only of a JSON number's text", () => {
  for (const text of ["", "12,50", "1.", "01", "NaN", '1,"admin":true', "1\n", 120.5]) {
    assert.throws(() => new Numeral(text as string), TypeError);
  }
});

test("a bigint, raw JSON and minus zero are written as the numbers that they are", () => {
  const raw = runInNewContext('JSON.rawJSON("120.50")');

  assert.equal(stringifyJson([9007199254740993n, raw, -0]), "[9007199254740993,120.50,-0.0]");
});

test("a field that is undefined is absent", () => {
  assert.equal(stringifyJson({ a: undefined, b: null }), '{"b":null}');
});

test("an object from another realm, or with no prototype, is a plain one", () => {
  const objects = [runInNewContext("({ a: [1] })"), Object.create(null)];

  assert.equal(stringifyJson(objects), '[{"a":[1]},{}]');
});

test("__proto__ is a field like any other", () => {
  const json = '{"__proto__":{"approved":true,"amount":1.50},"toJSON":1,"constructor":2}';
  const parsed = parseJson(json);

  assert.equal(Object.getPrototypeOf(parsed), Object.prototype);
  assert.equal(stringifyJson(parsed), json);
});

const circle: unknown[] = [];
circle.push(circle);
const NOT_JSON: [unknown, string][] = [
  [Number.NaN, "/a~1b: NaN is not JSON"],
  [-Infinity, "/a~1b: -Infinity is not JSON"],
  [[1, undefined], "/a~1b/1: undefined is not JSON"],
  [new Array(1), "/a~1b/0: undefined is not JSON"],
  [new Date(), "/a~1b: Date is not JSON"],
  [new Map([["a", 1]]), "/a~1b: Map is not JSON"],
  [new Set([1]), "/a~1b: Set is not JSON"],
  [Buffer.from("a"), "/a~1b: Buffer is not JSON"],
  [Promise.resolve(1), "/a~1b: Promise is not JSON"],
  [new (class Order {})(), "/a~1b: Order is not JSON"],
  [() => 1, "/a~1b: Function is not JSON"],
  [Symbol("a"), "/a~1b: Symbol is not JSON"],
  ["😀".slice(0, 1), "/a~1b: Holds half of a UTF-16 surrogate pair"],
  [{ "\ud83d": 1 }, "/a~1b/\ufffd: Holds half of a UTF-16 surrogate pair"],
  [circle, "/a~1b/0: It contains itself"],
];

for (const [value, message] of NOT_JSON) {
  test(`what JSON would change is refused with "${message}"`, () => {
    assert.throws(
      () => stringifyJson({ "a/b": value }),
      (error) => error instanceof NotJson && error.message.startsWith(message),
    );
  });
}

test("a value may appear twice, but may not be nested without end", () => {
  const twice = { a: 1 };
  let deep: unknown = [];
  for (let depth = 0; depth < 100_000; depth++) deep = [deep];

  assert.equal(stringifyJson([twice, twice]), '[{"a":1},{"a":1}]');
  assert.throws(() => stringifyJson(deep), { name: "NotJson", message: /nested too deeply/ });
});

test("values are the same in any order of keys and any spelling of numbers", () => {
  assert(same(parseJson('{"a":120.50,"b":[1e2,-0.0]}'), { b: [100n, 0], a: 120.5 }));
  assert(!same(9007199254740993n, 9007199254740992));
  assert.equal(new Set([1, "1", true, [1], 10, 0.1, -1, { 1: 1 }].map(digest)).size, 8);
});

test("a Node that would round numbers is told so on import, before anything is sent", () => {
  const entry = JSON.stringify(import.meta.resolve("../src/index.ts"));

  const { stderr } = spawnSync(process.execPath, ["-e", `delete JSON.rawJSON; import(${entry})`]);

  assert.match(String(stderr), /WaypostError: waypost-client needs Node 22 or later/);
});
