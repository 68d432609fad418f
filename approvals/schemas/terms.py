"""What a schema is certain to ask of one value. Its input, hint and check all go by this."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from approvals import jsontext
from approvals.schemas import patterns
from approvals.schemas.formats import Format, format_of
from approvals.schemas.reading import (
    Schema,
    admits,
    alternatives,
    below,
    listed_values,
    named_types,
    unions,
)


@dataclass(frozen=True)
class Limit:
    json_type: str
    # A refusal is "Must", the verb and the words. A hint is the words alone.
    verb: str
    words: str


LIMITS = {
    "minimum": Limit("number", "be", "at least {}"),
    "exclusiveMinimum": Limit("number", "be", "more than {}"),
    "maximum": Limit("number", "be", "at most {}"),
    "exclusiveMaximum": Limit("number", "be", "less than {}"),
    "multipleOf": Limit("number", "be", "a multiple of {}"),
    "minLength": Limit("string", "have", "at least {} characters"),
    "maxLength": Limit("string", "have", "at most {} characters"),
    "minItems": Limit("array", "have", "at least {} entries"),
    "maxItems": Limit("array", "have", "at most {} entries"),
    "minProperties": Limit("object", "have", "at least {} fields"),
    "maxProperties": Limit("object", "have", "at most {} fields"),
}
NUMERIC = [keyword for keyword, limit in LIMITS.items() if limit.json_type == "number"]
_SINGULARS = {" 1 characters": " 1 character", " 1 entries": " 1 entry", " 1 fields": " 1 field"}
_LONGEST_RULE = 200
# Zod 4 puts these on every whole number. They are the edge of JavaScript, not of the value.
_JAVASCRIPTS_RANGE = [("minimum", 1 - 2**53), ("maximum", 2**53 - 1)]

_DECIMAL = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?", re.ASCII)
# What a reader, or a lenient parser, could take for a number.
_AMOUNT = re.compile(r"[\W_]*(?:\d|(?:inf|infinity|s?nan)\s*\Z)", re.IGNORECASE)
# How Pydantic 2.12 begins the pattern of a Decimal.
_FOR_DECIMALS = "^(?!^[-+.]*$)"
_MOST_DIGITS = 1000


def worded(keyword: str, rule: Any) -> str:
    shown = jsontext.dumps(rule)
    words = LIMITS[keyword].words.format(
        shown if len(shown) <= _LONGEST_RULE else shown[:_LONGEST_RULE] + "…"
    )
    for plural, singular in _SINGULARS.items():
        words = words.replace(plural, singular)
    return words


def is_decimal(value: Any) -> bool:
    """Whether it is a number written as text, such as "120.00"."""
    return isinstance(value, str) and bool(_DECIMAL.fullmatch(value))


def is_like_an_amount(text: str) -> bool:
    return bool(_AMOUNT.match(text))


def is_for_decimals(pattern: str) -> bool:
    return pattern.startswith(_FOR_DECIMALS)


@dataclass(frozen=True)
class Terms:
    schema: Schema
    # The value as the service registered it, or None for an answer.
    original: Any = None
    _members: "dict[Any, Terms | None]" = field(default_factory=dict, init=False, compare=False)

    def of_member(self, step: str | int, original: Any) -> "Terms | None":
        """None if nothing is asked of it. The entries of a long list share their terms."""
        place = min(step, self.fixed_places) if isinstance(step, int) else step
        # All that the terms take from an original.
        likeness = (type(original), original == "", is_decimal(original))
        if (place, likeness) not in self._members:
            schemas = below([self.schema], step)
            self._members[place, likeness] = (
                Terms({"allOf": schemas}, original) if schemas else None
            )
        return self._members[place, likeness]

    @cached_property
    def fixed_places(self) -> int:
        """How many of a list's first entries have schemas of their own, as in a tuple."""
        return max(len(part.get("prefixItems", [])) for part in alternatives(self.schema))

    def limits(self, json_type: str) -> list[tuple[str, Any]]:
        """The tightest of the limits that bind every value of this type, in the order of LIMITS."""
        rules = _certain(self.schema, json_type)
        if json_type == "string" and admits(self.schema, "number"):
            rules += [rule for rule in _certain(self.schema, "number") if rule[0] in NUMERIC]
        limits = []
        for keyword, limit in LIMITS.items():
            is_for_text = json_type == "string" and limit.json_type == "number"
            found = [rule for name, rule in rules if name == keyword]
            if found and (limit.json_type == json_type or is_for_text):
                is_floor = "min" in keyword.lower()
                limits.append((keyword, max(found) if is_floor else min(found)))
        return [each for each in limits if each not in _JAVASCRIPTS_RANGE]

    def bound(self, keyword: str) -> Any:
        return dict(self.limits(LIMITS[keyword].json_type)).get(keyword)

    @cached_property
    def format(self) -> Format | None:
        rules = _certain(self.schema, "string")
        return next((rule for name, rule in rules if name == "format"), None)

    @cached_property
    def text_is_a_number(self) -> bool:
        """Whether text here stands for a number, so that no other text will do."""
        if self._decimal_patterns:
            return True
        if not self._limits_text:
            return False
        # Nobody writes a whole number as text to keep its digits, so there text means words.
        if "string" in self._named and self.is_whole:
            return False
        if isinstance(self._example, str) and self._example:
            return is_decimal(self._example)
        return self._named != {"number", "string"} and not self.shapes_text

    @cached_property
    def text_may_be_a_number(self) -> bool:
        """Whether limits for numbers have anything to do with the text here."""
        example = self._example
        holds_words = isinstance(example, str) and example != "" and not is_decimal(example)
        is_only_words = self.format or (holds_words and "number" not in self._named)
        return self.text_is_a_number or (self._limits_text and not is_only_words)

    def refuses_as_a_number(self, text: str) -> bool:
        """Words such as "auto" may stand beside numbers with limits. "5000 eur" may not."""
        is_suspect = self.text_is_a_number or (
            self._limits_text and not self.shapes_text and is_like_an_amount(text)
        )
        if not is_suspect or is_decimal(text) or self.lists(text):
            return False
        return admits(self.schema, "string")

    def has_room_for(self, number: int | Decimal) -> bool:
        """Pydantic limits a Decimal's digits only in the pattern for its text."""
        if not self._decimal_patterns:
            return True
        exact = Decimal(number)
        return abs(exact.adjusted()) <= _MOST_DIGITS and all(
            patterns.matches(pattern, f"{exact:f}") for pattern in self._decimal_patterns
        )

    def lists(self, value: str) -> bool:
        return value in self._listed_texts

    @cached_property
    def _listed_texts(self) -> set[str]:
        listed = (each for part in alternatives(self.schema) for each in listed_values(part))
        return {each for each in listed if isinstance(each, str)}

    @cached_property
    def is_whole(self) -> bool:
        return ("type", "integer") in _certain(self.schema, "number")

    @cached_property
    def _example(self) -> Any:
        defaults = (part["default"] for part in alternatives(self.schema) if "default" in part)
        return next(defaults, None) if self.original is None else self.original

    @cached_property
    def _named(self) -> set[str]:
        return named_types(self.schema) - {"null"}

    @cached_property
    def _limits_text(self) -> bool:
        return any(keyword in NUMERIC for keyword, _ in self.limits("string"))

    @cached_property
    def shapes_text(self) -> bool:
        """Whether the schema itself says what its text looks like, as for "50%"."""
        return any(
            "pattern" in part or part.get("format", "decimal") != "decimal"
            for part in alternatives(self.schema)
            if admits(part, "string")
        )

    @cached_property
    def _decimal_patterns(self) -> list[str]:
        rules = _certain(self.schema, "string")
        return [rule for name, rule in rules if name == "pattern" and is_for_decimals(rule)]


def _certain(schema: Schema, json_type: str) -> list[tuple[str, Any]]:
    """The rules that a value of this type meets, whichever branch it matches."""
    rules = [(key, schema[key]) for key in (*LIMITS, "pattern") if key in schema]
    if json_type == "string" and (format := format_of(schema)):
        rules.append(("format", format))
    named = schema.get("type", [])
    if named == "integer" or (
        isinstance(named, list) and {"integer", "number"} & {*named} == {"integer"}
    ):
        rules.append(("type", "integer"))
    for each in schema.get("allOf", []):
        rules += _certain(each, json_type)
    for branches in filter(None, unions(schema, json_type)):
        first, *others = (_certain(branch, json_type) for branch in branches)
        rules += {*first}.intersection(*others)
    return rules
