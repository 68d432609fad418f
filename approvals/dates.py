"""Dates and times as people type them. What could mean two days is refused, never guessed."""

import re
import unicodedata
from calendar import month_name
from datetime import UTC, date, datetime

from approvals.problems import quoted

_MONTHS = {
    spelling: number
    for number, name in enumerate(month_name[1:], start=1)
    for spelling in (name.lower(), name.lower()[:3], name.lower()[:4])
}
_LONGEST = 40
_UNREAD = "Must be a date, such as 2026-01-31 or 31 Jan 2026."


def read_date(typed: str) -> str:
    text = unicodedata.normalize("NFKC", typed).lower().strip()
    if len(text) > _LONGEST:
        raise ValueError(_UNREAD)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", " ", text)
    parts = [part for part in re.split(r"[\s,./-]+", text) if part]
    days = sorted({day for reading in _readings(parts) if (day := _day(*reading))})
    if len(days) > 1:
        first, second = (f"{day.day} {day:%b %Y}" for day in days)
        raise ValueError(f"This could mean two days. Write {first} or {second}.")
    if not days:
        raise ValueError(_UNREAD)
    return days[0].isoformat()


def read_time(typed: str) -> datetime:
    example = "Write it as 2030-01-31T17:00:00Z or 2030-01-31T17:00:00+01:00."
    try:
        moment = datetime.fromisoformat(re.sub(r" ?UTC$", "Z", typed.strip().upper()))
    except ValueError:
        raise ValueError(f"{quoted(typed)} is not an RFC 3339 time. {example}") from None
    if moment.tzinfo is None:
        raise ValueError(f"{quoted(typed)} has no time zone. {example}")
    return moment


def read_moment(typed: str) -> datetime:
    """A time, or a date, which stands for its start in UTC."""
    if ":" not in typed:
        return datetime.fromisoformat(read_date(typed)).replace(tzinfo=UTC)
    # In a query string, the + of an offset arrives as a space unless it was escaped.
    signed = re.sub(r"(:\d\d(?:\.\d+)?) [ +]?(\d\d(?::?\d\d)?)$", r"\1+\2", typed.strip())
    try:
        return read_time(signed).astimezone(UTC)
    except OverflowError:
        raise ValueError(f"{quoted(typed)} is not within the years 1 to 9999.") from None


def is_iso_date(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text, re.ASCII) and _day(*text.split("-")))


def _readings(parts: list[str]) -> list[tuple[str, str, str]]:
    """Each way to take the parts as a year, a month and a day."""
    if len(parts) != 3:
        return []
    first, second, third = parts
    if len(first) == 4 and first.isdecimal():
        return [(first, second, third)]
    return [(third, second, first), (third, first, second)] if len(third) == 4 else []


def _day(year: str, month: str, day: str) -> date | None:
    if not (year + day).isdecimal() or not (month in _MONTHS or month.isdecimal()):
        return None
    try:
        return date(int(year), _MONTHS.get(month) or int(month), int(day))
    except (ValueError, OverflowError):
        return None
