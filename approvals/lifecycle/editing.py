"""What a reviewer may change in a draft. Whatever the service did not unlock stays as it was."""

from collections.abc import Iterator
from itertools import islice
from operator import is_
from typing import Any

from approvals import jsontext, jsonvalues
from approvals.delivery.kinds import target_of
from approvals.documents import Document, fold
from approvals.jsonvalues import Path, same, type_of
from approvals.models import Approval
from approvals.problems import EditNotAllowed, Fault, Invalid, pointer_to
from approvals.schemas import misfits, patterns, reading
from approvals.schemas.checking import MOST_FAULTS, TYPE_NAMES, faults_in
from approvals.schemas.reading import Reader, Schema

# An edit holds up to four parsed copies of the draft in memory.
MOST_VALUES = 150_000
TOO_MANY = f"A draft of over {MOST_VALUES:,} values cannot be edited."
_ABSENT = object()


class Edit(Document):
    """A whole replacement for the draft. A bare string means `text`."""

    text: Any = None
    format: Any = None
    """Cannot be changed, and may be left out."""
    data: Any = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class _Oversized(dict[str, Any]):
    """An edit that was found too large, so that `check` need not count its values again."""


def vet(editable: bool | dict[str, Any], draft: dict[str, Any] | None) -> None:
    """Refuse a registration's `editable` unless every part of it can be honoured."""
    if editable and draft is None:
        raise Invalid.at("/editable", "There is no draft to edit.")
    if draft is None or isinstance(editable, bool):
        return
    parts = {name: draft[name] for name in ("text", "data") if draft[name] is not None}
    reader = Reader()
    for pointer, schema in editable.items():
        try:
            jsonvalues.path_of(pointer, parts)
        except LookupError:
            detail = "Must be a JSON pointer to the draft's text or into its data, such as "
            detail += "'/text' or '/data/amount', and the draft must have a value there."
            raise Invalid.at(pointer_to(["editable", pointer]), detail) from None
        reader.vet(schema, ("editable", pointer))


def warnings(approval: Approval) -> list[str]:
    """What its service should know about the edits that it allowed."""
    if is_too_large_to_edit(approval):
        return [TOO_MANY]
    return misfits.warnings(
        [
            (("draft", *path), schema, jsonvalues.at(approval.draft, path))
            for path, schema in unlocked(approval).items()
            if schema
        ]
    )


def is_too_large_to_edit(approval: Approval) -> bool:
    """Though its service allowed that."""
    return bool(approval.editable) and _has_too_many(approval.draft, approval.edited_draft)


def _has_too_many(*drafts: Any) -> bool:
    return any(jsonvalues.has_more_than(MOST_VALUES, draft) for draft in drafts)


def unlocked(approval: Approval) -> dict[Path, Schema]:
    """The places in the draft that may be edited, each with its schema."""
    pointers = {"": {}} if approval.editable is True else approval.editable or {}
    return {
        jsonvalues.path_of(pointer, approval.draft): Reader().read(schema)
        for pointer, schema in pointers.items()
    }


def edited_draft(approval: Approval, edit: Edit | None) -> dict[str, Any] | None:
    """The draft that a vote asks for, or None if that is the one registered."""
    if edit is None:
        return None
    original = approval.draft or {"text": None, "format": None, "data": None}
    wanted = {**dict(edit), "format": fold(edit.format) or original["format"]}
    if same(original, wanted):
        return None
    # `check` refuses one that is too large, unless it changes nothing.
    if _has_too_many(original, wanted):
        return _Oversized(wanted)
    return dict(_spelled_as(original, wanted))


