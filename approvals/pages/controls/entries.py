"""A list of text or numbers, which has an input for each entry."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from approvals.jsonvalues import type_of
from approvals.problems import quoted
from approvals.schemas import inputs
from approvals.schemas.checking import TYPE_NAMES
from approvals.schemas.inputs import Asks
from approvals.schemas.terms import Terms

# A browser sends a field for each entry, and a request may have only so many.
MOST_ENTRIES = 100


class Entry(Protocol):
    """The input for one entry."""

    @property
    def hint(self) -> str: ...
    @property
    def sends(self) -> set[str]: ...
    @property
    def initial(self) -> list[str]: ...
    def read_changed(self, typed: str, before: str) -> Any: ...


@dataclass(frozen=True)
class Entries:
    values: list[Any]
    terms: Terms
    is_answer: bool
    # The input at an index.
    at: Callable[[int], Entry]

    @property
    def are_plain(self) -> bool:
        """Whether each can have an input of its own."""
        if len(self.values) > MOST_ENTRIES:
            return False
        held = {*map(type_of, self.values)}
        is_declared = inputs.asks({"type": "array", "allOf": [self.terms.schema]}) is Asks.LIST
        if self.is_answer:
            return is_declared and held <= {"number", "string"}
        # An edit keeps each entry's type, which it could not in a mixed list whose entries move.
        is_uniform = held in ({"number"}, {"string"}) or (not held and is_declared)
        return is_uniform and not self._fixed

    @cached_property
    def most(self) -> int:
        most = self.terms.bound("maxItems")
        return MOST_ENTRIES if most is None else min(most, MOST_ENTRIES)

    @property
    def may_grow(self) -> bool:
        """A tuple with no more than its fixed places has no Add or Remove."""
        return self.most > self._fixed

    @property
    def hints(self) -> list[str]:
        if not self._fixed:
            return [f"Each: {hint}"] if (hint := self.at(0).hint) else []
        places = map(self.at, range(self._fixed))
        return [
            f"{number}: {each.hint or ' or '.join(TYPE_NAMES[name] for name in sorted(each.sends))}"
            for number, each in enumerate(places, start=1)
        ]

    @cached_property
    def initial(self) -> list[str]:
        typed = [self.at(index).initial[0] for index in range(len(self.values))]
        return typed or [""] * max(self._fixed, 1)

    def read(self, sent: list[str]) -> list[Any]:
        if len(sent) > MOST_ENTRIES:
            raise ValueError(f"May have {MOST_ENTRIES} entries at most on this page.")
        # Removing an entry moves the others, so an untouched one is known by its text.
        untouched = {} if self._fixed else dict(zip(self.initial, self.values, strict=False))
        blanks = Counter(self.initial[: len(self.values)])
        before = "".join(each for each in self.values if isinstance(each, str))
        entries = []
        for index, typed in enumerate(sent):
            if not typed.strip():
                if self._fixed and "".join(sent[index:]).strip():
                    raise ValueError(f"Entry {index + 1} must not be empty.")
                # An empty input is no entry, unless the list came with one.
                if self._fixed or not blanks[typed]:
                    continue
                blanks[typed] -= 1
            entries.append(
                untouched[typed] if typed in untouched else self._read(index, typed, before)
            )
        return entries

    def _read(self, index: int, typed: str, before: str) -> Any:
        try:
            return self.at(index).read_changed(typed, before)
        except ValueError as error:
            raise ValueError(f"{quoted(typed)}: {error}") from None

    @property
    def _fixed(self) -> int:
        return self.terms.fixed_places
