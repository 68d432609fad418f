"""Tests on one value of a draft, and how a stage's `when` reads them.

In any doubt the stage applies, so odd data cannot skip its reviewers. A rule reads the same tests
the other way round, in `rulings.py`.
"""

import operator
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from approvals import jsonvalues
from approvals.documents import fold
from approvals.jsonvalues import type_of
from approvals.policy.written import Part, is_unused, listed, not_empty
from approvals.problems import quoted

LOWER_BOUNDS = {"above": operator.gt, "at_least": operator.ge}
UPPER_BOUNDS = {"below": operator.lt, "at_most": operator.le}
BOUNDS = LOWER_BOUNDS | UPPER_BOUNDS
TESTS = (*BOUNDS, "one_of", "not_one_of")

_LARGEST = 10**30
_COMPARISON = re.compile(
    r"(?:/?data[./])?/?(?P<name>\w+(?:[./]\w+)*) ?"
    r"(?:> ?(?P<above>-?\d+(?:\.\d{1,2})?)|==? ?['\"]?(?P<option>\w[\w-]*)['\"]?)"
)
_KINDS = {
    "number": "a number",
    "string": "text",
    "boolean": "true or false",
    "null": "empty",
    "array": "a list",
    "object": "an object",
}
_LONGEST_TEXT_SHOWN = 60


def read_path(value: Any) -> str:
    path = value.strip() if isinstance(value, str) else ""
    if len(path) > 500 or not re.fullmatch(r"/text|/data(/([^/~]|~[01])+)*", path):
        raise ValueError(
            f"{quoted(value)} is not a JSON pointer into the draft, such as /data/amount."
        )
    return path


def read_number(value: Any) -> int | float:
    if isinstance(value, str) and re.fullmatch(r"\s*-?\d{1,30}(\.\d{1,2})?\s*", value):
        value = Decimal(value)
    if type_of(value) != "number":
        raise ValueError(f"Must be a number without separators, as in 1000, not {quoted(value)}.")
    written = exact(value)
    if written.is_finite() and -_LARGEST < written < _LARGEST:
        number = int(written) if written == int(written) else float(written)
        if exact(number) == written:
            return number
    raise ValueError(f"{quoted(value)} has too many digits.")


def _read_option(value: Any) -> str | bool | int | float:
    if isinstance(value, str | bool):
        return value
    if type_of(value) == "number":
        return read_number(value)
    raise ValueError(f"Must be text, a number, true or false. Put {quoted(value)} in quotes.")


def _listed_options(value: Any) -> Any:
    # Taken for one value, "EUR, USD" would match neither, and the stage would always be skipped.
    if isinstance(value, str) and "," in value:
        raise ValueError(
            f"{quoted(value)} could be one value or several. "
            'Write them in brackets, as in [EUR, USD] or ["Acme, Inc."].'
        )
    return listed(value)


def _as_condition(value: Any) -> str:
    """What `amount > 500` was meant to say, or else two examples."""
    is_short_text = isinstance(value, str) and len(value) <= 200
    if not (is_short_text and (found := _COMPARISON.fullmatch(" ".join(value.split())))):
        return "{path: /data/amount, above: 500} or {path: /data/region, one_of: [eu, us]}"
    test = f"above: {found['above']}" if found["above"] else f"one_of: [{found['option']}]"
    return f"{{path: /data/{found['name'].replace('.', '/')}, {test}}}"


Path = Annotated[str, PlainValidator(read_path, json_schema_input_type=str)]
Number = Annotated[Any, PlainValidator(read_number, json_schema_input_type=float)]
_Option = Annotated[Any, PlainValidator(_read_option, json_schema_input_type=str | bool | float)]
Options = Annotated[
    tuple[_Option, ...],
    Field(max_length=200, fail_fast=True),
    AfterValidator(not_empty),
    BeforeValidator(_listed_options),
]


