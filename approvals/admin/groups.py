"""Groups and their members."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join

from approvals.access import groups
from approvals.admin import managed, next_steps, people_warnings
from approvals.admin.base import signed_in
from approvals.admin.editing import EditableAdmin, RecordForm, RecordsField
from approvals.directory import mappings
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


class _MappingField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Here, so that a browser's line endings do not count as a change."""
        try:
            return mappings.read(value or "")
        except ValueError as error:
            raise ValidationError(str(error)) from None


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
    search_fields = ["name", "directory_group__name", "provider_groups"]
    ordering = ["name"]

    class Media:
        css = {"all": ["people.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        active = Count("members", filter=Q(members__is_active=True))
        found = super().get_queryset(request).select_related("directory_group")
        return found.annotate(active_count=active)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        if managed.is_anything_managed():
            return ["name", "directory_name", "managed_by", "active_members"]
        return list(self.list_display)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "provider_groups":
            kwargs |= {
                "form_class": _MappingField,
                "widget": forms.Textarea({"rows": 3, "class": "vLargeTextField"}),
                "help_text": "To have the groups claim manage this group, give the provider's "
                "names or ids, one on each line. Okta sends names, and Entra sends object ids. "
                "Whoever signs in with any of them is put in this group, and whoever signs in "
                "with none is taken out. Leave it empty to manage the members here.",
            }
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_fields(self, request: HttpRequest, obj: Group | None = None) -> list[Any]:
        # Django cannot show the far side of a many-to-many field as read-only.
        members = "members" if self.has_change_permission(request) else "member_list"
        may_follow = settings.WAYPOST_OIDC_GROUPS_CLAIM
        if not obj:
            return ["name", "provider_groups", members] if may_follow else ["name", members]
        outside = ["managed_by"] if managed.status(obj) else []
        if mappings.record_of(obj) and not mappings.follows_claim(obj):
            outside.insert(0, "directory_name")
        if obj.provider_groups or (may_follow and not mappings.is_managed_by_scim(obj)):
            outside.append("provider_groups")
        return ["name", *outside, "asked_by", "owns", members]

    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        shown = ["directory_name", "managed_by", "asked_by", "owns", "member_list"]
        return [*super().get_readonly_fields(request, obj), *shown]

    @admin.display(description="name in the directory")
    def directory_name(self, group: Group) -> str:
        return format_html_join(" ", "<span>{}</span>", zip(managed.outside_names(group)))

    def managed_by(self, group: Group) -> str:
        return managed.status(group)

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
        warnings = [] if is_named else [next_steps.for_unasked_group(record)]
        return warnings + managed.about_unused_mapping(record)

    def notes(self, record: Group) -> list[str]:
        return [note] if (note := managed.about_members(record)) else []

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        by = signed_in(request).actor
        if not change:
            groups.record_added(form.instance, by=by)
        if "provider_groups" in form.changed_data:
            mappings.record_change(form.instance, form.initial.get("provider_groups", ""), by=by)
        moves = [(verb, form.instance, person) for verb, person in form.moves("members")]
        undone = managed.about_moves(group for _, group, _ in moves)
        for warning in people_warnings.about_memberships(moves) + undone:
            self.message_user(request, warning, messages.WARNING)
        groups.set_members(form.instance, form.cleaned_data["members"], by=by)
