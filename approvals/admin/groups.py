"""Groups and their members."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join

from approvals.access import groups
from approvals.admin import next_steps, people_warnings
from approvals.admin.base import signed_in
from approvals.admin.editing import EditableAdmin, RecordForm, RecordsField
from approvals.models import Group, NamedPolicy, Person


def _label(person: Person) -> str:
    notes = [note for note in (person.name, "" if person.is_active else "deactivated") if note]
    return f"{person.username} ({', '.join(notes)})" if notes else person.username


def _links(policies: list[NamedPolicy]) -> str:
    links = [
        (reverse("admin:approvals_namedpolicy_change", args=[policy.pk]), policy.name)
        for policy in policies
    ]
    return format_html_join(", ", '<a href="{}">{}</a>', links) or "None"


class _MembersField(RecordsField[Person]):
    def label_from_instance(self, obj: Person) -> str:
        return _label(obj)


class GroupForm(RecordForm[Group]):
    members = _MembersField(
        Person.objects.order_by("username"),
        required=False,
        widget=FilteredSelectMultiple("members", is_stacked=False),
        help_text="A change applies at once, also to approvals that are already waiting.",
    )

    def __init__(self, *args: Any, instance: Group | None = None, **kwargs: Any) -> None:
        if instance:
            kwargs["initial"] = {"members": list(instance.members.all())}
        super().__init__(*args, instance=instance, **kwargs)


@admin.register(Group)
class GroupAdmin(EditableAdmin[Group]):
    form = GroupForm
    fields = ["name", "members"]
    list_display = ["name", "active_members"]
    search_fields = ["name"]
    ordering = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        active = Count("members", filter=Q(members__is_active=True))
        return super().get_queryset(request).annotate(active_count=active)

    def get_fields(self, request: HttpRequest, obj: Group | None = None) -> list[Any]:
        # Django cannot show the far side of a many-to-many field as read-only.
        members = "members" if self.has_change_permission(request) else "member_list"
        return ["name", "asked_by", "owns", members] if obj else ["name", members]

    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        return [*super().get_readonly_fields(request, obj), "asked_by", "owns", "member_list"]

    @admin.display(ordering="active_count")
    def active_members(self, group: Any) -> int:
        return int(group.active_count)

    @admin.display(description="members")
    def member_list(self, group: Group) -> str:
        return "\n".join(map(_label, group.members.order_by("username")))

    @admin.display(description="asked by the policies")
    def asked_by(self, group: Group) -> str:
        return _links(next_steps.policies_asking(group))

    @admin.display(description="owns the policies")
    def owns(self, group: Group) -> str:
        return _links(next_steps.policies_owned_by(group))

    def warnings(self, record: Group) -> list[str]:
        is_named = next_steps.policies_asking(record) or next_steps.policies_owned_by(record)
        return [] if is_named else [next_steps.for_unasked_group(record)]

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        by = signed_in(request).actor
        if not change:
            groups.record_added(form.instance, by=by)
        moves = [(verb, form.instance, person) for verb, person in form.moves("members")]
        for warning in people_warnings.about_memberships(moves):
            self.message_user(request, warning, messages.WARNING)
        groups.set_members(form.instance, form.cleaned_data["members"], by=by)
