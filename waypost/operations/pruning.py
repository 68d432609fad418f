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
from django.db import close_old_connections, connection, connections, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals import clock
from approvals.audit import removals, sealer
from approvals.delivery.kinds import is_own
from approvals.files import attachments
from approvals.lifecycle.spot_checks import LAPSES_AFTER
from approvals.models import (
    Approval,
    CheckStatus,
    Delivery,
    DeliveryStatus,
    Service,
    Spend,
    SpotCheck,
    Tombstone,
    Use,
    Vote,
)
from approvals.models.deliveries import UNSETTLED
from approvals.models.pruned import APPROVAL_KEYS
from approvals.policy.durations import LONGEST
from approvals.work import leases
from approvals.work.models import RETIRED, Chore
from approvals.work.queues import Queue
from runs.models import Run
from waypost.operations.metrics import trail

BETWEEN_PASSES = timedelta(minutes=10)
# Small, because on SQLite every vote waits while a batch is deleted.
_BATCH = 100

_UNFINISHED = Q(status=DeliveryStatus.PENDING) | (
    UNSETTLED
    & (
        ~Q(status__in=[DeliveryStatus.DELIVERED, DeliveryStatus.SKIPPED])
        | Q(expects_ack=True, approval__service__acknowledges=True)
    )
)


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
        if not connection.in_atomic_block:
            close_old_connections()
        at, id = batch[-1]
        rest = ordered.filter(**{f"{ended}__lte": at}).exclude(**{ended: at, "pk__gte": id})


@transaction.atomic
def _prune_runs(ids: list[UUID], before: datetime) -> int:
    # Judged again under the lock, since an operator may be reviving one.
    ended = Run.objects.filter(pk__in=ids, ended_at__lt=before, not_undone=None)
    ended = ended.filter(uncounted__isnull=True)
    runs = list(_locked(ended).only("service_id", "endpoint", "key", "approval_id", "execution"))
    asked = Approval.objects.filter(
        Q(run__in=[run.id.hex for run in runs]) | Q(pk__in=[run.approval_id for run in runs])
    )
    held = {name for names in _busy(asked).values_list("id", "run") for name in names}
    under_way = _under_way({run.execution for run in runs})
    runs = [run for run in runs if (run.service_id, run.execution) not in under_way]
    runs = [run for run in runs if run.id.hex not in held and run.approval_id not in held]
    unsealed = removals.unsealed_among(runs=[run.id for run in runs])
    if not (runs := [run for run in runs if run.id not in unsealed]):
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
    approvals = list(
        _locked(Approval.objects.filter(pk__in=ids)).only("service_id", "key", "run", "target")
    )
    deliveries = Delivery.objects.filter(pk__in=ids)
    finished = {each.pk for each in _locked(deliveries.exclude(_UNFINISHED)).only("pk")}
    local_runs = {UUID(each.run): each.run for each in approvals if is_own(each)}
    alive = {local_runs[id] for id in _ids(Run.objects.filter(pk__in=local_runs))}
    kept = _ids(deliveries) - finished
    kept |= _ids(Run.objects.filter(approval__in=ids), "approval_id")
    kept |= {each.id for each in approvals if is_own(each) and each.run in alive}
    under_way = _under_way({each.run for each in approvals})
    kept |= {each.id for each in approvals if (each.service_id, each.run) in under_way}
    kept |= trail.uncounted_among(ids) | _kept_for_checks(ids) | _kept_for_uses(ids, before)
    kept |= removals.unsealed_among(approvals=ids)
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
    for model in (Vote, Delivery):
        model.objects.filter(approval__in=doomed).delete()
    Approval.objects.filter(pk__in=doomed).update(revises=None)
    Approval.objects.filter(pk__in=doomed).only("pk").delete()
    return len(doomed)


def _kept_for_checks(ids: list[UUID]) -> set[UUID]:
    """Those whose spot check waits, and those that a service could take for one of them."""
    now, checks = clock.now(), SpotCheck.objects.filter(pk__in=ids)
    over = _locked(checks.exclude(status=CheckStatus.WAITING, lapses_at__gt=now))
    kept = _ids(checks) - {each.pk for each in over.only("pk")}
    recent = Approval.objects.filter(pk__in=ids, decided_at__gt=now - LAPSES_AFTER)
    for each in recent.exclude(rule=None).only("rule", "rules"):
        if (rule := each.policy.rule(each.rule)) and 0 < rule.sampled_share < 1:
            kept.add(each.id)
    return kept


def _kept_for_uses(ids: list[UUID], before: datetime) -> set[UUID]:
    """Those that can still be redeemed, whose report may yet come, or that need an operator."""
    awaited = Q(result=None, redeemed_at__gte=before)
    unhandled = Q(unapproved_at__isnull=False, handled_at=None)
    kept, now = _ids(Use.objects.filter(awaited | unhandled, pk__in=ids)), clock.now()
    unused = Approval.objects.filter(pk__in=ids, valid_for__isnull=False, use=None)
    for each in unused.only("status", "decided_at", "valid_for", "target"):
        if each.valid_until and now <= each.valid_until and not is_own(each):
            kept.add(each.id)
    return kept


def _without_revised(doomed: set[UUID]) -> set[UUID]:
    """A round stays for as long as the round after it, whose page shows what changed."""
    revisions = dict(Approval.objects.filter(revises__in=doomed).values_list("revises", "id"))
    while needed := {id for id in doomed if id in revisions and revisions[id] not in doomed}:
        doomed = doomed - needed
    return doomed


def _under_way(names: set[str | None]) -> set[tuple[int, str | None]]:
    """The services' own runs that still wait for something, and may yet ask again for the rest."""
    waiting = _busy(Approval.objects.filter(run__in=names)).values_list("service", "run")
    calling = Run.objects.filter(execution__in=names, ended_at=None)
    return {*waiting, *calling.values_list("service", "execution")}


def _busy(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    undelivered = Exists(Delivery.objects.filter(_UNFINISHED, pk=OuterRef("pk")))
    return approvals.filter(Q(decided_at=None) | undelivered)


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
