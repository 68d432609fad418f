"""A service saying that its run has acted on the decision."""

from datetime import datetime
from uuid import UUID

from django.db import transaction

from approvals import audit
from approvals.audit import Entry
from approvals.delivery import outbox
from approvals.delivery.kinds import is_own
from approvals.lifecycle.locks import lock_up_to_date
from approvals.models import Approval, Delivery, DeliveryStatus, EventType, Service
from approvals.problems import NotGranted, StillPending


def acknowledge(service: Service, approval_id: UUID) -> Approval:
    """End any retries. A second acknowledgement changes nothing."""
    with transaction.atomic():
        approval, now = lock_up_to_date(approval_id, among=service.approvals.all())
        if is_own(approval):
            raise NotGranted("This approval belongs to a run of Waypost's own, which needs no ack.")
        if not approval.is_pending:
            _record(approval, service, now)
            return approval
    raise StillPending("This approval is still pending: there is no decision to acknowledge.")


def _record(approval: Approval, service: Service, now: datetime) -> None:
    # A run that polls has had no delivery until now, when there is something to keep on one.
    delivery, _ = Delivery.objects.select_for_update(no_key=True).get_or_create(
        approval=approval, defaults={"status": DeliveryStatus.SKIPPED, "started_at": now}
    )
    if delivery.acknowledged_at:
        return
    delivery.approval, delivery.acknowledged_at = approval, now
    delivery.save()
    # A quick run acknowledges before its own answer is back. That attempt will close the delivery.
    if delivery.status != DeliveryStatus.DELIVERED and not delivery.lease_token:
        outbox.close_as_acknowledged(delivery, now)
    audit.record(Entry(EventType.ACKNOWLEDGED, service.actor, now, {}, approval.id))
