"""The three texts that a leaf commits to: an event's facts, its data and its record.

`docs/audit-format.md` describes them. Sealed logs depend on every byte, so nothing here may change.
Another format would need another version in the leaf.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from hashlib import sha256
from typing import Any

from approvals import jsontext
from approvals.audit import rows
from approvals.audit.rows import ApprovalRow, EventRow
from approvals.jsontext import dumps
from approvals.models import EventType

# The fields of an event's data that say who did what and when. They outlive erasure. Any other
# field, including one that is yet to be invented, is content.
FACTS = frozenset({
    *("outcome", "decision_id", "action", "agree", "policy", "rule", "result", "matches"),
    *("stage", "level", "again", "reviewers", "voided", "on_behalf_of", "in_bulk"),
    *("holder", "taken_from", "handed_to", "added", "from", "to", "until", "deadline_at"),
    *("attempt", "status", "failed_at"),
})  # fmt: skip


def fields_of(data: str) -> dict[str, Any]:
    """A damaged event has none, and is sealed all the same, so that it holds up no other."""
    try:
        fields = jsontext.loads(data)
    except (ValueError, ArithmeticError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def facts_of(event: EventRow, data: str) -> str:
    kept = {name: value for name, value in fields_of(data).items() if name in FACTS}
    return (
        f'{{"type":{dumps(str(event.type))},"at":"{event.at}","actor":{event.actor},'
        f'"approval_id":{_id(event.approval)},"run_id":{_id(event.run)},"data":{dumps(kept)}}}'
    )


def without_content(data: str) -> str:
    """What erasure leaves. A field keeps its kind, so that whatever reads it still can."""
    return dumps(
        {name: value if name in FACTS else _empty(value) for name, value in fields_of(data).items()}
    )


def records_of(events: Iterable[EventRow]) -> Iterator[tuple[EventRow, str]]:
    """For each event that has one, what it stored outside the trail. They come in no set order."""
    by_approval = defaultdict(list)
    for event in events:
        if event.approval and event.type in _RECORDS:
            by_approval[event.approval].append(event)
        elif event.approval and event.type == EventType.EDITED:
            seen = str(fields_of(event.data).get("previous_draft_hash"))
            yield event, f'{{"draft":{_json(rows.edited_draft(event.approval, seen))}}}'
    for approval in rows.approvals_with(by_approval):
        for event in by_approval[approval.id]:
            yield event, _RECORDS[event.type](approval)


def remains_of(approval: ApprovalRow) -> str:
    """A digest of what erasure has left, for the erasure's signature to cover."""
    left = f"{approval.erased_at}\n{_registration(approval)}\n{_decision(approval)}"
    return sha256(left.encode()).hexdigest()


def _registration(approval: ApprovalRow) -> str:
    valid_for = approval.valid_for
    if isinstance(valid_for, timedelta):
        valid_for //= timedelta(microseconds=1)
    plain = {
        "service_id": approval.service_id,
        "key": approval.key,
        "request_digest": approval.request_digest,
        "run": approval.run,
        "created_at": approval.created_at,
        "requested_by": approval.requested_by,
        "requester": approval.requester,
        "revisable": bool(approval.revisable),
        "revises": approval.revises_id,
        "valid_for_us": valid_for,
        "policy": approval.policy_name,
        # Only a digest, because a service may have the evidence, and may not read a named policy.
        "policy_sha256": sha256(str(approval.rules).encode()).hexdigest(),
        "title": approval.title,
        "context": approval.context,
    }
    stored = ("draft", "attachments", "editable", "form", "metadata", "subjects", "target")
    return _joined(plain, {name: getattr(approval, name) for name in stored})


def _decision(approval: ApprovalRow) -> str:
    names = ("status", "decided_at", "rule", "draft_hash")
    stored = {
        "edited_draft": approval.edited_draft,
        "answers": approval.answers,
        "decision": approval.decision_text,
    }
    return _joined({name: getattr(approval, name) for name in names}, stored)


_RECORDS = {EventType.REGISTERED.value: _registration, EventType.DECIDED.value: _decision}


def _joined(plain: dict[str, Any], stored: dict[str, str | None]) -> str:
    """One object. What is stored as JSON goes into it byte for byte."""
    more = "".join(f',"{name}":{_json(text)}' for name, text in stored.items())
    # In SQLite a damaged column may hold a value of any type.
    safe = {name: v if isinstance(v, str | int | None) else repr(v) for name, v in plain.items()}
    return f"{dumps(safe)[:-1]}{more}}}"


def _json(text: str | None) -> str:
    return "null" if text is None else text


def _id(id: str | None) -> str:
    return "null" if id is None else f'"{id}"'


def _empty(value: Any) -> Any:
    return type(value)() if isinstance(value, str | list | dict) else None
