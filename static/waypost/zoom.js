// Shows an attachment's pictures over the page, which stays as it is. The picture is in a box that
// scrolls, so panning and pinching by touch are the browser's own. Back closes it.

const STEP = 1.5;
// Against the preview's own pixels.
const LARGEST = 2;
// A pointer that moves less far than this has clicked.
const SLIP = 4;
const NOT_LOADED = "This picture could not be loaded. Close it, and try again.";

const byId = (name) => document.getElementById(`zoom-${name}`);
const dialog = document.getElementById("zoom");
const view = byId("view");
// Each picture once, though the text may show it too. A poll can replace any of them.
const links = () => [...document.querySelectorAll(".file [data-zoom]")];
const place = () => links().findIndex(({ href }) => href === image.src);
let image, size, opener, drag;
// Against the size at which it fits.
let times = 1;

// A very long picture fits with its short side, and scrolls along the other.
function fittingScale() {
  if (size.shape === "tall") return Math.min(view.clientWidth / size.width, 1);
  if (size.shape === "broad") return Math.min(view.clientHeight / size.height, 1);
  return Math.min(view.offsetWidth / size.width, view.offsetHeight / size.height, 1);
}

const middle = () => {
  const { x, y, width, height } = view.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
};
const setAvailable = (name, isAvailable) => byId(name).setAttribute("aria-disabled", !isAvailable);

// What is at `point` stays there.
function zoomTo(wanted, point = middle()) {
  const [before, fitting] = [image.getBoundingClientRect(), fittingScale()];
  times = Math.max(1, Math.min(wanted, LARGEST / fitting));
  image.width = Math.max(1, size.width * fitting * times);
  image.height = Math.max(1, size.height * fitting * times);
  const after = image.getBoundingClientRect();
  view.scrollBy(
    after.x + ((point.x - before.x) / before.width) * after.width - point.x,
    after.y + ((point.y - before.y) / before.height) * after.height - point.y,
  );
  view.classList.toggle("is-zoomed", times > 1);
  setAvailable("out", times > 1);
  setAvailable("in", times < LARGEST / fitting);
}

// Enough for small print. A long receipt gets the whole width.
function readable() {
  const [fitting, across] = [fittingScale(), Math.min(view.offsetWidth / size.width, 1)];
  return Math.max(2, 0.6 / fitting, (0.95 * across) / fitting);
}

function show(link) {
  const { download, limit } = link.closest(".pictures").dataset;
  size = link.dataset;
  // A new element, so that the last picture never stands under the next one's name.
  image = Object.assign(new Image(1, 1), { src: link.href, alt: link.dataset.zoom, draggable: false });
  image.addEventListener("error", ({ target }) => target === image && (byId("note").textContent = NOT_LOADED));
  view.replaceChildren(image);
  view.dataset.shape = size.shape ?? "";
  byId("title").firstChild.textContent = link.dataset.zoom;
  byId("note").textContent = limit;
  byId("download").href = download;
  setAvailable("previous", place() > 0);
  setAvailable("next", place() < links().length - 1);
  if (!dialog.open) {
    dialog.showModal();
    view.focus();
  }
  zoomTo(1);
  view.scrollTo(0, 0);
}

function step(by) {
  const link = links()[place() + by];
  if (!link) return;
  show(link);
  history.replaceState({ zoom: link.href }, "");
}

const linkTo = (address) => links().find(({ href }) => href === address);

const ACTIONS = {
  previous: () => step(-1),
  next: () => step(1),
  in: () => zoomTo(times * STEP),
  out: () => zoomTo(times / STEP),
  fit: () => zoomTo(1),
  close: () => dialog.close(),
};
const KEYS = { k: "previous", j: "next", "+": "in", "=": "in", "-": "out", 0: "fit" };
// While the picture is wider than its box, these move it instead.
const ARROWS = { ArrowLeft: "previous", ArrowRight: "next" };

for (const [name, action] of Object.entries(ACTIONS)) byId(name).addEventListener("click", action);

dialog.addEventListener("keydown", (event) => {
  if (!event.key || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = KEYS[event.key.toLowerCase()] ?? (view.scrollWidth <= view.clientWidth && ARROWS[event.key]);
  if (name) {
    event.preventDefault();
    ACTIONS[name]();
  } else if (event.key.startsWith("Arrow")) {
    view.focus();
  }
});

view.addEventListener("pointerdown", (event) => {
  const isOnPicture = event.target === image && event.button === 0;
  drag = isOnPicture ? { x: event.x, y: event.y, left: view.scrollLeft, top: view.scrollTop } : null;
  if (drag && event.pointerType === "mouse") image.setPointerCapture(event.pointerId);
});
view.addEventListener("pointermove", ({ x, y, buttons, pointerType }) => {
  if (!drag || !buttons || pointerType !== "mouse") return;
  drag.hasMoved ||= Math.hypot(x - drag.x, y - drag.y) > SLIP;
  view.scrollTo(drag.left + drag.x - x, drag.top + drag.y - y);
});
view.addEventListener("click", (event) => {
  if (event.target !== image || drag?.hasMoved) return;
  zoomTo(times > 1 ? 1 : readable(), event);
  // It is most likely text, so the start of each line stays in view.
  if (size.shape === "tall") view.scrollLeft = 0;
});
new ResizeObserver(() => dialog.open && zoomTo(times)).observe(view, { box: "border-box" });

document.addEventListener("click", (event) => {
  const clicked = event.target.closest("a[data-zoom]");
  const link = clicked && linkTo(clicked.href);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  opener = clicked;
  history.pushState({ zoom: link.href }, "");
  show(link);
});
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  opener?.focus({ preventScroll: true });
  if (history.state?.zoom) history.back();
});
window.addEventListener("popstate", ({ state }) => {
  const link = linkTo(state?.zoom);
  if (link) show(link);
  else dialog.close();
});
