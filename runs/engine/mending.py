"""What an operator can do about a run. Each is audited, and says whether it changed anything."""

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
from approvals.problems import Invalid
from runs.engine import catalog, steering
from runs.engine.attempt_log import is_leased
from runs.engine.resuming import RunTarget
from runs.engine.turns import taking_turn
from runs.models import StoredCheckpoint
from runs.planner import events, reviving
from runs.planner.checkpoints import RunStatus

HANDLINGS = Event.objects.filter(type=EventType.RUN_HANDLED)


@transaction.atomic
def retry_stuck(operator: Person, run_id: UUID, reason: str) -> bool:
    if retried := steering.retry_stuck(run_id):
        _record(operator, run_id, EventType.RUN_RETRIED, clock.now(), reason)
    return retried


@transaction.atomic
def retry_failed(operator: Person, run_id: UUID, reason: str) -> bool:
    with taking_turn(run_id) as turn:
        run = turn.ledger.run
        if not run.outcome or run.status == RunStatus.COMPLETED:
            return False
        if turn.ledger.stored.endpoint:
            raise Invalid("Its caller has been told that the step failed, and always will be.")
        if HANDLINGS.filter(run_id=run_id).exists():
            raise Invalid("It has been marked as handled, so its steps may have been undone.")
        error = run.error
        try:
            reviving.revive(turn)
        except reviving.CannotRevive as refusal:
            raise Invalid(str(refusal)) from None
    _record(operator, run_id, EventType.RUN_RETRIED, turn.now, reason, error=error)
    return True


@transaction.atomic
def cancel(operator: Person, run_id: UUID, reason: str, *, was_ordered: bool = False) -> bool:
    """An earlier order stands even if its operator has left."""
    with taking_turn(run_id) as turn:
        if turn.ledger.run.outcome:
            return False
        events.cancel(turn, operator.username)
    if not was_ordered:
        confirm_access(operator)
    said = {"comment": reason}
    audit.record(Entry(EventType.RUN_CANCELLED, operator.actor, turn.now, said, run_id=run_id))
    return True


@transaction.atomic
def record_undone(operator: Person, run_id: UUID, path: str, reason: str) -> bool:
    """The step is named, or a second press would also vouch for the next one to be undone."""
    with taking_turn(run_id) as turn:
        compensation = turn.ledger.live_compensation()
        if compensation is None or compensation.parent != path:
            return False
        if is_leased(compensation, turn.now):
            raise Invalid("A worker is undoing it at this moment.")
        events.undone_by_hand(turn, compensation)
    _record(operator, run_id, EventType.RUN_UNDONE_BY_HAND, turn.now, reason, step=path)
    return True


@transaction.atomic
def mark_handled(operator: Person, run_id: UUID, reason: str) -> bool:
    """Someone has seen to what the run could not undo."""
    with taking_turn(run_id) as turn:
        left, turn.ledger.run.not_undone = turn.ledger.run.not_undone, None
    if left:
        _record(operator, run_id, EventType.RUN_HANDLED, turn.now, reason, not_undone=left)
    return bool(left)


def cancel_approval(operator: Person, approval_id: UUID, reason: str) -> bool:
    target = target_of(Approval.objects.only("target").get(pk=approval_id))
    if isinstance(target, RunTarget):
        step = StoredCheckpoint.objects.get(run=UUID(target.run), path=target.step)
        node = catalog.outline(step.flow_id).nodes[step.as_planned().step_name]
        if node.goes_on_after(Status.CANCELLED):
            raise Invalid("Its flow would go on without the approval. Cancel the run instead.")
    return cancelling.cancel_as_operator(operator, approval_id, reason)


def _record(
    operator: Person, run_id: UUID, type: EventType, at: datetime, reason: str, **data: Any
) -> None:
    confirm_access(operator)
    audit.record(Entry(type, operator.actor, at, {"comment": reason, **data}, run_id=run_id))
