"""Deleting approvals and runs that finished long ago, with their events and files.

Their keys stay used.
"""

import shutil
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connections, transaction
from django.db.models import QuerySet

from approvals import clock
from approvals.audit import removals, sealer
from approvals.connections import give_connection_back
from approvals.delivery.kinds import is_own
from approvals.files import attachments
from approvals.models import (
    Approval,
    Delivery,
    Service,
    Spend,
    SpotCheck,
    Tombstone,
    Vote,
)
from approvals.models.pruned import APPROVAL_KEYS
from approvals.notices import slack_messages
from approvals.policy.durations import LONGEST
from approvals.work import leases
from approvals.work.models import RETIRED, Chore
from approvals.work.queues import Queue
from runs.models import Run
from waypost.operations import obstacles

BETWEEN_PASSES = timedelta(minutes=10)
# Small, because on SQLite every vote waits while a batch is deleted.
_BATCH = 100


def prune(before: datetime) -> Counter[str]:
    """Runs go first, because they keep their approvals."""
    counts = Counter[str]()
    sealer.catch_up()
    for ids in _batches(Run.objects.all(), "ended_at", before):
        counts["runs"] += _prune_runs(ids, before)
    for ids in _batches(Approval.objects.all(), "decided_at", before):
        counts["approvals"] += _prune_approvals(ids, before)
    # Whatever `before` is: a budget may be given the longest span at any time.
    for ids in _batches(Spend.objects.all(), "at", clock.now() - LONGEST):
        Spend.objects.filter(pk__in=ids).delete()
    return counts


def _batches(rows: QuerySet[Any], ended: str, before: datetime) -> Iterator[list[Any]]:
    """Newest first, so that a revision has gone by the time its earlier round comes up."""
    ordered = rows.order_by(f"-{ended}", "-pk").values_list(ended, "pk")
    rest = ordered.filter(**{f"{ended}__lt": before})
    while batch := list(rest[:_BATCH]):
        yield [id for _, id in batch]
        # A pass may take minutes, and votes may be waiting for this connection.
        give_connection_back()
        at, id = batch[-1]
        rest = ordered.filter(**{f"{ended}__lte": at}).exclude(**{ended: at, "pk__gte": id})


@transaction.atomic
def _prune_runs(ids: list[UUID], before: datetime) -> int:
    # Judged again under the lock, since an operator may be reviving one.
    ended = Run.objects.filter(pk__in=ids, ended_at__lt=before)
    runs = list(_locked(ended).only("key", *obstacles.RUN_FIELDS))
    kept = obstacles.of_runs(runs).keys() | obstacles.awaiting_queues(runs=[run.id for run in runs])
    if not (runs := [run for run in runs if run.id not in kept]):
        return 0
    event_id = removals.prune(before, runs=[run.id for run in runs])
    _bury([Tombstone.of(run.id, run.service_id, run.keys, run.key) for run in runs], event_id)
    Run.objects.filter(pk__in=[run.id for run in runs]).only("pk").delete()
    for run in runs:
        artifacts = Path(settings.MEDIA_ROOT) / run.id.hex
        transaction.on_commit(partial(shutil.rmtree, artifacts, ignore_errors=True))
    return len(runs)


@transaction.atomic
def _prune_approvals(ids: list[UUID], before: datetime) -> int:
    rows = Approval.objects.filter(pk__in=ids).only("key", *obstacles.APPROVAL_FIELDS)
    approvals = list(_locked(rows))
    kept = _in_use(Delivery.objects.filter(pk__in=ids)) | _in_use(
        SpotCheck.objects.filter(pk__in=ids)
    )
    kept |= obstacles.of_approvals(approvals, reports_awaited_since=before).keys()
    kept |= obstacles.awaiting_queues(approvals=ids)
    local_runs = {UUID(each.run): each.run for each in approvals if is_own(each)}
    alive = {local_runs[id] for id in _ids(Run.objects.filter(pk__in=local_runs))}
    kept |= {each.id for each in approvals if is_own(each) and each.run in alive}
    kept |= _ids(Run.objects.filter(approval__in=ids), "approval_id")
    if not (doomed := _without_revised({each.id for each in approvals} - kept)):
        return 0

    _bury(
        [
            Tombstone.of(each.id, each.service_id, APPROVAL_KEYS, each.key)
            for each in approvals
            if each.id in doomed
        ],
        removals.prune(before, approvals=doomed),
    )
    attachments.detach(doomed)
    slack_messages.forget(doomed)
    for model in (Vote, Delivery):
        model.objects.filter(approval__in=doomed).delete()
    Approval.objects.filter(pk__in=doomed).update(revises=None)
    Approval.objects.filter(pk__in=doomed).only("pk").delete()
    return len(doomed)


def _without_revised(doomed: set[UUID]) -> set[UUID]:
    """A round stays for as long as the round after it, whose page shows what changed."""
    revisions = dict(Approval.objects.filter(revises__in=doomed).values_list("revises", "id"))
    while needed := {id for id in doomed if id in revisions and revisions[id] not in doomed}:
        doomed = doomed - needed
    return doomed


def _in_use(rows: QuerySet[Any]) -> set[UUID]:
    """It locks the others."""
    return _ids(rows) - {each.pk for each in _locked(rows).only("pk")}


def _locked(rows: QuerySet[Any]) -> QuerySet[Any]:
    """What someone else has locked is in use, and is left for the next pass."""
    return rows.select_for_update(skip_locked=True, of=["self"])


def _ids(rows: QuerySet[Any], field: str = "pk") -> set[UUID]:
    return set(rows.values_list(field, flat=True))


def _bury(tombstones: list[Tombstone], event_id: int) -> None:
    for each in tombstones:
        each.event_id = event_id
    Tombstone.objects.bulk_create(tombstones)
    owners = Service.objects.filter(pk__in={each.service_id for each in tombstones})
    owners.filter(has_been_pruned=False).update(has_been_pruned=True)


class Pruning(Queue[Chore, None]):
    """One row, so that one process at a time makes a pass."""

    name = "pruning"
    capacity = 1
    slack_seconds = 5

    def __init__(self, age: timedelta) -> None:
        self._age = age

    def rows(self) -> QuerySet[Chore]:
        return Chore.objects.filter(name=self.name)

    def on_duty(self, now: datetime) -> None:
        Chore.objects.get_or_create(name=self.name, defaults={"due_at": now})

    def perform(self, row: Chore) -> None:
        try:
            prune(clock.now() - self._age)
        finally:
            connections.close_all()

    def settle(self, row: Chore, outcome: None) -> None:
        leases.held(row).update(**{**RETIRED, "due_at": clock.now() + BETWEEN_PASSES})
