// The poll replaces an attachment's card when its state changes. This passes that on to the places
// where the text shows the file, and has the poll send a card again if a picture of it did not load.

const MOST_RETRIES = 3;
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
  const card = target.closest?.(".file") ?? document.getElementById(target.closest?.("[data-shows]")?.dataset.shows);
  const stamp = card?.querySelector("[name=file]");
  const tries = retries.get(card) ?? 0;
  if (!stamp?.value || tries >= MOST_RETRIES) return;
  retries.set(card, tries + 1);
  stamp.value = "";
}

document.addEventListener("htmx:oobAfterSwap", ({ detail }) => detail.target.matches(".file") && follow(detail.target));
// An image's error does not bubble.
document.addEventListener("error", retry, { capture: true });
