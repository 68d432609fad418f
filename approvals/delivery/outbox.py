"""The queue that sends each decision until its target accepts it or is gone."""

import logging
from copy import copy
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from approvals import audit, clock, sql
from approvals.audit import Entry
from approvals.delivery import posting, reports
from approvals.delivery.attempts import Attempt, Parcel, Result
from approvals.delivery.kinds import is_own, target_of
from approvals.models import Actor, Approval, Delivery, DeliveryStatus, EventType
from approvals.models.events import SYSTEM
from approvals.models.services import ServiceWithGrants
from approvals.problems import Problem
from approvals.telemetry.subjects import Subject
from approvals.work import backoff, leases
from approvals.work.models import RETIRED
from approvals.work.queues import Queue
from approvals.work.wakeups import hand_over, wake

logger = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=1)
LONGEST_RETRY = timedelta(minutes=10)
GIVE_UP_AFTER = timedelta(days=3)
CRASH_BUDGET = 10


def enqueue(delivery: Delivery, by: Actor, now: datetime) -> None:
    """Call this before storing it, in the transaction that ends the approval."""
    delivery.service_id = delivery.approval.service_id
    delivery.status, delivery.due_at = DeliveryStatus.PENDING, now
    # People and rules decide one approval in a transaction, where timers and runs take a batch.
    if by.type == "user" or (delivery.approval.rule and not is_own(delivery.approval)):
        hand_over(Outbox.name, delivery, now)
    else:
        wake(Outbox.name)


def close_as_acknowledged(delivery: Delivery, now: datetime) -> None:
    """The run has the decision: through an attempt whose answer was lost, or else by asking."""
    if delivery.may_have_arrived:
        _close(delivery, DeliveryStatus.DELIVERED, delivered_at=now)
        _record(delivery, EventType.DELIVERED, now)
    else:
        _close(delivery, DeliveryStatus.SKIPPED)


class Outbox(Queue[Delivery, Attempt]):
    name = "deliveries"
    capacity = 128
    lane_field = "origin"
    lane_capacity = posting.CONNECTIONS_TO_A_HOST
    line_fields = ("service_id", "origin")
    gather_seconds = 0.08

    def on_lease(self, row: Delivery, now: datetime) -> dict[str, Any]:
        return {"attempts": row.attempts + 1}

    def rows(self) -> QuerySet[Delivery]:
        deliveries = Delivery.objects.select_related("approval__service")
        return deliveries.annotate(grants=sql.Fragment(ServiceWithGrants.GRANTS)).only(
            *("due_at", "lease_token", "crashes", "origin", "attempts", "acknowledged_at"),
            *("approval__run", "approval__target", "approval__decision_text", "approval__service"),
            "service_id",
        )

    def load(self, row: Delivery) -> None:
        # One that was handed over has a service that knows them already.
        if "grants" in vars(row):
            row.approval.service.know_grants(vars(row)["grants"])

    def subject(self, row: Delivery) -> Subject:
        return reports.subject_of_attempt(row, row.attempts + 1)

    def perform(self, row: Delivery) -> Attempt:
        began_at = clock.now()
        attempt = self._send(row)
        reports.attempted(self.subject(row), attempt, began_at)
        return attempt

    def _send(self, row: Delivery) -> Attempt:
        approval, target = row.approval, target_of(row.approval)
        if row.acknowledged_at or target is None:
            return Attempt(Result.REFUSED)
        try:
            # Again, because a grant may have been taken away since the registration.
            target.authorize(approval.service)
        except Problem as problem:
            return Attempt(Result.REFUSED, problem.faults[0].detail)
        body = str(approval.decision_text).encode()
        try:
            return target.send(Parcel(approval.decision["decision_id"], body, approval.service))
        except Exception as error:
            # Named and retried like any other failure, so that it can be mended in time.
            logger.exception("Sending the decision of %s failed.", approval.id.hex)
            return Attempt(Result.UNKNOWN, f"Waypost failed while sending: {error!a}"[:300])

    def settle_batch(self, finished: list[tuple[Delivery, Attempt]]) -> None:
        accepted = [row for row, outcome in finished if outcome.result is Result.ACCEPTED]
        if len(accepted) == len(finished):
            _settle_accepted(accepted, clock.now())
        else:
            super().settle_batch(finished)

    def settle(self, row: Delivery, outcome: Attempt) -> None:
        now = clock.now()
        if outcome.result is Result.ACCEPTED:
            _settle_accepted([row], now)
        elif delivery := leases.held(row).select_for_update(no_key=True).first():
            delivery.approval = row.approval
            _settle_failure(delivery, outcome, now, may_give_up=not is_own(row.approval))

    def set_aside(self, row: Delivery, now: datetime) -> bool:
        if row.crashes <= CRASH_BUDGET or is_own(row.approval):
            return False
        error = f"Its worker died or failed {row.crashes} times in a row while sending it."
        _close(row, DeliveryStatus.UNCONFIRMED, last_error=error, may_have_arrived=True)
        _record(row, EventType.GAVE_UP, now, status=row.status, error=error)
        return True


