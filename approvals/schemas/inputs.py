"""Which input a schema calls for. Registration and the page both go by this."""

from enum import StrEnum
from typing import Any

from approvals.jsonvalues import identity
from approvals.schemas.reading import Schema, alternatives, below, listed_values, named_types
from approvals.schemas.screening import ANNOTATIONS
from approvals.schemas.terms import NUMERIC, Terms


class Asks(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    CHOICE = "choice"
    CHOICES = "choices"
    # Of text or numbers, with an input for each entry.
    LIST = "list"
    # An object with named properties, each of which gets an input.
    GROUP = "group"


def asks(schema: Schema) -> Asks | None:
    """None if no input but a box for JSON could hold the answer."""
    types = named_types(schema) - {"null"}
    if choices(schema) or types == {"boolean"}:
        return Asks.CHOICE
    if types == {"array"}:
        if boxes(schema):
            return Asks.CHOICES
        return Asks.LIST if all(map(_is_typed, places(schema) or [{}])) else None
    if types <= {"object"} and properties(schema):
        return Asks.GROUP if has_one_shape(schema) else None
    if not types:
        is_number = any(said(schema, keyword) is not None for keyword in NUMERIC)
        return Asks.NUMBER if is_number else Asks.TEXT
    # Pydantic writes a Decimal as a number or text.
    if "number" in types and types <= {"number", "string"}:
        return Asks.NUMBER
    return Asks.TEXT if types == {"string"} else None


def _is_typed(entry: Schema) -> bool:
    return bool(named_types(entry)) and asks(entry) in (Asks.TEXT, Asks.NUMBER)


def properties(schema: Schema) -> dict[str, Schema]:
    """The schema of each field that an object's schema names, in any of its branches."""
    named: dict[str, Schema] = {}
    unconditional = {*map(id, alternatives(schema))}
    for part in _parts(schema):
        for name, each in part.get("properties", {}).items():
            named.setdefault(name, each if id(part) in unconditional else _perhaps(each))
    return named | {name: {} for name in required(schema) if name not in named}


def _perhaps(schema: Schema) -> Schema:
    """A schema that holds only under some condition picks the input, but promises no limit."""
    if schema == {"not": {}} or "properties" in schema:
        return schema
    return {key: schema[key] for key in ANNOTATIONS & schema.keys()} | {"anyOf": [schema, {}]}


def _parts(schema: Schema) -> list[Schema]:
    parts = alternatives(schema)
    conditional = [part[key] for part in parts for key in ("then", "else") if key in part]
    conditional += [each for part in parts for each in part.get("dependentSchemas", {}).values()]
    return parts + [inner for each in conditional for inner in _parts(each)]


def has_one_shape(schema: Schema) -> bool:
    """False for a choice between objects, whose fields would be mixed up in one form."""
    return all(
        sum(_names_fields(branch) for branch in part.get(key, [])) <= 1
        for part in alternatives(schema)
        for key in ("anyOf", "oneOf")
    )


def _names_fields(schema: Schema) -> bool:
    return any(part.get("properties") for part in alternatives(schema))


def required(schema: Schema) -> list[str]:
    """The fields that an object must have, whatever else it holds."""
    certain = list(schema.get("allOf", []))
    for key in ("anyOf", "oneOf"):
        branches = [each for each in schema.get(key, []) if each.get("type") != "null"]
        certain += branches if len(branches) == 1 else []
    return [*schema.get("required", []), *(name for each in certain for name in required(each))]


def entries(schema: Schema, index: int = 0) -> Schema:
    return {"allOf": below([schema], index)}


def places(schema: Schema) -> list[Schema]:
    """The schema of each fixed place in a list, and then that of the rest, if there may be more."""
    fixed = Terms(schema).fixed_places
    is_full = Terms(schema).bound("maxItems") == fixed or {"not": {}} in below([schema], fixed)
    return [entries(schema, index) for index in range(fixed + (not is_full))]


def boxes(schema: Schema) -> list[Any]:
    """The choices of a list whose entries are ticked."""
    return [] if Terms(schema).fixed_places else choices(entries(schema))


def choices(schema: Schema) -> list[Any]:
    """The values that a schema offers, unless it also takes others."""
    parts = alternatives(schema)
    if not listed_values(schema) and any(
        part.get("type", "null") != "null" and not any(map(listed_values, alternatives(part)))
        for part in parts
    ):
        return []
    listed = (value for part in parts for value in listed_values(part) if value is not None)
    return list({identity(value): value for value in listed}.values())


def titles_of_choices(schema: Schema) -> dict[Any, str]:
    """By each value's identity, from branches such as {"const": "eu", "title": "Europe"}."""
    parts = alternatives(schema)
    branches = [each for part in parts for key in ("anyOf", "oneOf") for each in part.get(key, [])]
    titled = [each for each in branches if "const" in each and each.get("title", "").strip()]
    titles = {identity(each["const"]): each["title"] for each in titled}
    # Two choices must never read alike.
    return titles if len({*titles.values()}) == len(titles) else {}


def said(schema: Schema, keyword: str) -> Any:
    return next((each[keyword] for each in alternatives(schema) if keyword in each), None)
