"""Ending an approval undecided: its service withdraws it, its run ends, or an operator says so."""

from uuid import UUID

from django.db import transaction

from approvals import clock
from approvals.access import grants, limits
from approvals.access.eligibility import confirm_access
from approvals.delivery.kinds import is_own
from approvals.documents import Document
from approvals.lifecycle.ballots import CommentText
from approvals.lifecycle.ending import end
from approvals.lifecycle.locks import lock_up_to_date
from approvals.models import Approval, Cancellation, EventType, Person, Service, Status
from approvals.models.events import SYSTEM
from approvals.problems import NotGranted
from approvals.work.models import RETIRED
from approvals.work.wakeups import wake

CANCELLATIONS = "cancellations"


class Withdrawal(Document):
    comment: CommentText = ""
    """Why, for those who were asked."""


@transaction.atomic
def cancel(service: Service, approval_id: UUID, comment: str = "") -> Approval:
    """Nothing is delivered. An approval that has ended stays as it ended."""
    approval, now = lock_up_to_date(approval_id, of=service)
    if is_own(approval):
        raise NotGranted("This approval belongs to a run of Waypost's own. Cancel the run instead.")
    if approval.is_pending:
        end(approval, Status.CANCELLED, service.actor, now, comment=comment, deliver=False)
    return approval


@transaction.atomic
def cancel_for_its_run(approval_id: UUID, why: str = "Its run no longer waits for it.") -> bool:
    approval, now = lock_up_to_date(approval_id)
    if was_pending := approval.is_pending:
        end(approval, Status.CANCELLED, SYSTEM, now, comment=why, deliver=False)
    return was_pending


@transaction.atomic
def cancel_as_operator(
    operator: Person, approval_id: UUID, reason: str, *, was_ordered: bool = False
) -> bool:
    """The run still waits, so it is told. An earlier order stands even if its operator has left."""
    approval, now = lock_up_to_date(approval_id)
    if not was_ordered:
        confirm_access(operator)
    if was_pending := approval.is_pending:
        end(approval, Status.CANCELLED, operator.actor, now, comment=reason)
    return was_pending


@transaction.atomic
def cancel_all_pending(operator: Person, service: Service, reason: str) -> bool:
    """Have a queue cancel the service's approvals and runs. False if it has none pending."""
    now = clock.now()
    counts = {
        "approvals": limits.pending_approvals(service).count(),
        "runs": limits.pending_runs(service).count(),
    }
    if not any(counts.values()):
        return False
    # This replaces an order that is under way, and takes it from the worker that holds it.
    order = {**RETIRED, "due_at": now, "ordered_at": now, "operator": operator, "reason": reason}
    Cancellation.objects.update_or_create(service=service, defaults=order)
    grants.record(EventType.PENDING_CANCELLED, service, operator.actor, comment=reason, **counts)
    wake(CANCELLATIONS)
    return True
