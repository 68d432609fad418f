"""The inputs with which the draft, as it now stands, can be edited."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote_plus

from approvals import jsonvalues
from approvals.jsonvalues import Path
from approvals.lifecycle import editing
from approvals.models import Approval
from approvals.pages.controls.control import UNANSWERED, Control, Kind
from approvals.pages.rendering.calls import call_in
from approvals.schemas import inputs
from approvals.schemas.forms import MOST_BOXES, MOST_CHOICES
from approvals.schemas.inputs import Asks
from approvals.schemas.reading import Schema, below, named_types

# A browser sends every input, and a vote must still fit a request's limits on fields and bytes.
_MOST_EDITS = 200
_MOST_BYTES = 1_000_000
_NONE: Schema = {"not": {}}


@dataclass(frozen=True)
class Offer:
    edits: list[Control]
    # Part of what may be edited is too large for the page.
    is_partial: bool
    # Why there are no inputs, though the service allowed edits.
    obstacle: str = ""


def offer(approval: Approval) -> Offer:
    if editing.is_too_large_to_edit(approval):
        return Offer([], is_partial=False, obstacle=editing.TOO_MANY)
    edits: list[Control] = []
    room, boxes, choices, is_partial = _MOST_BYTES, MOST_BOXES, MOST_CHOICES, False
    used = 0
    for control in _edits(approval):
        # Each entry of a list has a number, so that typing from an older page keeps its place.
        number, used = used, used + (len(control.initial) if control.kind is Kind.LIST else 1)
        choices -= len(control.choices)
        if used > _MOST_EDITS or choices < 0:
            return Offer(edits, is_partial=True)
        sent = quote_plus("".join(control.initial).replace("\n", "\r\n"))
        size = len(sent) + len(control.label) + len(control.hint)
        ticks = len(control.choices) if control.kind is Kind.CHOICES else 0
        if size <= room and ticks <= boxes:
            room, boxes = room - size, boxes - ticks
            prefix = "edit-new" if control.is_left_out else "edit"
            edits.append(replace(control, name=f"{prefix}-{number}"))
        else:
            is_partial = True
    return Offer(edits, is_partial)


def _edits(approval: Approval) -> Iterator[Control]:
    """An input for each value that may be edited, in the draft's own order."""
    unlocked = editing.unlocked(approval)
    on_the_way = {place[:n] for place in unlocked for n in range(len(place))}
    left_out, needs_no_input = _left_out(approval.current_draft, unlocked)

    def walk(
        value: object, original: object, path: Path, schemas: list[Schema], is_open: bool
    ) -> Iterator[Control]:
        if path in unlocked:
            schemas, is_open = [*schemas, unlocked[path]], True
        if path in (("format",), needs_no_input) or not (is_open or path in on_the_way):
            return
        control = Control(
            "",
            ("draft", *path),
            _label(path),
            {"allOf": schemas},
            value,
            original=original,
            has_room=path not in on_the_way,
        )
        is_whole = is_open and isinstance(value, list) and control.kind is not Kind.JSON
        if isinstance(value, dict | list) and value and not is_whole:
            for step, member in jsonvalues.members(value):
                before = jsonvalues.counterpart(original, step)
                yield from walk(member, before, (*path, step), below(schemas, step), is_open)
        # A null stays null unless its schema names another type.
        elif value is not None or named_types(control.schema) - {"null"}:
            yield control

    yield from walk(approval.current_draft, approval.draft, (), [], is_open=False)
    yield from left_out


def _left_out(draft: Any, unlocked: dict[Path, Schema]) -> tuple[list[Control], Path | None]:
    """Inputs for the arguments that a tool takes and its call does not give.

    A call that gives none has a box for JSON, unless these can do all that it would. They then come
    with the path of that box.
    """
    call = call_in((draft or {}).get("data"))
    if not call or (path := ("data", call.arguments_key)) not in unlocked:
        return [], None
    given, schema = jsonvalues.at(draft, path), unlocked[path]
    if "properties" not in schema or not inputs.has_one_shape(schema):
        return [], None
    named = inputs.properties(schema)
    controls = [
        Control("", ("draft", *path, name), name, each, UNANSWERED)
        for name, each in named.items()
        if name not in given and named_types(each) and inputs.asks(each) not in (None, Asks.GROUP)
    ]
    if given:
        return controls, None
    is_enough = len(controls) == len(named) and schema.get("additionalProperties", _NONE) == _NONE
    return (controls, path) if is_enough else ([], None)


def _label(path: Path) -> str:
    steps = [str(step + 1) if isinstance(step, int) else step or '""' for step in path[1:]]
    return " / ".join(steps) or "".join(map(str, path)).capitalize()
