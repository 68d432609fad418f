"""A series: steps of one run that one thread runs, one after another, with the run in memory.

It goes on for as long as each step's turn is plain, and can be stored: see `plain_turns`. Otherwise
the series is over, and the drainer takes an ordinary turn with the last outcome.
"""

import logging
from collections import Counter
from contextvars import Context
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.db import connection, connections

from approvals import clock
from approvals.telemetry import reporting
from approvals.telemetry.subjects import about
from approvals.work import leases
from approvals.work.batcher import Batcher
from approvals.work.queues import Queue, Slot
from runs import attachments
from runs.connections import holds_a_connection, noting_outages
from runs.contexts import StepContext
from runs.engine import abandoned, catalog, plain_turns, reports, turns
from runs.engine.delegating import call_agent
from runs.engine.sources import StoredSource
from runs.models import StoredCheckpoint
from runs.outcomes import Failed, Outcome, Report
from runs.performing import Attempt, perform
from runs.planner.checkpoints import Progress

logger = logging.getLogger(__name__)

_INTERRUPTED = "Waypost's database failed under it, so it runs again."


@dataclass(frozen=True)
class _Running:
    """An attempt, with what Waypost knew before it and learns during it."""

    row: StoredCheckpoint
    progress: Progress
    attempt: Attempt
    tokens: Counter[str]
    outages: list[Exception]
    began_at: datetime = field(default_factory=clock.now)

    def report(self, outcome: Outcome, took_ms: int) -> Report:
        if self.outages and isinstance(outcome, Failed):
            outcome = Failed(_INTERRUPTED, unknown=True, excused=True)
        is_excused = isinstance(outcome, Failed) and outcome.excused
        return Report(outcome, 0 if is_excused else took_ms, dict(self.tokens), self.began_at)


class Series:
    def __init__(self, queue: Queue[StoredCheckpoint, Report], slot: Slot[StoredCheckpoint]):
        self._queue, self._slot, self._run = queue, slot, slot.row.run
        # SQLite has one writer at a time, so there the drainer's own batches are enough.
        self._has_plain_turns = connection.vendor == "postgresql" and not self._run.endpoint
        self._running = self._prepare(slot.row, self._run.as_planned())

    def run(self) -> Report:
        """How its last step ended."""
        if self._has_plain_turns:
            _batcher.start()
        outcome, took_ms = perform(self._running.attempt, then=self._go_on)
        return self._running.report(outcome, took_ms)

    def _prepare(self, row: StoredCheckpoint, progress: Progress) -> _Running:
        """In an empty context. A copy of this thread's would share `decimal`'s settings with it."""
        return Context().run(self._attempt_at, row, progress)

    def _attempt_at(self, row: StoredCheckpoint, progress: Progress) -> _Running:
        flow, step, tokens = catalog.flow(row.flow_id), row.as_planned(), Counter[str]()
        step.attempts += 1
        run_id, source, subject = row.run_id.hex, StoredSource(row.run_id), self._queue.subject(row)
        ctx = StepContext(run_id, flow.outline, step, source)
        with about(subject), reporting.under(subject), noting_outages() as outages:
            attempt = Attempt(
                flow,
                step,
                ctx,
                run_agent=partial(call_agent, row, ctx, tokens),
                attach=partial(attachments.store, run_id, source),
                grace_seconds=leases.length().total_seconds(),
                # For a step that used the ORM.
                clean_up=connections.close_all,
                abandon=partial(abandoned.add, row.flow_id, step.step_name),
            )
        return _Running(row, progress, attempt, tokens, outages)

    def _go_on(self, outcome: Outcome, took_ms: int) -> Attempt | None:
        """In the steps' thread, after one has succeeded."""
        if not self._may_go_on():
            return None
        if not (following := _batcher.ask((self, self._running.report(outcome, took_ms)))):
            return None
        self._running, self._slot.row = following, following.row
        return following.attempt

    def _may_go_on(self) -> bool:
        return (
            self._has_plain_turns
            and plain_turns.may_follow(self._running.progress, self._running.attempt.step)
            and self._slot.may_be_kept()
            and self._run.flow_id not in self._queue.closed_lanes()
            # The step has left a transaction open, which must not reach the next.
            and not holds_a_connection()
        )

    @staticmethod
    def _take_turns(ended: list[tuple["Series", Report]]) -> list[_Running | None]:
        """In the batcher's thread. For each series, what it is to run next."""
        planned = [series._plan(report) for series, report in ended]
        plain_turns.store([turn for turn in planned if turn])
        return [
            series._follow(turn, report) if turn and turn.is_stored else None
            for (series, report), turn in zip(ended, planned, strict=True)
        ]

    def _plan(self, report: Report) -> plain_turns.PlainTurn | None:
        running = self._running
        return plain_turns.plan(
            self._queue, running.row, running.progress, running.attempt.step, report
        )

    def _follow(self, turn: plain_turns.PlainTurn, report: Report) -> _Running | None:
        try:
            reports.attempted(self._run, turn.step, report.outcome, report.began_at, turn.now)
            turns.announce(self._run, turn.progress, [turn.step], turn.now)
        except Exception:
            # The batch has committed. If it failed now, all its next steps would count as crashed.
            logger.exception("A turn was stored, but could not be reported.")
        self._slot.is_settled = turn.following is None
        return self._prepare(turn.following, turn.progress) if turn.following else None


_batcher = Batcher("checkpoints", Series._take_turns)
