"""The queue that cancels all that a service has pending, once an operator has ordered it."""

import logging
import time
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db import connections
from django.db.models import QuerySet

from approvals import clock
from approvals.access import limits
from approvals.lifecycle import cancelling
from approvals.models import Cancellation
from approvals.outages import is_outage
from approvals.problems import AlreadyEnded
from approvals.work import leases
from approvals.work.models import RETIRED
from approvals.work.queues import Queue
from approvals.work.wakeups import wake
from runs.engine import mending

logger = logging.getLogger(__name__)

BATCH = 50

Cancel = Callable[..., object]


class Cancellations(Queue[Cancellation, bool]):
    """Each lease is for one batch, and its outcome is whether there may be more to cancel."""

    name = cancelling.CANCELLATIONS
    capacity = 1
    slack_seconds = 5

    def rows(self) -> QuerySet[Cancellation]:
        return Cancellation.objects.select_related("service", "operator")

    def perform(self, row: Cancellation) -> bool:
        began = time.monotonic()
        try:
            may_be_more = _cancel_a_batch(row)
        finally:
            connections.close_all()
        # Votes get half of the time. On SQLite, a writer that never rests would keep them out.
        time.sleep(min(1, time.monotonic() - began) if may_be_more else 0)
        return may_be_more

    def settle(self, row: Cancellation, outcome: bool) -> None:
        if outcome:
            leases.held(row).update(**{**RETIRED, "due_at": clock.now()})
            wake(self.name)
        else:
            leases.held(row).delete()


def _cancel_a_batch(order: Cancellation) -> bool:
    # A run with an outcome is already undoing its steps, and ends by itself.
    runs = limits.pending_runs(order.service).filter(outcome=None)
    kinds: list[tuple[QuerySet[Any], Cancel]] = [
        (runs, mending.cancel),
        (limits.pending_approvals(order.service), cancelling.cancel_as_operator),
    ]
    for rows, cancel in kinds:
        ids = rows.filter(created_at__lte=order.ordered_at).values_list("pk", flat=True)
        failed: list[UUID] = []
        while batch := list(ids.exclude(pk__in=failed)[:BATCH]):
            if sum(_try(cancel, order, id) for id in batch):
                return True
            failed += batch
    return False


def _try(cancel: Cancel, order: Cancellation, id: UUID) -> bool:
    """Each has a transaction of its own, so locks are brief and a bad row fails alone."""
    try:
        cancel(order.operator, id, order.reason, was_ordered=True)
    except AlreadyEnded:
        return True
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("%s of the service %s could not be cancelled.", id.hex, order.service)
        return False
    return True
