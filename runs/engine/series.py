"""A series: steps of one run that one thread runs, one after another, with the run in memory.

When a step outside any group succeeds, and the next is one that simply has code to run, the planner
needs nothing but the run and that step. So the turn is planned in memory, and one statement stores
the result together with the next step, already leased. The last step ends the run in the same way.

That statement changes nothing unless the run has the same `sequence` and no outcome, and the step
is still due under the same lease. Any turn that matters to the step changes one of those, even in a
process of an earlier release. Then, and after any other kind of ending, the series is over, and the
drainer takes an ordinary turn with the outcome.
"""

import logging
from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.db import close_old_connections, connection, connections

from approvals import clock, sql
from approvals.telemetry import reporting
from approvals.telemetry.subjects import about
from approvals.work import leases
from approvals.work.queues import Queue, Slot
from runs import attachments
from runs.connections import holds_a_connection, noting_outages
from runs.contexts import StepContext
from runs.definition.outline import Kind
from runs.engine import abandoned, asking, attempt_log, catalog, reports, turns
from runs.engine.delegating import call_agent
from runs.engine.ledger import changes_between, dated
from runs.engine.sources import StoredSource
from runs.models import Run, StoredCheckpoint
from runs.outcomes import Failed, Outcome
from runs.performing import Attempt, perform
from runs.planner import events
from runs.planner.checkpoints import Checkpoint, StepStatus
from runs.planner.memory import MemoryLedger
from runs.planner.turn import Turn

logger = logging.getLogger(__name__)

_INTERRUPTED = "Waypost's database failed under it, so it runs again."


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    took_ms: int = 0
    tokens: Mapping[str, int] | None = None
    began_at: datetime = field(default_factory=clock.now)


class Series:
    def __init__(self, queue: Queue[StoredCheckpoint, Report], slot: Slot[StoredCheckpoint]):
        self._queue, self._slot = queue, slot
        self._run, self._flow = slot.row.run, catalog.flow(slot.row.flow_id)
        self._progress = self._run.as_planned()
        self._source = StoredSource(self._run.pk)

    def run(self) -> Report:
        """How its last step ended."""
        outcome, took_ms = perform(self._attempt(), then=self._go_on)
        if self._outages and isinstance(outcome, Failed):
            outcome = Failed(_INTERRUPTED, unknown=True, excused=True)
        is_excused = isinstance(outcome, Failed) and outcome.excused
        return Report(outcome, 0 if is_excused else took_ms, dict(self._tokens), self._began_at)

    def _attempt(self) -> Attempt:
        """At the step that is in the slot."""
        row, run_id = self._slot.row, self._run.pk.hex
        self._step, self._tokens, self._began_at = row.as_planned(), Counter[str](), clock.now()
        self._step.attempts += 1
        ctx = StepContext(run_id, self._flow.outline, self._step, self._source)
        subject = self._queue.subject(row)
        with about(subject), reporting.under(subject), noting_outages() as self._outages:
            return Attempt(
                self._flow,
                self._step,
                ctx,
                run_agent=partial(call_agent, row, ctx, self._tokens),
                attach=partial(attachments.store, run_id, self._source),
                grace_seconds=leases.length().total_seconds(),
                # For a step that used the ORM.
                clean_up=connections.close_all,
                abandon=partial(abandoned.add, row.flow_id, self._step.step_name),
            )

    def _go_on(self, outcome: Outcome, took_ms: int) -> Attempt | None:
        """In the steps' thread, after one has succeeded."""
        if not (self._is_plain() and self._may_go_on()):
            return None
        try:
            following = self._take_turn(outcome, took_ms)
        except Exception:
            with about(self._queue.subject(self._slot.row)):
                logger.warning("A step's result must wait for an ordinary turn.", exc_info=True)
            connection.close()
            return None
        finally:
            close_old_connections()
        if following is None:
            return None
        self._slot.row = following
        return self._attempt()

    def _is_plain(self) -> bool:
        """Whether its turn depends on nothing but the run and the step."""
        step = self._step
        # A decision changes an agent's gates, and leaves the run and the lease as they are.
        stands_alone = step.kind in (Kind.STEP, Kind.AGENT) and not (step.parent or step.approvals)
        return stands_alone and not (self._progress.is_unwinding or self._run.endpoint)

    def _may_go_on(self) -> bool:
        return (
            # SQLite has one writer at a time, so it does better with the drainer's batches.
            connection.vendor == "postgresql"
            and self._slot.may_be_kept()
            and self._run.flow_id not in self._queue.closed_lanes()
            # The step has left a transaction open, which must not reach the next.
            and not holds_a_connection()
        )

    def _take_turn(self, outcome: Outcome, took_ms: int) -> StoredCheckpoint | None:
        """The next step, leased, if the turn was stored and the run goes on."""
        ledger, step = MemoryLedger(), copy(self._step)
        ledger.run = copy(self._progress)
        ledger.add(step)
        turn = Turn(self._flow.outline, ledger, clock.now())
        step.tokens = dict(self._tokens) if self._tokens else step.tokens
        attempt_log.note_ending(step, outcome, turn.now)
        events.attempted(turn, step, outcome, took_ms, partial(asking.ask, self._run))
        events.conclude(turn)

        _, *begun = ledger.checkpoints.values()
        if [each.status for each in begun] != ([] if ledger.run.ended_at else [StepStatus.DUE]):
            return None
        new = StoredCheckpoint.of(self._run, begun[0]) if begun else None
        leased = new and leases.acquire_new(self._queue, new, turn.now)
        if not sql.write_if(self._change_of_run(turn), self._change_of_step(step), keyed=new):
            return None

        self._progress, self._slot.is_settled = ledger.run, new is None
        reports.attempted(self._run, step, outcome, self._began_at, turn.now)
        turns.announce(self._run, ledger.run, [step], turn.now)
        if new and leased:
            leased.pk, leased.run = new.pk, self._run
        return leased

    def _change_of_run(self, turn: Turn) -> sql.Change:
        as_it_was = {"pk": self._run.pk, "sequence": self._progress.sequence, "outcome": None}
        changes = changes_between(self._progress, turn.ledger.run)
        if turn.milestones:
            as_it_was["uncounted"], changes["uncounted"] = None, dated(turn.milestones, turn.now)
        return sql.Change(Run, as_it_was, changes)

    def _change_of_step(self, step: Checkpoint) -> sql.Change:
        row = self._slot.row
        ours = {"pk": row.pk, "lease_token": row.lease_token, "status": StepStatus.DUE}
        return sql.Change(StoredCheckpoint, ours, changes_between(self._step, step))
