"""Python values that JSON cannot hold: naming the field that has one, and mending broken text."""

import json
import math
from collections.abc import Callable, Iterator
from operator import is_
from types import NoneType
from typing import Any

from waypost_client.errors import NotJson

_ADVICE = "so it would not come back as it went. Send it as text or a number."
_HALF_A_PAIR = "Holds half of a UTF-16 surrogate pair. Was the text cut inside an emoji?"


def dumps(value: Any, *, ensure_ascii: bool = True) -> str:
    """Raises `NotJson`. The search for the field is made only once the writing has failed."""
    try:
        return json.dumps(value, allow_nan=False, ensure_ascii=ensure_ascii)
    except (TypeError, ValueError, RecursionError):
        check(value)
        raise


def check(value: Any, pointer: str = "", *, numbers: type = float) -> None:
    """Raises `NotJson` for the first field that JSON cannot hold. `numbers` is one more type."""
    for at, leaf in _leaves(value, pointer):
        if isinstance(leaf, str) and leaf != whole(leaf):
            raise not_json(at, _HALF_A_PAIR)
        if not isinstance(leaf, (str, int, float, NoneType, numbers)):
            raise not_json(at, f"{type(leaf).__name__} is not JSON, {_ADVICE}")
        _check_number(leaf, at)


def check_numbers(value: Any, pointer: str = "") -> None:
    """Only for NaN and the infinities, which some libraries store as null without a word."""
    for at, leaf in _leaves(value, pointer):
        _check_number(leaf, at)


def not_json(pointer: str, detail: str) -> NotJson:
    return NotJson(f"{pointer}: {detail}" if pointer else detail, 400, "invalid", {pointer: detail})


def below(pointer: str, name: object) -> str:
    """The JSON pointer to a member of the value at `pointer`."""
    return f"{pointer}/{whole(str(name)).replace('~', '~0').replace('/', '~1')}"


def whole(text: str) -> str:
    """With U+FFFD in place of each half of a surrogate pair, as when an emoji was cut in two."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def storable(text: str) -> str:
    """Words that only explain a request. One bad character in them must not cost the approval."""
    return whole(text).replace("\0", "\ufffd")


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """Changes each text and key in plain dicts, lists and tuples. It copies only what changes."""
    if type(value) is str:
        changed = change(value)
        return value if changed == value else changed
    if type(value) not in (dict, list, tuple):
        return value
    before = list(value.items() if type(value) is dict else value)
    after = [map_text(each, change) for each in before]
    return value if all(map(is_, before, after)) else type(value)(after)


def _check_number(leaf: Any, pointer: str) -> None:
    if isinstance(leaf, float) and not math.isfinite(leaf):
        raise not_json(pointer, f"{json.dumps(leaf)} is not JSON, {_ADVICE}")


def _leaves(value: Any, pointer: str, parents: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Keys count as leaves too."""
    if not isinstance(value, dict | list | tuple):
        yield pointer, value
        return
    if id(value) in parents:
        raise not_json(pointer, "It contains itself, which JSON cannot.")
    for name, member in value.items() if isinstance(value, dict) else enumerate(value):
        at = below(pointer, name)
        yield at, name
        yield from _leaves(member, at, (*parents, id(value)))
