// A vote's buttons wait a moment whenever they come into view, so that a second tap decides nothing.
// The wait is an animation in deciding.css, which needs no script when a button is first drawn. This
// starts it again when a page comes back into view, and has it hold against keys as well.

const waitsOf = (root) => root.getAnimations().filter(({ animationName }) => animationName === "hold-back");

function waitAgain() {
  for (const wait of waitsOf(document)) wait.currentTime = 0;
}

export const isHeldBack = (button) => waitsOf(button).some(({ playState }) => playState !== "finished");

function ignoreWhileWaiting(event) {
  const button = event.target.closest("button");
  if (!button || !isHeldBack(button)) return;
  event.preventDefault();
  event.stopPropagation();
}

window.addEventListener("focus", waitAgain);
document.addEventListener("visibilitychange", waitAgain);
// Enter and Space press a button by a click too.
window.addEventListener("click", ignoreWhileWaiting, { capture: true });
