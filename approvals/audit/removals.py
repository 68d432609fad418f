"""Erasure and pruning, as far as they concern the audit trail. Each leaves a signed event.

Call these in the transaction that removes the rest, under the locks of the approvals or the runs,
and only for those that have nothing `unsealed_among` their events.

Removing something also removes the signs that it was tampered with. So it is checked first, and
the event names it if it was.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from approvals import clock, sql
from approvals.audit import (
    approval_checks,
    contents,
    keys,
    leaf_checks,
    rows,
    sealer,
    signatures,
    tree,
)
from approvals.audit.writer import Entry, record_one
from approvals.models import Actor, Event, EventType, Leaf
from approvals.models.events import SYSTEM

_SET_DATA = sql.Statement("UPDATE approvals_event SET data = $2 WHERE id = $1")


def unsealed_among(approvals: Collection[UUID] = (), runs: Collection[UUID] = ()) -> set[UUID]:
    """`sealer.catch_up` seals them."""
    last = tree.last_sealed_event()
    events = rows.events_of(_hex(approvals), _hex(runs))
    return {UUID(event.trail) for event in events if event.id > last}


def prune(
    before: datetime, *, approvals: Collection[UUID] = (), runs: Collection[UUID] = ()
) -> int:
    """Delete their events. It gives the id of its own event, which their tombstones must have."""
    findings = _findings(approvals, runs)
    sealed = Event.objects.filter(id__lte=_delete_salts([*approvals, *runs]))
    sealed.filter(approval__in=approvals).delete()
    sealed.filter(run_id__in=runs).delete()
    said = {
        "approvals": len(approvals),
        "runs": len(runs),
        "ended_before": clock.stamp(before),
        "ids": " ".join(sorted(_hex([*approvals, *runs]))),
        **findings,
    }
    return record_one(signatures.sign(Entry(EventType.PRUNED, SYSTEM, clock.now(), said)))


@contextmanager
def erasing_approval(id: UUID, by: Actor, reason: str, now: datetime) -> Iterator[None]:
    """Around the block that erases its row and its votes. They must never change after that.

    A vote must be left as its event is: its comment and `draft_hash` empty, and with no answers,
    reason or draft. The decision keeps the fields that say who decided what, and when.
    """
    findings = _findings(approvals=[id])
    yield
    _erase_events(id, rows.events_of(approvals=[id.hex]))
    [approval] = rows.approvals_with([id.hex])
    said = {"comment": reason, "remains": contents.remains_of(approval), **findings}
    record_one(signatures.sign(Entry(EventType.ERASED, by, now, said, approval_id=id)))


def erase_run(id: UUID, by: Actor, reason: str, now: datetime) -> None:
    said = {"comment": reason, **_findings(runs=[id])}
    _erase_events(id, rows.events_of(runs=[id.hex]))
    record_one(signatures.sign(Entry(EventType.RUN_ERASED, by, now, said, run_id=id)))


def _erase_events(trail: UUID, events: list[rows.EventRow]) -> None:
    last = _delete_salts([trail])
    for event in events:
        if event.id <= last and (left := contents.without_content(data := event.data)) != data:
            _SET_DATA.run(event.id, left)


def _delete_salts(trails: Collection[UUID]) -> int:
    """Gives the id of the last event that may be touched.

    A later one was added just now, by a writer that takes no lock. A sealer may have read it.
    """
    last = tree.last_sealed_event()
    Leaf.objects.filter(trail__in=trails, trail__isnull=False, event_id__lte=last).update(salt=None)
    return last


def _findings(approvals: Collection[UUID] = (), runs: Collection[UUID] = ()) -> dict[str, str]:
    """They are about this log, so that they do not follow the installation into a restarted one."""
    ids, seal = (_hex(approvals), _hex(runs)), sealer.stored_seal()
    altered = set(approval_checks.faults_of_trails(*ids))
    # Pruning deletes an erasure, with what that had found.
    for erasure in leaf_checks.erasures_among(rows.events_of(*ids), keys.public_seal_keys()):
        altered.update(erasure.altered_in(seal))
    return {"altered": " ".join(sorted(altered)), "log": seal.origin} if altered and seal else {}


def _hex(ids: Collection[UUID]) -> list[str]:
    return [id.hex for id in ids]
