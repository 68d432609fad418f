"""A tool's call, and the approval that asks about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from waypost_client import exact
from waypost_client.records import Json
from waypost_client.tool_calls import ARGUMENTS, editable_pointers
from waypost_client.values import storable

_LONGEST_TITLE = 160
# The inbox's list shows about 70 characters of a title.
_LONGEST_VALUE = 40
_LONGEST_DESCRIPTION = 4000


@dataclass(frozen=True)
class ToolCall:
    tool: str
    arguments: Json
    # The MCP server, or the coding agent. A framework's own tools have none.
    server: str | None = None
    description: str = field(default="", compare=False)
    # The JSON Schema of the arguments, which bounds a reviewer's edits.
    schema: Json | None = field(default=None, compare=False)

    @property
    def data(self) -> dict[str, Any]:
        """What is approved, and what rules test."""
        where = {} if self.server is None else {"server": self.server}
        return {**where, "tool": self.tool, "arguments": self.arguments}

    @property
    def title(self) -> str:
        """Such as `files: move_file(from="a.txt", to="b.txt")`. No two calls have the same one."""
        name = f"{self.server}: {self.tool}" if self.server else self.tool
        written = {
            key: exact.dumps(each, ensure_ascii=False) for key, each in self.arguments.items()
        }
        whole = ", ".join(f"{key}={each}" for key, each in written.items())
        short = ", ".join(f"{key}={_cut(each, _LONGEST_VALUE)}" for key, each in written.items())
        return self.titled(f"{name}({short})", is_whole=short == whole)

    def titled(self, title: str, *, is_whole: bool) -> str:
        """One that leaves something out ends with a few digits, which tell it from the others."""
        if not is_whole or len(title) > _LONGEST_TITLE:
            title = f"{_cut(title, _LONGEST_TITLE)} #{exact.digest(self.data)[:6]}"
        return storable(title)


# A registration's fields. Each may be a function of the call, which gives None for the default.
CallFields = Mapping[str, Callable[[ToolCall], Any] | Any]


def fields_for(call: ToolCall, fields: CallFields) -> dict[str, Any]:
    """The fields that a caller gave, as they apply to this call."""
    given = {name: each(call) if callable(each) else each for name, each in fields.items()}
    return {name: each for name, each in given.items() if each is not None}


def registration(call: ToolCall, fields: CallFields) -> dict[str, Any]:
    """All but the key. A `draft` in `fields` may add text, and never replaces the call."""
    given = fields_for(call, fields)
    about = storable(_cut(call.description.strip(), _LONGEST_DESCRIPTION))
    context = [given.get("context"), about and f"The tool describes itself as follows.\n\n{about}"]
    return {
        **given,
        "title": given.get("title") or call.title,
        "context": "\n\n".join(filter(None, context)) or None,
        "draft": {**given.get("draft", {}), "data": call.data},
        "editable": _editable(call, given.get("editable")) or None,
    }


def _editable(call: ToolCall, editable: Any) -> Any:
    if editable is True and call.schema is not None:
        return {ARGUMENTS: call.schema}
    if isinstance(editable, list | tuple | set):
        editable = {name: _schema_of(call, name) for name in sorted(editable)}
    return editable_pointers(editable, call.arguments)


def _schema_of(call: ToolCall, name: str) -> Json:
    whole = call.schema or {}
    own = whole.get("properties", {}).get(name, {})
    return {**own, "$defs": whole["$defs"]} if "$defs" in whole else own


def _cut(text: str, longest: int) -> str:
    """In the middle, since paths and commands often differ only at their ends."""
    if len(text) <= longest:
        return text
    end = longest // 2
    return f"{text[: longest - end - 1]}…{text[-end:]}"
