// Says when a run's page can no longer keep itself up to date, for as long as that lasts.

const notices = [...document.querySelectorAll("#stale [data-status]")];
const noticeFor = (status) => notices.find((notice) => notice.dataset.status === String(status));

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const fitting = detail.successful ? null : (noticeFor(detail.xhr.status) ?? noticeFor("other"));
  for (const notice of notices) notice.hidden = notice !== fitting;
});
