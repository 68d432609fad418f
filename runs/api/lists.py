"""The list of runs: its filters, and how much room a run takes in a page."""

from typing import Annotated, Any

from django.db.models import BigIntegerField, Case, OuterRef, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce

from approvals.api.paging import size_of
from approvals.api.queries import AnyIfBlank, Exact, PageQuery
from approvals.batches import Bytes
from approvals.documents import Folded
from approvals.models import Service
from runs.models import FlowVersion, Run, StoredCheckpoint
from runs.planner.checkpoints import RunStatus

# About what a step's numbers, times and field names take.
_STEP_BYTES = 300


class RunQuery(PageQuery):
    flow: Folded[Exact] | None = None
    """The name of its flow, or of its step endpoint."""
    status: Annotated[RunStatus | None, AnyIfBlank] = None
    key: Exact | None = None

    def narrow(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        """An index serves a filter only if the columns before it are given too, so these are."""
        versions = FlowVersion.objects.all()
        if self.flow:
            versions = versions.filter(name=self.flow)
        if self.status:
            runs = runs.filter(status=self.status)
        # Most runs complete, so the newest of those are found sooner by their age.
        if self.flow or self.status not in (None, RunStatus.COMPLETED):
            runs = runs.filter(flow__in=list(versions.values_list("pk", flat=True)))
        if self.key:
            endpoints = {"", *versions.filter(is_endpoint=True).values_list("name", flat=True)}
            services = Service.objects.values("pk")
            runs = runs.filter(service__in=services, endpoint__in=endpoints, key=self.key)
        return runs


def run_size() -> Any:
    result = Case(When(scope="", published__isnull=False, then=Bytes("result")), default=0)
    size = Sum(
        result + Bytes("path") + Bytes("error") + _STEP_BYTES, output_field=BigIntegerField()
    )
    steps = StoredCheckpoint.objects.filter(run=OuterRef("pk")).order_by().values("run")
    return size_of(Run) + Coalesce(Subquery(steps.annotate(size=size).values("size")), 0)
