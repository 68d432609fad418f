/** The network between a client and Waypost, with faults that a test can line up. */

import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";
import timers from "node:timers/promises";
import { Client, type ClientOptions } from "../../src/index.ts";
import { waypost } from "./site.ts";

/** It is used for one request. `forward` sends that request on to Waypost. */
export type Fault = (response: ServerResponse, forward: () => Promise<Response>) => unknown;

export const pass: Fault = async (response, forward) => {
  const answer = await forward();
  response.writeHead(answer.status, { "Content-Type": answer.headers.get("Content-Type") ?? "" });
  response.end(await answer.text());
};

export const dropAfterAccepting: Fault = async (response, forward) => {
  await forward();
  response.destroy();
};

export function status(code: number, headers = {}, body = ""): Fault {
  return (response) => response.writeHead(code, headers).end(body);
}

export async function relay(t: TestContext, faults: Fault[] = [], options: ClientOptions = {}) {
  const requests: { url: string; headers: IncomingHttpHeaders; body: string }[] = [];
  const server = createServer(async (request, response) => {
    const { method = "", url = "", headers } = request;
    const body = await buffer(request).catch(() => undefined);
    // The client gave up before the end.
    if (!body) return;
    requests.push({ url, headers, body: String(body) });
    const onward = {
      method,
      headers: { Authorization: `${headers.authorization}` },
      body: body.length ? body : null,
    };
    await (faults.shift() ?? pass)(response, () => fetch(waypost.url + url, onward));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  t.after(close);

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const warnings: string[] = [];
  const client = new Client({ url, logger: { warn: (words) => warnings.push(words) }, ...options });
  return { url, client, requests, warnings, close };
}

/** The client's pauses, in seconds. Each moves its clock forward, and takes no time. */
export function skipPauses(t: TestContext): number[] {
  const pauses: number[] = [];
  let clock = performance.now();
  t.mock.method(performance, "now", () => clock);
  t.mock.method(timers, "setTimeout", async (milliseconds: number) => {
    pauses.push(milliseconds / 1000);
    clock += Math.ceil(milliseconds);
  });
  return pauses;
}
