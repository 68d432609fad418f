"""Reading a schema into one without references, whose cost to check against is known."""

from typing import Any
from urllib.parse import unquote

from approvals import jsontext, jsonvalues
from approvals.jsonvalues import Path
from approvals.problems import Invalid, pointer_to, quoted
from approvals.schemas import screening
from approvals.schemas.screening import DEEPEST, MOST_PARTS, Screening

Schema = dict[str, Any]

# A reference repeats all that it points to: a long list of choices, say.
LARGEST_FILLED_IN = 256 * 1024
# `$schema` would swap in another validator, without the safeguards of ours.
_DROPPED = {"$schema", "$id", "$ref", *screening.DEFINITIONS}


class Reader:
    """Reads schemas under one allowance, which a service cannot multiply by sending several."""

    def __init__(self) -> None:
        self._parts = self._bytes = 0
        self._screening = Screening()

    def read(self, schema: Any, where: Path = ()) -> Schema:
        """For a schema that `vet` has accepted."""
        self._root, self._where = schema, where
        return self._expand(schema, (), ())

    def vet(self, schema: Any, where: Path) -> Schema:
        """Raise `Invalid`, pointing below `where`, unless the schema is valid and safe."""
        # A flow's own code may have written floats.
        written = jsontext.dumps(schema)
        self._screening.screen(jsontext.loads(written), where)
        return self.read(jsontext.loads(written), where)

    def _refusal(self, path: Path, detail: str) -> Invalid:
        return Invalid.at(pointer_to([*self._where, *path]), detail)

    def _expand(self, schema: Any, path: Path, within: tuple[Path, ...]) -> Schema:
        self._parts += 1
        if self._parts > MOST_PARTS or len(within) > DEEPEST:
            raise self._refusal((), screening.TOO_MANY_PARTS)
        if isinstance(schema, bool):
            return {} if schema else {"not": {}}
        within = (*within, path)
        expanded = {
            keyword: self._expand_keyword(keyword, value, (*path, keyword), within)
            for keyword, value in screening.in_todays_terms(schema).items()
            if keyword not in _DROPPED
        }
        if "$ref" not in schema:
            return expanded
        target = self._follow(schema["$ref"], (*path, "$ref"), within)
        if expanded.keys() <= screening.ANNOTATIONS:
            return target | expanded
        return expanded | {"allOf": [target, *expanded.get("allOf", [])]}

    def _expand_keyword(
        self, keyword: str, value: Any, path: Path, within: tuple[Path, ...]
    ) -> Any:
        if keyword in screening.ONE_SCHEMA:
            return self._expand(value, path, within)
        if keyword in screening.MANY_SCHEMAS:
            self._spend(sum(map(len, value)) if isinstance(value, dict) else 0)
            each = {
                step: self._expand(member, (*path, step), within)
                for step, member in jsonvalues.members(value)
            }
            return each if isinstance(value, dict) else list(each.values())
        self._spend(len(keyword) + jsontext.size(value))
        return value

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > LARGEST_FILLED_IN:
            limit = f"{LARGEST_FILLED_IN // 1024} KB"
            raise self._refusal((), f"With its references filled in, this exceeds {limit}.")

    def _follow(self, reference: str, path: Path, within: tuple[Path, ...]) -> Schema:
        elsewhere = self._refusal(path, "Must point into this schema, as in '#/$defs/NAME'.")
        if not (reference := unquote(reference)).startswith("#"):
            raise elsewhere
        try:
            target = jsonvalues.path_of(reference[1:], self._root)
        except LookupError:
            raise self._refusal(path, f"There is nothing at {quoted(reference)}.") from None
        if not _leads_to_a_part(target, self._root):
            raise elsewhere
        if target in within:
            raise self._refusal(path, "A schema may not refer to itself, however indirectly.")
        return self._expand(jsonvalues.at(self._root, target), target, within)


def _leads_to_a_part(path: Path, schema: Any) -> bool:
    """Not to a default, say, which may look like a schema but was never screened as one."""
    if not path:
        return True
    keyword, inner = path[0], schema[path[0]]
    is_tuple = keyword == "items" and isinstance(inner, list)
    if is_tuple or keyword in screening.MANY_SCHEMAS | screening.DEFINITIONS:
        return len(path) > 1 and _leads_to_a_part(path[2:], inner[path[1]])
    holds_one = keyword in screening.ONE_SCHEMA or keyword == "additionalItems"
    return holds_one and _leads_to_a_part(path[1:], inner)


def alternatives(schema: Schema) -> list[Schema]:
    """The schema, and all that it combines for the same value."""
    combined = [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, [])]
    return [schema, *(inner for each in combined for inner in alternatives(each))]


def named_types(schema: Schema) -> set[str]:
    """The JSON types that a schema names, outright or by listing values."""
    names: set[str] = set()
    for each in alternatives(schema):
        named = each.get("type", [])
        names.update([named] if isinstance(named, str) else named)
        names.update(map(jsonvalues.type_of, listed_values(each)))
    return {"number" if name == "integer" else name for name in names}


def listed_values(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", []))


def admits(schema: Schema, json_type: str) -> bool:
    """Whether a value of this type could match, as far as `type`, `enum` and `const` tell."""
    own = {key: schema[key] for key in ("type", "enum", "const") if key in schema}
    return (
        schema.get("not") != {}
        and all(json_type in named_types({key: rule}) for key, rule in own.items())
        and all(admits(each, json_type) for each in schema.get("allOf", []))
        and all(unions(schema, json_type))
    )


def unions(schema: Schema, json_type: str) -> list[list[Schema]]:
    """For its `anyOf` and its `oneOf`, the branches that a value of this type could match."""
    return [
        [branch for branch in schema[key] if admits(branch, json_type)]
        for key in ("anyOf", "oneOf")
        if key in schema
    ]


def below(schemas: list[Schema], step: str | int) -> list[Schema]:
    """What these schemas say about one member of an object or a list. A choice stays a choice."""
    found = []
    for each in schemas:
        if isinstance(step, str):
            found.append(each.get("properties", {}).get(step, each.get("additionalProperties")))
        else:
            first = each.get("prefixItems", [])
            found.append(first[step] if step < len(first) else each.get("items"))
        found += below(each.get("allOf", []), step)
        for branches in unions(each, "object" if isinstance(step, str) else "array"):
            options = [below([branch], step) for branch in branches]
            if any(options):
                found.append({"anyOf": [{"allOf": option} for option in options]})
    return [schema for schema in found if schema]
