"""Answers for a node that takes a time only without a zone, as Pydantic's NaiveDatetime does.

Its schema is the same as for a time that needs a zone, so the form asks for one. Only the node's
refusal of the answer tells them apart. It then gets the clock time as the reviewer wrote it.
"""

import re
from dataclasses import dataclass
from typing import Any

from langgraph.errors import is_invalid_resume
from langgraph.types import StateSnapshot
from pydantic import ValidationError

_UNWANTED_ZONE = "timezone_naive"
_ZONE = re.compile(r"(?:[Zz]|[+-]\d\d:\d\d)\Z")


@dataclass(frozen=True)
class LocalTime:
    interrupt_id: str
    # Pydantic's `loc`, which also names the branches of unions.
    place: tuple[str | int, ...]
    written: str

    def put_in(self, answer: Any) -> Any:
        return self._replaced(answer, self.place)

    def _replaced(self, value: Any, place: tuple[str | int, ...]) -> Any:
        if value == self.written:
            return _ZONE.sub("", value)
        if not place or not isinstance(value, dict | list):
            return value
        step, rest = place[0], place[1:]
        if step not in (value if isinstance(value, dict) else range(len(value))):
            return self._replaced(value, rest)
        copy: Any = value.copy()
        copy[step] = self._replaced(copy[step], rest)
        return copy


def refuses_a_zone(error: Exception) -> bool:
    return (
        isinstance(error, ValidationError)
        and is_invalid_resume(error)
        and any(each["type"] == _UNWANTED_ZONE for each in error.errors())
    )


def wanted_by(error: Exception, state: StateSnapshot) -> set[LocalTime]:
    """From such a refusal, and the thread's state after it."""
    assert isinstance(error, ValidationError)
    return {
        LocalTime(interrupt.id, each["loc"], each["input"])
        for task in state.tasks
        if _UNWANTED_ZONE in str(task.error)
        for interrupt in task.interrupts
        for each in error.errors()
        if each["type"] == _UNWANTED_ZONE and isinstance(each["input"], str)
    }
