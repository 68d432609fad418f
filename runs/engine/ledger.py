"""The planner's ledger, over the rows of a run that the transaction has locked."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from approvals import clock, sql
from approvals.work.wakeups import hand_over, wake
from runs.definition.outline import Kind
from runs.engine import catalog
from runs.models import Run, StoredCheckpoint
from runs.planner.checkpoints import Checkpoint, Milestone, StepStatus

STEPS = "steps"
_BATCH = 500

_Write = sql.Change | StoredCheckpoint
# Every checkpoint that a turn reads is locked, since a worker leases one without locking its run.
_LOCK_AT = sql.Select(
    [sql.Instance(StoredCheckpoint)],
    "FROM runs_storedcheckpoint WHERE run_id = $1 AND path IN ($2) FOR NO KEY UPDATE",
)
_ONE_DUE = sql.Statement(
    f"SELECT 1 FROM runs_storedcheckpoint WHERE run_id = $1 AND status = '{StepStatus.DUE}' LIMIT 1"
)


class StoredLedger:
    def __init__(self, stored: Run, now: datetime, locked: Iterable[StoredCheckpoint]) -> None:
        self.stored, self._now = stored, now
        self.run = stored.as_planned()
        self._saved_run = copy(self.run)
        self._checkpoints: dict[str, Checkpoint] = {}
        # Each as the database has it. One that is missing here is new.
        self._saved: dict[str, Checkpoint] = {}
        self.withdrawn: list[UUID] = []
        self._keep(locked)

    def add(self, checkpoint: Checkpoint) -> None:
        self._checkpoints[checkpoint.path] = checkpoint

    def get(self, path: str) -> Checkpoint:
        [checkpoint] = self.get_many([path])
        return checkpoint

    def get_many(self, paths: Sequence[str]) -> list[Checkpoint]:
        missing = [path for path in paths if path not in self._checkpoints]
        for start in range(0, len(missing), _BATCH):
            self._keep(self._at(missing[start : start + _BATCH]))
        return [self._checkpoints[path] for path in paths if path in self._checkpoints]

    def having(self, statuses: Collection[StepStatus], within: str = "") -> list[Checkpoint]:
        return self._search(self._rows(within).filter(status__in=statuses).order_by("id"))

    def any_due(self) -> bool:
        if self._due():
            return True
        self._save_checkpoints()
        return bool(_ONE_DUE.run(self.stored.pk))

    def touched(self) -> Collection[Checkpoint]:
        return self._checkpoints.values()

    def with_effects(self, within: str) -> list[Checkpoint]:
        return self._search(self._rows(within).filter(has_effect=True))

    def next_to_undo(self) -> Checkpoint | None:
        unwinding = self._rows().filter(has_effect=True, unwinding__isnull=False)
        return self._first(unwinding.order_by("-ended"))

    def live_compensation(self) -> Checkpoint | None:
        statuses = (StepStatus.DUE, StepStatus.STUCK)
        return self._first(self._rows().filter(status__in=statuses, kind=Kind.COMPENSATION))

    def has_undone_a_step(self) -> bool:
        undone = self._rows().filter(status=StepStatus.SUCCEEDED, kind=Kind.COMPENSATION)
        return self._first(undone) is not None

    def first_waiting(self, name: str) -> Checkpoint | None:
        return self._first(self._rows().filter(status=StepStatus.WAITING, name=name).order_by("id"))

    def take_signal(self, name: str) -> tuple[Any] | None:
        signal = self.stored.signals.filter(name=name, read_at=None).order_by("id").first()
        if signal is None:
            return None
        signal.read_at = self._now
        signal.save(update_fields=["read_at"])
        return (signal.data,)

    def withdraw(self, approval_id: str) -> None:
        self.withdrawn.append(UUID(approval_id))

    def save(self, milestones: Sequence[tuple[Milestone, str]], *, carries_on: bool) -> None:
        """With `carries_on`, this process runs the next step itself if it can."""
        changes = changes_between(self._saved_run, self.run)
        if milestones:
            # On the run's own row, which is being written anyway, so that they cost no query.
            changes["uncounted"] = [*(self.stored.uncounted or ()), *dated(milestones, self._now)]
        of_the_run = [sql.Change(Run, {"pk": self.stored.pk}, changes)] if changes else []
        writes = self._take_unsaved()
        step = self._only_next_step(writes) if carries_on else None
        if step:
            step.run = copy(self.stored)
            vars(step.run).update(changes)
            # It may be large, and a step that wants it reads it.
            vars(step.run).pop("input", None)
            # Before the write, which stores the lease that this puts on it.
            hand_over(STEPS, step, self._now)
        elif self._due():
            wake(STEPS)
        sql.write(*of_the_run, *(each for each in writes if each is not step), keyed=step)

    def _only_next_step(self, writes: list[_Write]) -> StoredCheckpoint | None:
        """Never one in a group, which a sibling's failure in the same batch must still prevent."""
        due, new = self._due(), [each for each in writes if isinstance(each, StoredCheckpoint)]
        if len(due) == len(new) == 1 and due[0].path == new[0].path and not due[0].parent:
            return new[0] if self.stored.flow_id in catalog.ids() else None
        return None

    def _due(self) -> list[Checkpoint]:
        return [each for each in self._checkpoints.values() if each.status == StepStatus.DUE]

    def _save_checkpoints(self) -> None:
        sql.write(*self._take_unsaved())

    def _take_unsaved(self) -> list[_Write]:
        writes: list[_Write] = []
        for path, checkpoint in self._checkpoints.items():
            if path not in self._saved:
                writes.append(StoredCheckpoint.of(self.stored, checkpoint))
            elif changes := changes_between(self._saved[path], checkpoint):
                where = {"run": self.stored.pk, "path": path}
                writes.append(sql.Change(StoredCheckpoint, where, changes))
            self._saved[path] = copy(checkpoint)
        return writes

    def _rows(self, within: str = "") -> QuerySet[StoredCheckpoint]:
        rows = StoredCheckpoint.objects.filter(run_id=self.stored.pk)
        return rows.filter(path__startswith=f"{within}/") if within else rows

    def _at(self, paths: Sequence[str]) -> Iterable[StoredCheckpoint]:
        return (row for [row] in _LOCK_AT.rows(self.stored.pk, paths))

    def _first(self, rows: QuerySet[StoredCheckpoint]) -> Checkpoint | None:
        return next(iter(self._search(rows[:1])), None)

    def _search(self, rows: QuerySet[StoredCheckpoint]) -> list[Checkpoint]:
        self._save_checkpoints()
        return self._keep(rows.select_for_update(no_key=True))

    def _keep(self, rows: Iterable[StoredCheckpoint]) -> list[Checkpoint]:
        found = []
        for row in rows:
            if row.path not in self._checkpoints:
                self._checkpoints[row.path] = row.as_planned()
                self._saved[row.path] = copy(self._checkpoints[row.path])
            found.append(self._checkpoints[row.path])
        return found


def dated(milestones: Sequence[tuple[Milestone, str]], now: datetime) -> list[list[str]]:
    return [[*milestone, clock.stamp(now)] for milestone in milestones]


def changes_between(before: object, after: object) -> dict[str, Any]:
    """The planner replaces values and never changes one in place, so identity tells.

    A status is the exception: it is read as text, and then set again as a member of its enum.
    """
    old = vars(before)
    changes = {name: value for name, value in vars(after).items() if value is not old[name]}
    if changes.get("status") == old["status"]:
        del changes["status"]
    return changes
