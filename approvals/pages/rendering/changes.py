"""What differs between two drafts, as a labelled row for each place."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString

from approvals import jsontext, jsonvalues
from approvals.jsonvalues import Path
from approvals.lifecycle import editing
from approvals.pages.rendering import comparing, fields
from approvals.pages.rendering.comparing import Allowance
from approvals.pages.rendering.labels import label_of_place

MOST_ROWS = 100
# The side of a difference that has no value, which is not the same as null.
ABSENT: Any = object()
_SHORT = 60


@dataclass(frozen=True)
class Difference:
    label: SafeString
    old: Any
    new: Any


@dataclass(frozen=True)
class Changes:
    count: int
    html: SafeString
    is_coarse: bool
    is_cut_short: bool

    def __bool__(self) -> bool:
        return self.count > 0


def between_drafts(old: dict[str, Any] | None, new: dict[str, Any] | None) -> Iterator[Difference]:
    before, after = _parts(old), _parts(new)
    for path in editing.changes(before, after):
        if path != ("format",) or ("text" in before and "text" in after):
            yield Difference(label_of_place(path), _at(before, path), _at(after, path))


def _parts(draft: dict[str, Any] | None) -> dict[str, Any]:
    return {name: part for name, part in (draft or {}).items() if part is not None}


def _at(value: Any, path: Path) -> Any:
    try:
        return jsonvalues.at(value, path)
    except KeyError:
        return ABSENT


def render(differences: Iterable[Difference]) -> Changes:
    allowance, rows = Allowance(), []
    found = list(islice(differences, MOST_ROWS + 1))
    for each in found[:MOST_ROWS]:
        if allowance.characters <= 0:
            break
        allowance.characters -= len(each.label)
        rows.append((each.label, _compared(each.old, each.new, allowance)))
    is_cut_short = allowance.is_cut_short or len(rows) < len(found)
    return Changes(len(found), fields.rows(rows), allowance.is_coarse, is_cut_short)


def _compared(old: Any, new: Any, allowance: Allowance) -> SafeString:
    if _is_short(old) and _is_short(new):
        if old is ABSENT:
            return format_html('<ins>{}</ins> <span class="type">added</span>', fields.render(new))
        if new is ABSENT:
            return format_html(
                '<del>{}</del> <span class="type">removed</span>', fields.render(old)
            )
        return format_html("<del>{}</del> → <ins>{}</ins>", fields.render(old), fields.render(new))
    sides = [side for side in (old, new) if side is not ABSENT]
    written: Callable[[Any], str] = jsontext.indented
    if all(isinstance(side, str) for side in sides):
        written = str
    elif all(map(_is_flat_list, sides)):
        written = _entry_per_line
    before, after = ("" if side is ABSENT else written(side) for side in (old, new))
    return comparing.render(before, after, allowance)


def _is_short(value: Any) -> bool:
    """Whether it reads better whole than word by word."""
    if isinstance(value, dict | list):
        return not value
    return value is ABSENT or (len(str(value)) <= _SHORT and len(str(value).split()) <= 3)


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(entry, dict | list) for entry in value)


def _entry_per_line(entries: list[Any]) -> str:
    """With JSON's commas, a new last entry would mark the one before it as changed."""
    return "".join(f"{jsontext.spaced(entry)}\n" for entry in entries)
