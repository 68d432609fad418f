"""Comparing JSON values and finding them by pointer, by JSON's rules instead of Python's."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

Path = tuple[str | int, ...]


def type_of(value: Any) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int() | float() | Decimal():
            return "number"
        case str():
            return "string"
        case dict():
            return "object"
    return "array"


def identity(value: Any) -> Any:
    """Hashable, and equal for equal JSON: 1 is 1.0 but not true, and keys have no order."""
    if isinstance(value, dict):
        return frozenset((name, identity(member)) for name, member in value.items())
    if isinstance(value, list):
        return ("array", *map(identity, value))
    return (type_of(value), value)


def same(one: Any, other: Any) -> bool:
    """Whether their identities would be equal. It makes no copy of either."""
    if one is other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[name], other[name]) for name in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return type_of(one) == type_of(other) and bool(one == other)


def members(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def count(value: Any) -> int:
    """How many values this is made of, itself included."""
    return 1 + sum(count(member) for _, member in members(value))


def has_more_than(most: int, value: Any) -> bool:
    """Whether its `count` is over `most`. It stops as soon as it knows."""
    unopened, found = [value], 1
    while unopened and found <= most:
        each = unopened.pop()
        if isinstance(each, dict | list):
            found += len(each)
            if found <= most:
                unopened += each.values() if isinstance(each, dict) else each
    return found > most


def counterpart(original: Any, step: str | int) -> Any:
    """The member that an edit's member stands for: past the end of a list, its last. Or None."""
    if isinstance(original, list) and original and isinstance(step, int):
        return original[min(step, len(original) - 1)]
    return original.get(step) if isinstance(original, dict) else None


def path_of(pointer: str, value: Any) -> Path:
    """The steps to what a JSON pointer names. Raises `LookupError` if it names nothing."""
    if not re.fullmatch(r"(/([^/~]|~[01])*)*", pointer):
        raise LookupError(pointer)
    path: list[str | int] = []
    for token in pointer.split("/")[1:]:
        if isinstance(value, dict):
            path.append(token.replace("~1", "/").replace("~0", "~"))
        elif isinstance(value, list) and re.fullmatch("0|[1-9][0-9]{0,8}", token):
            path.append(int(token))
        else:
            raise LookupError(pointer)
        value = value[path[-1]]
    return tuple(path)


def at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def replaced(value: Any, path: Path, new: Any) -> Any:
    """A copy with `new` at the path. It shares all else with the original."""
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new) if path[1:] else new
    return copy
