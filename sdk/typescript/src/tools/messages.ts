/** What a model is told about its call: what happened, and what to do next. */

import { same, stringify } from "../exact.ts";
import type { Unapproved } from "../records.ts";
import type { Arguments } from "./calls.ts";

const LONGEST_VALUE = 2000;
const OUTCOMES: Record<string, string> = {
  rejected: "A reviewer rejected it.",
  changes_requested: "A reviewer asked for changes.",
  expired: "The approval expired before anyone decided.",
  cancelled: "The approval was cancelled.",
};

export const ALREADY_USED =
  "This call was not run now, because its approval has already been used. " +
  "An earlier attempt may have run it. Check its effect before you call it again.";
export const TOO_LATE =
  "This call was not run, because its approval came too long ago. " +
  "If it is still needed, call it again to ask anew.";
export const ERASED =
  "This call was not run now, because the content of its approval has been erased. " +
  "An earlier attempt may have run it. Do not repeat it. Tell the user.";

export function refused({ outcome, rule, reason, comment }: Unapproved): string {
  const what = rule
    ? `The rule '${rule}' rejected it automatically.`
    : (OUTCOMES[outcome] ?? "It was not approved.");
  const said = [reason, comment].filter(Boolean).join(". ");
  return (
    `This call was not run. ${what}${said && ` Reason: ${said}`}\n` +
    "Do not repeat it, or reach the same effect in another way. " +
    "Change the call if the reason asks for that, or tell the user."
  );
}

export function invalid(error: unknown): string {
  return (
    `This call was not run, because its arguments cannot be reviewed. ${wordsOf(error)}\n` +
    "Correct them if you can, or tell the user."
  );
}

export function unusableEdit(asked: Arguments, approved: Arguments, error: unknown): string {
  return (
    `This call was not run. A reviewer changed its arguments: ${changes(asked, approved)}. ` +
    `The tool cannot take exactly those. ${wordsOf(error)}\n` +
    "Tell the user. Do not reach the same effect in another way."
  );
}

/** Empty if the arguments are the same. */
export function edited(asked: Arguments, approved: Arguments): string {
  const listed = changes(asked, approved);
  return listed && `A reviewer changed this call's arguments before it ran: ${listed}.`;
}

export function wordsOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function changes(asked: Arguments, approved: Arguments): string {
  const [before, after] = [new Map(Object.entries(asked)), new Map(Object.entries(approved))];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((name) => [name, before.get(name), after.get(name)] as const)
    .filter(([, sent, now]) => sent === undefined || now === undefined || !same(sent, now))
    .map(([name, sent, now]) => {
      return `${name} is ${written(now, "left out")} (you sent ${written(sent, "none")})`;
    })
    .join("; ");
}

function written(value: unknown, absent: string): string {
  const text = value === undefined ? absent : stringify(value);
  if (text.length <= LONGEST_VALUE) return text;
  return `${text.slice(0, LONGEST_VALUE).toWellFormed()}… (cut short)`;
}
