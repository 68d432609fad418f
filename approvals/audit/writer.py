"""The one writer of events. `Event` itself, its manager and `approvals.sql` all refuse to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Model

from approvals import sql
from approvals.models import Actor, Event, EventType


@dataclass(frozen=True)
class Entry:
    """What is to become an event."""

    type: EventType
    actor: Actor
    at: datetime
    data: Mapping[str, Any]
    approval_id: UUID | None = None
    run_id: UUID | None = None


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The `changes` of an event: each field that differs, with its old and its new value."""
    return {
        name: {"from": before[name], "to": value}
        for name, value in after.items()
        if value != before[name]
    }


def record(
    *entries: Entry, along_with: Sequence[Model | sql.Change | sql.Unique] = ()
) -> list[Any]:
    """Add events, in the transaction that makes the change which they tell of.

    A hot path passes that change as `along_with`, which saves a round trip, and gets back what
    `sql.write` gives.
    """
    if any(getattr(each, "model", type(each)) is Event for each in along_with):
        raise TypeError("An event is given as an Entry, and is never changed.")
    return sql.write(*along_with, *map(_event_of, entries), guarded=Event)


def record_one(entry: Entry) -> int:
    """Gives the event's id."""
    sql.write(keyed=(event := _event_of(entry)), guarded=Event)
    return event.pk


def _event_of(entry: Entry) -> Event:
    return Event(
        approval_id=entry.approval_id,
        run_id=entry.run_id,
        type=entry.type,
        at=entry.at,
        actor=entry.actor.as_json(),
        data=dict(entry.data),
    )
