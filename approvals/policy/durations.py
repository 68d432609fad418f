"""Lengths of time and deadlines, as people and programs write them."""

import math
import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

import pytimeparse2
from pydantic import BeforeValidator, PlainSerializer, PlainValidator, TypeAdapter, ValidationError

from approvals.dates import read_time
from approvals.problems import quoted

LONGEST = timedelta(days=365)
_ISO_8601 = TypeAdapter(timedelta)
_LIKE_A_DATE = r"\s*(\d+([-/.])\d+\2\d|20\d\d[01]\d[0-3]\d\b)"
_WORKING_DAYS = re.compile(r"(\d{1,4}(?:\.\d{1,2})?) ?(?:working|work|business)[- ]?days?")
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def read_seconds(value: Any) -> float:
    """The seconds in `90`, `"15m"`, `"1 day, 2 hours"` or `"PT48H"`, however few or many."""
    seconds = None
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        seconds = float(Decimal(value))
    elif isinstance(value, str) and len(value) <= 100:
        seconds = _seconds_in(" ".join(value.lower().split()))
    if seconds is None or math.isnan(seconds):
        raise ValueError(
            f"{quoted(value)} is not a duration. "
            "Write seconds as a number, or 90s, 15m, 48h, 2d, 1h30m or ISO 8601."
        )
    return seconds


def working_days_in(value: Any) -> float | None:
    """The number in `2 working days`. Only a calendar knows how long they are."""
    if not (isinstance(value, str) and len(value) <= 100):
        return None
    found = _WORKING_DAYS.fullmatch(" ".join(value.lower().split()))
    return float(found[1]) if found else None


def in_all_time(what: str) -> BeforeValidator:
    """For a duration in a policy to which the policy's calendar does not apply."""

    def check(value: Any) -> Any:
        if working_days_in(value) is not None:
            raise ValueError(f"{what} counts all time, whatever the calendar. Write 24h or 7d.")
        return value

    return BeforeValidator(check)


def _seconds_in(text: str) -> float | None:
    if working_days_in(text) is not None:
        raise ValueError(
            f"{quoted(text)} can be written only in a policy that has a `calendar`. "
            "Elsewhere all time counts: write 48h or 2d."
        )
    if ":" in text:
        raise ValueError(f"{quoted(text)} could mean hours or minutes. Write 1h30m or 1m30s.")
    if re.search(r"mo|mth|^p[^t]*m", text):
        raise ValueError(f"{quoted(text)} counts months, which differ in length. Write days: 30d.")
    try:
        if text.startswith("p"):
            return _ISO_8601.validate_python(text.upper()).total_seconds()
        seconds: float | None = pytimeparse2.parse(text.replace(" and ", " "), raise_exception=True)
    except (ValueError, OverflowError) as error:
        # More than a `timedelta` can hold is still a duration, to be refused for its length.
        if isinstance(error, OverflowError) or _is_iso_overflow(error):
            return -math.inf if text.startswith("-") else math.inf
        return None
    return seconds


def _is_iso_overflow(error: ValueError) -> bool:
    cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else ""
    return "too large" in cause or "may not exceed" in cause


def read_duration(value: Any) -> timedelta:
    seconds = read_seconds(value)
    if seconds < 0.001:
        raise ValueError(f"Must be longer than zero, not {quoted(value)}.")
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"Must be at most one year (365d), not {quoted(value)}.")
    return timedelta(milliseconds=round(seconds * 1000))


def read_deadline(value: Any) -> timedelta | datetime:
    if not (isinstance(value, str) and re.match(_LIKE_A_DATE, value[:100])):
        return read_duration(value)
    moment = read_time(value)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def in_seconds(duration: timedelta) -> int | float:
    seconds = duration.total_seconds()
    return int(seconds) if seconds.is_integer() else seconds


def spell(duration: timedelta, *, in_days: bool = True) -> str:
    """A duration in words, such as "11 hours 59 minutes"."""
    parts = []
    rest = duration.total_seconds()
    for unit, length in _UNITS if in_days else _UNITS[1:]:
        count, rest = divmod(rest, length)
        parts.append((count, unit))
    parts.append((round(rest, 3), "second"))
    words = [f"{count:g} {unit}{'s' * (count != 1)}" for count, unit in parts if count]
    return " ".join(words) or "0 seconds"


Duration = Annotated[
    timedelta,
    PlainValidator(read_duration, json_schema_input_type=float | str),
    PlainSerializer(in_seconds, return_type=int | float),
]
Deadline = Annotated[
    timedelta | datetime, PlainValidator(read_deadline, json_schema_input_type=float | str)
]
