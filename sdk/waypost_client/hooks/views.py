"""What a reviewer reads: a shell command as a command, and a file's edit as a diff.

The page shows the arguments too. So a call in a shape that is not known here gets no text at all,
and never text that tells only a part of it. No file is read: it could hold secrets, and could
change before the call runs.
"""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from waypost_client.records import Json
from waypost_client.tools.calls import ToolCall
from waypost_client.values import storable

_SHELLS = {"Bash", "PowerShell", "Shell", "run_shell_command"}
_WRITERS = {"Write", "write_file"}
_EDITORS = {"Edit", "MultiEdit", "StrReplace", "replace"}

# The text repeats the arguments, and must not make a call too large to register.
_LONGEST_TEXT = 100_000
# Matching takes quadratic time or worse. More lines are shown as all removed, and all added.
_MOST_MATCHED_LINES = 300
_AS_ASKED = "As the agent asked for it. If a reviewer edits the arguments, those run instead."


def title(call: ToolCall) -> str:
    if command := _command(call):
        line = " ⏎ ".join(command.strip().split("\n"))
        return call.titled(line, is_whole=True)
    if paths := _paths(call):
        return call.titled(f"{call.tool} {', '.join(paths)}", is_whole=False)
    return call.title


def draft(call: ToolCall, *, is_editable: bool) -> Json:
    """The text cannot follow a reviewer's edit of the arguments, so it says which it shows."""
    if command := _command(call):
        text, format = _fenced(command, "sh"), "markdown"
    else:
        text, format = _diff(call), "diff"
    if not text or len(text) > _LONGEST_TEXT or text != storable(text):
        return {}
    return {"text": f"{_AS_ASKED}\n\n{text}" if is_editable else text, "format": format}


def context(event: Json, session: str) -> str:
    roots = event.get("workspace_roots")
    facts = {
        "Working directory": event.get("cwd"),
        "Workspace": ", ".join(map(str, roots)) if isinstance(roots, list) else None,
        "Session": session,
    }
    lines = [f"{name}: {_on_one_line(str(fact))}" for name, fact in facts.items() if fact]
    return _fenced("\n".join(lines))


def _command(call: ToolCall) -> str | None:
    command = call.arguments.get("command")
    return (
        command if call.tool in _SHELLS and isinstance(command, str) and command.strip() else None
    )


def _paths(call: ToolCall) -> list[str]:
    match call.tool, call.arguments:
        case "apply_patch", {"command": str(patch)}:
            named = re.findall(r"^[ \t]*\*\*\* (?:\w+ File|Move to): (.+)", patch, re.MULTILINE)
        case tool, {"file_path": str(path)} | {"path": str(path)} if tool in _WRITERS | _EDITORS:
            named = [path]
        case _:
            named = []
    return [_on_one_line(path) for path in named]


def _diff(call: ToolCall) -> str:
    match call.tool, call.arguments, _paths(call):
        case "apply_patch", {"command": str(patch)}, _:
            return patch
        case tool, {"content": str(text)} | {"contents": str(text)}, [path] if tool in _WRITERS:
            hunks = [_whole_file(text)]
        case "MultiEdit", {"edits": [*edits]}, [path]:
            hunks = [_replacement(edit) for edit in edits]
        case tool, edit, [path] if tool in _EDITORS:
            hunks = [_replacement(edit)]
        case _:
            return ""
    return f"--- {path}\n+++ {path}\n{''.join(hunks)}" if hunks and all(hunks) else ""


def _whole_file(text: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    hunk = _hunk([], lines, "The whole file. All that it holds now is lost.")
    return hunk if text.endswith("\n") or not text else f"{hunk}\\ No newline at end of file\n"


def _replacement(edit: Any) -> str:
    """Empty if it is not one."""
    match edit:
        case {"old_string": "", "new_string": str(new)}:
            return _whole_file(new)
        case {"old_string": str(old), "new_string": str(new)}:
            is_repeated = edit.get("replace_all") or edit.get("allow_multiple")
            is_repeated = is_repeated or edit.get("expected_replacements", 1) != 1
            where = "EVERY place" if is_repeated else "The one place"
            about = f"{where} with this text. The numbers are not the file's."
            return _hunk(old.split("\n"), new.split("\n"), about) + _on_line_ends(old, new)
    return ""


def _on_line_ends(old: str, new: str) -> str:
    remarks = []
    if old.endswith("\n") != new.endswith("\n"):
        which = "old" if old.endswith("\n") else "new"
        remarks.append(f"\\ Only the {which} text ends with a line break\n")
    if counts := [text.count("\r\n") for text in (old, new) if "\r\n" in old + new]:
        remarks.append(f"\\ Lines that end with CR LF: {counts[0]} old, {counts[1]} new\n")
    return "".join(remarks)


def _hunk(old: list[str], new: list[str], about: str) -> str:
    """It has counts, so that no line in it can pass for another file's heading."""
    spans = [f"{min(1, len(lines))},{len(lines)}" for lines in (old, new)]
    return f"@@ -{spans[0]} +{spans[1]} @@ {about}\n" + "".join(_marked(old, new))


def _marked(old: list[str], new: list[str]) -> Iterator[str]:
    is_short = max(len(old), len(new)) <= _MOST_MATCHED_LINES
    whole = [("replace", 0, len(old), 0, len(new))]
    for kind, *at in SequenceMatcher(None, old, new).get_opcodes() if is_short else whole:
        before, after = old[at[0] : at[1]], new[at[2] : at[3]]
        if kind == "equal":
            yield from (f" {line}\n" for line in before)
        else:
            yield from (f"-{line}\n" for line in before)
            yield from (f"+{line}\n" for line in after)


def _fenced(text: str, language: str = "") -> str:
    """In a fence that is longer than any inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _on_one_line(text: str) -> str:
    return text if text.isprintable() and text == text.strip() else json.dumps(text)
