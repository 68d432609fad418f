// Keeps the selection for a bulk decision through refreshes, searches, pages and opened approvals.
// A box's value names the draft too, so an approval that someone changes drops out of it.

import { COMMENT, hasUnsentTyping, hasUnsentWords } from "./typing.js";

const form = document.getElementById("bulk");
const rows = document.getElementById("rows");
const boxesIn = (parent) => [...parent.querySelectorAll("[name=item]")];
const idOf = (item) => item.split(" ")[0];

function watch() {
  const key = `waypost.selected/${form.dataset.keepAs}`;
  const sentKey = `${key}/sent`;
  const wordsKey = `${COMMENT}${form.dataset.keepAs}/bulk`;
  const words = form.elements.comment;
  const elsewhere = document.getElementById("elsewhere");
  const boxes = () => [...boxesIn(rows), ...boxesIn(elsewhere)];

  function keep() {
    const selected = boxes().filter((box) => box.checked).map((box) => [box.value, box.dataset.title, box.dataset.attachments]);
    const count = document.getElementById("selected");
    const withFiles = selected.filter(([, , attachments]) => attachments).length;
    const text = `${selected.length} selected${withFiles ? `, ${withFiles} with attachments` : ""}`;
    if (count.textContent !== text) count.textContent = text;
    sessionStorage.setItem(key, JSON.stringify(selected));
  }

  function select(some, checked) {
    for (const box of some) box.checked = checked;
    keep();
  }

  // One that the list does not show gets a box in the bar, so that nothing is decided unseen.
  function boxFor([value, title, attachments]) {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "item", value, checked: true });
    box.dataset.title = title;
    const label = document.createElement("label");
    label.append(box, Object.assign(document.createElement("bdi"), { textContent: title }));
    if (attachments) {
      box.dataset.attachments = attachments;
      const textContent = `${attachments} attachment${attachments === "1" ? "" : "s"}`;
      label.append(Object.assign(document.createElement("span"), { className: "attached", textContent }));
    }
    return label;
  }

  function mayWaitElsewhere([item]) {
    const id = idOf(item);
    const isDecided = id === new URLSearchParams(location.search).get("decided");
    return !(isDecided || document.getElementById(`row-${id}`) || rows.querySelector("[data-whole]"));
  }

  function restore() {
    const selected = JSON.parse(sessionStorage.getItem(key)) ?? [];
    // A box may have been ticked before this script had loaded.
    for (const box of boxesIn(rows)) box.checked ||= selected.some(([value]) => value === box.value);
    elsewhere.lastElementChild.replaceChildren(...selected.filter(mayWaitElsewhere).map(boxFor));
    keep();
  }

  for (const parent of [rows, elsewhere]) parent.addEventListener("change", keep);
  document.getElementById("select-all").addEventListener("click", () => select(boxesIn(rows), true));
  document.getElementById("select-none").addEventListener("click", () => select(boxes(), false));
  document.addEventListener("htmx:oobAfterSwap", ({ detail }) => detail.target === rows && restore());
  for (const each of [form, document.getElementById("bulk-reasons")]) {
    each?.addEventListener("submit", () => sessionStorage.setItem(sentKey, "true"));
  }
  form.addEventListener("formdata", ({ formData }) => {
    for (const [id, hash] of formData.getAll("item").map((item) => item.split(" "))) {
      const keptAs = `${form.dataset.keepAs}/${id}`;
      if (hasUnsentTyping(keptAs, hash)) formData.append("unsent", id);
      if (hasUnsentWords(keptAs)) formData.append("commented", id);
    }
  });
  form.querySelector(".bulk-head").hidden = false;

  // Not on coming back to old results. They show the words for copying if any vote was refused.
  if (sessionStorage.getItem(sentKey) && document.querySelector("#results > ol")) {
    sessionStorage.removeItem(key);
    localStorage.removeItem(wordsKey);
  }
  sessionStorage.removeItem(sentKey);
  restore();
  words.value ||= localStorage.getItem(wordsKey) ?? "";
  words.addEventListener("input", () => {
    if (words.value) localStorage.setItem(wordsKey, words.value);
    else localStorage.removeItem(wordsKey);
  });
}

if (form) watch();
