"""Services: their grants and limits, their tokens and webhook secrets, and pausing them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import clock, first_run
from approvals.access import grants, limits, tokens
from approvals.admin import next_steps, prompts
from approvals.admin.base import signed_in
from approvals.admin.editing import EditableAdmin, RecordForm
from approvals.admin.grants import GrantInline
from approvals.lifecycle import cancelling
from approvals.localtime import local
from approvals.models import Cancellation, GrantKind, Person, Service
from approvals.policy.durations import spell

_OVERLAP = spell(grants.SECRET_OVERLAP)
_MOST_TOKENS = 20
_REFUSALS = {
    "paused": "Refused, because it is paused.",
    "rate": "Refused just now, because it has reached its rate.",
    "max-pending": "Refused just now, because it has as many pending as it may.",
}


class ServiceForm(RecordForm[Service]):
    def stored_state(self) -> list[Any]:
        return [*super().stored_state(), *self.instance.grants.values_list("id", "kind", "value")]


@admin.register(Service)
class ServiceAdmin(EditableAdmin[Service]):
    form = ServiceForm
    change_form_template = "admin/service.html"
    fields = [
        *("name", "state", "pending", "is_active", "inline_policies", "acknowledges"),
        *("scim", "rate", "max_pending", "webhook_signing"),
    ]
    readonly_fields = ["state", "pending", "webhook_signing"]
    inlines = [GrantInline]
    list_display = ["name", "granted", "inline_policies", "rate", "max_pending", "status"]
    list_filter = ["is_active", "is_paused"]
    search_fields = ["name", "grants__value"]
    actions = ["issue_token", "rotate_webhook_secret", "pause", "resume", "cancel_pending"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Service]:
        return super().get_queryset(request).prefetch_related("grants")

    def offers(self, action: str, record: Service) -> bool:
        if action == "cancel_pending":
            return limits.pending_approvals(record).exists() or limits.pending_runs(record).exists()
        only_if = {
            "issue_token": record.is_active,
            "pause": not record.is_paused,
            "resume": record.is_paused,
        }
        return only_if.get(action, True)

    def warnings(self, record: Service) -> list[str]:
        return grants.warnings(record)

    def get_formset_kwargs(
        self, request: HttpRequest, obj: Service, inline: Any, prefix: str
    ) -> dict[str, Any]:
        options = super().get_formset_kwargs(request, obj, inline, prefix)
        if policy := _offered_policy(request, obj):
            options["initial"] = [{"kind": GrantKind.POLICY, "value": policy}]
        return options

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        service = context["original"]
        if self.has_change_permission(request) and (policy := _offered_policy(request, service)):
            context["offered_policy"] = policy
            context["becomes_default"] = not (service and service.granted(GrantKind.POLICY))
        if service:
            live = list(service.tokens.filter(revoked_at=None).order_by("-id")[: _MOST_TOKENS + 1])
            context["tokens"] = live[:_MOST_TOKENS]
            context["has_more_tokens"] = len(live) > _MOST_TOKENS
            context["may_revoke"] = request.user.has_perm("approvals.change_token")
        return super().render_change_form(request, context, *args, **kwargs)

    def has_pause_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("approvals.pause_service")

    def save_model(self, request: HttpRequest, obj: Service, form: Any, change: bool) -> None:
        """A change waits for `save_related`, so that one event covers the grants too."""
        if not change:
            super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        service, by = form.instance, signed_in(request).actor
        if change:
            with grants.changing(service, by=by):
                super().save_model(request, service, form, change)
                super().save_related(request, form, formsets, change)
        else:
            super().save_related(request, form, formsets, change)
            grants.record_added(service, by=by)

    def status(self, service: Service) -> str:
        if not service.is_active:
            return "Inactive"
        return "Paused" if service.is_paused else "Active"

    @admin.display(description="New requests")
    def state(self, service: Service) -> str:
        if not service.is_active:
            return "Refused, because it is inactive."
        busy = limits.refusal(service)
        return _REFUSALS[busy.limit] if busy else "Accepted."

    def pending(self, service: Service) -> str:
        approvals = _count(limits.pending_approvals(service), "approval")
        counts = f"{approvals} and {_count(limits.pending_runs(service), 'run')}."
        if order := Cancellation.objects.filter(service=service).first():
            return (
                f"{counts} Those from before {local(order.ordered_at)} are being "
                f"cancelled, as {order.operator} ordered."
            )
        return counts

    @admin.display(description="grants")
    def granted(self, service: Service) -> str:
        if service.scim:
            return "scim"
        return ", ".join(f"{grant.kind} {grant.value}" for grant in service.grants.all())

    @admin.display(description="Webhooks")
    def webhook_signing(self, service: Service) -> str:
        if until := _overlap_end(service):
            return f"Signed with both the new and the old secret until {local(until)}."
        return "Signed with one secret. If it is lost, rotate it."

    def response_add(
        self, request: HttpRequest, obj: Service, post_url_continue: str | None = None
    ) -> HttpResponse:
        for warning in self.warnings(obj):
            self.message_user(request, warning, messages.WARNING)
        token = self._issue(request, obj)
        return prompts.show_once(
            self,
            request,
            obj,
            title=f"Added {obj.name}",
            secrets={"Token": token, "Webhook secret": obj.webhook_secret},
            note="The service sends the token as Authorization: Bearer. "
            "The receiver of its webhooks checks their signatures with the secret.",
            command=_sample_command(obj, token),
        )

    @admin.action(description="Issue a token", permissions=["change"])
    def issue_token(self, request: HttpRequest, selected: QuerySet[Service]) -> HttpResponse | None:
        if not (service := prompts.only_one(self, request, selected)):
            return None
        if not service.is_active:
            self.message_user(request, f"Make {service.name} active first.", messages.ERROR)
            return None
        token = self._issue(request, service)
        return prompts.show_once(
            self,
            request,
            service,
            title=f"A new token for {service.name}",
            secrets={"Token": token},
            note="Its other tokens work until they are revoked.",
            command=_sample_command(service, token),
        )

    @admin.action(description="Rotate the webhook secret", permissions=["change"])
    @transaction.atomic
    def rotate_webhook_secret(
        self, request: HttpRequest, selected: QuerySet[Service]
    ) -> HttpResponse | None:
        if not (chosen := prompts.only_one(self, request, selected)):
            return None
        # An answer holds for one rotation. A second, from another tab or another admin, would
        # retire the secret that the receiver still uses.
        service = Service.objects.select_for_update(no_key=True).get(pk=chosen.pk)
        answer = f"after {service.old_webhook_secret_until}"
        if request.POST.get("confirmed") != answer:
            return self._ask_to_rotate(request, service, answer)
        secret = grants.rotate_webhook_secret(service, by=signed_in(request).actor)
        self.log_change(request, service, "Rotated the webhook secret.")
        return prompts.show_once(
            self,
            request,
            service,
            title=f"A new webhook secret for {service.name}",
            secrets={"Webhook secret": secret},
            note=f"Both the new and the old secret sign for {_OVERLAP}. "
            "Give the receiver the new one within that time.",
        )

    @admin.action(description="Pause", permissions=["pause"])
    def pause(self, request: HttpRequest, selected: QuerySet[Service]) -> HttpResponse | None:
        return self._with_a_reason(
            request,
            selected,
            lambda person, service, why: grants.set_paused(service, True, why, by=person.actor),
            question="Pause {}?",
            consequence="Its new registrations and runs are refused with 429 until it is resumed. "
            "What it has pending carries on, and it can still read its decisions. "
            "A directory can still deactivate people and take them out of groups.",
            done="Paused {}.",
            unchanged="The service {} was already paused.",
        )

    @admin.action(description="Resume", permissions=["pause"])
    def resume(self, request: HttpRequest, selected: QuerySet[Service]) -> HttpResponse | None:
        return self._with_a_reason(
            request,
            selected,
            lambda person, service, why: grants.set_paused(service, False, why, by=person.actor),
            question="Resume {}?",
            consequence="It can register approvals and start runs again, within its limits.",
            done="Resumed {}.",
            unchanged="The service {} was not paused.",
        )

    @admin.action(description="Cancel what is pending", permissions=["pause"])
    def cancel_pending(
        self, request: HttpRequest, selected: QuerySet[Service]
    ) -> HttpResponse | None:
        if not (service := prompts.only_one(self, request, selected)):
            return None
        advice = "" if service.is_paused else " It is not paused, so it can still send more."
        return self._with_a_reason(
            request,
            selected,
            cancelling.cancel_all_pending,
            question="Cancel all that {} has pending?",
            consequence=f"It has {self.pending(service)} Each approval ends as cancelled by you, "
            "and the service is told. Each run undoes the steps that it has taken. "
            f"This cannot be taken back.{advice}",
            done="Began to cancel what {} has pending.",
            unchanged="The service {} has nothing pending.",
        )

    def _with_a_reason(
        self,
        request: HttpRequest,
        selected: QuerySet[Service],
        act: Callable[[Person, Service, str], bool],
        *,
        question: str,
        consequence: str,
        done: str,
        unchanged: str,
    ) -> HttpResponse | None:
        """The question and the two messages each have a place for the service's name."""
        if not (service := prompts.only_one(self, request, selected)):
            return None
        changed = self.offers(request.POST["action"], service) and prompts.mend_with_a_reason(
            self,
            request,
            [service],
            act,
            question=question.format(service),
            consequence=consequence,
            logged_as=done.format(service),
        )
        if isinstance(changed, HttpResponse):
            return changed
        level = messages.SUCCESS if changed else messages.WARNING
        self.message_user(request, (done if changed else unchanged).format(service), level)
        return redirect("admin:approvals_service_change", service.pk)

    def _ask_to_rotate(self, request: HttpRequest, service: Service, answer: str) -> HttpResponse:
        consequences = [f"Both the new and the present secret will sign for {_OVERLAP}."]
        if _overlap_end(service):
            consequences.append(
                f"It was already rotated less than {_OVERLAP} ago. "
                "The secret from before that will stop signing at once."
            )
        return prompts.ask(
            self,
            request,
            [service],
            action="rotate_webhook_secret",
            question="Rotate this service's webhook secret?",
            consequences=consequences,
            answer=answer,
        )

    @transaction.atomic
    def _issue(self, request: HttpRequest, service: Service) -> str:
        token = tokens.issue(service, by=signed_in(request).actor)
        self.log_change(request, service, f"Issued token {token.id}.")
        return token.secret


def _sample_command(service: Service, token: str) -> str:
    if service.scim:
        return f"curl {settings.WAYPOST_URL}/scim/v2/Users -H 'Authorization: Bearer {token}'"
    return first_run.sample_command(token)


def _offered_policy(request: HttpRequest, service: Service | None) -> str | None:
    # Not once the form is sent, because Django saves no new row that is as it was first shown.
    policy = None if request.method == "POST" else request.GET.get(next_steps.GRANT_POLICY)
    is_granted = service and service.pk and policy in service.granted(GrantKind.POLICY)
    return None if is_granted else policy


def _count(rows: QuerySet[Any], noun: str) -> str:
    count = rows.count()
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _overlap_end(service: Service) -> datetime | None:
    until = service.old_webhook_secret_until
    return until if until and clock.now() < until else None
