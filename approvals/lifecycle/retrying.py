"""What an operator can do about a delivery: have it sent again, or say that it is dealt with.

Each raises a `Problem` that says why it can do nothing. A page offers it only where the
`obstacle` function beside it finds none.
"""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from approvals import audit, clock
from approvals.access.eligibility import confirm_access
from approvals.audit import Entry
from approvals.delivery.kinds import is_own
from approvals.delivery.outbox import Outbox
from approvals.models import Approval, Delivery, DeliveryStatus, EventType, Person
from approvals.models.deliveries import UNSETTLED
from approvals.problems import Invalid
from approvals.work.models import RETIRED
from approvals.work.wakeups import wake

ACK_EXPECTED_WITHIN = timedelta(minutes=10)


def unacknowledged() -> QuerySet[Delivery]:
    return Delivery.objects.filter(
        UNSETTLED,
        expects_ack=True,
        status=DeliveryStatus.DELIVERED,
        delivered_at__lte=clock.now() - ACK_EXPECTED_WITHIN,
    )


def obstacle_to_retry(delivery: Delivery) -> str | None:
    if settled := _why_settled(delivery):
        return settled
    if delivery.status == DeliveryStatus.DELIVERED:
        return "It has been delivered."
    if delivery.lease_token:
        return "An attempt is under way, and its target has yet to answer."
    if delivery.status == DeliveryStatus.PENDING and not delivery.failures:
        return "It is about to be sent."
    return None


@transaction.atomic
def retry_delivery(operator: Person, approval_id: UUID, reason: str) -> None:
    """Start the retries afresh, with the same id and bytes."""
    delivery = _lock(approval_id)
    if obstacle := obstacle_to_retry(delivery):
        raise Invalid(obstacle)
    _send(operator, delivery, reason)


@transaction.atomic
def send_again(operator: Person, approval_id: UUID, reason: str) -> None:
    """For one that was accepted, and that its run has not acknowledged."""
    delivery = _lock(approval_id)
    if not unacknowledged().filter(pk=approval_id).exists():
        raise Invalid(_why_settled(delivery) or "No acknowledgement of it is overdue.")
    delivery.may_have_arrived = True
    _send(operator, delivery, reason)


def _send(operator: Person, delivery: Delivery, reason: str) -> None:
    confirm_access(operator)
    now = delivery.retried_at = delivery.due_at = clock.now()
    delivery.status, delivery.failures = DeliveryStatus.PENDING, 0
    delivery.save()
    audit.record(Entry(EventType.RETRIED, operator.actor, now, {"comment": reason}, delivery.pk))
    wake(Outbox.name)


def obstacle_to_handling(delivery: Delivery) -> str | None:
    if settled := _why_settled(delivery):
        return settled
    if is_own(delivery.approval):
        return "Only this delivery can resume its local run. Cancel the run instead, on its page."
    if delivery.status == DeliveryStatus.PENDING and delivery.last_error is None:
        return "No attempt to send it has failed."
    if delivery.status == DeliveryStatus.DELIVERED and not delivery.expects_ack:
        return "It has been delivered."
    return None


@transaction.atomic
def mark_handled(operator: Person, approval_id: UUID, reason: str) -> None:
    """Stop any retries. Its status goes on saying what Waypost knows, and never `delivered`."""
    delivery = _lock(approval_id)
    if obstacle := obstacle_to_handling(delivery):
        raise Invalid(obstacle)
    confirm_access(operator)
    now = delivery.handled_at = clock.now()
    if delivery.status == DeliveryStatus.PENDING:
        # An attempt that is under way will now go unrecorded.
        delivery.may_have_arrived |= delivery.lease_token is not None
        unsure = delivery.may_have_arrived
        delivery.status = DeliveryStatus.UNCONFIRMED if unsure else DeliveryStatus.DEAD
        vars(delivery).update(RETIRED)
    delivery.save()
    said = {"status": delivery.status, "comment": reason}
    audit.record(Entry(EventType.HANDLED, operator.actor, now, said, approval_id))


def _lock(approval_id: UUID) -> Delivery:
    delivery = Delivery.objects.select_for_update(no_key=True).get(pk=approval_id)
    Approval.objects.only("erased_at").get(pk=approval_id).refuse_if_erased()
    return delivery


def _why_settled(delivery: Delivery) -> str | None:
    if delivery.handled_at:
        return "It has been marked as handled."
    if delivery.acknowledged_at:
        return "Its run has acknowledged the decision."
    return "Its run needs no delivery." if delivery.status == DeliveryStatus.SKIPPED else None
