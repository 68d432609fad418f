"""Recognising a tool call in a draft's data, in the shapes that agent frameworks write."""

import re
from dataclasses import dataclass
from typing import Any

_NAME_KEYS = ("tool", "tool_name", "name")
_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
# Where a call has one: the MCP server, or the coding agent.
SERVER_KEY = "server"
_RUN_OF_A_CALL = re.compile(r"call/[0-9a-f]{32}")
_TOOL_NAME = re.compile(r"[A-Za-z_][\w.:/-]{0,127}", re.ASCII)


@dataclass(frozen=True)
class Call:
    """The keys under which an object holds a tool's name and its arguments."""

    name_key: str
    arguments_key: str


def call_in(data: Any) -> Call | None:
    if not isinstance(data, dict):
        return None
    names = [key for key in _NAME_KEYS if key in data]
    arguments = [key for key in _ARGUMENT_KEYS if key in data]
    # With two candidates, a heading could name one tool while the run calls the other.
    if len(names) != 1 or len(arguments) != 1:
        return None
    name, given = data[names[0]], data[arguments[0]]
    is_call = isinstance(name, str) and _TOOL_NAME.fullmatch(name) and isinstance(given, dict)
    return Call(names[0], arguments[0]) if is_call else None


def names_a_call(run: str | None) -> bool:
    """The gateway and the hook know no run. They give this name to every repeat of one call."""
    return bool(run and _RUN_OF_A_CALL.fullmatch(run))
