"""Leasing due rows, and keeping hold of them while the work goes on."""

import logging
from collections import defaultdict
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import compress
from typing import Any, Generic
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet

from approvals import sql
from approvals.work import lines
from approvals.work.faults import is_passing
from approvals.work.queues import Queue, Row
from approvals.work.room import Room

logger = logging.getLogger(__name__)

# A row is new only once, so new rows can share a token, and be settled in one statement.
_FIRST_TOKEN = uuid4()


@dataclass(frozen=True)
class Batch(Generic[Row]):
    rows: list[Row]
    # Due rows may have been left for want of room, so it is worth asking again when there is some.
    more: bool


def length() -> timedelta:
    return timedelta(seconds=settings.WAYPOST_LEASE_SECONDS)


def acquire(
    queue: Queue[Row, Any],
    now: datetime,
    in_progress: Collection[Row],
    *,
    is_sweep: bool = False,
    is_behind: bool = False,
    takes_over: bool = True,
) -> Batch[Row]:
    """Lease as many due rows as fit beside those that this process is already working on.

    The oldest go first, unless the caller `is_behind`: then services take turns. A sweep seldom
    finds any, so it looks before it begins a transaction. `takes_over` includes lapsed leases.
    """
    room = Room(queue, in_progress)
    if room.free <= 0 or queue.is_resting(now):
        return Batch([], more=True)
    waiting = None
    if queue.line_fields and (is_behind or room.barred_lanes()):
        waiting = lines.with_due_rows(queue, now)
        if not any(room.shares(waiting)):
            return Batch([], more=room.is_tight())
    elif is_sweep and not sweep((queue,), now):
        return Batch([], more=False)
    due = queue.rows().filter(due_at__lte=now).order_by("due_at")
    due = due if takes_over else due.filter(lease_token=None)
    try:
        return _Leasing(queue, room, now).run(due, waiting)
    except Exception as error:
        if is_passing(error):
            raise
    return _CarefulLeasing(queue, Room(queue, in_progress), now).run(due, waiting)


def sweep(queues: tuple[Queue[Any, Any], ...], now: datetime) -> list[Queue[Any, Any]]:
    [found] = _sweep_of(queues).run(now)
    return list(compress(queues, found))


@cache
def _sweep_of(queues: tuple[Queue[Any, Any], ...]) -> sql.Statement:
    """Plain SQL, because sweeps are nearly all that an idle server does."""
    looks = (
        f"""(
            SELECT 1 FROM {queue.rows().model._meta.db_table}
            WHERE due_at <= $1 AND {queue.sweep_condition} ORDER BY due_at LIMIT 1
        )"""
        for queue in queues
    )
    return sql.Statement(f"SELECT {', '.join(looks)}")


class _Leasing(Generic[Row]):
    """One transaction's worth of leasing."""

    def __init__(self, queue: Queue[Row, Any], room: Room[Row], now: datetime) -> None:
        self._queue, self._room, self._now = queue, room, now
        self._taken: list[Row] = []

    @transaction.atomic
    def run(self, due: QuerySet[Row], waiting: list[lines.Line] | None) -> Batch[Row]:
        room, more = self._room, False
        # Often all due rows are in one lane, so more than a lane's worth would be read in vain.
        batch = min(room.free, self._queue.lane_capacity or room.free)
        of_any_line: list[tuple[lines.Line, int]] = [({}, batch)]
        for line, most in of_any_line if waiting is None else room.shares(waiting):
            admitted = room.narrow(due.filter(**line) if line else due)
            locking = admitted.select_for_update(skip_locked=True, no_key=True, of=["self"])
            more |= self._take(locking, most) == most
        return Batch(self._taken, more=more or room.is_tight())

    def _take(self, due: QuerySet[Row], most: int) -> int:
        """Gives how many rows were found, which is not always how many were taken."""
        found, taken = list(due[:most]), []
        for row in found:
            if row.lease_token and self._room.holds(row):
                # A slow database or a freeze let its lease lapse, but its work goes on here.
                held(row).update(due_at=self._now + length())
                continue
            row.crashes += row.lease_token is not None
            if row.lease_token and self._queue.set_aside(row, self._now):
                continue
            if self._room.admits(row):
                self._room.occupy(row)
                taken.append(row)
        _lease(self._queue, taken, self._now)
        self._taken += taken
        return len(found)


