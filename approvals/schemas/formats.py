"""The formats that are checked, each with the words that both its hint and its refusal use."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address

from approvals.dates import is_iso_date
from approvals.schemas import patterns
from approvals.schemas.reading import Schema

_CLOCK = r"(?P<day>.{10})[Tt](?P<hour>[01]\d|2[0-3]):(?P<minute>[0-5]\d)"
_SECONDS = r":(?P<second>[0-5]\d|60)(?:\.\d+)?"
_ZONE = r"(?:[Zz]|(?P<sign>[+-])(?P<hours>[01]\d|2[0-3]):(?P<minutes>[0-5]\d))"
_MOMENT = re.compile(_CLOCK + _SECONDS + _ZONE, re.ASCII)
_ANY_TIME = re.compile(f"{_CLOCK}(?:{_SECONDS})?{_ZONE}?", re.ASCII)
_MINUTES_IN_A_DAY = 24 * 60

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_MAILBOX = re.compile(
    rf'(?P<local>{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")'
    rf"@(?:{_LABEL}(?:\.{_LABEL})*|\[(?P<v6>(?i:IPv6):)?(?P<address>[0-9A-Fa-f:.]+)\])",
    re.ASCII,
)
_LONGEST_MAILBOX = 254
_LONGEST_LOCAL_PART = 64
_UUID = re.compile(r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")


@dataclass(frozen=True)
class Format:
    words: str
    fits: Callable[[str], bool]


def _is_moment(text: str) -> bool:
    """RFC 3339, section 5.6."""
    found = _MOMENT.fullmatch(text)
    if not (found and is_iso_date(found["day"])):
        return False
    offset = int(found["hours"] or 0) * 60 + int(found["minutes"] or 0)
    if found["sign"] == "-":
        offset = -offset
    minute_in_utc = (int(found["hour"]) * 60 + int(found["minute"]) - offset) % _MINUTES_IN_A_DAY
    # A leap second only ever ends a day.
    return found["second"] != "60" or minute_in_utc == _MINUTES_IN_A_DAY - 1


def _is_time(text: str) -> bool:
    found = _ANY_TIME.fullmatch(text)
    return found is not None and is_iso_date(found["day"])


def _is_mailbox(text: str) -> bool:
    """RFC 5321, sections 4.1.2 and 4.5.3.1."""
    found = _MAILBOX.fullmatch(text) if len(text) <= _LONGEST_MAILBOX else None
    if not found or len(found["local"]) > _LONGEST_LOCAL_PART:
        return False
    try:
        if found["address"]:
            (IPv6Address if found["v6"] else IPv4Address)(found["address"])
    except ValueError:
        return False
    return True


FORMATS = {
    "date": Format("a date, such as 2026-01-31", is_iso_date),
    "date-time": Format("a time with its zone, such as 2026-01-31T09:00:00Z", _is_moment),
    "email": Format("an email address", _is_mailbox),
    "uuid": Format("a UUID", lambda text: bool(_UUID.fullmatch(text))),
}
# Times that RFC 3339 does not have.
_OTHER_TIMES = (
    "2026-01-31T09:00:00",
    "2026-01-31T09:00:00.000",
    "2026-01-31T09:00",
    "2026-01-31T09:00Z",
)
# Each of a schema's patterns may take this long, whenever the schema is registered or shown.
_SECONDS_FOR_SAMPLES = 0.02


def format_of(part: Schema) -> Format | None:
    """The format that one part of a schema asks for, if it is one that is checked."""
    name = part.get("format")
    if name == "date-time" and "pattern" in part:
        # Zod gives local times this format too, and only its pattern tells them apart.
        return _format_beside(part["pattern"])
    return FORMATS.get(name or "")


@lru_cache(maxsize=64)
def _format_beside(pattern: str) -> Format:
    with suppress(patterns.TooSlow), patterns.one_allowance(_SECONDS_FOR_SAMPLES):
        for sample in _OTHER_TIMES:
            if patterns.matches(pattern, sample):
                return Format(f"a date and a time, such as {sample}", _is_time)
    return FORMATS["date-time"]
