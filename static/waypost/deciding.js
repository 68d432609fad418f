// Keeps a comment and a reason in this browser until they are sent, and explains a vote that did not
// get through.

import { COMMENT, TYPING, watchTyping } from "./typing.js";

const REASON = "waypost.reason/";
const SENT = "waypost.sent/";
const FAILURES = {
  401: "You are signed out, so your decision was not recorded. Sign in again, and what you typed will still be here.",
  403: "Your decision was not recorded, because this page is out of date. Reload it, and what you typed will still be here.",
  404: "Your decision was not recorded, because you can no longer see this approval.",
  400: "Your decision was not recorded, because what you typed is far too long.",
  0: "Waypost could not be reached, so your decision may not have been recorded. It is safe to try again.",
  other: "Waypost failed, so your decision may not have been recorded. It is safe to try again.",
};

// Waypost's own page for an outage names the cause. A proxy's page does not.
function outage({ status, responseText }) {
  const page = status === 503 ? new DOMParser().parseFromString(responseText, "text/html") : null;
  const explanation = page?.getElementById("explanation")?.textContent;
  return explanation && `Your decision may not have been recorded. ${explanation}`;
}

function showFailure(xhr) {
  const message = document.createElement("p");
  message.className = "refusal";
  const words = FAILURES[xhr.status] ?? outage(xhr) ?? FAILURES.other;
  message.textContent = document.getElementById("agree") ? words.replace("decision", "answer") : words;
  document.getElementById("refusal").replaceChildren(message);
}

function watchReason(form, key) {
  const choices = [...form.querySelectorAll(".reasons input")];
  const lack = () => document.querySelector("[data-lacks-reason]");
  const kept = choices.find(({ value }) => value === localStorage.getItem(key));
  if (kept && !choices.some(({ checked }) => checked)) kept.checked = true;
  document.getElementById("reason")?.addEventListener("change", ({ target }) => {
    localStorage.setItem(key, target.value);
    lack()?.remove();
  });
  form.addEventListener("htmx:afterRequest", () => lack() && choices[0]?.focus());
}

function watch(form) {
  const comment = form.elements.comment;
  const [key, reasonKey, typingKey, sentKey] = [COMMENT, REASON, TYPING, SENT].map((prefix) => prefix + form.dataset.keepAs);
  const unsent = [key, reasonKey, typingKey];
  // Signing in again, in another tab, replaces the token that this page was made with.
  const currentToken = () =>
    document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? form.elements.csrfmiddlewaretoken.value;
  let isInDoubt = false;

  // A vote can be recorded though its answer never arrives, so what went with it is noted first.
  function noteSent({ check, action = check, draft_hash: hash }) {
    const kept = Object.fromEntries(unsent.map((each) => [each, localStorage.getItem(each)]));
    // What does not fit is only a note, and must not stop the vote.
    try {
      localStorage.setItem(sentKey, JSON.stringify({ vote: `${action} ${hash}`, kept }));
    } catch {
      localStorage.removeItem(sentKey);
    }
  }

  function recorded() {
    const sent = JSON.parse(localStorage.getItem(sentKey));
    return sent && sent.vote === document.querySelector("[data-own-vote]")?.dataset.ownVote ? sent : null;
  }

  // What was typed after it had gone has not been sent, and stays.
  function forgetIfRecorded() {
    const sent = recorded();
    if (!sent) return;
    for (const [each, text] of Object.entries(sent.kept)) {
      if (localStorage.getItem(each) === text) localStorage.removeItem(each);
    }
    localStorage.removeItem(sentKey);
  }

  form.addEventListener("htmx:configRequest", ({ detail }) => {
    detail.parameters.csrfmiddlewaretoken = currentToken();
    document.getElementById("refusal").replaceChildren();
    noteSent(detail.parameters);
  });
  form.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
    isInDoubt = xhr.status !== 200;
    if (isInDoubt) return recorded() ? location.reload() : showFailure(xhr);
    const isRecorded = xhr.getResponseHeader("HX-Redirect");
    for (const each of isRecorded ? [...unsent, sentKey] : [sentKey]) localStorage.removeItem(each);
  });
  document.addEventListener("htmx:oobAfterSwap", () => isInDoubt && recorded() && location.reload());
  comment.addEventListener("input", () => {
    if (comment.value) localStorage.setItem(key, comment.value);
    else localStorage.removeItem(key);
  });
  forgetIfRecorded();
  comment.value ||= localStorage.getItem(key) ?? "";
  watchReason(form, reasonKey);
  watchTyping(form, typingKey, currentToken);
}

const form = document.getElementById("vote");
if (form) watch(form);
