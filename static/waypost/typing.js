// Edits and answers: keeps them in this browser until they are sent, and has the server preview them.

import { makeRoom } from "./lists.js";

export const TYPING = "waypost.typing/";
export const COMMENT = "waypost.comment/";
const PAUSE = 250;
const NO_PREVIEW = "The preview could not be updated, and may not show all that you typed.";

const fields = [...document.querySelectorAll("[data-control]")];
const card = document.getElementById("draft");
const inputsOf = (field) => [...field.querySelectorAll("input[name]:not([type=hidden]), select, textarea")];
const isTicked = (input) => input.type === "checkbox" || input.type === "radio";

function valuesOf(field) {
  return inputsOf(field).filter((input) => !isTicked(input) || input.checked).map((input) => input.value);
}

function fill(field, values) {
  makeRoom(field, values.length);
  for (const [index, input] of inputsOf(field).entries()) {
    if (isTicked(input)) input.checked = values.includes(input.value);
    else input.value = values[index] ?? "";
  }
}

function inWords(field) {
  const said = inputsOf(field).flatMap((input) => {
    if (isTicked(input)) return input.checked ? [input.labels[0].textContent.trim()] : [];
    return [input.selectedOptions?.[0].text ?? input.value];
  });
  return `${field.querySelector("bdi").textContent}: ${said.join(", ")}`;
}

function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

function markFaults() {
  for (const field of fields) {
    const isWrong = field.querySelector(".fault") !== null;
    for (const input of inputsOf(field)) {
      if (isWrong) input.setAttribute("aria-invalid", "true");
      else input.removeAttribute("aria-invalid");
    }
  }
}

function dropOutdatedRefusal() {
  if (document.querySelector("[data-faults]") && !document.querySelector(".approval .fault")) {
    document.getElementById("refusal").replaceChildren();
  }
}

function showKept(typed) {
  const kept = document.getElementById("kept");
  kept.lastElementChild.append(...Object.values(typed).map(({ words }) => element("pre", "source", words)));
  kept.hidden = false;
}

export function hasUnsentTyping(keptAs, hash) {
  return JSON.parse(localStorage.getItem(TYPING + keptAs))?.hash === hash;
}

// A comment for the vote, one for Activity, or the message of a hand-over.
export function hasUnsentWords(keptAs) {
  return Object.keys(localStorage).some((key) => key.startsWith(COMMENT + keptAs) && localStorage.getItem(key).trim());
}

export function watchTyping(form, key, currentToken) {
  const hash = form.elements.draft_hash.value;
  const untouched = new Map(fields.map((field) => [field, JSON.stringify(valuesOf(field))]));
  const touched = () => fields.filter((field) => JSON.stringify(valuesOf(field)) !== untouched.get(field));
  let timer, request;
  let hasTried = false;

  function keep(kept) {
    const typed = kept.map((field) => [field.dataset.control, { values: valuesOf(field), words: inWords(field) }]);
    // If the new typing does not fit, the old must not come back in its place.
    localStorage.removeItem(key);
    if (typed.length) localStorage.setItem(key, JSON.stringify({ hash, typed: Object.fromEntries(typed) }));
  }

  function restore() {
    const stored = JSON.parse(localStorage.getItem(key));
    if (!stored) return;
    if (stored.hash !== hash || !fields.length) return showKept(stored.typed);
    for (const field of fields) {
      const typed = stored.typed[field.dataset.control];
      if (!typed) continue;
      fill(field, typed.values);
      if (card?.contains(field)) card.classList.add("is-editing");
    }
    preview();
  }

  function stopPreviewing() {
    clearTimeout(timer);
    request?.abort();
  }

  async function preview() {
    const { signal } = (request = new AbortController());
    const body = new URLSearchParams(new FormData(form));
    body.set("show", "changes");
    body.set("csrfmiddlewaretoken", currentToken());
    body.delete("comment");
    if (hasTried) body.set("tried", "");
    try {
      // `form.action` would be the buttons of that name.
      const answer = await fetch(form.getAttribute("action"), { method: "POST", headers: { "HX-Request": "true" }, body, signal });
      if (answer.status !== 200) throw new Error(answer.statusText);
      htmx.swap(form, await answer.text(), { swapStyle: "none" });
      markFaults();
      dropOutdatedRefusal();
    } catch {
      if (!signal.aborted) document.getElementById("unsent").replaceChildren(element("p", "fault", NO_PREVIEW));
    }
  }

  function previewSoon() {
    stopPreviewing();
    timer = setTimeout(preview, PAUSE);
  }

  // Under "Approved", inputs that hold an edit would pass for what was approved.
  function warnIfLeftBehind() {
    // The page's own vote closes it too, just before the next page opens.
    const isOver = form.querySelector(".closed") && !form.matches(".htmx-request");
    document.getElementById("left-behind").hidden = !(isOver && touched().length);
  }

  for (const field of fields) {
    field.addEventListener("input", () => {
      previewSoon();
      keep(touched());
    });
  }
  document.getElementById("edit")?.addEventListener("click", (event) => {
    event.preventDefault();
    card.classList.add("is-editing");
    inputsOf(card)[0].focus();
  });
  document.getElementById("discard")?.addEventListener("click", (event) => {
    event.preventDefault();
    keep(touched().filter((field) => !card.contains(field)));
    // Only the server can say what the draft looked like.
    location.reload();
  });
  form.addEventListener("htmx:beforeRequest", ({ detail }) => {
    stopPreviewing();
    hasTried ||= detail.requestConfig.parameters.action === "approve";
  });
  form.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
    if (xhr.getResponseHeader("HX-Redirect")) return;
    markFaults();
    document.querySelector("[data-control] [aria-invalid]")?.focus();
    if (touched().length) previewSoon();
  });
  document.addEventListener("htmx:oobAfterSwap", warnIfLeftBehind);
  document.querySelector(".without-scripts")?.remove();
  restore();
}
