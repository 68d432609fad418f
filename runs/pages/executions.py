"""The timeline of an execution that runs elsewhere, from what it has asked of Waypost."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import QuerySet

from approvals.models import Approval, Delivery, DeliveryStatus, Service, Status, Use
from runs.engine import troubles
from runs.models import Run, StoredCheckpoint
from runs.pages import rows, waits
from runs.pages.timelines import ROWS_ON_A_PAGE, Timeline
from runs.pages.waterfall import Row

_MOST_OPEN_CALLS = 1000


@dataclass(frozen=True)
class Execution:
    """Each service has names of its own, so that none can add to another's timeline."""

    service: Service
    name: str
    calls: QuerySet[Run]
    approvals: QuerySet[Approval]

    @classmethod
    def named(cls, service: Service, name: str) -> Self:
        calls = Run.objects.filter(service=service, execution=name)
        return cls(service, name, calls, Approval.objects.filter(service=service, run=name))

    @classmethod
    def around(cls, approval: Approval) -> Self:
        if approval.run:
            return cls.named(approval.service, approval.run)
        alone = Approval.objects.filter(pk=approval.pk)
        return cls(approval.service, approval.key, Run.objects.none(), alone)

    @classmethod
    def of_call(cls, call: Run) -> Self:
        """Erasure takes the execution's name away, which leaves the call and its own approval."""
        if not call.erased_at:
            return cls.named(call.service, call.execution or "")
        asked = Approval.objects.filter(pk__in=[call.approval_id] if call.approval_id else [])
        return cls(call.service, "", Run.objects.filter(pk=call.pk), asked)

    @property
    def steps(self) -> QuerySet[StoredCheckpoint]:
        return StoredCheckpoint.objects.filter(run__in=self.calls)


def timeline_of(execution: Execution, number: str | None, now: datetime) -> Timeline:
    calls = execution.calls.values_list("created_at", "id")
    entries = execution.approvals.values_list("created_at", "id").union(calls)
    page = Paginator(entries.order_by("created_at", "id"), ROWS_ON_A_PAGE).get_page(number)
    ids = [id for _, id in page]
    of_calls = _rows_of_calls(ids, now)
    reviews = waits.Reviews(execution.approvals.filter(pk__in=ids), now)
    deliveries = Delivery.objects.in_bulk(list(reviews.approvals))
    uses = Use.objects.defer("executed").in_bulk(list(reviews.approvals))

    drawn = []
    for id in ids:
        if id in of_calls:
            drawn.append(of_calls[id])
        if id in reviews.approvals:
            drawn.append(reviews.row_of(reviews.approvals[id]))
        # For a service that polls, a delivery says only that it has acknowledged.
        if id in deliveries and (deliveries[id].origin or id not in uses):
            drawn.append(reviews.row_of_delivery(deliveries[id]))
        if id in uses:
            drawn.append(waits.row_of_use(uses[id]))
    drawn = waits.with_fixes(drawn, reviews.fixes())
    stuck = why_stuck(execution.calls, execution.approvals, now).values()
    return Timeline(*_standing(execution), next(iter(stuck), None), drawn, page)


def _rows_of_calls(ids: list[UUID], now: datetime) -> dict[UUID, Row]:
    steps = StoredCheckpoint.objects.filter(run__in=ids).select_related("run")
    drawn = {}
    for step in steps.defer(*rows.BULKY, "run__input"):
        row = drawn[step.run_id] = rows.row_of(step, now, sees_data=True)
        row.title, row.place = rows.title_of_call(step.run), f"/steps/{step.run.endpoint}"
    return drawn


def _standing(execution: Execution) -> tuple[str, str]:
    """Waypost is not told when an execution ends, only of what it asks."""
    if execution.approvals.filter(status=Status.PENDING).exists():
        return "busy", "Waiting for a person"
    if execution.calls.filter(ended_at=None).exists():
        return "busy", "A step call has not finished"
    if execution.approvals.filter(delivery__status=DeliveryStatus.PENDING).exists():
        return "busy", "A decision is being delivered"
    return "quiet", "No step call or approval is open"


def why_stuck(
    calls: QuerySet[Run], approvals: QuerySet[Approval], now: datetime
) -> dict[tuple[int, str], str]:
    """For the executions that these are part of, each by its service's id and its name.

    An approval that names no run is an execution by itself, under its id.
    """
    lean = calls.select_related("flow").defer("input", "call", "flow__outline")
    open_calls = {call.id: call for call in lean.filter(ended_at=None)[:_MOST_OPEN_CALLS]}
    reasons = {
        (open_calls[id].service_id, open_calls[id].execution or ""): reason
        for id, reason in troubles.of_runs(open_calls.values(), now).items()
    }
    for approval, reason in troubles.of_approvals(approvals, now).items():
        reasons.setdefault((approval.service_id, approval.run or approval.id.hex), reason)
    return reasons