def _spelled_as(old: Any, new: Any) -> Any:
    """Keep the key order and digits of what is unchanged, which a client's JSON library may not.

    An unchanged part is shared with the original, and so takes no memory.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        kept = {name: _spelled_as(old[name], new[name]) for name in old if name in new}
        is_same = old.keys() == new.keys() and all(map(is_, old.values(), kept.values()))
        return old if is_same else kept | {name: new[name] for name in new if name not in old}
    if isinstance(old, list) and isinstance(new, list):
        entries = [*map(_spelled_as, old, new), *new[len(old) :]]
        return old if len(old) == len(new) and all(map(is_, old, entries)) else entries
    return old if same(old, new) else new


def check(approval: Approval, draft: dict[str, Any]) -> None:
    """Raise `EditNotAllowed` unless the service allowed this result of `edited_draft`."""
    if not approval.editable:
        raise EditNotAllowed.at("/draft", "This approval's draft is not editable.")
    if isinstance(draft, _Oversized):
        raise EditNotAllowed.at("/draft", TOO_MANY)
    with patterns.one_allowance():
        faults = list(islice(_faults(approval.draft, draft, unlocked(approval)), MOST_FAULTS))
    if faults:
        raise EditNotAllowed.of(faults)
    target = target_of(approval)
    if target and target.largest_draft and (size := jsontext.size(draft)) > target.largest_draft:
        detail = f"The run can receive an edited draft of {target.largest_draft:,} bytes at most"
        raise EditNotAllowed.at("/draft", f"{detail}, and this one has {size:,}.")


def changes(old: Any, new: Any, path: Path = ()) -> Iterator[Path]:
    """The smallest places at which two values differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from changes(old.get(name, _ABSENT), new.get(name, _ABSENT), (*path, name))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, path=(*path, index))
    elif not same(old, new):
        yield path


def _fault(path: Path, detail: str) -> Fault:
    return Fault(pointer_to(["draft", *path]), detail)


def _faults(old: dict[str, Any], new: dict[str, Any], open_: dict[Path, Schema]) -> Iterator[Fault]:
    for path in changes(old, new):
        if path[0] == "format" or not any(path[:n] in open_ for n in range(len(path) + 1)):
            yield _fault(path, "This is locked, and must stay as it is.")
    if old["text"] != new["text"] and not isinstance(new["text"], str):
        yield _fault(("text",), "Must be text.")
        return
    for path, schema in open_.items():
        try:
            before, after = jsonvalues.at(old, path), _still_at(new, path)
        except LookupError:
            yield _fault(path, "This may be changed, but not removed.")
            continue
        if same(before, after):
            continue
        faults = faults_in(after, schema, ("draft", *path), original=before)
        yield from faults
        if not faults and not any(path[:n] in open_ for n in range(len(path))):
            yield from _changed_types(before, after, path, [], open_)


def _still_at(draft: dict[str, Any], path: Path) -> Any:
    return jsonvalues.at(draft, jsonvalues.path_of(pointer_to(path), draft))


def _changed_types(
    old: Any, new: Any, path: Path, schemas: list[Schema], open_: dict[Path, Schema]
) -> Iterator[Fault]:
    schemas = [*schemas, open_[path]] if path in open_ else schemas
    if type_of(old) != type_of(new):
        if not any(type_of(new) in reading.named_types(schema) for schema in schemas):
            yield _fault(path, f"Must stay {TYPE_NAMES[type_of(old)]}.")
        return
    for step, before, after in _counterparts(old, new):
        yield from _changed_types(before, after, (*path, step), reading.below(schemas, step), open_)


def _counterparts(old: Any, new: Any) -> Iterator[tuple[str | int, Any, Any]]:
    """Each member of the edited value, with the member of the original that sets its type."""
    if isinstance(new, dict):
        yield from ((name, old[name], new[name]) for name in new if name in old)
    elif isinstance(new, list) and old:
        # Adding or removing an entry shifts the others, which have not changed for that.
        shifted = set() if len(old) == len(new) else {*map(jsonvalues.identity, old)}
        for index, entry in enumerate(new):
            if not shifted or jsonvalues.identity(entry) not in shifted:
                yield index, jsonvalues.counterpart(old, index), entry
