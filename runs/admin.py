"""Runs in the admin: finding one, retrying what is stuck, and cancelling."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from approvals import clock
from approvals.admin.approvals import erased_by
from approvals.admin.base import ReadOnlyAdmin, signed_in
from approvals.admin.prompts import mend_with_a_reason
from approvals.models import Person
from runs.engine import mending, troubles
from runs.models import EndpointTally, Run
from runs.planner.checkpoints import StepStatus


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin[Run]):
    fields = [
        *("page", "flow", "service", "key", "about", "status", "error"),
        *("created_at", "ended_at", "erased"),
    ]
    list_display = ["__str__", "flow", "service", "status", "stuck", "created_at", "page"]
    list_filter = ["status", "flow", "service"]
    list_select_related = ["flow", "service"]
    search_fields = ["key"]
    search_help_text = "By id or key."
    ordering = ["-created_at"]
    actions = ["retry", "cancel"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        runs = super().get_queryset(request).defer("input", "call", "flow__outline")
        return runs.select_related("flow", "service")

    def has_steer_permission(self, request: HttpRequest) -> bool:
        return signed_in(request).has_perm("runs.steer_run")

    def offers(self, action: str, record: Run) -> bool:
        if action == "retry":
            return record.checkpoints.filter(status=StepStatus.STUCK).exists()
        return not mending.obstacle_to_cancel(record)

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        page = super().get_changelist_instance(request)
        reasons = troubles.of_runs(page.result_list, clock.now())
        for run in page.result_list:
            vars(run)["why_stuck"] = reasons.get(run.id)
        return page

    def page(self, run: Run) -> str:
        return format_html('<a href="{}">Open</a>', run.get_absolute_url())

    @admin.display(description="Subjects")
    def about(self, run: Run) -> str:
        return "\n".join(run.subjects or ()) or "-"

    def erased(self, run: Run) -> str:
        return erased_by(run.erasure)

    def stuck(self, run: Run) -> str:
        return "Stuck" if vars(run)["why_stuck"] else "-"

    @admin.action(description="Retry what is stuck", permissions=["steer"])
    def retry(self, request: HttpRequest, selected: QuerySet[Run]) -> HttpResponse | None:
        consequence = "What is stuck runs again, under the same idempotency key."
        return self._mend(request, selected, mending.retry_stuck, "Retry", "Retried", consequence)

    @admin.action(description="Cancel, and undo its steps", permissions=["steer"])
    def cancel(self, request: HttpRequest, selected: QuerySet[Run]) -> HttpResponse | None:
        consequence = "Their approvals are withdrawn, and their steps compensated."
        return self._mend(request, selected, mending.cancel, "Cancel", "Cancelled", consequence)

    def _mend(
        self,
        request: HttpRequest,
        selected: QuerySet[Run],
        mend: Callable[[Person, UUID, str], None],
        verb: str,
        done: str,
        consequence: str,
    ) -> HttpResponse | None:
        def apply(operator: Person, run: Run, why: str) -> bool:
            mend(operator, run.id, why)
            return True

        runs = list(selected)
        mended = mend_with_a_reason(
            self,
            request,
            runs,
            apply,
            question=f"{verb} these runs?",
            consequence=consequence,
            logged_as=f"{done}.",
        )
        if isinstance(mended, HttpResponse):
            return mended
        if mended:
            self.message_user(request, f"{done} {mended} of {len(runs)}.")
        return None


@admin.register(EndpointTally)
class EndpointAdmin(ReadOnlyAdmin[EndpointTally]):
    list_display = ["endpoint", "first_calls", "retries", "replays", "conflicts"]
