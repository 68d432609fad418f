"""The two queues of runs: steps with code to run, and waits whose time has come."""

from collections.abc import Collection, Mapping
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet

from approvals import clock
from approvals.telemetry.subjects import Subject, about
from approvals.work import leases
from approvals.work.queues import SERVICE, Queue, Slot
from runs.definition.outline import Kind
from runs.engine import abandoned, asking, attempt_log, catalog, follow_ups, reports
from runs.engine.ledger import STEPS
from runs.engine.series import Series
from runs.engine.turns import batch_of_turns, lock_ahead, taking_turn
from runs.models import FlowVersion, StoredCheckpoint
from runs.models.runs import PROGRESS_FIELDS
from runs.outcomes import Failed, Report
from runs.planner import events
from runs.planner.checkpoints import StepStatus
from runs.results import as_message, describe

CRASH_BUDGET = 10
KEEPS_CRASHING = f"Its worker died more than {CRASH_BUDGET} times in a row while running it."
_LINE_FIELDS = (SERVICE, "status", "flow_id")
_WAITS = (StepStatus.WAITING, StepStatus.STOPPING)
_OF_THE_RUN = ("run__service", "run__execution")
_PROGRESS = [f"run__{name}" for name in (*PROGRESS_FIELDS, "flow", "endpoint", "created_at")]
_COLUMNS = [column.name for column in StoredCheckpoint._meta.fields]


class Steps(Queue[StoredCheckpoint, Report]):
    name = STEPS
    sweep_condition = f"status = '{StepStatus.DUE}'"
    capacity = 128
    # So that one flow's slow steps leave room for the others.
    lane_field = "flow_id"
    lane_capacity = 32
    line_fields = _LINE_FIELDS

    def serves(self, line: Mapping[str, Any]) -> bool:
        return line["status"] == StepStatus.DUE and line["flow_id"] in catalog.ids()

    def closed_lanes(self) -> Collection[int]:
        return abandoned.flows_at_the_cap()

    def on_lease(self, row: StoredCheckpoint, now: datetime) -> Mapping[str, Any]:
        return attempt_log.beginning(row, now)

    def rows(self) -> QuerySet[StoredCheckpoint]:
        due = StoredCheckpoint.objects.filter(status=StepStatus.DUE, flow_id__in=catalog.ids())
        return due.select_related("run").only(*_COLUMNS, *_OF_THE_RUN, *_PROGRESS)

    def subject(self, row: StoredCheckpoint) -> Subject:
        return reports.subject_of_attempt(row.run, row.path, row.attempts + 1)

    def perform(self, row: StoredCheckpoint) -> Report:
        return self.perform_in(Slot(row))

    def perform_in(self, slot: Slot[StoredCheckpoint]) -> Report:
        if slot.row.crashes:
            reports.taken_over(slot.row, clock.now())
        if slot.row.crashes > CRASH_BUDGET:
            return Report(Failed(KEEPS_CRASHING, fatal=True))
        return Series(self, slot).run()

    def settle_batch(self, finished: list[tuple[StoredCheckpoint, Report]]) -> None:
        locked = lock_ahead([row for row, _ in finished])
        with batch_of_turns():
            for row, outcome in finished:
                with about(self.subject(row)):
                    self.settle(row, outcome, locked.pop(row.pk, None))

    def settle(
        self, row: StoredCheckpoint, outcome: Report, locked: StoredCheckpoint | None = None
    ) -> None:
        with taking_turn(row.run_id, carries_on=True, locked=locked) as turn:
            step, run = turn.ledger.get(row.path), turn.ledger.stored
            if step.lease_token != row.lease_token:
                return
            step.tokens = dict(outcome.tokens) if outcome.tokens else step.tokens
            result = outcome.outcome
            if run.endpoint and step.status == StepStatus.DUE:
                result = follow_ups.register_with(run, result)
            attempt_log.note_ending(step, result, turn.now)
            reports.attempted(run, step, result, outcome.began_at, turn.now)
            events.attempted(turn, step, result, outcome.took_ms, partial(asking.ask, run))

    def outcome_of_fault(self, row: StoredCheckpoint, error: BaseException) -> Report | None:
        # An `until` that fails counts as false, which would run a round that nobody asked for.
        if row.kind == Kind.LOOP:
            return None
        why = as_message(f"Waypost could not record how it ended. {describe(error)}")
        return Report(Failed(why, fatal=True, unknown=True))

    def quarantine(
        self, row: QuerySet[StoredCheckpoint], error: BaseException, now: datetime
    ) -> bool:
        # One that is stopping is left to the other queue, which does not run it either.
        due = row.filter(status=StepStatus.DUE)
        # Like a crash, this tells the planner that an attempt may have had its effect.
        due.exclude(lease_token=None).update(crashes=F("crashes") + 1)
        why = as_message(f"Waypost could not read or store its checkpoint. {describe(error)}")
        return _mark_as_stuck(due, why, now)

    def set_aside(self, row: StoredCheckpoint, now: datetime) -> bool:
        # At an endpoint a caller waits for an answer, so there `perform` fails the step instead.
        node = catalog.outline(row.flow_id).nodes[row.as_planned().step_name]
        if row.crashes <= CRASH_BUDGET or node.caller_retries:
            return False
        return _mark_as_stuck(leases.held(row), KEEPS_CRASHING, now)

    def lock_order(self, row: StoredCheckpoint) -> UUID:
        return row.run_id

    def on_duty(self, now: datetime) -> None:
        ours = FlowVersion.objects.filter(pk__in=catalog.ids())
        with transaction.atomic():
            # Never waiting, so that a frozen process holds up no other.
            unlocked = ours.select_for_update(skip_locked=True, no_key=True).only("pk")
            FlowVersion.objects.filter(pk__in=[each.pk for each in unlocked]).update(seen_at=now)
        abandoned.report(now)


def _mark_as_stuck(row: QuerySet[StoredCheckpoint], why: str, now: datetime) -> bool:
    stuck = {"status": StepStatus.STUCK, "stuck_at": now, "error": why}
    return bool(row.update(**stuck, due_at=None, lease_token=None))


class Waits(Queue[StoredCheckpoint, None]):
    """Sleeps, signals' deadlines, and stopped attempts whose lease lapsed. None needs code."""

    name = "waits"
    sweep_condition = f"status IN {tuple(map(str, _WAITS))}"
    capacity = 50
    line_fields = _LINE_FIELDS

    def rows(self) -> QuerySet[StoredCheckpoint]:
        waiting = StoredCheckpoint.objects.filter(status__in=_WAITS).select_related("run")
        return waiting.only("path", "lease_token", "crashes", SERVICE, *_OF_THE_RUN)

    def serves(self, line: Mapping[str, Any]) -> bool:
        return line["status"] in _WAITS

    def paced_rows(self) -> QuerySet[StoredCheckpoint]:
        return StoredCheckpoint.objects.none()

    def subject(self, row: StoredCheckpoint) -> Subject:
        return reports.subject_of(row.run)

    def perform(self, row: StoredCheckpoint) -> None:
        """All that a wait does belongs in the settling transaction."""

    def settle_batch(self, finished: list[tuple[StoredCheckpoint, None]]) -> None:
        with batch_of_turns():
            super().settle_batch(finished)

    def settle(self, row: StoredCheckpoint, outcome: None) -> None:
        with taking_turn(row.run_id) as turn:
            step = turn.ledger.get(row.path)
            if step.lease_token == row.lease_token:
                events.timer_fired(turn, step)

    def lock_order(self, row: StoredCheckpoint) -> UUID:
        return row.run_id
