"""What an operator can do about a run. Each fix is audited, or raises a `Problem` saying why not.

A page offers a fix only where the `obstacle` function beside it finds none. The fix asks it too.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction

from approvals import audit, clock
from approvals.access.eligibility import confirm_access
from approvals.audit import Entry
from approvals.delivery.kinds import target_of
from approvals.lifecycle import cancelling
from approvals.models import Approval, Event, EventType, Person, Status
from approvals.problems import AlreadyEnded, Invalid
from runs.engine import steering
from runs.engine.attempt_log import is_leased
from runs.engine.resuming import RunTarget
from runs.engine.survey import survey
from runs.engine.turns import taking_turn
from runs.models import Run
from runs.planner import events, reviving
from runs.planner.checkpoints import RunStatus
from runs.planner.turn import Turn

HANDLINGS = Event.objects.filter(type=EventType.RUN_HANDLED)


@transaction.atomic
def retry_stuck(operator: Person, run_id: UUID, reason: str) -> None:
    if not steering.retry_stuck(run_id):
        raise Invalid("None of its steps has been set aside, or has failed to be undone.")
    _record(operator, run_id, EventType.RUN_RETRIED, clock.now(), reason)


def obstacle_to_retry(run: Run) -> str | None:
    """Call it in the snapshot in which the run was read."""
    return _obstacle_to_retry(run, survey(run, clock.now()))


def _obstacle_to_retry(run: Run, turn: Turn) -> str | None:
    if run.erased_at:
        return "Its content was erased, so its steps have nothing to run on."
    if run.endpoint:
        return "Its caller has been told how the step ended, and always will be."
    if _is_handled(run):
        return "It has been marked as handled, so its steps may have been undone."
    try:
        reviving.plan(turn)
    except reviving.CannotRevive as refusal:
        return str(refusal)
    return None


@transaction.atomic
def retry_failed(operator: Person, run_id: UUID, reason: str) -> None:
    with taking_turn(run_id) as turn:
        failed = turn.ledger.stored
        _refuse(_obstacle_to_retry(failed, turn))
        reviving.revive(turn)
    failure = {"error": failed.error, "failed_at": clock.stamp(failed.ended_at or turn.now)}
    _record(operator, run_id, EventType.RUN_RETRIED, turn.now, reason, **failure)


def obstacle_to_cancel(run: Run) -> str | None:
    if not run.outcome:
        return None
    ending = run.outcome.replace("_", " ")
    if run.ended_at:
        return f"It has already ended as {ending}."
    return f"It is already undoing its steps, and will then end as {ending}."


@transaction.atomic
def cancel(operator: Person, run_id: UUID, reason: str, *, was_ordered: bool = False) -> None:
    """An earlier order stands even if its operator has left."""
    with taking_turn(run_id) as turn:
        if obstacle := obstacle_to_cancel(turn.ledger.stored):
            raise AlreadyEnded(obstacle)
        events.cancel(turn, operator.username)
    if not was_ordered:
        confirm_access(operator)
    said = {"comment": reason}
    audit.record(Entry(EventType.RUN_CANCELLED, operator.actor, turn.now, said, run_id=run_id))


@transaction.atomic
def record_undone(operator: Person, run_id: UUID, path: str, reason: str) -> None:
    """The step is named, or a second press would also vouch for the next one to be undone."""
    with taking_turn(run_id) as turn:
        compensation = turn.ledger.live_compensation()
        if compensation is None or compensation.parent != path:
            raise Invalid("That step is no longer waiting to be undone.")
        if is_leased(compensation, turn.now):
            raise Invalid("A worker is undoing it at this moment.")
        events.undone_by_hand(turn, compensation)
    _record(operator, run_id, EventType.RUN_UNDONE_BY_HAND, turn.now, reason, step=path)


@transaction.atomic
def mark_handled(operator: Person, run_id: UUID, reason: str) -> None:
    """Someone has seen to its failure, or to what it could not undo."""
    with taking_turn(run_id) as turn:
        run = turn.ledger.stored
        if not run.not_undone and _is_handled(run):
            raise Invalid("It has already been marked as handled.")
        if not run.not_undone and run.status != RunStatus.FAILED:
            raise Invalid("It has not failed, and has left nothing to be undone.")
        turn.ledger.run.not_undone = None
    _record(operator, run_id, EventType.RUN_HANDLED, turn.now, reason, not_undone=run.not_undone)


def obstacle_to_cancel_approval(approval: Approval) -> str | None:
    target = target_of(approval)
    if isinstance(target, RunTarget) and target.goes_on_after(Status.CANCELLED):
        return "Its flow would go on without the approval. Cancel the run instead, on its page."
    return None


def cancel_approval(operator: Person, approval_id: UUID, reason: str) -> None:
    _refuse(obstacle_to_cancel_approval(Approval.objects.only("target").get(pk=approval_id)))
    if not cancelling.cancel_as_operator(operator, approval_id, reason):
        raise AlreadyEnded("It has already ended.")


def _is_handled(run: Run) -> bool:
    return HANDLINGS.filter(run_id=run.id).exists()


def _refuse(obstacle: str | None) -> None:
    if obstacle:
        raise Invalid(obstacle)


def _record(
    operator: Person, run_id: UUID, type: EventType, at: datetime, reason: str, **data: Any
) -> None:
    confirm_access(operator)
    audit.record(Entry(type, operator.actor, at, {"comment": reason, **data}, run_id=run_id))
