/** From a call to the one permission to run it, and the report afterwards. */

import { checkUnchanged } from "../attachments.ts";
import type { CallOptions, Client, Registration, Report } from "../client.ts";
import { Conflict, Erased, Invalid, WaypostError } from "../errors.ts";
import { digest, same } from "../exact.ts";
import type { Approval, Approved, Unapproved } from "../records.ts";
import {
  type Arguments,
  dataOf,
  fieldsFor,
  type Review,
  registration,
  type ToolCall,
} from "./calls.ts";
import * as messages from "./messages.ts";

export type Why = "refused" | "used" | "late" | "invalid" | "erased";

/** The call must not run. The message is for the model. */
export class NotRun extends WaypostError {
  override name = "NotRun";
  readonly why: Why;
  /** Null if the call could not even be shown to a reviewer. */
  readonly approval: Approval | null;

  constructor(message: string, why: Why, approval: Approval | null) {
    super(message);
    this.why = why;
    this.approval = approval;
  }
}

/** Leave to run `call` once, now. It has the reviewer's edits. */
export interface Permit {
  readonly call: ToolCall;
  readonly approval: Approval;
  /** For the model: what the reviewer changed. Empty if nothing. */
  readonly note: string;
}

/** The only approval of a call that `scope` tells from all others, or why it can have none. */
export async function ask(
  client: Client,
  call: ToolCall,
  scope: unknown,
  review: Review,
  { signal }: CallOptions,
): Promise<Approval | NotRun> {
  const options = { signal };
  // Calls that are waiting depend on this key, so never change it.
  const key = `call/${digest([scope, dataOf(call)])}`;
  // Looking first keeps a decision within reach after a deploy has changed, say, the policy.
  const [found] = await client.approvals({ key }, options);
  try {
    const approval =
      found ?? (await register(client, { ...(await registration(call, review)), key }, options));
    if (approval.erasedAt) return erased(approval);
    if (!same(approval.draft.data, dataOf(call))) {
      throw new WaypostError(`${approval.url} is about another call.`);
    }
    if (found) await checkFiles(call, review, found);
    return approval;
  } catch (error) {
    if (error instanceof Erased) return erased(null);
    if (!isAboutTheArguments(error)) throw error;
    return new NotRun(messages.invalid(error), "invalid", null);
  }
}

/** Throws `KeyReused` if the call's files are no longer those that its approval has. */
export async function checkFiles(
  call: ToolCall,
  review: Review,
  approval: Approval,
): Promise<void> {
  const { attachments } = await fieldsFor(call, { attachments: review.attachments });
  await checkUnchanged(approval, attachments);
}

/** Acknowledges a no, and gives the words for it. */
export async function refusal(client: Client, approval: Approval, no: Unapproved): Promise<NotRun> {
  await report(client, approval, {});
  return new NotRun(messages.refused(no), "refused", approval);
}

export function erased(approval: Approval | null): NotRun {
  return new NotRun(messages.ERASED, "erased", approval);
}

/** Do this just before running the call. Throws `NotRun`. */
export async function redeem(
  client: Client,
  call: ToolCall,
  approval: Approval,
  yes: Approved,
  { signal }: CallOptions,
): Promise<Permit> {
  const approved = { ...call, arguments: Object(yes.draft.data).arguments as Arguments };
  try {
    const redeemed = await client.redeem(approval, { data: dataOf(approved), signal });
    const note = messages.edited(call.arguments, approved.arguments);
    return { call: approved, approval: redeemed, note };
  } catch (error) {
    if (error instanceof Conflict && error.code === "already_redeemed") {
      throw new NotRun(messages.ALREADY_USED, "used", approval);
    }
    if (error instanceof Conflict && error.code === "no_longer_valid") {
      throw new NotRun(messages.TOO_LATE, "late", approval);
    }
    if (error instanceof Erased) throw erased(approval);
    throw error;
  }
}

/** It never throws: the work is done, and an error now would invite doing it again. */
export async function report(client: Client, approval: Approval, said: Report): Promise<void> {
  try {
    await client.ack(approval, said);
  } catch (error) {
    const cause = messages.wordsOf(error);
    client.logger.warn(`The result of ${approval.url} could not be reported. ${cause}`);
  }
}

async function register(client: Client, asked: Registration, options: CallOptions) {
  try {
    return await client.register(asked, options);
  } catch (error) {
    if (!(error instanceof Invalid)) throw error;
    if (!Object.keys(error.errors).some((pointer) => pointer.startsWith("/editable"))) throw error;
    // A tool's schema that Waypost cannot enforce must not cost the approval.
    client.logger.warn(`The arguments of ${asked.title} cannot be edited. ${error.message}`);
    return client.register({ ...asked, editable: undefined }, options);
  }
}

/** Then the model can mend it, and no later attempt with this state could. */
function isAboutTheArguments(error: unknown): boolean {
  if (!(error instanceof Invalid)) return false;
  const inData = Object.keys(error.errors).map((pointer) => pointer.startsWith("/draft/data"));
  return inData.length ? inData.every(Boolean) : error.status === 413;
}
