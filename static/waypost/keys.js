// Keyboard shortcuts. None votes by itself: it picks a button, which only Enter then presses.
// A spot check decides nothing, so one key answers it.

import { isHeldBack } from "./hold-back.js";

const OFF = "waypost.keys-off";
// After a key that is no shortcut, the next ones are someone typing in the wrong place.
const TYPING_PAUSE = 1000;
// An answer waits this long for another key, which would make it the first letter of a word.
const ANSWER_PAUSE = 400;

const byId = (id) => document.getElementById(id);
const sheet = byId("keys");
const switched = byId("keys-on");
const isApprovalOpen = byId("vote") !== null;
let armed = null;
let answering = null;
let answeredWith = null;
let typedAt = -Infinity;

function currentRow() {
  const focused = document.activeElement.closest(".rows > li")?.querySelector(".row");
  return focused ?? document.querySelector(".row[aria-current]");
}

function step(by) {
  const rows = [...document.querySelectorAll(".row")];
  const at = rows.indexOf(currentRow());
  const row = at < 0 ? rows[0] : rows[at + by];
  if (!row) return by > 0 && byId("next-page")?.focus();
  // Beside an open approval it opens, so that a vote is always for the row that is marked.
  if (isApprovalOpen) row.click();
  else row.focus();
}

function leadTo(control, words) {
  control?.focus();
  if (!control || document.activeElement !== control) return;
  armed = control;
  byId("armed").textContent = words;
  control.addEventListener("blur", disarm, { once: true });
}

const armButton = (button) => leadTo(button, `Press Enter to ${button?.textContent.trim().toLowerCase()}`);
const arm = (id) => armButton(byId(id));

// To the first list of reasons without a choice, and to the button once there is none.
function armRejection(form) {
  const button = form?.querySelector("button[value=reject]");
  const reason = button && form.querySelector(".reasons:not(:has(:checked)) input");
  if (reason) leadTo(reason, "Choose a reason by its number, or with the arrow keys and Enter");
  else armButton(button);
}

// Whether the key chose one.
function chooseReason({ key, target, repeat, timeStamp }) {
  const choices = target.closest(".reasons")?.querySelectorAll("input");
  const choice = choices && (key === "Enter" ? target : choices[key - 1]);
  if (!choice || repeat || !switched.checked || timeStamp - typedAt < TYPING_PAUSE) return false;
  choice.click();
  armRejection(choice.form);
  return true;
}

function disarm() {
  armed = null;
  byId("armed").textContent = "";
}

function answer(id, key) {
  const button = byId(id);
  if (isHeldBack(button)) return;
  answeredWith = key;
  byId("armed").textContent = button.value === "agree" ? "Agreeing…" : "Disagreeing…";
  answering = setTimeout(() => {
    stopAnswering();
    button.click();
  }, ANSWER_PAUSE);
}

function stopAnswering() {
  clearTimeout(answering);
  answering = null;
  byId("armed").textContent = "";
}

// Focus alone may leave the box's button under the decision bar.
function confer(id) {
  const input = byId(id);
  if (!input) return;
  input.closest("details")?.setAttribute("open", "");
  input.focus({ preventScroll: true });
  input.closest(".confer").scrollIntoView({ block: "center" });
}

const openTab = (index) => () => document.querySelectorAll(".tabs a")[index]?.click();

const SHORTCUTS = {
  j: () => step(1),
  k: () => step(-1),
  u: () => document.querySelector(".back")?.click(),
  x: () => currentRow()?.parentElement.querySelector(".pick input")?.click(),
  a: () => arm("approve"),
  r: () => armRejection(byId("vote") ?? byId("bulk-reasons")),
  s: () => arm("request-changes"),
  A: () => arm("approve-selected"),
  R: () => arm("reject-selected"),
  t: () => arm("take-next"),
  c: () => byId("comment")?.focus(),
  m: () => confer("remark"),
  e: () => byId("edit")?.click(),
  h: () => confer("hand-to"),
  "/": () => byId("q").focus(),
  "?": () => sheet.showModal(),
  ...Object.fromEntries([1, 2, 3, 4, 5].map((number) => [number, openTab(number - 1)])),
};

// The keys of a vote count as typing here, so that "say" does not end in an answer.
const ON_A_SPOT_CHECK = {
  ...SHORTCUTS,
  ...Object.fromEntries([..."aehrst"].map((key) => [key, null])),
  y: () => answer("agree", "y"),
  n: () => answer("disagree", "n"),
};

// Shift decides a letter's case, so that Caps Lock changes nothing.
function nameOf({ key, shiftKey }) {
  if (key.length > 1) return key;
  return shiftKey ? key.toUpperCase() : key.toLowerCase();
}

function onKey(event) {
  const { key, target } = event;
  if (!key || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  if (target.matches("textarea, select, input:not(.pick input, .reasons input)")) {
    if (key === "Escape") {
      // In a search box it would also erase the words.
      event.preventDefault();
      target.blur();
    }
    return;
  }
  // The same key again is impatience, not a word.
  if (answering && nameOf(event) === answeredWith) return;
  if (answering && !event.repeat && (key.length === 1 || key === "Escape")) {
    stopAnswering();
    typedAt = event.timeStamp;
  }
  if (chooseReason(event)) return event.preventDefault();
  if (armed && key === "Enter" && event.repeat) return event.preventDefault();
  if (armed && (key.length === 1 || key === "Escape")) {
    // Space presses a button too, and follows "a" in many a sentence.
    event.preventDefault();
    armed.blur();
  }
  if (key.length > 1 || !switched.checked) return;
  const shortcut = (byId("agree") ? ON_A_SPOT_CHECK : SHORTCUTS)[nameOf(event)];
  if (!shortcut || event.timeStamp - typedAt < TYPING_PAUSE) {
    typedAt = event.timeStamp;
    return;
  }
  event.preventDefault();
  if (!event.repeat || (!isApprovalOpen && "jk".includes(key))) shortcut();
}

const showKeysOnButtons = () => document.documentElement.classList.toggle("has-keys", switched.checked);

switched.checked = !localStorage.getItem(OFF);
showKeysOnButtons();
switched.addEventListener("change", () => {
  showKeysOnButtons();
  if (switched.checked) localStorage.removeItem(OFF);
  else localStorage.setItem(OFF, "true");
});
byId("show-keys").hidden = false;
byId("show-keys").addEventListener("click", () => sheet.showModal());
document.addEventListener("keydown", onKey);
