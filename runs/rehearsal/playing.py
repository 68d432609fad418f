"""A run in memory: the real planner and the real steps, with the test playing everyone else."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from approvals import clock
from approvals.problems import suggestion
from runs import attachments
from runs.definition.fields import problems_of
from runs.definition.flows import Flow
from runs.definition.outline import Kind
from runs.performing import ONLY_GATE, Attempt, perform
from runs.planner import events, readings
from runs.planner.checkpoints import Checkpoint, StepStatus
from runs.planner.memory import MemoryLedger
from runs.planner.turn import Turn
from runs.rehearsal import stand_ins
from runs.results import as_plain, as_result


@dataclass(frozen=True)
class PendingApproval:
    step: str
    path: str
    # What the flow would register: `title`, `draft` and the rest. Its `attachments` are listed
    # as a decision lists them.
    fields: dict[str, Any]


class Rehearsal:
    """Runs as far as it can at once, and again after each decision or signal.

    `results` stands in for steps by name, with a value or a function of `ctx`. Every agent that the
    run reaches needs one. Sleeps and backoffs pass in no time, so a signal that is to beat one
    goes in `signals`, as its name and its data.
    """

    def __init__(
        self,
        flow: Flow,
        input: Any = None,
        *,
        results: Mapping[str, Any] | None = None,
        signals: Mapping[str, Any] | None = None,
    ) -> None:
        self.id = uuid4().hex
        self._flow = stand_ins.for_steps(flow, results or {})
        self._ledger = MemoryLedger()
        self._source = stand_ins.MemorySource(self._ledger, as_result(input, 2**21))
        self._asked: dict[str, dict[str, Any]] = {}
        self._now = clock.now()
        for name, data in (signals or {}).items():
            self._keep_signal(name, data)
        with self._event() as turn:
            events.start(turn)

    @property
    def status(self) -> str:
        return str(self._ledger.run.status)

    @property
    def error(self) -> str | None:
        return self._ledger.run.error

    @property
    def stuck(self) -> str | None:
        return readings.stuck_cause(self._checkpoints) or self._ledger.run.not_undone

    @property
    def state(self) -> dict[str, Any]:
        return dict(as_plain(readings.state_of(self._checkpoints)))

    @property
    def compensated(self) -> list[str]:
        return readings.compensated_of(self._checkpoints)

    @property
    def pending(self) -> list[PendingApproval]:
        waiting = [each for each in self._checkpoints if each.gates]
        return [PendingApproval(each.name, each.path, self._asked[each.path]) for each in waiting]

    def approve(
        self,
        step: str,
        comment: str = "",
        *,
        draft: Any = None,
        answers: Any = None,
        rule: str | None = None,
    ) -> None:
        """`step` is a name or, if several with that name wait, a path such as `orders/2/review`."""
        if rule and (draft is not None or answers):
            raise ValueError("A rule neither edits a draft nor answers a form.")
        self._decide(step, "approved", comment, draft, answers, rule=rule)

    def reject(
        self, step: str, comment: str = "", *, reason: str | None = None, rule: str | None = None
    ) -> None:
        if rule and reason:
            raise ValueError("A rule gives no reason. Give it a comment.")
        self._decide(step, "rejected", comment, rule=rule, reason=reason)

    def request_changes(self, step: str, comment: str = "") -> None:
        self._decide(step, "changes_requested", comment)

    def expire(self, step: str) -> None:
        """Let the deadline of an approval or a signal pass."""
        waiting = self._waiting(step)
        if waiting.kind == Kind.APPROVAL:
            self._decide(step, "expired", "")
        elif waiting.due_at is None:
            raise ValueError(f"The signal {step!r} has no deadline.")
        else:
            with self._event() as turn:
                events.timer_fired(turn, waiting)

    def signal(self, name: str, data: Any = None) -> None:
        self._keep_signal(name, data)
        with self._event() as turn:
            events.signalled(turn, name)

    def _keep_signal(self, name: str, data: Any) -> None:
        signals = [
            node.name for node in self._flow.outline.nodes.values() if node.kind is Kind.SIGNAL
        ]
        if name not in signals:
            raise ValueError(f"The flow has no signal {name!r}. {suggestion(name, signals)}")
        self._ledger.signals[name].append(as_result(data))

    def cancel(self) -> None:
        with self._event() as turn:
            events.cancel(turn, "the test")

    @property
    def _checkpoints(self) -> list[Checkpoint]:
        return list(self._ledger.checkpoints.values())

    def _waiting(self, step: str) -> Checkpoint:
        waiting = self._ledger.having([StepStatus.WAITING])
        for each in waiting:
            if step in (each.name, each.path):
                return each
        at = ", ".join(each.path for each in waiting) or "nothing"
        raise ValueError(
            f"The run is {self.status} and waits at {at}, not at {step!r}. {self.error or ''}"
        )

    def _decide(
        self,
        step: str,
        outcome: str,
        comment: str,
        draft: Any = None,
        answers: Any = None,
        **why: str | None,
    ) -> None:
        waiting = self._waiting(step)
        if not waiting.gates:
            raise ValueError(f"{step!r} is not an approval.")
        fields = self._asked[waiting.path]
        needs = {"revisable": outcome == "changes_requested", "editable": draft is not None}
        for field in (field for field, needed in needs.items() if needed and not fields.get(field)):
            raise ValueError(f"The approval {step!r} is not {field}.")
        decision = stand_ins.decision(self.id, fields, outcome, comment, draft, answers, **why)
        with self._event() as turn:
            events.decided(turn, waiting, ONLY_GATE, as_result(decision, 2**22))

    @contextmanager
    def _event(self) -> Iterator[Turn]:
        turn = Turn(self._flow.outline, self._ledger, self._now)
        yield turn
        events.conclude(turn)
        while step := self._next_in_time():
            self._now = turn.now = max(self._now, step.due_at or self._now)
            if step.status == StepStatus.WAITING:
                events.timer_fired(turn, step)
            else:
                step.attempts += 1
                ctx = stand_ins.MemoryContext(self.id, self._flow.outline, step, self._source)
                attach = partial(attachments.store, self.id, self._source)
                attempt = Attempt(self._flow, step, ctx, stand_ins.no_model, attach)
                outcome, took_ms = perform(attempt)
                self._source.note_saved(step, ctx.saved)
                events.attempted(turn, step, outcome, took_ms, self._ask)
            events.conclude(turn)

    def _next_in_time(self) -> Checkpoint | None:
        timed = [each for each in self._checkpoints if each.due_at]
        if all(each.kind == Kind.SIGNAL for each in timed):
            # Nothing else makes time pass, so these wait for the test.
            return None
        return min(timed, key=lambda each: each.due_at or self._now)

    def _ask(self, step: Checkpoint, gate: str, fields: Mapping[str, Any]) -> str:
        if problems := problems_of(fields):
            raise events.CannotAsk(" ".join(problems))
        self._asked[step.path] = asked = as_plain(fields)
        if ids := asked.get("attachments"):
            asked["attachments"] = [dict(self._source.uploads[id]) for id in dict.fromkeys(ids)]
        return uuid4().hex
