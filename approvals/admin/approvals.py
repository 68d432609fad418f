"""Approvals with their votes, delivery and audit trail. Nothing here can change one."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.timezone import localtime

from approvals import clock, jsontext
from approvals.admin.base import M, ReadOnlyAdmin, verbatim
from approvals.files import attachments
from approvals.forecasts import forecast
from approvals.lifecycle.spot_checks import check_of
from approvals.localtime import local
from approvals.models import Approval, Event, Vote
from approvals.models.uses import unapproved_act, use_of
from approvals.policy.durations import spell
from approvals.policy.summary import summarise

_TIMES = ("created_at", "deadline_at")


def _name(actor: dict[str, str]) -> str:
    is_named = actor["type"] == "user" and actor["name"] != actor["id"]
    return f"{actor['name']} ({actor['id']})" if is_named else f"{actor['id']} ({actor['type']})"


def erased_by(erasure: Event | None) -> str:
    if erasure is None:
        return "-"
    return f"By {_name(erasure.actor)}, {local(erasure.at)}\nReason: {erasure.data['comment']}"


class _Trail(admin.TabularInline[M, Approval]):
    def has_add_permission(self, request: HttpRequest, obj: Approval | None = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def when(self, entry: Vote | Event) -> str:
        return f"{localtime(entry.at):%Y-%m-%d %H:%M:%S}"

    def who(self, entry: Vote | Event) -> str:
        return _name(entry.actor)


class VoteInline(_Trail[Vote]):
    model = Vote
    fields = readonly_fields = (
        *("when", "who", "represents", "stage"),
        *("action", "voided", "reason", "comment"),
    )

    @admin.display(description="On behalf of")
    def represents(self, vote: Vote) -> str:
        return _name(vote.on_behalf_of) if vote.on_behalf_of else "-"

    def voided(self, vote: Vote) -> str:
        return f"By an edit, {local(vote.voided_at)}" if vote.voided_at else "-"


class EventInline(_Trail[Event]):
    model = Event
    fields = readonly_fields = ("when", "who", "type", "details")
    verbose_name_plural = "audit trail"

    def details(self, event: Event) -> str:
        return "\n".join(f"{name}: {jsontext.dumps(value)}" for name, value in event.data.items())


class _LightList(ChangeList):
    def get_queryset(self, request: HttpRequest, *args: Any, **kwargs: Any) -> QuerySet[Approval]:
        """Without the draft and the decision, which may each be megabytes long."""
        listed = super().get_queryset(request, *args, **kwargs)
        columns = ["title", "status", "created_at", "deadline_at"]
        return listed.only(*columns, "service__name", "delivery__status")


@admin.register(Approval)
class ApprovalAdmin(ReadOnlyAdmin[Approval]):
    list_display = ["titled", "status", "delivered", "service", "created_at", "deadline_at"]
    list_filter = ["status", "service"]
    list_select_related = ["service", "delivery"]
    search_fields = ["key", "run", "title"]
    search_help_text = "By id, key, run or title."
    ordering = ["-created_at"]
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "titled",
                    "status",
                    "page",
                    "if_nobody_acts",
                    "decided_at",
                    "decided_by",
                    "checked",
                    "delivery_state",
                ]
            },
        ),
        ("Request", {"fields": ["service", "key", "run", "requested_by", "about", *_TIMES]}),
        ("Policy", {"fields": ["policy_name", "summary", "warned"]}),
        ("Draft as registered", {"fields": ["explanation", "text", "data", "files", "attached"]}),
        ("Review", {"fields": ["edited", "answered", "draft_hash", "revises"]}),
        ("After the decision", {"fields": ["validity", "used", "reported", "executed"]}),
    ]
    # The same, without the fields that erasure empties.
    erased_fieldsets: Any = [
        (None, {"fields": ["titled", "erased", "status", "page", "decided_at", "decided_by"]}),
        ("Request", {"fields": ["service", "key", "run", *_TIMES, "revises"]}),
        ("Policy", {"fields": ["policy_name"]}),
        (
            "After the decision",
            {"fields": ["checked", "delivery_state", "validity", "used", "reported"]},
        ),
    ]
    inlines = [VoteInline, EventInline]

    def get_fieldsets(self, request: HttpRequest, obj: Approval | None = None) -> Any:
        return self.erased_fieldsets if obj and obj.erased_at else self.fieldsets

    @admin.display(description="title", ordering="title")
    def titled(self, approval: Approval) -> str:
        return approval.shown_title

    def erased(self, approval: Approval) -> str:
        return erased_by(approval.erasure)

    @admin.display(description="Subjects")
    def about(self, approval: Approval) -> str:
        return "\n".join(approval.subjects or ()) or "-"

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return _LightList

    @admin.display(description="delivery")
    def delivered(self, approval: Approval) -> str | None:
        return approval.delivery.get_status_display() if hasattr(approval, "delivery") else None

    @admin.display(description="Delivery")
    def delivery_state(self, approval: Approval) -> str:
        if not hasattr(approval, "delivery"):
            return "Waiting for the decision." if approval.target else "None: the service polls."
        return format_html(
            '<a href="{}">{}</a>. Attempts: {}. {}',
            reverse("admin:approvals_delivery_change", args=[approval.id]),
            approval.delivery.get_status_display(),
            approval.delivery.attempts,
            approval.delivery.last_error or "",
        )

    def if_nobody_acts(self, approval: Approval) -> str:
        if not approval.is_pending:
            return "-"
        ahead = forecast(approval, clock.now())
        return f"It {ahead.phrase}. {ahead.explanation}".strip()

    def decided_by(self, approval: Approval) -> str:
        if approval.is_pending:
            return "-"
        if approval.rule:
            return f"The rule “{approval.rule}”, when it was registered"
        by = approval.decision["decided_by"]
        return "Its deadline" if by["type"] == "policy" else _name(by)

    @admin.display(description="Spot check")
    def checked(self, approval: Approval) -> str:
        if not (check := check_of(approval)):
            return "-"
        status = check.status_at(clock.now()).label
        return f"{status}: {_name(check.actor)}" if check.actor else status

    @admin.display(description="Valid for")
    def validity(self, approval: Approval) -> str:
        if not approval.valid_for:
            return "No limit"
        until = f", until {local(approval.valid_until)}" if approval.valid_until else ""
        return f"{spell(approval.valid_for)}{until}"

    @admin.display(description="Redeemed")
    def used(self, approval: Approval) -> str:
        if not ((use := use_of(approval)) and use.redeemed_at):
            return "-"
        return local(use.redeemed_at) + (f", by attempt {use.by}" if use.by else "")

    @admin.display(description="Report")
    def reported(self, approval: Approval) -> str:
        if not ((use := use_of(approval)) and use.reported_at):
            return "-"
        lines = [f"{use.get_result_display() or 'No result'}, {local(use.reported_at)}"]
        if use.unapproved_at:
            lines.append(f"The service {unapproved_act(approval.status)}.")
        if use.handled_at:
            lines.append(f"Marked as handled, {local(use.handled_at)}")
        return "\n".join([*lines, use.detail or ""]).strip()

    def executed(self, approval: Approval) -> str:
        if not (use := use_of(approval)) or use.matches is None:
            return "-"
        return (
            "The final draft's data" if use.matches else verbatim(jsontext.indented(use.executed))
        )

    def page(self, approval: Approval) -> str:
        return format_html('<a href="{}">{}</a>', approval.get_absolute_url(), approval.url)

    @admin.display(description="As registered")
    def summary(self, approval: Approval) -> str:
        return summarise(approval.policy)

    @admin.display(description="Warnings")
    def warned(self, approval: Approval) -> str:
        return "\n".join(approval.warnings) or "-"

    @admin.display(description="Context")
    def explanation(self, approval: Approval) -> str:
        return verbatim(approval.context)

    def text(self, approval: Approval) -> str:
        return verbatim((approval.draft or {}).get("text"))

    def data(self, approval: Approval) -> str:
        data = (approval.draft or {}).get("data")
        return verbatim(None if data is None else jsontext.indented(data))

    @admin.display(description="Attachments")
    def files(self, approval: Approval) -> str:
        rows = [
            (
                reverse("attachment", args=[approval.id, file.id]),
                file.name,
                f"{file.type}, {filesizeformat(file.size)}, SHA-256 {file.sha256}",
                f" Missing since {local(file.missing_since)}." if file.missing_since else "",
            )
            for file in attachments.files_of(approval)
        ]
        return format_html_join("", '<div><a href="{}">{}</a>: {}.{}</div>', rows) or "-"

    @admin.display(description="Edited draft")
    def edited(self, approval: Approval) -> str:
        return verbatim(approval.edited_draft and jsontext.indented(approval.edited_draft))

    @admin.display(description="Answers")
    def answered(self, approval: Approval) -> str:
        return verbatim(jsontext.indented(approval.answers) if approval.answers else None)

    @admin.display(description="Metadata")
    def attached(self, approval: Approval) -> str:
        return verbatim(jsontext.indented(approval.metadata) if approval.metadata else None)
