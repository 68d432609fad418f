"""What can be done to a run from outside: signal it, cancel it, or retry what is stuck."""

from typing import Any
from uuid import UUID

from approvals import jsontext
from approvals.documents import Document
from approvals.problems import (
    AlreadyEnded,
    Erased,
    KeyReused,
    NotFound,
    Problem,
    TooLarge,
    suggestion,
)
from runs.definition.outline import Kind
from runs.engine.starting import Key
from runs.engine.turns import StoredTurn, taking_turn
from runs.planner import events
from runs.planner.checkpoints import StepStatus
from runs.results import LARGEST_RESULT


class SignalRequest(Document):
    key: Key
    """Your name for this signal. Sending it again changes nothing."""
    data: Any = None


def signal(run_id: UUID, name: str, body: Any) -> None:
    """Keep the signal until its step reads it, which may be at once."""
    request = SignalRequest.parse(body)
    if jsontext.size(request.data) > LARGEST_RESULT:
        raise TooLarge.at("/data", "Must be at most 256 KB, as it becomes a step's result.")
    with taking_turn(run_id) as turn:
        refusal = _keep(turn, name, request)
    if refusal:
        raise refusal


def _keep(turn: StoredTurn, typed: str, request: SignalRequest) -> Problem | None:
    names = {
        each.name.lower(): each.name
        for each in turn.outline.nodes.values()
        if each.kind is Kind.SIGNAL
    }
    if (name := names.get(typed.lower())) is None:
        return NotFound(f"This run's flow has no such signal. {suggestion(typed, names.values())}")
    run = turn.ledger.stored
    if run.erased_at:
        return Erased.since(run.erased_at, f"run {run.id.hex}")
    if earlier := run.signals.filter(name=name, key=request.key).first():
        is_repeat = jsontext.digest(earlier.data) == jsontext.digest(request.data)
        return None if is_repeat else KeyReused.at("/key", "This key was sent with other data.")
    if run.outcome:
        return AlreadyEnded(f"This run is {run.status}, so no step will read the signal.")
    run.signals.create(name=name, key=request.key, data=request.data, sent_at=turn.now)
    events.signalled(turn, name)
    return None


def cancel(run_id: UUID, by: str) -> None:
    """A run that has ended, or is already unwinding, stays as it is."""
    with taking_turn(run_id) as turn:
        events.cancel(turn, by)


def retry_stuck(run_id: UUID) -> bool:
    """Give each stuck step or compensation its retries again. False if none is stuck."""
    with taking_turn(run_id) as turn:
        stuck = turn.ledger.having([StepStatus.STUCK])
        for step in stuck:
            events.retry(turn, step)
    return bool(stuck)
