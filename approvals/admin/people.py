"""People: adding them, changing their details, and letting them in or shutting them out."""

from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html_join
from django.utils.text import Truncator

from approvals.access import addresses, company_accounts, groups, people, slack_links
from approvals.admin import managed, people_warnings, prompts
from approvals.admin.base import signed_in
from approvals.admin.editing import EditableAdmin, RecordForm, RecordsField
from approvals.admin.notices import slack_link_of
from approvals.documents import fold
from approvals.localtime import local
from approvals.models import DirectoryUser, Group, Person, Role, SlackAccount
from approvals.policy.durations import spell

_LONGEST_LISTED_NAME = 60


def _linked_in_slack() -> QuerySet[SlackAccount]:
    return SlackAccount.objects.filter(user_id__isnull=False)


class _Consent(forms.BooleanField):
    def has_changed(self, initial: Any, data: Any) -> bool:
        """It is no part of the record, so the history leaves it out."""
        return False


class _GroupsField(RecordsField[Group]):
    def label_from_instance(self, obj: Group) -> str:
        return managed.label(obj)


class PersonForm(RecordForm[Person]):
    editor: Person

    groups = _GroupsField(
        Group.objects.select_related("directory_group"),
        required=False,
        widget=FilteredSelectMultiple("groups", is_stacked=False),
        help_text="They may vote on whatever is asked of these groups.",
    )

    # Shown only with a warning about the new address.
    is_address_meant = _Consent(required=False, label="Change the address anyway")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "groups" in self.fields and managed.is_anything_managed():
            self["groups"].help_text += (
                " A group that is marked SCIM or sign-in claim is managed from outside, "
                "which may undo a change that you make here."
            )

    def clean_email(self) -> str:
        email: str = fold(self.cleaned_data["email"])
        if other := Person.objects.exclude(pk=self.instance.pk).filter(email=email).first():
            raise ValidationError(f"This is already the email of {other.username}.")
        if self.instance.pk and email != self.instance.email:
            people.refuse_lockout_by_address(self.instance)
            addresses.refuse_release(self.instance)
            warnings = people_warnings.about_address(self.instance, email)
            if warnings and not self["is_address_meant"].data:
                raise ValidationError(warnings)
        return email

    def clean_role(self) -> str:
        role: str = self.cleaned_data["role"]
        if self.instance.role == Role.ADMIN and role != Role.ADMIN:
            people.refuse_lockout(self.instance, by=self.editor)
        return role


