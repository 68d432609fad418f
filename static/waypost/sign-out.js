// Forgets all that pages have kept in this browser, which the next person at it must not find.
// It applies to any form with the id "sign-out". Only keys.js keeps something that is nobody's words.

const isPrivate = (key) => key.startsWith("waypost.") && key !== "waypost.keys-off";

document.addEventListener("submit", ({ target }) => {
  if (!target.matches("#sign-out")) return;
  for (const storage of [localStorage, sessionStorage]) {
    for (const key of Object.keys(storage).filter(isPrivate)) storage.removeItem(key);
  }
});
