// Claims, releases and takes over without leaving the page, and renews a claim while its holder works.

import { postBeside } from "./conferring.js";

const SIGNS_OF_WORK = ["input", "keydown", "pointerdown", "pointermove", "scroll", "touchmove", "wheel"];
const FAILURES = {
  401: "You are signed out, so nothing was changed. Sign in again, and what you typed will still be here.",
  403: "Nothing was changed, because this page is out of date. Reload it, and what you typed will still be here.",
  404: "Nothing was changed, because you can no longer see this approval.",
  other: "Waypost did not answer, so the claim may not have changed. It is safe to try again.",
};

const box = document.querySelector(".claim");
// The least time between two renewals. It outlasts a lapse, so that whoever comes back gets the claim
// again. It is null until this page has shown the claim, and once the server says that it is gone.
let pause = null;
let isPausing = false;
let hasWorked = false;

function noticeClaim() {
  const own = box.querySelector("[data-renew-after]");
  if (own) pause = own.dataset.renewAfter * 1000;
  else for (const message of document.querySelectorAll(".while-claimed")) message.remove();
}

async function renew() {
  if (pause === null || isPausing || !hasWorked || document.hidden) return;
  [isPausing, hasWorked] = [true, false];
  setTimeout(() => {
    isPausing = false;
    renew();
  }, pause);
  const { answer } = await postBeside({ claim: "renew" });
  // Without an answer it is tried again. The page's poll tells the reader what is wrong.
  if (!answer) return (hasWorked = true);
  const isShown = box.querySelector("[data-renew-after]") !== null;
  if (!answer.is_held) pause = null;
  if (answer.is_held !== isShown) htmx.trigger("#live", "news");
}

function noteWork() {
  noticeClaim();
  hasWorked = pause !== null && !document.hidden;
  renew();
}

async function press(event) {
  const button = event.target.closest("[name=claim]");
  if (!button) return;
  event.preventDefault();
  if (box.ariaBusy) return;
  box.ariaBusy = "true";
  const { answer, status } = await postBeside({ claim: button.value });
  box.ariaBusy = null;
  const refusal = document.getElementById("refusal");
  if (answer) {
    refusal.innerHTML = answer.refusal;
  } else {
    const textContent = FAILURES[status] ?? FAILURES.other;
    refusal.replaceChildren(Object.assign(document.createElement("p"), { className: "refusal", textContent }));
  }
  htmx.trigger("#live", "news");
}

if (box) {
  noticeClaim();
  document.addEventListener("htmx:oobAfterSwap", ({ detail }) => box.contains(detail.target) && noticeClaim());
  for (const sign of SIGNS_OF_WORK) document.addEventListener(sign, noteWork, { capture: true, passive: true });
  box.addEventListener("click", press);
}
