// The inbox's frame: the count in the title, saying so when a poll gets no answer, and how a page opens.

const live = document.getElementById("live");

function showCountInTitle() {
  const { waiting } = document.querySelector("[data-waiting]").dataset;
  document.title = (waiting ? `(${waiting}) ` : "") + subject;
}

function showTrouble({ detail }) {
  const notices = [...document.querySelectorAll("[data-trouble]")];
  const named = (name) => notices.find((notice) => notice.dataset.trouble === name);
  const shown = detail.successful ? null : (named(String(detail.xhr.status)) ?? named("other"));
  for (const notice of notices) notice.hidden = notice !== shown;
}

const counted = document.querySelector("[data-waiting]").dataset.waiting;
const subject = document.title.slice(counted ? `(${counted}) `.length : 0);

document.addEventListener("htmx:oobAfterSwap", showCountInTitle);
live.addEventListener("htmx:afterRequest", showTrouble);

// A filter that is not in use stays out of the address.
document.getElementById("search").addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value.trim()) formData.delete(name);
});

// Opening an approval loads a page, which would otherwise lose the reader's place in a long list.
const rows = document.getElementById("rows");
const opened = rows.querySelector("li:has([aria-current])");
if (opened && opened.offsetTop + opened.offsetHeight > rows.clientHeight) {
  rows.scrollTop = opened.offsetTop - rows.clientHeight / 2;
}

// The approval scrolls in a pane of its own, which PageDown and the arrows move only if it has the focus.
if (document.querySelector(".approval") && !document.querySelector("[autofocus], :target")) {
  document.getElementById("main").focus({ preventScroll: true });
}

// A page that Back brings out of the browser's memory may offer a vote that has since been cast.
window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
// So that Back and a reload fetch a refused form's page afresh, rather than offer to send it again.
history.replaceState(null, "", location.href);
