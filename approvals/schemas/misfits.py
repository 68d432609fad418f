"""Rules that cannot apply to their value. JSON Schema ignores them, so their author is warned."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from approvals import jsonvalues
from approvals.jsonvalues import Path
from approvals.problems import pointer_to, quoted
from approvals.schemas.checking import TYPE_NAMES
from approvals.schemas.formats import format_of
from approvals.schemas.reading import Schema, alternatives, below, named_types
from approvals.schemas.terms import LIMITS, NUMERIC, Terms

_MOST_WARNINGS = 10
_MOST_PLACES = 500
_APPLIES_TO = {keyword: limit.json_type for keyword, limit in LIMITS.items()}
_APPLIES_TO |= {"pattern": "string", "properties": "object", "required": "object"}
_APPLIES_TO |= dict.fromkeys(("items", "prefixItems", "uniqueItems", "contains"), "array")

_Place = tuple[Path, Schema, Any]


def warnings(places: list[_Place]) -> list[str]:
    """For each path with its schema and its value, which is None if there is none yet."""
    inner = (each for path, schema, value in places for each in _within(path, [schema], value))
    found = (warning for place in islice(inner, _MOST_PLACES) for warning in _warnings(*place))
    return [*dict.fromkeys(islice(found, _MOST_WARNINGS))]


def _within(path: Path, schemas: list[Schema], value: Any) -> Iterator[_Place]:
    if not schemas:
        return
    schema = {"allOf": schemas}
    yield path, schema, value
    parts = alternatives(schema)
    steps: list[str | int] = [name for part in parts for name in part.get("properties", {})]
    # The first entry after a tuple's own stands for all the rest.
    steps += range(1 + Terms(schema).fixed_places)
    for step in dict.fromkeys(steps):
        yield from _within((*path, step), below(schemas, step), jsonvalues.counterpart(value, step))


def _warnings(path: Path, schema: Schema, value: Any) -> Iterator[str]:
    types = named_types(schema) | ({jsonvalues.type_of(value)} if value is not None else set())
    if not types - {"null"}:
        return
    if "string" in types and Terms(schema, value).text_may_be_a_number:
        types.add("number")
    for part in alternatives(schema):
        for keyword in part:
            needed = (
                "string" if keyword == "format" and format_of(part) else _APPLIES_TO.get(keyword)
            )
            if needed and needed not in types:
                held = " or ".join(TYPE_NAMES[name] for name in sorted(types))
                is_words = keyword in NUMERIC and "string" in types
                yield (
                    f"The rule {keyword!r} is for {TYPE_NAMES[needed]}, but "
                    f"{quoted(pointer_to(path))} is {held}"
                    + (' that is not a number such as "120.00"' if is_words else "")
                    + ", so it cannot apply."
                )
