"""The fields of past drafts that a rule could sensibly test, each as a column of values.

Names are read as English words. Under any other name, a field is judged by its values alone.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, pairwise
from typing import Any

from approvals import jsonvalues
from approvals.policy.conditions import read_path
from approvals.policy.precedents import Precedent
from approvals.policy.rulings import number_in
from approvals.problems import pointer_to

# A text, true or false, or None where a draft has none of these.
Label = str | bool | None

# These bound the work, however wide or deep the drafts are.
_DRAFTS_SURVEYED, _VALUES_SURVEYED, _DEEPEST = 40, 1000, 6
_MOST_READ, _MOST_OF_A_KIND = 60, 8

_LARGEST = Decimal("1e15")
_LONGEST_LABEL, _MOST_WORDS = 40, 3
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LIKE_AN_ID = re.compile(r"@|://|\d{3}|[-_#]\d+$|^(?=.*\d)[0-9a-f]{8}")
_AMOUNTS = ("amount", "total", "price", "cost", "sum", "cents", "value")
_UNITS = {"currency", "ccy", "unit", "uom"}
# As the last word of a name, these mean an id, a time or free text.
_UNFIT = {
    *("id", "uuid", "key", "ref", "reference", "number", "no", "token", "sku", "iban"),
    *("customer", "user", "username", "account", "order", "invoice", "ticket"),
    *("email", "phone", "address", "zip", "postcode", "at", "date", "time", "timestamp", "year"),
    *("note", "notes", "comment", "message", "description", "text", "body", "subject", "title"),
}


@dataclass
class Columns:
    """By path. Each has an entry for every precedent."""

    numbers: dict[str, list[Decimal | None]] = field(default_factory=dict)
    labels: dict[str, list[Label]] = field(default_factory=dict)
    # The path of the number that says how much is at stake, if one is named so.
    amount: str | None = None
    # The path and the column of the currency or other unit, if there is one.
    unit: tuple[str, list[Label]] | None = None


def columns_of(precedents: Sequence[Precedent]) -> Columns:
    read: dict[jsonvalues.Path, list[Any]] = {path: [] for path in _common_paths(precedents)}
    for precedent in precedents:
        draft = precedent.case().draft
        for path, values in read.items():
            values.append(_plain_value(draft, path))
    found = Columns()
    for path, values in read.items():
        pointer, words = pointer_to(path), _words(path)
        numbers, labels = [*map(_as_number, values)], [*map(_as_label, values)]
        if _is_mostly_filled(numbers):
            if not found.amount and _rank(path) < len(_AMOUNTS):
                # No budget takes a negative amount.
                numbers = [None if each is None or each < 0 else each for each in numbers]
                found.amount, found.numbers[pointer] = pointer, numbers
            elif len(found.numbers) < _MOST_OF_A_KIND and _is_a_measure(numbers):
                found.numbers[pointer] = numbers
        elif _is_mostly_filled(labels):
            if not found.unit and _UNITS.intersection(words):
                found.unit = pointer, labels
            elif len(found.labels) < _MOST_OF_A_KIND and _is_a_category(labels):
                found.labels[pointer] = labels
    return found


def _common_paths(precedents: Sequence[Precedent]) -> list[jsonvalues.Path]:
    """Amounts and units first, and then the commonest."""
    surveyed = precedents[:: len(precedents) // _DRAFTS_SURVEYED + 1]
    counts = Counter(path for each in surveyed for path in _paths(each.case().draft))
    common = (path for path, count in counts.most_common() if count >= len(surveyed) / 4)
    return sorted(filter(_can_be_tested, common), key=_rank)[:_MOST_READ]


def _paths(draft: dict[str, Any] | None) -> Iterator[jsonvalues.Path]:
    """Shallow ones first. None enters a list, since a test of one entry would ignore the rest."""
    waiting: deque[tuple[jsonvalues.Path, Any]] = deque([(("data",), (draft or {}).get("data"))])
    room = _VALUES_SURVEYED
    while waiting:
        path, value = waiting.popleft()
        if not isinstance(value, dict | list):
            yield path
        elif isinstance(value, dict) and len(path) <= _DEEPEST:
            waiting += (((*path, name), each) for name, each in islice(value.items(), room))
            room = max(room - len(value), 0)


def _can_be_tested(path: jsonvalues.Path) -> bool:
    with suppress(ValueError):
        pointer = pointer_to(path)
        return read_path(pointer) == pointer and _UNFIT.isdisjoint(_words(path)[-1:])
    return False


def _words(path: jsonvalues.Path) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(path[-1]))]


def _rank(path: jsonvalues.Path) -> int:
    words = _words(path)
    ranks = (rank for rank, word in enumerate(_AMOUNTS) if word in words)
    return next(ranks, len(_AMOUNTS) + _UNITS.isdisjoint(words))


def _plain_value(draft: Any, path: jsonvalues.Path) -> Any:
    with suppress(LookupError, TypeError):
        value = jsonvalues.at(draft, path)
        is_long = isinstance(value, str) and len(value) > _LONGEST_LABEL
        return None if is_long or isinstance(value, dict | list) else value
    return None


def _as_number(value: Any) -> Decimal | None:
    number = number_in(value)
    return number if number is not None and -_LARGEST < number < _LARGEST else None


def _as_label(value: Any) -> Label:
    if not isinstance(value, str):
        return value if isinstance(value, bool) else None
    is_tidy = value == value.strip() and value.isprintable()
    is_short = 0 < len(value.split()) <= _MOST_WORDS
    return value if is_tidy and is_short and not _LIKE_AN_ID.search(value) else None


def _is_mostly_filled(column: Sequence[Any]) -> bool:
    return sum(each is not None for each in column) >= len(column) / 4


def _is_a_measure(column: Sequence[Decimal | None]) -> bool:
    """Not a constant, a counter or a clock, none of which ever falls by much."""
    steps = list(pairwise(each for each in column if each is not None))
    falls, rises = sum(b < a for a, b in steps), sum(b > a for a, b in steps)
    return falls > 0 and rises < 0.8 * len(steps)


def _is_a_category(column: Sequence[Label]) -> bool:
    """Its values repeat, which those of names and free text rarely do."""
    counts = Counter(each for each in column if each is not None)
    return sum(count for _, count in counts.most_common(12)) >= counts.total() / 2
