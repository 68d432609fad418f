// Rewrites every <time> in the zone that the reader has chosen, or else in the browser's.

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const distances = new Intl.RelativeTimeFormat("en");
// The reader's own conventions if they are for English, which the sentence around the time is in.
const locale = navigator.languages.find((language) => /^en(-[A-Z]{2})?$/.test(language)) ?? "en-GB";
const timeZone = document.documentElement.dataset.zone || undefined;

function absolute(moment) {
  const year = moment.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
  return moment.toLocaleString(locale, { ...parts, year, timeZone });
}

function today(moment) {
  const dayOf = (each) => each.toLocaleDateString(locale, { timeZone });
  if (dayOf(moment) !== dayOf(new Date())) return absolute(moment);
  return moment.toLocaleTimeString(locale, { hour: "numeric", minute: "2-digit", timeZone });
}

function relative(moment) {
  const ahead = moment - Date.now();
  const distance = Math.abs(ahead);
  if (distance < MINUTE) return ahead > 5000 ? "in under a minute" : "just now";
  if (distance < 90 * MINUTE) return distances.format(Math.round(ahead / MINUTE), "minute");
  if (distance < 2 * DAY) return distances.format(Math.round(ahead / HOUR), "hour");
  return distances.format(Math.round(ahead / DAY), "day");
}

const styles = {
  absolute,
  today,
  relative,
  deadline: relative,
  both: (moment) => `${relative(moment)} (${absolute(moment)})`,
};

function rewrite() {
  for (const time of document.querySelectorAll("time[data-style]")) {
    const moment = new Date(time.dateTime);
    const text = styles[time.dataset.style](moment);
    if (time.textContent === text) continue;
    time.textContent = text;
    time.title = moment.toLocaleString(locale, { dateStyle: "full", timeStyle: "long", timeZone });
    time.classList.toggle("soon", time.dataset.style === "deadline" && moment - Date.now() < HOUR);
  }
}

rewrite();
setInterval(rewrite, 10_000);
document.addEventListener("htmx:oobAfterSwap", rewrite);
document.addEventListener("htmx:afterSwap", rewrite);
