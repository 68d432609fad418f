"""A stage's `when`. In any doubt the stage applies, so odd data cannot skip its reviewers."""

import re
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from approvals import jsonvalues
from approvals.documents import fold
from approvals.jsonvalues import type_of
from approvals.policy.written import Rule, listed, not_empty
from approvals.problems import quoted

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


def _read_path(value: Any) -> str:
    path = value.strip() if isinstance(value, str) else ""
    if len(path) > 500 or not re.fullmatch(r"/text|/data(/([^/~]|~[01])+)*", path):
        raise ValueError(
            f"{quoted(value)} is not a JSON pointer into the draft, such as /data/amount."
        )
    return path


def _read_number(value: Any) -> int | float:
    if isinstance(value, str) and re.fullmatch(r"\s*-?\d{1,30}(\.\d{1,2})?\s*", value):
        value = Decimal(value)
    if type_of(value) != "number":
        raise ValueError(f"Must be a number without separators, as in 1000, not {quoted(value)}.")
    exact = Decimal(str(value))
    if exact.is_finite() and -_LARGEST < exact < _LARGEST:
        number = int(exact) if exact == int(exact) else float(exact)
        if Decimal(str(number)) == exact:
            return number
    raise ValueError(f"{quoted(value)} has too many digits.")


def _read_option(value: Any) -> str | bool | int | float:
    if isinstance(value, str | bool):
        return value
    if type_of(value) == "number":
        return _read_number(value)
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


_Option = Annotated[Any, PlainValidator(_read_option, json_schema_input_type=str | bool | float)]
_Options = Annotated[
    tuple[_Option, ...],
    Field(max_length=200, fail_fast=True),
    AfterValidator(not_empty),
    BeforeValidator(_listed_options),
]


class Condition(Rule):
    path: Annotated[str, PlainValidator(_read_path, json_schema_input_type=str)]
    """A JSON pointer into the draft."""
    above: Annotated[Any, PlainValidator(_read_number, json_schema_input_type=float)] | None = None
    one_of: _Options | None = None
    """Text matches in any letter case."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, dict | cls):
            raise ValueError(f"{quoted(value)} is not a condition. Write {_as_condition(value)}.")
        return super().expand(value)

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if (self.above is None) == (self.one_of is None):
            raise ValueError("Must have either `above` or `one_of`.")
        return self

    def holds(self, draft: dict[str, Any] | None) -> bool:
        if self.doubt(draft):
            return True
        value = self._value_in(draft)
        if self.one_of is None:
            return bool(_plain(value) > _plain(self.above))
        comparable = [option for option in self.one_of if type_of(option) == type_of(value)]
        return _plain(value) in map(_plain, comparable)

    def doubt(self, draft: dict[str, Any] | None) -> str | None:
        """Why the draft's value cannot be compared, in words that follow its name."""
        try:
            value = self._value_in(draft)
        except LookupError:
            return "is missing"
        expected = dict.fromkeys(map(type_of, self.one_of or [self.above]))
        if type_of(value) in expected:
            return None
        return f"is {_described(value)}, not {' or '.join(_KINDS[each] for each in expected)}"

    def _value_in(self, draft: dict[str, Any] | None) -> Any:
        return jsonvalues.at(draft, jsonvalues.path_of(self.path, draft))


def _described(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT_SHOWN:
        return f"the text {quoted(value)}"
    return _KINDS[type_of(value)]


def _plain(value: Any) -> Any:
    return Decimal(str(value)) if type_of(value) == "number" else fold(value)
