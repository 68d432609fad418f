"""Named policies: written as YAML, tried out, and saved with a record of what changed.

None is ever deleted or renamed, because grants and flows refer to it by its name.
"""

from typing import Any
from zoneinfo import ZoneInfo

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from approvals import clock, rule_status
from approvals.admin import next_steps, paused_rules, prompts
from approvals.admin.base import RecordAdmin, signed_in
from approvals.admin.policy_form import PolicyForm, version_of
from approvals.admin.policy_preview import Preview
from approvals.admin.policy_replay import RecentReplay
from approvals.lifecycle.policy_choice import DEFAULT
from approvals.lifecycle.policy_history import changes, history, save, written
from approvals.models import Approval, Grant, GrantKind, NamedPolicy, Service, Status
from approvals.policy.definition import Policy
from approvals.policy.slips import lines_of
from approvals.policy.summary import summarise

_MOST_NUMBERED_LINES = 2000


@admin.register(NamedPolicy)
class PolicyAdmin(RecordAdmin[NamedPolicy]):
    list_display = ["name", "summary", "updated_at"]
    search_fields = ["name"]
    actions = ["resume_rules"]

    def summary(self, policy: NamedPolicy) -> str:
        return summarise(Policy.stored(policy.rules))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        unmet = _policy_grants().exclude(value__in=NamedPolicy.objects.values("name"))
        notes = {"unmet_grants": unmet.select_related("service"), "paused": rule_status.paused()}
        return super().changelist_view(request, notes)

    @admin.action(description="Resume its paused rules", permissions=["change"])
    def resume_rules(
        self, request: HttpRequest, selected: QuerySet[NamedPolicy]
    ) -> HttpResponse | None:
        stored = prompts.only_one(self, request, selected)
        return paused_rules.resume(self, request, stored) if stored else None

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        """Django's own entries each need a person, which `loadpolicies` lacks."""
        stored = self.get_object(request, object_id)
        return super().history_view(request, object_id, {"events": stored and history(stored)})

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """In place of Django's, which would hold SQLite's write lock during every preview."""
        stored = self.get_object(request, object_id) if object_id else None
        if object_id and not stored:
            raise Http404
        may_save = (self.has_change_permission if stored else self.has_add_permission)(request)
        is_post = request.method == "POST"
        if not (may_save or (stored and not is_post and self.has_view_permission(request))):
            raise PermissionDenied
        is_saving = is_post and request.POST.keys().isdisjoint({"preview", "suggested"})
        form = PolicyForm(stored, request.POST, is_saving=is_saving)
        if is_saving and form.can_be_saved and (saved := self._save(request, form)):
            return redirect("admin:approvals_namedpolicy_change", saved.pk)
        return self._editor(request, form, may_save)

    def _save(self, request: HttpRequest, form: PolicyForm) -> NamedPolicy | None:
        assert form.policy is not None
        try:
            with transaction.atomic():
                if form.stored:
                    # Read again under a lock, so that of two saves at once the second is refused.
                    form.stored = NamedPolicy.objects.select_for_update().get(pk=form.stored.pk)
                    if form.is_outdated:
                        return None
                saved = form.stored or NamedPolicy(name=form.cleaned_data["name"])
                if not save(saved, form.policy, form.typed, signed_in(request).actor):
                    self.message_user(request, "Nothing had changed.", messages.WARNING)
                    return saved
        except IntegrityError:
            form.add_error("name", "Someone has just added a policy with this name.")
            return None
        self.message_user(request, f"Saved {saved.name}. It applies to new approvals from now on.")
        return saved

    def _editor(self, request: HttpRequest, form: PolicyForm, may_save: bool) -> HttpResponse:
        stored, problem = form.stored, form.miswritten
        slips = [(slip, problem.line(slip.line)) for slip in problem.slips] if problem else []
        marks = {line: "doubtful" for caution in form.cautions for line in caution.lines}
        marks |= {slip.line: "faulty" for slip, _ in slips}
        count = min(len(lines_of(form.typed)), _MOST_NUMBERED_LINES)
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"Policy {stored.name}" if stored else "Add policy",
            "form": form,
            "may_save": may_save,
            "slips": slips,
            "lines": [marks.get(number, "") for number in range(1, count + 1)],
        }
        if form.policy:
            context["preview"] = Preview(form.policy, clock.now(), form.cleaned_data.get("sample"))
        # While someone types, the replay has a request of its own, so the preview never waits.
        if form.policy and stored and request.headers.get("HX-Trigger") != "previewer":
            context["replay"] = RecentReplay(stored.name, form.policy, may_suggest=may_save)
        if stored:
            waiting = Approval.objects.filter(policy_name=stored.name, status=Status.PENDING)
            context |= {"services": _services_of(stored.name), "waiting": waiting.count()}
        # The preview that follows the typing takes nothing from this panel.
        if stored and "HX-Request" not in request.headers:
            context["rule_statuses"] = rule_status.of_policy(stored, clock.now())
        if stored and may_save:
            context["grant_offer"] = next_steps.for_ungranted_policy(stored.name)
        if stored and form.is_outdated:
            difference = changes(written(stored), form.typed)
            context["conflict"] = {"version": version_of(stored), "difference": difference}
        calendar = form.policy.calendar if form.policy else None
        zone = calendar.timezone if calendar else timezone.get_current_timezone_name()
        with timezone.override(ZoneInfo(zone)):
            return render(request, "admin/approvals/namedpolicy/editor.html", context)


def _policy_grants() -> QuerySet[Grant]:
    return Grant.objects.filter(kind=GrantKind.POLICY)


def _services_of(name: str) -> QuerySet[Service]:
    services = Service.objects.filter(pk__in=_policy_grants().filter(value=name).values("service"))
    if name == DEFAULT:
        services |= Service.objects.exclude(pk__in=_policy_grants().values("service"))
    return services
