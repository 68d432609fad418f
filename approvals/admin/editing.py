"""Forms that never undo what someone else did while they were open."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from approvals import jsontext
from approvals.admin.base import M, RecordAdmin
from approvals.admin.buttons import BUTTON
from approvals.models import Person

_CHANGED_MEANWHILE = (
    "Nothing was saved, because someone made a change while this page was open. "
    "Open it again, and repeat yours."
)
_UNSAVED = (
    "Nothing was done, because this page has changes that are not saved. They are kept below. "
    "Save them or undo them, and then press the button again."
)


class RecordsField(forms.ModelMultipleChoiceField[M]):
    """One side of a membership. Its changes go into the history of both sides."""

    def clean(self, value: Any) -> Any:
        try:
            return super().clean(value)
        except OverflowError:
            # SQLite's answer to an id beyond 64 bits.
            raise ValidationError("Select a valid choice.") from None


class RecordForm(forms.ModelForm[M]):
    # Names the record as the page showed it.
    shown = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.is_new = not self.instance.pk
        self.initial["shown"] = "" if self.is_new else jsontext.digest(self.stored_state())

    def stored_state(self) -> list[Any]:
        """Everything that saving this form could overwrite."""
        values = [self[name].initial for name in self.fields if name in self.initial]
        return [sorted(_ids(value)) if isinstance(value, list) else value for value in values]

    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("shown") != self.initial["shown"]:
            raise ValidationError(_CHANGED_MEANWHILE)
        if BUTTON in self.data:
            raise ValidationError(_UNSAVED)
        return super().clean()

    def describe_change(self, name: str) -> str:
        before, after = self[name].initial, self.cleaned_data[name]
        if not isinstance(self.fields[name], RecordsField):
            change = _said(after) if self.is_new else f"(from {_said(before)} to {_said(after)})"
            return f"{self[name].label} {change}"
        changes = [f"{verb} {_name(each)}" for verb, each in self.moves(name)]
        return f"{self[name].label} ({', '.join(sorted(changes))})"

    def moves(self, name: str) -> list[tuple[str, Model]]:
        """The records that were added to a `RecordsField`, and those that were removed."""
        before, after = set(self[name].initial or ()), set(self.cleaned_data[name])
        added = [("added", record) for record in after - before]
        return added + [("removed", record) for record in before - after]


def _said(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value in (None, ""):
        return "none"
    return repr(value) if isinstance(value, str) else str(value)


def _ids(records: Iterable[Model]) -> list[int]:
    return [record.pk for record in records]


def _name(record: Model) -> str:
    return str(getattr(record, "username", record))


class EditableAdmin(RecordAdmin[M]):
    # The field by which policies and the audit trail know the record. It is set once.
    permanent_name = "name"
    object_history_template = "admin/history.html"

    def get_readonly_fields(self, request: HttpRequest, obj: M | None = None) -> list[str]:
        return [self.permanent_name, *self.readonly_fields] if obj else []

    def get_fields(self, request: HttpRequest, obj: M | None = None) -> list[Any]:
        return [name for name in self.fields or () if obj or name not in self.readonly_fields]

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except IntegrityError:
            # Two forms that claim one name at the same moment both pass validation.
            self.message_user(request, _CHANGED_MEANWHILE, messages.ERROR)
            return HttpResponseRedirect(request.get_full_path())

    def page_with_edits(self, request: HttpRequest, object_id: str) -> HttpResponse | None:
        record = self.get_object(request, object_id)
        if not (record and self.has_change_permission(request, record)):
            return None
        url = reverse(
            f"admin:{self.opts.app_label}_{self.opts.model_name}_change", args=[record.pk]
        )
        # `RecordForm` refuses what a button has sent.
        page: Any = self.changeform_view(request, object_id, url)
        inlines = [each.formset for each in page.context_data["inline_admin_formsets"]]
        parts = [page.context_data["adminform"].form, *inlines]
        return page if any(part.has_changed() for part in parts) else None

    def response_add(
        self, request: HttpRequest, obj: M, post_url_continue: str | None = None
    ) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        self.warn(request, obj)
        return response

    def response_change(self, request: HttpRequest, obj: M) -> HttpResponse:
        response = super().response_change(request, obj)
        self.warn(request, obj)
        return response

    def warn(self, request: HttpRequest, record: M) -> None:
        """After saving, unless the next page is the record's own, which has its warnings."""
        if "_continue" not in request.POST:
            for warning in self.warnings(record):
                self.message_user(request, warning, messages.WARNING)

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        known_as = getattr(self.get_object(request, object_id), self.permanent_name, "")
        return super().history_view(request, object_id, {"known_as": known_as})

    def save_model(self, request: HttpRequest, obj: M, form: Any, change: bool) -> None:
        """Write only what was edited: a secret or a password may have changed since it was read."""
        edited = [field.name for field in self.opts.fields if field.name in form.changed_data]
        obj.save(update_fields=edited if change else None)

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        """Say which role, group or grant was given, where Django only names the field."""
        changes = list(map(form.describe_change, form.changed_data))
        changes += [formset.describe_change() for formset in formsets if formset.has_changed()]
        self._log_other_sides(request, form)
        if add:
            return f"Added, with {', '.join(changes)}."
        return [{"changed": {"fields": changes}}] if changes else []

    def _log_other_sides(self, request: HttpRequest, form: RecordForm[M]) -> None:
        label = "Members" if isinstance(form.instance, Person) else "Groups"
        for name in form.changed_data:
            if isinstance(form.fields[name], RecordsField):
                for verb, other in form.moves(name):
                    change = f"Changed {label} ({verb} {_name(form.instance)})."
                    self.log_beside(request, other, change)
