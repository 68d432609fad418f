"""What every page of the admin shares: no deletion, and no trust in the query string."""

import re
from contextlib import suppress
from typing import Any, TypeVar

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import lookup_spawns_duplicates
from django.core.exceptions import BadRequest, ValidationError
from django.core.validators import ProhibitNullCharactersValidator
from django.db.models import ForeignKey, Model, Q, QuerySet, UUIDField
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.text import capfirst

from approvals import search
from approvals.admin import buttons
from approvals.models import Person

M = TypeVar("M", bound=Model)

_FILTER_TESTS = ("exact", "id__exact", "isnull", "isempty")
# A choice, or an id small enough for the database to compare.
_FILTER_VALUE = re.compile(r"[A-Za-z_]*|[0-9]{1,18}")
# As long as the longest title. SQLite refuses a query with a thousand terms.
_LONGEST_SEARCH = 500


class RecordAdmin(admin.ModelAdmin[M]):
    change_form_template = "admin/record.html"
    view_on_site = False
    # Counting a whole table for every filter and search is slow once it is large.
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        """The audit trail and approvals in flight refer to these records."""
        return False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Only the filters on the page. Django would also allow `?webhook_secret__startswith=`."""
        fields = [each[0] if isinstance(each, tuple) else each for each in self.list_filter]
        offered = [f"{field}__{test}" for field in fields for test in _FILTER_TESTS]
        return lookup in offered and bool(_FILTER_VALUE.fullmatch(value))

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: str | None = None
    ) -> M | None:
        # PostgreSQL raises an error where a text key is compared with NUL, and SQLite where a key
        # that is also a foreign key is compared with a number beyond 64 bits.
        if "\0" not in object_id:
            with suppress(OverflowError):
                return super().get_object(request, object_id, from_field)
        return None

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[M], search_term: str
    ) -> tuple[QuerySet[M], bool]:
        """As in the inbox: without regard to accents or the `#` of `#1042`, and by a link."""
        words = search_term[:_LONGEST_SEARCH].replace("\0", " ")
        columns = self.get_search_fields(request)
        if not (columns and words.strip()):
            return queryset, False
        wanted = search.matching(words, *columns)
        if isinstance(self._id_field, UUIDField) and (id := search.id_in(words)):
            wanted |= Q(pk=id)
        may_repeat = any(lookup_spawns_duplicates(self.opts, column) for column in columns)
        return queryset.filter(wanted), may_repeat

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if buttons.BUTTON in request.POST and (page := buttons.press(self.admin_site, request)):
            return page
        title = {"title": capfirst(self.opts.verbose_name_plural)}
        return super().changelist_view(request, title | (extra_context or {}))

    def page_with_edits(self, request: HttpRequest, object_id: str) -> HttpResponse | None:
        """The record's page as it was posted, if that is not what is stored. Nothing is saved."""
        return None

    def response_action(
        self, request: HttpRequest, *args: Any, **kwargs: Any
    ) -> HttpResponse | None:
        try:
            for selected in request.POST.getlist(ACTION_CHECKBOX_NAME):
                ProhibitNullCharactersValidator()(selected)
                self._id_field.run_validators(self._id_field.to_python(selected))
        except ValidationError:
            raise BadRequest("A selected id is not valid.") from None
        return super().response_action(request, *args, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Offer the list's actions on the record's own page too."""
        record = context["original"]
        context["record_actions"] = [
            (name, label)
            for name, label in self.get_action_choices(request, default_choices=[])
            if record and self.offers(name, record)
        ]
        if record and self.has_change_permission(request, record):
            context["record_warnings"] = self.warnings(record)
            context["record_notes"] = self.notes(record)
        return super().render_change_form(request, context, *args, **kwargs)

    def offers(self, action: str, record: M) -> bool:
        return True

    def warnings(self, record: M) -> list[str]:
        """What keeps the record from working, for those who can change it."""
        return []

    def notes(self, record: M) -> list[str]:
        """What to know before changing the record. Unlike a warning, it is not repeated after."""
        return []

    def log_beside(self, request: HttpRequest, other: Model, message: str) -> None:
        """In the history of a record of another kind."""
        self.admin_site.get_model_admin(type(other)).log_change(request, other, message)

    def name_of(self, record: M) -> str:
        """How a question before an action names the record."""
        return full_name(record) if isinstance(record, Person) else str(record)

    @property
    def _id_field(self) -> Any:
        key = self.opts.pk
        return key.target_field if isinstance(key, ForeignKey) else key


class ReadOnlyAdmin(RecordAdmin[M]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False


def signed_in(request: HttpRequest) -> Person:
    assert isinstance(request.user, Person)
    return request.user


def full_name(person: Person) -> str:
    """With the username, because two people may share a name."""
    return f"{person.name} ({person.username})" if person.name else person.username


def verbatim(text: str | None) -> str:
    """Text as it was written, with its spaces and lines, and never as markup."""
    return format_html('<pre class="verbatim">{}</pre>', text) if text else "-"
