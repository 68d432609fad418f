"""How a run changes: lock it, let the planner take a turn, and commit.

`plain_turns` has the only other way, for a step that simply leads to the next.

Every transaction, here or elsewhere, takes the locks that it waits for in this order:

1. An endpoint's tally.
2. Runs, in the order of their ids, each followed by its checkpoints.
3. Rules with budgets. `approvals.lifecycle.budgets` lets one transaction at a time take several.
4. Approvals, in the order of their ids, each followed by its delivery and its probe.

So a batch of turns withdraws its approvals together, at its end. Leasing, renewing and plain
turns never wait.

A gate with attachments also locks its files, before any rule. Two batches that share files can
deadlock over them. PostgreSQL then ends one, whose turns are taken again one by one.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction

from approvals import clock, sql
from approvals.lifecycle.cancelling import cancel_for_its_run
from approvals.work.long_polls import Watch
from runs.engine import catalog, reports
from runs.engine.ledger import StoredLedger
from runs.models import Run, StoredCheckpoint
from runs.planner import events
from runs.planner.checkpoints import Checkpoint, Progress, RunStatus
from runs.planner.turn import Turn

_LOCK_RUNS = sql.Select(
    [sql.Instance(Run, defer=["input"])],
    "FROM runs_run WHERE id IN ($1) ORDER BY id FOR NO KEY UPDATE",
)
_LOCK_STEPS = sql.Select(
    [sql.Instance(StoredCheckpoint)],
    "FROM runs_storedcheckpoint WHERE id IN ($1) FOR NO KEY UPDATE",
)

_withdrawn: ContextVar[list[UUID]] = ContextVar("withdrawn")


def _ended_among(ids: Sequence[UUID]) -> Iterable[UUID]:
    return Run.objects.filter(pk__in=ids, ended_at__isnull=False).values_list("pk", flat=True)


def _idle_among(ids: Sequence[UUID]) -> Iterable[UUID]:
    return (
        Run.objects.filter(pk__in=ids)
        .exclude(status=RunStatus.RUNNING)
        .values_list("pk", flat=True)
    )


endings = Watch(_ended_among)
# A run that has ended, or waits.
pauses = Watch(_idle_among)


@dataclass
class StoredTurn(Turn):
    ledger: StoredLedger


def _lock_runs(ids: list[UUID]) -> dict[UUID, Run]:
    return {run.pk: run for [run] in _LOCK_RUNS.rows(ids)}


def lock_ahead(steps: Sequence[StoredCheckpoint]) -> dict[int, StoredCheckpoint]:
    """For a batch of turns, in two statements: by its key, each step as it now is, with its run.

    A turn makes stale whatever was read of its run before. So only each run's first step is here,
    and it serves once, though a batch may hold a lapsed attempt at it beside a new one.
    """
    first = {step.run_id: step.pk for step in reversed(steps)}
    runs = _lock_runs(list(first))
    locked = {step.pk: step for [step] in _LOCK_STEPS.rows(list(first.values()))}
    for step in locked.values():
        step.run = runs[step.run_id]
    return locked


@contextmanager
def batch_of_turns() -> Iterator[None]:
    """Around all the turns of one transaction, which must go in the order of their runs' ids."""
    withdrawn: list[UUID] = []
    token = _withdrawn.set(withdrawn)
    try:
        yield
    finally:
        _withdrawn.reset(token)
    _withdraw(withdrawn)


def _withdraw(approval_ids: list[UUID]) -> None:
    if (of_the_batch := _withdrawn.get(None)) is not None:
        of_the_batch += approval_ids
        return
    for approval_id in sorted(approval_ids):
        cancel_for_its_run(approval_id)


@contextmanager
def taking_turn(
    run_id: UUID,
    *,
    carries_on: bool = False,
    locked: StoredCheckpoint | None = None,
    new: Run | None = None,
) -> Iterator[StoredTurn]:
    """`carries_on` hands the next step to this process. A batch of turns could overfill it that
    way, unless each takes the place of a step that has just finished.

    `locked` is what `lock_ahead` gave for this turn, in this transaction. `new` is the run if this
    transaction has stored it, so that no other can see it yet.
    """
    with transaction.atomic(savepoint=False):
        run = locked.run if locked else new or next(iter(_lock_runs([run_id]).values()), None)
        if run is None:
            raise Run.DoesNotExist(f"There is no run {run_id.hex}.")
        now = clock.now()
        ledger = StoredLedger(run, now, [locked] if locked else [])
        turn = StoredTurn(catalog.outline(run.flow_id), ledger, now)
        yield turn
        events.conclude(turn)
        turn.ledger.save(turn.milestones, carries_on=carries_on)
        _withdraw(turn.ledger.withdrawn)
        announce(run, turn.ledger.run, turn.ledger.touched(), now)


def announce(run: Run, progress: Progress, steps: Iterable[Checkpoint], now: datetime) -> None:
    """Tell the log, and whoever waits for the run in this process, what a turn has done."""
    reports.turn_taken(run, progress, steps, now)
    if progress.status != RunStatus.RUNNING:
        pauses.announce(run.pk)
    if progress.ended_at:
        endings.announce(run.pk)
