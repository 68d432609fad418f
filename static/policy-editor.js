// The policy editor: line numbers that follow the typing, and a guard against leaving it unsaved.

const form = document.querySelector(".policy-editor");
const { text, sample } = form.elements;
const lines = document.querySelector("#lines");
const MOST_NUMBERED_LINES = 2000;

function numberLines() {
  const count = text.value.split("\n").length;
  text.rows = count + 2;
  if (count === lines.children.length) return;
  const length = Math.min(count, MOST_NUMBERED_LINES);
  lines.replaceChildren(...Array.from({ length }, () => document.createElement("li")));
}

function selectLine(number) {
  const typed = text.value.split("\n");
  const start = typed.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  text.focus({ preventScroll: true });
  text.setSelectionRange(start, start + (typed[number - 1] ?? "").length);
  lines.children[number - 1]?.scrollIntoView({ block: "nearest" });
}

function mark(field, faults) {
  field.ariaInvalid = document.querySelector(faults) ? "true" : null;
}

text.addEventListener("input", () => {
  form.dataset.unsaved = "";
  numberLines();
});
form.addEventListener("click", (event) => {
  if (!event.target.dataset.line) return;
  event.preventDefault();
  selectLine(Number(event.target.dataset.line));
});
form.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful } }) => {
  // A sign-in that has lapsed is answered by another page.
  const isAnswered = successful && new URL(xhr.responseURL).pathname === location.pathname;
  document.querySelector("#preview-trouble").hidden = isAnswered;
  mark(text, "#slips > .policy-slip");
  mark(sample, "#sample-notes > *");
});
form.addEventListener("htmx:beforeRequest", () => {
  document.querySelector("#preview-trouble").hidden = true;
});
form.addEventListener("submit", () => delete form.dataset.unsaved);
addEventListener("beforeunload", (event) => {
  if ("unsaved" in form.dataset) event.preventDefault();
});
