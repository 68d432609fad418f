"""A tool's call as a draft, which looks the same whichever library made the call."""

from collections.abc import Mapping
from typing import Any

from waypost_client.values import below

ARGUMENTS = "/data/arguments"


def call_draft(tool: str | None, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {"data": {"tool": tool, "arguments": arguments}}


def editable_pointers(editable: Any, arguments: Mapping[str, Any]) -> Any:
    """One `editable` serves all of an agent's tools, so each call gets the part that applies."""
    if editable is True:
        return {pointer_to(name): {} for name in arguments}
    if not isinstance(editable, Mapping):
        return editable
    pointers = {_as_pointer(name): rule for name, rule in editable.items()}
    return {pointer: rule for pointer, rule in pointers.items() if _is_in(arguments, pointer)}


def pointer_to(name: str) -> str:
    return below(ARGUMENTS, name)


def _as_pointer(name: str) -> str:
    if not name.startswith("/"):
        return pointer_to(name)
    if not f"{name}/".startswith(f"{ARGUMENTS}/"):
        raise ValueError(f"editable takes an argument's name or {ARGUMENTS}/NAME, not {name!r}.")
    return name


def _is_in(arguments: Mapping[str, Any], pointer: str) -> bool:
    value: Any = arguments
    for token in pointer.removeprefix(ARGUMENTS).split("/")[1:]:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        name = token.replace("~1", "/").replace("~0", "~")
        if not isinstance(value, Mapping) or name not in value:
            return False
        value = value[name]
    return True
