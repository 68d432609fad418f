"""Delegations: an admin names a stand-in for someone who could not, or ends one."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils import timezone

from approvals import clock
from approvals.access import delegating
from approvals.admin.base import RecordAdmin, signed_in
from approvals.localtime import local
from approvals.models import Delegation, Person
from approvals.problems import Invalid

_FIELDS = ("person", "delegate", "starts_at", "ends_at")


class _PersonField(forms.ModelChoiceField[Person]):
    def label_from_instance(self, obj: Person) -> str:
        return f"{obj.username} ({obj.name})" if obj.name else obj.username


def _moment_field(**options: Any) -> forms.DateTimeField:
    # Not Django's formats, which would read 01/02/2030 as January without a word.
    return forms.DateTimeField(
        input_formats=["%Y-%m-%d %H:%M"],
        widget=forms.DateTimeInput({"type": "datetime-local"}),
        error_messages={"invalid": "Write the time as 2030-01-31 17:00."},
        **options,
    )


class DelegationForm(forms.ModelForm[Delegation]):
    editor: Person

    person = _PersonField(
        Person.objects.filter(is_active=True).order_by("username"), label="Absent person"
    )
    delegate = _PersonField(
        person.queryset,
        label="Stand-in",
        help_text="Reads what the absent person is asked, and votes on their behalf.",
    )
    starts_at = _moment_field(required=False)
    ends_at = _moment_field()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        zone = timezone.get_current_timezone_name()
        self.fields["starts_at"].help_text = f"In {zone}. Blank means now."
        self.fields["ends_at"].help_text = f"In {zone}."

    def clean_delegate(self) -> Person:
        delegate: Person = self.cleaned_data["delegate"]
        if delegate == self.editor:
            raise forms.ValidationError(
                "You cannot name yourself, because no role grants a vote. "
                "The absent person can, in their settings, and so can another admin."
            )
        return delegate

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        given["starts_at"] = given["starts_at"] or clock.now()
        try:
            # The admin saves in this same transaction, so the check's locks hold until then.
            planned = delegating.plan(*(given[name] for name in _FIELDS))
        except Invalid as problem:
            for fault in problem.faults:
                self.add_error(fault.pointer.removeprefix("/"), fault.detail)
        else:
            given["starts_at"] = planned.starts_at


@admin.register(Delegation)
class DelegationAdmin(RecordAdmin[Delegation]):
    form = DelegationForm
    fields = _FIELDS
    list_display = ["__str__", "starts_at", "ends_at", "state"]
    list_select_related = ["person", "delegate"]
    search_fields = ["person__username", "person__name", "delegate__username", "delegate__name"]
    ordering = ["-ends_at"]
    actions = ["end"]

    def has_change_permission(self, request: HttpRequest, obj: Delegation | None = None) -> bool:
        """It is the record of why some votes counted. To alter one, end it and add another."""
        return False

    def has_end_permission(self, request: HttpRequest) -> bool:
        return signed_in(request).has_perm("approvals.change_delegation")

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # Django makes this class afresh for each request.
        form: Any = super().get_form(request, *args, **kwargs)
        form.editor = signed_in(request)
        return form

    def offers(self, action: str, record: Delegation) -> bool:
        return clock.now() < record.ends_at

    def state(self, delegation: Delegation) -> str:
        now = clock.now()
        if delegation.ends_at <= now:
            return "Ended"
        return "In force" if delegation.starts_at <= now else "Planned"

    def save_model(self, request: HttpRequest, obj: Delegation, form: Any, change: bool) -> None:
        delegating.save(obj, by=signed_in(request).actor)
        self._record(request, obj, "Named")

    @admin.action(description="End", permissions=["end"])
    @transaction.atomic
    def end(self, request: HttpRequest, selected: QuerySet[Delegation]) -> None:
        unfinished = list(selected.filter(ends_at__gt=clock.now()))
        if not unfinished:
            self.message_user(request, "None of these was still to end.", messages.WARNING)
            return
        for delegation in unfinished:
            self.log_change(request, delegation, "Ended.")
            self._record(request, delegation, "Removed")
        delegating.end(selected, by=signed_in(request).actor)
        count = len(unfinished)
        self.message_user(request, f"Ended {count} delegation{pluralize(count)}.")

    def _record(self, request: HttpRequest, delegation: Delegation, done: str) -> None:
        """In the absent person's history, since a delegation that never begins is not kept."""
        span = f"from {local(delegation.starts_at)} to {local(delegation.ends_at)}"
        entry = f"{done} {delegation.delegate.username} as stand-in {span}."
        self.admin_site.get_model_admin(Person).log_change(request, delegation.person, entry)