@admin.register(Person)
class PersonAdmin(EditableAdmin[Person]):
    form = PersonForm
    permanent_name = "username"
    fields = ["username", "name", "email", "role", "groups", "is_active", "last_login"]
    readonly_fields = [
        *("is_active", "last_login", "slack_link", "company_account"),
        *("directory_name", "managed_by", "groups_claim"),
    ]
    list_display = ["username", "name_and_email", "role", "member_of", "is_active"]
    list_filter = ["is_active", "role", "groups"]
    search_fields = ["username", "name", "email", "directory_user__name"]
    ordering = ["username"]
    actions = [
        "make_password_link",
        "unlink_company_account",
        "unlink_slack_account",
        "deactivate",
        "reactivate",
    ]

    class Media:
        css = {"all": ["people.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Person]:
        theirs = Prefetch("groups", Group.objects.select_related("directory_group"))
        found = super().get_queryset(request).select_related("directory_user")
        return found.prefetch_related(theirs)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        columns = list(self.list_display)
        if DirectoryUser.objects.exists():
            columns.insert(columns.index("is_active"), "managed_by")
        return columns

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # Django makes this class afresh for each request.
        form: Any = super().get_form(request, *args, **kwargs)
        form.editor = signed_in(request)
        return form

    def formfield_for_choice_field(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Most people need no role, which a row of dashes does not say."""
        if db_field.name == "role":
            kwargs["choices"] = [("", "No role (for reviewers)"), *Role.choices]
        return super().formfield_for_choice_field(db_field, request, **kwargs)

    def get_fields(self, request: HttpRequest, obj: Person | None = None) -> list[Any]:
        fields = super().get_fields(request, obj)
        if obj and (settings.WAYPOST_SLACK_BOT_TOKEN or _linked_in_slack().filter(pk=obj.pk)):
            fields.append("slack_link")
        typed = fold(request.POST.get("email", ""))
        if obj and typed not in ("", obj.email) and people_warnings.about_address(obj, typed):
            fields.insert(fields.index("email") + 1, "is_address_meant")
        if obj and managed.status(obj):
            fields[1:1] = ["directory_name", "managed_by"]
        if obj and company_accounts.are_in_use():
            fields.append("company_account")
        return [*fields, "groups_claim"] if obj and settings.WAYPOST_OIDC_GROUPS_CLAIM else fields

    def notes(self, record: Person) -> list[str]:
        return managed.about_person(record)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        applies = {
            "make_password_link": settings.WAYPOST_PASSWORD_SIGN_IN,
            "unlink_company_account": company_accounts.are_in_use(),
            "unlink_slack_account": _linked_in_slack().exists(),
        }
        actions = super().get_actions(request)
        return {name: action for name, action in actions.items() if applies.get(name, True)}

    def offers(self, action: str, record: Person) -> bool:
        if action == "unlink_company_account":
            return bool(company_accounts.links(record))
        if action == "unlink_slack_account":
            return _linked_in_slack().filter(pk=record.pk).exists()
        return record.is_active != (action == "reactivate")

    @admin.display(ordering="name")
    def name_and_email(self, person: Person) -> str:
        name = Truncator(person.name).chars(_LONGEST_LISTED_NAME)
        lines = [name, person.email]
        if (outside := self.directory_name(person)) and fold(outside) != person.email:
            lines.append(f"In the directory: {outside}")
        return format_html_join(" ", "<span>{}</span>", zip(lines))

    @admin.display(description="groups")
    def member_of(self, person: Person) -> str:
        return ", ".join(map(managed.label, person.groups.all()))

    def managed_by(self, person: Person) -> str:
        return managed.status(person)

    @admin.display(description="name in the directory")
    def directory_name(self, person: Person) -> str:
        return "".join(managed.outside_names(person))

    def groups_claim(self, person: Person) -> str:
        return managed.last_claim(person)

    def company_account(self, person: Person) -> str:
        if links := company_accounts.links(person):
            return f"Linked since {local(min(link.date_joined for link in links))}"
        return "Not linked. The first account to sign in with their email will be."

    @admin.display(description="Slack account")
    def slack_link(self, person: Person) -> str:
        return slack_link_of(person)

    def save_model(self, request: HttpRequest, obj: Person, form: Any, change: bool) -> None:
        if change:
            # Its details are stored after its groups.
            Person.objects.lock(Q(pk=obj.pk))
        else:
            obj.set_unusable_password()
            obj.save()
            people.record_added(obj, by=signed_in(request).actor)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        person, by = form.instance, signed_in(request).actor
        if change and {"name", "email"} & set(form.changed_data):
            self._warn_of(request, managed.about_people([person]))
        moves = [(verb, group, person) for verb, group in form.moves("groups")]
        self._warn_of(request, people_warnings.about_memberships(moves))
        self._warn_of(request, managed.about_moves(group for _, group, _ in moves))
        groups.set_groups(person, form.cleaned_data["groups"], by=by)
        if change:
            # Last, because a new email blocks the commit of whoever is adding them to a group.
            # If this then waited to add the same group, the two would deadlock.
            people.save_details(person, form.changed_data, by=by)

    def response_add(
        self, request: HttpRequest, obj: Person, post_url_continue: str | None = None
    ) -> HttpResponse:
        if company_accounts.are_in_use():
            # A password is then the exception, and an action makes its link.
            self.message_user(request, company_accounts.directions(obj))
            return super().response_add(request, obj, post_url_continue)
        return self._show_link(request, obj, f"Added {obj.username}")

    @admin.action(description="Make a password link", permissions=["change"])
    def make_password_link(
        self, request: HttpRequest, selected: QuerySet[Person]
    ) -> HttpResponse | None:
        if not (person := prompts.only_one(self, request, selected)):
            return None
        if not person.is_active:
            self.message_user(request, f"Reactivate {person.username} first.", messages.ERROR)
            return None
        return self._show_link(request, person, f"A password link for {person.username}")

    @admin.action(description="Unlink company account", permissions=["change"])
    def unlink_company_account(
        self, request: HttpRequest, selected: QuerySet[Person]
    ) -> HttpResponse | None:
        linked = [person for person in selected if company_accounts.links(person)]
        if linked and "confirmed" not in request.POST:
            return prompts.ask(
                self,
                request,
                linked,
                action="unlink_company_account",
                question="Unlink these people's company accounts?",
                consequences=[
                    "The next company account to sign in with their email takes their place, "
                    "with their groups and their name. If the address now belongs to someone "
                    "else, change this person's email and add a new person instead."
                ],
            )
        with transaction.atomic():
            for person in linked:
                company_accounts.unlink(person, by=signed_in(request).actor)
                self.log_change(request, person, "Unlinked their company account.")
        self._report(request, "Unlinked", linked)
        return None

    @admin.action(description="Unlink Slack account", permissions=["change"])
    def unlink_slack_account(
        self, request: HttpRequest, selected: QuerySet[Person]
    ) -> HttpResponse | None:
        linked = list(selected.filter(slack_account__user_id__isnull=False))
        if linked and "confirmed" not in request.POST:
            return prompts.ask(
                self,
                request,
                linked,
                action="unlink_slack_account",
                question="Unlink these people's Slack accounts?",
                consequences=[
                    "At their next notice or click, the Slack account that then has their email "
                    "is linked, and can vote as them. That may be the same account. To stop "
                    "someone from voting, deactivate them instead."
                ],
            )
        with transaction.atomic():
            Person.objects.lock(Q(pk__in=[person.pk for person in linked]))
            for person in linked:
                slack_links.unlink(person, by=signed_in(request).actor)
                self.log_change(request, person, "Unlinked their Slack account.")
        self._report(request, "Unlinked", linked)
        return None

    @admin.action(description="Deactivate", permissions=["change"])
    def deactivate(self, request: HttpRequest, selected: QuerySet[Person]) -> HttpResponse | None:
        active = list(selected.filter(is_active=True))
        if active and "confirmed" not in request.POST:
            return prompts.ask(
                self,
                request,
                active,
                action="deactivate",
                question="Deactivate these people?",
                consequences=[
                    "They are signed out at once, their tokens are revoked for good, and their "
                    "delegations end. Their history and their votes stay.",
                    *people_warnings.about_deactivation(active),
                    *managed.about_people(active),
                ],
            )
        try:
            with transaction.atomic():
                people.refuse_lockout(*active, by=signed_in(request))
                for person in active:
                    people.deactivate(person, by=signed_in(request).actor)
                    self.log_change(request, person, "Deactivated.")
        except ValidationError as error:
            self.message_user(request, f"Nobody was deactivated. {error.message}", messages.ERROR)
        else:
            self._report(request, "Deactivated", active)
        return None

    @admin.action(description="Reactivate", permissions=["change"])
    @transaction.atomic
    def reactivate(self, request: HttpRequest, selected: QuerySet[Person]) -> None:
        undone = managed.about_people(selected.filter(is_active=False))
        inactive = Person.objects.lock(Q(pk__in=selected.values("pk"), is_active=False))
        for person in inactive:
            people.reactivate(person, by=signed_in(request).actor)
            self.log_change(request, person, "Reactivated.")
        self._report(request, "Reactivated", inactive)
        self._warn_of(request, undone)

    def _warn_of(self, request: HttpRequest, warnings: list[str]) -> None:
        for warning in warnings:
            self.message_user(request, warning, messages.WARNING)

    def _report(self, request: HttpRequest, done: str, changed: list[Person]) -> None:
        if changed:
            self.message_user(request, f"{done} {', '.join(each.username for each in changed)}.")
        else:
            self.message_user(request, "Nobody needed this change.", messages.WARNING)

    def _show_link(self, request: HttpRequest, person: Person, title: str) -> HttpResponse:
        self.log_change(request, person, "Made a password link.")
        link = people.make_password_link(person, by=signed_in(request).actor)
        lifetime = spell(timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT))
        return prompts.show_once(
            self,
            request,
            person,
            title=title,
            secrets={"Password link": link},
            note=f"Send it to them privately. It sets their password once, within {lifetime}.",
        )
