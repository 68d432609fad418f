"""JSON whose numbers keep every digit, for values that pass through on their way to a tool."""

from decimal import Decimal
from hashlib import sha256
from typing import Any, Self

import simplejson

from waypost_client import values

# Python refuses to convert longer integers, because the time that takes is quadratic.
LONGEST_INT = 4000


class Numeral(Decimal):
    """A number that keeps its spelling, so that an amount of 120.50 is not shown as 120.5."""

    __slots__ = ("_spelling",)
    _spelling: str

    def __new__(cls, spelling: str) -> Self:
        numeral = super().__new__(cls, spelling)
        numeral._spelling = spelling
        return numeral

    def __str__(self) -> str:
        return self._spelling


def loads(text: str | bytes) -> Any:
    """Raises `ValueError`, also for a repeated key, of which two readers could each take one."""
    try:
        return simplejson.loads(
            text, parse_float=Numeral, parse_int=read_integer, object_pairs_hook=_without_repeats
        )
    except (ArithmeticError, RecursionError):
        raise ValueError("It is nested too deeply, or has a number that is too large.") from None


def dumps(
    value: Any, *, ensure_ascii: bool = True, separators: tuple[str, str] | None = None
) -> str:
    """Raises `NotJson`."""
    return _written(value, ensure_ascii=ensure_ascii, separators=separators)


def digest(value: Any) -> str:
    """A name for the value, the same in any order of keys, and for 1.5 as for 1.50."""
    return sha256(_canonical_text(value).encode()).hexdigest()[:32]


def same(one: Any, other: Any) -> bool:
    """By JSON's rules: 1 is 1.0, but is not true."""
    # Not by their digests, which are too short to stop someone who chooses both values.
    return _canonical_text(one) == _canonical_text(other)


def _canonical_text(value: Any) -> str:
    return _written(_canonical(value), sort_keys=True)


def _written(value: Any, **options: Any) -> str:
    try:
        return simplejson.dumps(value, encoding=None, **options)
    except (TypeError, ValueError, RecursionError):
        values.check(value, numbers=Decimal)
        raise


def read_integer(digits: str) -> int | Numeral:
    return int(digits) if len(digits) <= LONGEST_INT else Numeral(digits)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("A field appears twice in one object.")
    return members


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _canonical(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_canonical(member) for member in value]
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return value
    number = Decimal(repr(value) if isinstance(value, float) else value)
    if not number.is_finite():
        return float(number)
    sign, digits, exponent = number.as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    exponent = int(exponent) + len(digits) - len(significant)
    return simplejson.RawJSON(f"{'-' * sign}{significant}e{exponent}" if significant else "0")
