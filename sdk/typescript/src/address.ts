/** Where Waypost is, and who is calling it. No error here repeats what it was given. */

import { WaypostError } from "./errors.ts";

/** A service's token, or a function that gives a current one for each request. */
export type Token = string | (() => string | Promise<string>);

export function baseUrl(given: string | URL | undefined): string {
  // The server's own setting may list further addresses after commas.
  const text = String(given || process.env.WAYPOST_URL || "")
    .replace(/,.*/s, "")
    .trim();
  if (!text) throw new WaypostError("Give Waypost's address, as `url` or in WAYPOST_URL.");
  if (!/^https?:\/\/[^/]/i.test(text)) {
    throw new WaypostError("Waypost's address must begin with http:// or https://, then its host.");
  }
  if (!URL.canParse(text)) {
    throw new WaypostError("Waypost's address cannot be used. Check its host and its port.");
  }
  const url = new URL(text);
  if (url.username || url.password) {
    throw new WaypostError("Waypost's address must not have a name or password in it.");
  }
  if (url.search || url.hash) {
    throw new WaypostError("Waypost's address must not have a ? or # in it.");
  }
  return url.origin + url.pathname.replace(/\/+$/, "").replace(/\/api\/v1$/, "");
}

export function tokenSource(given: Token | undefined): () => Promise<string> {
  if (typeof given === "function") return async () => checked(await given());
  const token = checked(given ?? process.env.WAYPOST_TOKEN);
  return async () => token;
}

function checked(given: unknown): string {
  const token = typeof given === "string" ? given.trim() : "";
  if (!token) throw new WaypostError("Give a service's token, as `token` or in WAYPOST_TOKEN.");
  // Checked here, because fetch's own refusal would print it.
  if (/[^ -~]/.test(token)) {
    throw new WaypostError("The token has a line break or another character that none has.");
  }
  if (token.includes(" ")) {
    throw new WaypostError("Give the token alone, with no `Bearer` or other text around it.");
  }
  return token;
}
