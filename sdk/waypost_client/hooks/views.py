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
_AS_ASKED = "The agent's original request, without any edit. What runs is in the arguments below."
_PATCHED_FILE = re.compile(r"^[ \t]*\*\*\* (?:\w+ File|Move to): (.+)", re.MULTILINE)
# The removal of "-- a" and the addition of "++ b", which the page would take for a file's name.
_LIKE_A_HEADING = re.compile(r"^--- .*\n\+\+\+ ", re.MULTILINE)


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
        text, format = _fenced(command, "shell"), "markdown"
    elif patch := _patch(call):
        text, format = patch, "plain" if _LIKE_A_HEADING.search(patch) else "diff"
    else:
        text, format = _diff(call), "diff"
    if not text or len(text) > _LONGEST_TEXT or text != storable(text):
        return {}
    return {"text": f"{_AS_ASKED}\n\n{text}" if is_editable else text, "format": format}


def context(call: ToolCall, event: Json, session: str) -> str:
    roots = event.get("workspace_roots")
    facts = {
        "Working directory": event.get("cwd"),
        "Asks to run in": _command(call) and _argument(call, "dir_path", "working_directory"),
        "Workspace": ", ".join(map(str, roots)) if isinstance(roots, list) else None,
        "Session": session,
    }
    lines = [f"{name}: {_on_one_line(str(fact))}" for name, fact in facts.items() if fact]
    return _fenced("\n".join(lines))


def _argument(call: ToolCall, *names: str) -> str | None:
    """Agents name it differently. With two of the names, nobody here knows which one counts."""
    match [call.arguments[name] for name in names if name in call.arguments]:
        case [str(text)]:
            return text
    return None


def _command(call: ToolCall) -> str:
    command = _argument(call, "command") or ""
    return command if call.tool in _SHELLS and command.strip() else ""


def _patch(call: ToolCall) -> str:
    return (_argument(call, "command") or "") if call.tool == "apply_patch" else ""


def _paths(call: ToolCall) -> list[str]:
    if call.tool in _WRITERS | _EDITORS and (path := _argument(call, "file_path", "path")):
        return [_on_one_line(path)]
    return [_on_one_line(path.strip()) for path in _PATCHED_FILE.findall(_patch(call))]


def _diff(call: ToolCall) -> str:
    if call.tool in _WRITERS:
        text = _argument(call, "content", "contents")
        hunks = [] if text is None else [_whole_file(text)]
    elif call.tool == "MultiEdit":
        edits = call.arguments.get("edits")
        hunks = [_replacement(edit) for edit in edits] if isinstance(edits, list) else []
    else:
        hunks = [_replacement(call.arguments)]
    if not (hunks and all(hunks) and (paths := _paths(call))):
        return ""
    return f"--- {paths[0]}\n+++ {paths[0]}\n{''.join(hunks)}"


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
            about = f"{where} with this text. Lines count from its start."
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
