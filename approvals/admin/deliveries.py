"""Deliveries: how each is going, and sending one again."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from approvals.admin.base import ReadOnlyAdmin, signed_in
from approvals.admin.prompts import mend_with_a_reason
from approvals.lifecycle.retrying import obstacle_to_retry, retry_delivery
from approvals.localtime import local
from approvals.models import Delivery, Person


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin[Delivery]):
    fields = [
        *("approval", "status", "origin", "attempts", "last_error", "may_have_arrived"),
        *("started_at", "retried_at", "next_attempt", "delivered_at", "acknowledged_at"),
    ]
    list_display = ["title", "status", "attempts", "last_error", "origin", "started_at"]
    list_filter = ["status", "approval__service"]
    search_fields = ["approval__key", "approval__run", "approval__title", "origin"]
    search_help_text = "By the approval's id, key, run or title, or by origin."
    ordering = ["-started_at"]
    actions = ["retry"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        """With the approval's title, and none of its heavy columns."""
        own = [field.name for field in self.opts.fields]
        deliveries = super().get_queryset(request).select_related("approval")
        return deliveries.only(*own, "approval__title", "approval__erased_at")

    def has_retry_permission(self, request: HttpRequest) -> bool:
        return signed_in(request).has_perm("approvals.retry_delivery")

    def offers(self, action: str, record: Delivery) -> bool:
        return not (record.approval.erased_at or obstacle_to_retry(record))

    @admin.display(description="approval")
    def title(self, delivery: Delivery) -> str:
        return delivery.approval.shown_title

    def next_attempt(self, delivery: Delivery) -> str:
        if delivery.lease_token:
            return "One is under way."
        return local(delivery.due_at) if delivery.due_at else "-"

    @admin.action(description="Retry", permissions=["retry"])
    def retry(self, request: HttpRequest, selected: QuerySet[Delivery]) -> HttpResponse | None:
        def retry(operator: Person, delivery: Delivery, why: str) -> bool:
            retry_delivery(operator, delivery.approval_id, why)
            return True

        retried = mend_with_a_reason(
            self,
            request,
            list(selected),
            retry,
            question="Send these again?",
            consequence="Each is sent with the same id and body.",
            logged_as="Retried.",
        )
        if isinstance(retried, HttpResponse):
            return retried
        if retried:
            self.message_user(request, f"Sending {retried} again, with the same id and body.")
        return None
