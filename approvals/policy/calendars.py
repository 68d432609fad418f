"""Working time: the hours, days and holidays in which a policy's durations count."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from approvals.dates import read_date
from approvals.documents import fold
from approvals.policy.written import Part, not_empty, split
from approvals.problems import quoted

WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TO = r"\s*(?:[-\u2013\u2014]|\bto\b)\s*"
_TIME = r"(\d{1,2})(?:[:.]([0-5]\d))?\s*(am|pm)?"
_NOON = 12 * 60
_MINUTE = timedelta(minutes=1)
_DAY = timedelta(days=1)
_MOST_SPANS = 6
# Later than any deadline may be.
_HORIZON = timedelta(days=400)


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def read_zone(value: Any) -> str:
    typed = "_".join(str(value).lower().split())
    if typed in _zones():
        return _zones()[typed]
    city = [name for folded, name in _zones().items() if folded.endswith(f"/{typed}")]
    raise ValueError(
        f"{quoted(value)} is not a time zone. Write one as {min(city, default='Europe/London')}."
    )


def _read_days(value: Any) -> tuple[str, ...]:
    days: set[int] = set()
    for entry in split(value):
        ends = [_day_number(name) for name in re.split(_TO, fold(str(entry)[:100]), maxsplit=1)]
        days |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    return not_empty(tuple(WEEK[day] for day in sorted(days)))


def _day_number(typed: str) -> int:
    for number, name in enumerate(_DAY_NAMES):
        if len(typed) >= 2 and name.startswith(typed):
            return number
    raise ValueError(f"{quoted(typed)} is not a day. Write [mon, wed] or mon-fri.")


def _read_hours(value: Any) -> str:
    entries = not_empty(tuple(split(value)))
    if len(entries) > _MOST_SPANS:
        raise ValueError(f"Must have at most {_MOST_SPANS} spans.")
    hours = ", ".join(map(_read_span, entries))
    spans = _spans(hours)
    # Sorting them would take the second of `9-12, 1-5` for the night.
    openings = [*(opens for opens, _ in spans[1:]), spans[0][0] + _DAY]
    if any(closes > opens for (_, closes), opens in zip(spans, openings, strict=True)):
        raise ValueError(
            f"The spans {hours} overlap or are out of order. "
            "Write them on the 24-hour clock, as in [09:00-12:00, 13:00-17:30]."
        )
    return hours


@lru_cache(maxsize=256)
def _spans(hours: str) -> tuple[tuple[timedelta, timedelta], ...]:
    """When each opens and closes, from the midnight at which its day begins."""
    spans = []
    for span in hours.split(", "):
        opens, closes = (
            timedelta(hours=int(end[:2]), minutes=int(end[3:5])) for end in span.split("-")
        )
        spans.append((opens, closes + _DAY * (closes < opens)))
    return tuple(spans)


def _read_span(value: Any) -> str:
    example = "Write them on the 24-hour clock, as in 09:00-17:30."
    if not (found := re.fullmatch(f"{_TIME}{_TO}{_TIME}", fold(str(value)[:100]))):
        raise ValueError(f"{quoted(value)} are not hours. {example}")
    start, end = _minutes(*found.groups()[:3]), _minutes(*found.groups()[3:]) or 24 * 60
    past_twelve = any(found[hour + 2] and int(found[hour]) > 12 for hour in (1, 4))
    if start >= 24 * 60 or end > 24 * 60 or start == end or past_twelve:
        raise ValueError(f"{quoted(value)} are not hours. {example}")
    # 9-5 is a day's work to a person, and twenty hours to the clock.
    is_plainly_night = start > _NOON and len(found[4]) == 2 and not found[3]
    lacks_half = end < start < end + _NOON and not (found[6] or is_plainly_night)
    if lacks_half or (found[6] and not found[3]):
        raise ValueError(f"{quoted(value)} could be read in two ways. {example}")
    # This is what is stored and read again, so it too must have only one meaning.
    return "-".join(_spelled(minutes, with_half=end < start <= _NOON) for minutes in (start, end))


def _spelled(minutes: int, *, with_half: bool) -> str:
    half = ("am" if minutes < _NOON else "pm") if with_half else ""
    return f"{minutes // 60:02}:{minutes % 60:02}{half}"


def _minutes(hour: str, minute: str | None, half: str | None) -> int:
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return hours * 60 + int(minute or 0)


def _read_holiday(value: Any) -> str:
    typed = str(value).strip().upper().replace("_", "-")
    if re.search(r"\d{4}", typed):
        try:
            return read_date(typed)
        except ValueError as error:
            raise ValueError(f"{quoted(value)}: {error}") from None
    if re.fullmatch(r"[A-Z]{2}(-\w{1,4})?", typed):
        with suppress(NotImplementedError, ValueError):
            _public_holidays(typed, 2000)
            return typed
    raise ValueError(
        f"{quoted(value)} is neither a place whose holidays are known, such as DE or GB-ENG, "
        "nor a date, such as 2030-12-24."
    )


@lru_cache(maxsize=1024)
def _public_holidays(place: str, year: int) -> Mapping[date, str]:
    # Importing it takes a while, and most installations have no calendar.
    import holidays

    country, _, region = place.partition("-")
    return dict(holidays.country_holidays(country, subdiv=region or None, years=year))


class Calendar(Part):
    timezone: Annotated[str, PlainValidator(read_zone, json_schema_input_type=str)]
    days: Annotated[
        tuple[str, ...], BeforeValidator(_read_days, json_schema_input_type=list[str] | str)
    ] = WEEK[:5]
    hours: Annotated[str, PlainValidator(_read_hours, json_schema_input_type=list[str] | str)] = (
        "00:00-24:00"
    )
    """One span or several. Hours that pass midnight belong to the day on which they begin."""
    holidays: Annotated[
        tuple[Annotated[str, PlainValidator(_read_holiday, json_schema_input_type=str)], ...],
        Field(max_length=100, fail_fast=True),
        BeforeValidator(split, json_schema_input_type=list[str] | str),
        AfterValidator(lambda entries: tuple(dict.fromkeys(entries))),
    ] = ()
    """Countries, regions and single dates."""

    @property
    def day_length(self) -> timedelta:
        """The working time in one working day."""
        return sum((closes - opens for opens, closes in _spans(self.hours)), timedelta(0))

    def after(self, start: datetime, length: timedelta) -> datetime:
        """The moment at which this much working time has passed."""
        for opens, closes in self._shifts(start):
            opens = max(opens, start)
            if closes - opens >= length:
                return opens + length
            length -= max(closes - opens, timedelta(0))
        return start + _HORIZON

    def holidays_between(self, start: datetime, end: datetime) -> dict[date, str]:
        """The holidays that take working time out of this period, with any names that they have."""
        skipped = {}
        for day, opens, closes in self._usual_shifts(start):
            if opens >= end:
                break
            if closes > start and day in (off := _days_off(self.holidays, day.year)):
                skipped[day] = off[day]
        return skipped

    def _shifts(self, start: datetime) -> Iterator[tuple[datetime, datetime]]:
        for day, opens, closes in self._usual_shifts(start):
            if day not in _days_off(self.holidays, day.year):
                yield opens, closes

    def _usual_shifts(self, start: datetime) -> Iterator[tuple[date, datetime, datetime]]:
        """In UTC, where a night on which the clocks change has its true length."""
        zone = ZoneInfo(self.timezone)
        first = start.astimezone(zone).date()
        for offset in range(-1, _HORIZON.days):
            day = first + timedelta(days=offset)
            if WEEK[day.weekday()] in self.days:
                midnight = datetime.combine(day, time())
                for opens, closes in _spans(self.hours):
                    yield day, _reached(midnight + opens, zone), _reached(midnight + closes, zone)


@lru_cache(maxsize=256)
def _days_off(holidays: tuple[str, ...], year: int) -> Mapping[date, str]:
    days = {date.fromisoformat(entry): "" for entry in holidays if not entry[0].isalpha()}
    for entry in holidays:
        if entry[0].isalpha():
            days |= _public_holidays(entry, year)
    return days


@lru_cache(maxsize=4096)
def _reached(reading: datetime, zone: ZoneInfo) -> datetime:
    """When the clocks first show this time, or jump past it."""
    moment = reading.replace(tzinfo=zone).astimezone(UTC)
    while (moment - _MINUTE).astimezone(zone).replace(tzinfo=None) >= reading:
        moment -= _MINUTE
    return moment
