"""What a request does to a group's members, read without loading those that the group has.

The library would apply a PATCH to the whole list, so one member would cost as much as all of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scim2_models import InvalidPathException, InvalidValueException, ScimFilter
from scim2_models.path import CompareOperator, Comparison, FilterNode, LogicalExpr, ValuePath

from approvals.directory.scim.resources import Group
from approvals.documents import fold
from approvals.problems import quoted

LONGEST_FILTER = 1000


@dataclass
class Change:
    """The sum of some operations, in their order. Members are given by their SCIM ids."""

    added: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    # Everyone who is not added is removed.
    is_whole: bool = False

    def take(self, operation: Any) -> list[Any]:
        """Add what one operation of a PATCH does to the members. Gives what else it does."""
        parts = by_name(operation)
        op, path, value = fold(parts.get("op")), parts.get("path"), parts.get("value")
        if op not in ("add", "replace", "remove"):
            return [operation]
        if not path and op != "remove" and "members" in by_name(value):
            self._apply(op, _ids_in(by_name(value)["members"]))
            rest = {key: each for key, each in by_name(value).items() if key != "members"}
            return [{"op": op, "value": rest}] if rest else []
        if attribute(path) == "members":
            if op != "remove" and "value" not in parts:
                raise InvalidValueException(detail=f"To {op} members, give a value.")
            self._apply(op, _ids_in(value))
        elif attribute(path).startswith(("members[", "members.")):
            self._apply(op, _ids_selected(op, attribute(path)))
        else:
            return [operation]
        return []

    def _apply(self, op: str, ids: set[str] | None) -> None:
        if op == "replace" or (op == "remove" and ids is None):
            self.added, self.removed, self.is_whole = set(ids or ()), set(), True
        elif op == "remove":
            self.added -= ids or set()
            self.removed |= ids or set()
        else:
            self.added |= ids or set()
            self.removed -= ids or set()


def replacement(members: Any) -> Change:
    return Change(_ids_in(members) or set(), is_whole=True)


def attribute(path: Any) -> str:
    """In lower case, and without the schema that may stand before it."""
    if not isinstance(path, str):
        return ""
    name: str = fold(path)
    core = fold(str(Group.__schema__)).removesuffix("group")
    return name.removeprefix(f"{core}group:").removeprefix(f"{core}user:")


def by_name(value: Any) -> Mapping[str, Any]:
    """SCIM's names match whatever their case."""
    return {attribute(key): each for key, each in value.items()} if isinstance(value, dict) else {}


def _ids_in(members: Any) -> set[str] | None:
    if members is None:
        return None
    entries = members if isinstance(members, list) else [members]
    ids = [by_name(entry).get("value") for entry in entries]
    if not all(isinstance(each, str) for each in ids):
        raise InvalidValueException(detail='Write each of the members as {"value": "ID"}.')
    return set(map(fold, ids))


def _ids_selected(op: str, path: str) -> set[str]:
    refusal = InvalidPathException(
        detail=f"Cannot {op} {quoted(path)}. Use the path members, or remove "
        'members[value eq "ID"].'
    )

    def ids(node: FilterNode) -> set[str]:
        match node:
            case LogicalExpr(op="or"):
                return {each for term in node.terms for each in ids(term)}
            case Comparison(op=CompareOperator.eq, value=str(id)) if str(node.attr_path) == "value":
                return {id}
        raise refusal

    if op != "remove" or len(path) > LONGEST_FILTER or not path.endswith("]"):
        raise refusal
    if not isinstance(selection := ScimFilter[Any](path).ast, ValuePath):
        raise refusal
    return ids(selection.val_filter)
