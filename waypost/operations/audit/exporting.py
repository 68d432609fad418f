"""Events as CSV or JSON lines, a batch at a time, so that any number takes the same memory."""

from collections.abc import Iterator, Mapping
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Length

from approvals import clock, jsontext
from approvals.models import Event
from runs.models import Run
from waypost.operations.exports import Record, formats

_BATCH = 2000
_BATCH_CHARACTERS = 500_000
_ABOUT = ("approval_id", "approval__service__name", "approval__key", "approval__run", "run_id")
_COLUMNS = [
    *("id", "at", "type", "actor_type", "actor_id", "actor_name", "actor_email"),
    *("approval_id", "service", "key", "run", "title", "comment", "data", "erased_at"),
]


def batches(events: QuerySet[Event]) -> Iterator[list[Record]]:
    """Oldest first, up to the last that there was at the start.

    Between two batches it keeps no transaction, cursor or row: a download may stall there.
    """
    last = events.order_by("-id").values_list("id", flat=True).first() or 0
    events, after = events.order_by("id"), 0
    while ends := _ends_of_batches(events.filter(id__gt=after, id__lte=last)):
        for end in ends:
            yield _records(events.filter(id__gt=after, id__lte=end))
            after = end


def _ends_of_batches(events: QuerySet[Event]) -> list[int]:
    """The last id of each of the next batches. One event may hold megabytes."""
    ends: list[int] = []
    room = 0
    for id, length in events.values_list("id", Length("data"))[:_BATCH]:
        if length > room:
            ends.append(id)
            room = _BATCH_CHARACTERS
        ends[-1], room = id, room - length
    return ends


def _records(events: QuerySet[Event]) -> list[Record]:
    of_approval = ("approval__title", "approval__erased_at")
    rows = list(events.values("id", "at", "type", "actor", "data", *of_approval, *_ABOUT))
    mended = Run.objects.filter(pk__in={row["run_id"] for row in rows})
    runs = {id: rest for id, *rest in mended.values_list("pk", "service__name", "key", "erased_at")}
    return [_record(row, runs) for row in rows]


def _record(row: Any, runs: Mapping[UUID, list[Any]]) -> Record:
    approval_id, service, key, run, run_id = (row[name] for name in _ABOUT)
    service, key, erased_at = runs.get(run_id, (service, key, row["approval__erased_at"]))
    data = jsontext.parsed(row["data"])
    return {
        "id": row["id"],
        "at": clock.stamp(row["at"]),
        "type": row["type"],
        "actor": row["actor"],
        "approval_id": approval_id.hex if approval_id else None,
        "service": service or data.get("service"),
        "key": key,
        "run": run_id.hex if run_id else run,
        "title": row["approval__title"],
        "data": data,
        "erased_at": erased_at and clock.stamp(erased_at),
    }


def _flat(record: Record) -> Record:
    return {
        **record,
        **{f"actor_{name}": value for name, value in record["actor"].items()},
        "comment": record["data"].get("comment"),
        "data": jsontext.dumps(record["data"]),
    }


FORMATS = formats(_COLUMNS, _flat)