class Condition(Part):
    path: Path
    """A JSON pointer into the draft."""
    above: Number | None = None
    at_least: Number | None = Field(None, exclude_if=is_unused)
    below: Number | None = Field(None, exclude_if=is_unused)
    at_most: Number | None = Field(None, exclude_if=is_unused)
    one_of: Options | None = None
    not_one_of: Options | None = Field(None, exclude_if=is_unused)

    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, dict | cls):
            raise ValueError(f"{quoted(value)} is not a condition. Write {_as_condition(value)}.")
        return super().expand(value)

    @model_validator(mode="after")
    def _has_tests_that_fit(self) -> Self:
        tests = self.tests
        if not tests:
            raise ValueError(
                "Must have a test: either a bound (`above`, `at_least`, `below`, `at_most`) "
                "or a list (`one_of`, `not_one_of`)."
            )
        if "one_of" in tests and len(tests) > 1:
            raise ValueError("`one_of` names every value, so write either it or the other tests.")
        for option in self.options if self.bounds else ():
            # It would never match, so a rule would approve the number that it was meant to bar.
            if type_of(option) != "number":
                raise ValueError(
                    f"Beside a bound, `not_one_of` can list only numbers, not {quoted(option)}."
                )
        for one, other in (LOWER_BOUNDS, UPPER_BOUNDS):
            if one in tests and other in tests:
                raise ValueError(f"Must have either `{one}` or `{other}`, not both.")
        if len(bounds := self.bounds) == 2:
            low, high = bounds.values()
            if low > high or (low == high and not self.is_within(low)):
                both = " and ".join(f"{name.replace('_', ' ')} {tests[name]}" for name in bounds)
                raise ValueError(f"No number is {both}.")
        return self

    @cached_property
    def tests(self) -> dict[str, Any]:
        return {name: given for name in TESTS if (given := getattr(self, name)) is not None}

    @cached_property
    def bounds(self) -> dict[str, Decimal]:
        """The lower one first."""
        return {name: exact(given) for name, given in self.tests.items() if name in BOUNDS}

    @property
    def options(self) -> tuple[Any, ...]:
        return self.one_of or self.not_one_of or ()

    @cached_property
    def types(self) -> list[str]:
        """Those of the values that it can test."""
        return ["number"] if self.bounds else list(dict.fromkeys(map(type_of, self.options)))

    def is_within(self, number: Decimal) -> bool:
        return all(BOUNDS[name](number, bound) for name, bound in self.bounds.items())

    def holds(self, draft: dict[str, Any] | None) -> bool:
        """For a stage. Text matches in any letter case, and is never a number."""
        if self.doubt(draft):
            return True
        value = value_at(self.path, draft)
        comparable = [option for option in self.options if type_of(option) == type_of(value)]
        is_listed = _plain(value) in map(_plain, comparable)
        return is_listed if self.one_of else not is_listed and self.is_within(_plain(value))

    def doubt(self, draft: dict[str, Any] | None) -> str | None:
        """Why the draft's value cannot be compared, in words that follow its name."""
        try:
            value = value_at(self.path, draft)
        except LookupError:
            return "is missing"
        return None if type_of(value) in self.types else mistyped(value, self.types)


def value_at(path: str, draft: dict[str, Any] | None) -> Any:
    """Raises `LookupError` if the draft has none."""
    return jsonvalues.at(draft, jsonvalues.path_of(path, draft))


def label_of(path: str) -> str:
    return path.removeprefix("/data/").removeprefix("/")


def exact(number: int | float | Decimal) -> Decimal:
    """A float is the number that it prints as."""
    return number if isinstance(number, Decimal) else Decimal(str(number))


def mistyped(value: Any, expected: Iterable[str]) -> str:
    return f"is {_described(value)}, not {' or '.join(_KINDS[each] for each in expected)}"


def _described(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT_SHOWN:
        return f"the text {quoted(value)}"
    return _KINDS[type_of(value)]


def _plain(value: Any) -> Any:
    return exact(value) if type_of(value) == "number" else fold(value)
