// The poll replaces an attachment's card when its state changes. This passes that on to the places
// where the text shows the file, and has the poll send a card again if a picture of it did not load.

const MOST_RETRIES = 3;
const NOT_LOADED = "This picture could not be loaded.";
const retries = new Map();

function follow(card) {
  const shown = card.querySelector(".picture, [data-why]");
  for (const place of document.querySelectorAll(`[data-shows="${card.id}"]`)) {
    const copy = shown.cloneNode(true);
    const image = copy.querySelector("img");
    if (image) image.alt = place.dataset.words || image.alt;
    place.replaceChildren(copy);
  }
}

function retry({ target }) {
  if (!target.matches(".picture img")) return;
  const card = target.closest(".file") ?? document.getElementById(target.closest("[data-shows]").dataset.shows);
  const [stamp, tries] = [card.querySelector("[name=file]"), retries.get(card) ?? 0];
  target.replaceWith(Object.assign(document.createElement("span"), { className: "file-note warning", textContent: NOT_LOADED }));
  if (!stamp.value || tries >= MOST_RETRIES) return;
  retries.set(card, tries + 1);
  stamp.value = "";
}

document.addEventListener("htmx:oobAfterSwap", ({ detail }) => detail.target.matches(".file") && follow(detail.target));
// An image's error does not bubble.
document.addEventListener("error", retry, { capture: true });
for (const target of document.images) if (target.currentSrc && target.complete && !target.naturalWidth) retry({ target });