def _settle_accepted(rows: list[Delivery], now: datetime) -> None:
    done = {"status": DeliveryStatus.DELIVERED, "delivered_at": now, "last_error": None, **RETIRED}
    ours: list[Delivery] = []
    for expects_ack in (True, False):
        alike = [row for row in rows if _expects_ack(row.approval) is expects_ack]
        # Copies, because a batch that is rolled back is settled again.
        ours += map(copy, leases.update(alike, **done, expects_ack=expects_ack))
    for row in ours:
        row.attempts += 1
        reports.recorded(row, EventType.DELIVERED, None)
    audit.record(*(_entry(row, EventType.DELIVERED, now) for row in ours))


def _expects_ack(approval: Approval) -> bool:
    return approval.service.acknowledges and not is_own(approval)


def _settle_failure(
    delivery: Delivery, attempt: Attempt, now: datetime, *, may_give_up: bool
) -> None:
    # A lapsed lease means that an attempt was begun and nobody knows how it ended.
    delivery.may_have_arrived |= attempt.result is Result.UNKNOWN or delivery.crashes > 0
    if delivery.acknowledged_at:
        close_as_acknowledged(delivery, now)
        return
    is_news = attempt.error != delivery.last_error
    delivery.failures += 1
    delivery.last_error = attempt.error
    is_overdue = may_give_up and now - delivery.trying_since >= GIVE_UP_AFTER
    if attempt.result is Result.GONE or is_overdue:
        unconfirmed = attempt.result is Result.GONE and delivery.may_have_arrived
        _close(delivery, DeliveryStatus.UNCONFIRMED if unconfirmed else DeliveryStatus.DEAD)
        _record(delivery, EventType.GAVE_UP, now, status=delivery.status, error=attempt.error)
        return
    wait = backoff.delay(delivery.failures, first=FIRST_RETRY, longest=LONGEST_RETRY)
    delivery.due_at = now + max(wait, attempt.retry_after)
    delivery.lease_token, delivery.crashes = None, 0
    delivery.save()
    # Three days of one error would otherwise bury the rest of the trail under 500 copies.
    if is_news or wait < LONGEST_RETRY / 2:
        _record(delivery, EventType.FAILED, now, error=attempt.error)


def _close(delivery: Delivery, status: DeliveryStatus, **changes: Any) -> None:
    for field, value in {"status": status, **RETIRED, **changes}.items():
        setattr(delivery, field, value)
    delivery.save()


def _record(delivery: Delivery, type: EventType, now: datetime, **data: Any) -> None:
    audit.record(_entry(delivery, type, now, **data))
    reports.recorded(delivery, type, data.get("error"))


def _entry(delivery: Delivery, type: EventType, now: datetime, **data: Any) -> Entry:
    return Entry(type, SYSTEM, now, {"attempt": delivery.attempts, **data}, delivery.approval_id)
