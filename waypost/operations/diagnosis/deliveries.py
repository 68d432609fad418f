"""Decisions that have not reached their run, or that it has not acted on."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from approvals.lifecycle.retrying import unacknowledged
from approvals.models import Approval, Delivery, DeliveryStatus
from approvals.models.deliveries import UNSETTLED
from waypost.operations.diagnosis.causes import MOST, Cause, Finding, Remedy

FAILING_FOR_LONG = timedelta(minutes=10)

# Of approvals. Every search here finds only some of these.
MAY_BE_FOUND = Q(delivery__acknowledged_at=None) & (
    Q(delivery__last_error__isnull=False) | Q(delivery__expects_ack=True)
)

_Among = list[Approval] | None


def _in_trouble(status: DeliveryStatus) -> QuerySet[Delivery]:
    """The condition of an index, which what has been handled has left."""
    return Delivery.objects.filter(UNSETTLED, status=status).exclude(last_error=None)


def _dead(now: datetime, among: _Among = None) -> Iterator[Finding]:
    return _findings(_in_trouble(DeliveryStatus.DEAD), "started_at", among)


def _unconfirmed(now: datetime, among: _Among = None) -> Iterator[Finding]:
    return _findings(_in_trouble(DeliveryStatus.UNCONFIRMED), "started_at", among)


def _failing(now: datetime, among: _Among = None) -> Iterator[Finding]:
    old = _in_trouble(DeliveryStatus.PENDING).filter(started_at__lte=now - FAILING_FOR_LONG)
    return _findings(old, "started_at", among)


def _newly_failing(now: datetime) -> Iterator[Finding]:
    young = _in_trouble(DeliveryStatus.PENDING).filter(started_at__gt=now - FAILING_FOR_LONG)
    return _findings(young, "started_at")


def _unacknowledged(now: datetime, among: _Among = None) -> Iterator[Finding]:
    awaited = unacknowledged().filter(approval__service__acknowledges=True)
    return _findings(awaited, "delivered_at", among)


def _findings(
    deliveries: QuerySet[Delivery], since: str, among: _Among = None
) -> Iterator[Finding]:
    if among is not None:
        deliveries = deliveries.filter(pk__in=[each.pk for each in among if not each.is_pending])
    of_approval = ("approval_id", "approval__title", "approval__key", "approval__status")
    rows = deliveries.values_list(*of_approval, "origin", "last_error", since, "retried_at")
    for id, title, key, outcome, origin, error, at, retried_at in rows.order_by(since)[:MOST]:
        detail = f"{outcome.replace('_', ' ').capitalize()}. {error or 'The target accepted it.'}"
        page = f"/approvals/{id.hex}"
        yield Finding(
            "approval", id.hex, title, detail, at, origin, page, label=key, retried_at=retried_at
        )


_RETRY = (Remedy.RETRY_DELIVERY, Remedy.HANDLE_DELIVERY)
CAUSES = [
    Cause(
        "delivery_dead",
        "A decision was not delivered",
        "Waypost has stopped trying. Retry once the target is back. If the run is gone for good, "
        "act on the decision yourself and mark it as handled.",
        _dead,
        _RETRY,
        search_among=_dead,
    ),
    Cause(
        "delivery_unconfirmed",
        "A decision may not have arrived",
        "An attempt got no answer, and now the target is gone. Look at the run to see whether it "
        "acted on the decision, before you act on it yourself.",
        _unconfirmed,
        _RETRY,
        search_among=_unconfirmed,
    ),
    Cause(
        "delivery_failing",
        "A delivery keeps failing",
        "Waypost is still trying, up to ten minutes apart. Mend what the error names, and retry "
        "to skip the wait.",
        _failing,
        _RETRY,
        search_among=_failing,
    ),
    Cause(
        "delivery_newly_failing",
        "A delivery has begun to fail",
        "Waypost is trying again. After ten minutes of failures it counts as stuck.",
        _newly_failing,
        _RETRY,
        is_stuck=False,
    ),
    Cause(
        "delivery_unacknowledged",
        "A decision was not acknowledged",
        "The target accepted it over ten minutes ago, but the run has not said that it acted on "
        "it. It may have died in between.",
        _unacknowledged,
        (Remedy.SEND_AGAIN, Remedy.HANDLE_DELIVERY),
        search_among=_unacknowledged,
    ),
]
