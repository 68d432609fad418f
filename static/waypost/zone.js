// Tells the server the browser's time zone, for a person who has chosen none.

const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
const YEAR = 365 * 24 * 3600;
document.cookie = `zone=${zone}; path=/; max-age=${YEAR}; samesite=lax`;
