"""Refusing a schema, as it was written, that is invalid or that could take long to use."""

import time
from collections.abc import Iterator
from decimal import Decimal
from difflib import get_close_matches
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from approvals import jsonvalues
from approvals.jsonvalues import Path
from approvals.problems import Invalid, pointer_to
from approvals.schemas import patterns

MOST_PARTS = 2000
MOST_PATTERNS = 50
DEEPEST = 24
TOO_MANY_PARTS = (
    f"With its references filled in, this exceeds {MOST_PARTS:,} parts or {DEEPEST} levels."
)
_LONGEST_UNIT = 100
# An ordinary pattern takes a thousandth of this to compile.
_PATTERN_CPU_SECONDS = 0.5

ONE_SCHEMA = {"items", "contains", "additionalProperties", "propertyNames"}
ONE_SCHEMA |= {"not", "if", "then", "else"}
MANY_SCHEMAS = {"properties", "dependentSchemas", "allOf", "anyOf", "oneOf", "prefixItems"}
DEFINITIONS = {"$defs", "definitions"}
ANNOTATIONS = {"title", "description", "default", "examples", "deprecated", "$comment"}
# These could take exponential time, or belong to older drafts and would be ignored.
_REFUSED = {"patternProperties", "unevaluatedProperties", "unevaluatedItems", "$dynamicRef"}
_REFUSED |= {"$recursiveRef", "dependencies", "additionalItems"}
_RULES = {*Draft202012Validator.VALIDATORS, "minContains", "maxContains"}
_COUNTS = {
    end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")
}
_LARGEST_COUNT = 10**18
_SHORTENED = {"min": ["minimum"], "max": ["maximum"]}
_METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def in_todays_terms(part: dict[str, Any]) -> dict[str, Any]:
    """A copy of one part, with a draft-07 tuple as 2020-12 writes it, and a count of 5.0 as 5."""
    part = {
        keyword: int(rule) if keyword in _COUNTS and _is_count(rule) else rule
        for keyword, rule in part.items()
    }
    if isinstance(part.get("items"), list) and "prefixItems" not in part:
        if first := part.pop("items"):
            part["prefixItems"] = first
        if "additionalItems" in part:
            part["items"] = part.pop("additionalItems")
    return part


def _is_count(rule: Any) -> bool:
    is_in_range = isinstance(rule, Decimal) and 0 <= rule <= _LARGEST_COUNT
    return is_in_range and bool(rule == rule.to_integral_value())


class Screening:
    """One allowance for all the schemas that it is given."""

    def __init__(self) -> None:
        self._parts = 0
        self._patterns: set[str] = set()
        self._pattern_seconds = 0.0

    def screen(self, schema: Any, where: Path) -> None:
        """It rewrites the schema in today's terms as it goes, so give it a copy."""
        # The metaschema comes last, because it is slow on just what this walk refuses.
        with patterns.one_allowance():
            for part, path in self._parts_of(schema, where, where, 0):
                for keyword, rule in part.items():
                    if detail := self._fault_in(keyword, rule):
                        raise Invalid.at(pointer_to([*path, keyword]), detail)
        if error := best_match(islice(_METASCHEMA.iter_errors(schema), 20)):
            detail = f"Not valid JSON Schema (2020-12): {error.message[:200]}."
            raise Invalid.at(pointer_to([*where, *error.absolute_path]), detail)

    def _parts_of(
        self, schema: Any, where: Path, path: Path, depth: int
    ) -> Iterator[tuple[dict[str, Any], Path]]:
        self._parts += 1
        if self._parts > MOST_PARTS or depth > DEEPEST:
            raise Invalid.at(pointer_to(where), TOO_MANY_PARTS)
        if not isinstance(schema, dict):
            return
        rewritten = in_todays_terms(schema)
        schema.clear()
        schema.update(rewritten)
        yield schema, path
        for keyword, value in schema.items():
            if keyword in ONE_SCHEMA or keyword == "contentSchema":
                yield from self._parts_of(value, where, (*path, keyword), depth + 1)
            elif keyword in MANY_SCHEMAS or keyword in DEFINITIONS:
                for step, member in jsonvalues.members(value):
                    yield from self._parts_of(member, where, (*path, keyword, step), depth + 1)

    def _fault_in(self, keyword: str, rule: Any) -> str | None:
        if keyword in _REFUSED:
            return f"Waypost does not check {keyword!r}. Say it another way."
        if keyword == "pattern" and isinstance(rule, str):
            return self._fault_in_pattern(rule)
        if keyword == "multipleOf" and len(str(rule)) > _LONGEST_UNIT:
            return f"May have {_LONGEST_UNIT} digits at most."
        if not all(isinstance(name, str) for name in _names_in(keyword, rule)):
            return "Not valid JSON Schema (2020-12): this must list names, each in quotes."
        if keyword in _RULES or keyword in ANNOTATIONS or keyword.startswith("x-"):
            return None
        # Unknown keywords are ignored by the standard, so a slip would silently lift a limit.
        near = _SHORTENED.get(keyword) or get_close_matches(keyword[:50], _RULES, 1, 0.85)
        return f"Unknown keyword. Did you mean {near[0]!r}?" if near else None

    def _fault_in_pattern(self, pattern: str) -> str | None:
        self._patterns.add(pattern)
        if len(self._patterns) > MOST_PATTERNS:
            return f"There may be {MOST_PATTERNS} patterns at most."
        started = time.thread_time()
        is_usable = patterns.is_usable(pattern)
        self._pattern_seconds += time.thread_time() - started
        if is_usable and self._pattern_seconds <= _PATTERN_CPU_SECONDS:
            return None
        return "Must be a valid regular expression (ECMAScript) of modest size."


def _names_in(keyword: str, rule: Any) -> list[Any]:
    """Looking for a repeat among these, the metaschema compares every pair unless all are text."""
    if keyword == "dependentRequired" and isinstance(rule, dict):
        return [name for names in rule.values() for name in _names_in("required", names)]
    return rule if keyword in ("required", "type") and isinstance(rule, list) else []
