// Conveniences for the settings page, which works without them.

const UNSENT = "waypost.unsent-settings";

const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

function offerBrowserZone() {
  const select = document.querySelector("[name=time_zone]");
  if (![...select.options].some(({ value }) => value === browserZone)) return;
  const button = document.querySelector("#use-browser-zone");
  button.textContent = `Use ${browserZone.replaceAll("_", " ")}`;
  button.hidden = select.value === browserZone;
  button.addEventListener("click", () => {
    select.value = browserZone;
    select.focus();
    button.hidden = true;
  });
}

function offerCopy(secret) {
  secret.addEventListener("focus", () => secret.select());
  secret.select();
  const button = document.querySelector("#copy");
  // Only pages on HTTPS or loopback have a clipboard.
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(secret.value);
    button.textContent = "Copied";
  });
}

// A button sends only its own form. What the others hold comes back, marked, so as not to pass for saved.
function keepOtherForms() {
  const inputs = [...document.querySelectorAll("main form :is(input[name]:not([type=hidden]), select)")];
  const property = (input) => (["checkbox", "radio"].includes(input.type) ? "checked" : "value");
  const state = (input) => input[property(input)];
  const drawn = inputs.map(state);

  const marked = new Set();
  for (const [id, kept] of JSON.parse(sessionStorage.getItem(UNSENT)) ?? []) {
    const input = document.getElementById(id);
    if (!input) continue;
    input[property(input)] = kept;
    marked.add(input.form);
  }
  sessionStorage.removeItem(UNSENT);
  for (const button of [...marked].map((form) => form.querySelector("[name=do]"))) {
    const textContent = `This is not saved until you press ${button.textContent}.`;
    button.parentElement.append(Object.assign(document.createElement("p"), { className: "unsaved", role: "status", textContent }));
  }

  document.querySelector("main").addEventListener("submit", ({ target }) => {
    const unsent = inputs.filter((input, index) => input.form !== target && state(input) !== drawn[index]);
    sessionStorage.setItem(UNSENT, JSON.stringify(unsent.map((input) => [input.id, state(input)])));
  });
}

keepOtherForms();
offerBrowserZone();
document.querySelectorAll("#secret").forEach(offerCopy);
