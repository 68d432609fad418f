// For a page that answers a form. Back to it would be the browser's own error page, so its entry in
// the history becomes a plain visit as it is left. Not sooner: a reload must show the same answer.

const forgetTheForm = () => history.replaceState(null, "", location.href);

document.addEventListener("submit", forgetTheForm);
document.addEventListener("click", ({ target }) => target.closest("a[href]") && forgetTheForm());
