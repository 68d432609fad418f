// Sends a comment or a hand-over without leaving the page, and keeps its words until it has gone.

import { COMMENT } from "./typing.js";

const FAILURES = {
  401: "You are signed out, so this was not sent. Sign in again, and what you typed will still be here.",
  403: "This was not sent, because the page is out of date. Reload it, and what you typed will still be here.",
  404: "This was not sent, because you can no longer see this approval.",
  400: "This was not sent, because it is far too long.",
  other: "Waypost did not answer, so this may not have been sent. It is safe to try again.",
};

const form = document.getElementById("vote");

// Sends these fields to the vote's address, without the vote. `answer` is missing if none came.
export async function postBeside(fields) {
  const body = new URLSearchParams(fields);
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
  body.set("csrfmiddlewaretoken", token ?? form.elements.csrfmiddlewaretoken.value);
  let response;
  try {
    const options = { method: "POST", headers: { "HX-Request": "true" }, body, signal: AbortSignal.timeout(30_000) };
    response = await fetch(form.getAttribute("action"), options);
    return { answer: await response.json() };
  } catch {
    return { status: response?.status };
  }
}

function watch(box) {
  const inputs = [...box.querySelectorAll("input, select, textarea")];
  const words = box.querySelector("textarea");
  const log = box.querySelector("[role=log]");
  const details = box.closest("details");
  const key = `${COMMENT}${form.dataset.keepAs}/${box.dataset.send}`;
  const keep = () => (words.value ? localStorage.setItem(key, words.value) : localStorage.removeItem(key));

  async function send(event) {
    event.preventDefault();
    if (box.ariaBusy) return;
    box.ariaBusy = "true";
    log.replaceChildren();
    const sent = new Map(inputs.map((input) => [input.name, input.value]));
    const { answer, status } = await postBeside([["send", box.dataset.send], ...sent]);
    const reason = answer ? answer.reason : (FAILURES[status] ?? FAILURES.other);
    box.ariaBusy = null;
    htmx.trigger("#live", "news");
    if (reason) {
      return log.append(Object.assign(document.createElement("p"), { className: "refusal", textContent: reason }));
    }
    // What was typed while it was on its way has not been sent.
    for (const input of inputs) if (input.value === sent.get(input.name)) input.value = "";
    keep();
    if (details && !words.value) {
      details.querySelector("summary").focus();
      details.open = false;
    }
  }

  box.querySelector("button").addEventListener("click", send);
  words.addEventListener("input", keep);
  words.value ||= localStorage.getItem(key) ?? "";
  if (details && words.value) details.open = true;
}

document.querySelectorAll("[data-send]").forEach(watch);
