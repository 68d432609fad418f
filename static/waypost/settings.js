// Conveniences for the settings page, which works without them.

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

offerBrowserZone();
document.querySelectorAll("#secret").forEach(offerCopy);