class _CarefulLeasing(_Leasing[Row]):
    """One row at a time, so that a row which cannot be read or leased fails alone."""

    def _take(self, due: QuerySet[Row], most: int) -> int:
        keys = list(due.prefetch_related(None).values_list("pk", flat=True)[:most])
        for key in keys:
            try:
                with transaction.atomic():
                    super()._take(due.filter(pk=key), 1)
            except Exception as error:
                if is_passing(error):
                    raise
                logger.exception("Row %s of the %s queue cannot be leased.", key, self._queue.name)
                self._pass_over(due.model._default_manager.filter(pk=key), error)
        return len(keys)

    def _pass_over(self, row: QuerySet[Row], cause: Exception) -> None:
        try:
            with transaction.atomic():
                if not self._queue.quarantine(row, cause, self._now):
                    row.update(due_at=self._now + length(), crashes=F("crashes") + 1)
        except Exception as error:
            if is_passing(error):
                raise
            logger.exception("The database refuses every change to that row.")


def has_room(queue: Queue[Row, Any], row: Row, in_progress: Collection[Row]) -> bool:
    return Room(queue, in_progress).admits(row)


def acquire_new(queue: Queue[Row, Any], row: Row, now: datetime) -> Row:
    """Lease a row that is about to be stored. What comes back is what `acquire` would give."""
    row.due_at, row.lease_token = now + length(), _FIRST_TOKEN
    leased = copy(row)
    for name, value in queue.on_lease(row, now).items():
        setattr(row, name, value)
    return leased


def _lease(queue: Queue[Row, Any], rows: list[Row], now: datetime) -> None:
    lease: dict[str, Any] = {"due_at": now + length(), "lease_token": uuid4()}
    # Most rows are on their first attempt, and so change in the same way.
    alike = defaultdict(list)
    for row in rows:
        alike[("crashes", row.crashes), *queue.on_lease(row, now).items()].append(row.pk)
        row.lease_token = lease["lease_token"]
    for changes, keys in alike.items():
        sql.write(sql.Change(type(rows[0]), {"pk": keys}, lease | dict(changes)))


@transaction.atomic
def renew(queue: Queue[Row, Any], rows: Collection[Row], now: datetime) -> None:
    """A row that is locked is left for next time, because waiting for it could deadlock."""
    # Not only among the queue's rows: one may have left it while its work goes on.
    table = queue.rows().model._default_manager
    ours = table.filter(
        pk__in=[row.pk for row in rows], lease_token__in={row.lease_token for row in rows}
    )
    unlocked = ours.select_for_update(skip_locked=True, no_key=True).only("pk")
    table.filter(pk__in=[row.pk for row in unlocked]).update(due_at=now + length())


@transaction.atomic
def forgive(queue: Queue[Row, Any], rows: Collection[Row]) -> list[Row]:
    """Of rows that an outage kept us from renewing, those that another process has taken over.

    It counted a crash, but nothing died. One crash stays, to tell that an attempt was lost.
    """
    table = queue.rows().model._default_manager
    locking = table.select_for_update(skip_locked=True, no_key=True)
    tokens = dict(locking.filter(pk__in=[row.pk for row in rows]).values_list("pk", "lease_token"))
    lost = [row for row in rows if tokens.get(row.pk, row.lease_token) != row.lease_token]
    table.filter(pk__in=[row.pk for row in lost], crashes__gt=1).update(crashes=F("crashes") - 1)
    return lost


def held(row: Row) -> QuerySet[Row]:
    """The row if its lease is still ours, else nothing: a late finisher changes nothing."""
    return type(row)._default_manager.filter(pk=row.pk, lease_token=row.lease_token)


def update(rows: list[Row], /, **changes: Any) -> list[Row]:
    """Change those of the rows that are still `held`, and say which they are."""
    changed = []
    for token in {row.lease_token for row in rows}:
        leased = {row.pk: row for row in rows if row.lease_token == token}
        where = {"pk": list(leased), "lease_token": token}
        keys = sql.write(sql.Change(type(rows[0]), where, changes))
        changed += [leased[key] for key in keys]
    return changed
