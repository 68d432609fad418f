"""A service's grants, edited on its page."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.forms import BaseInlineFormSet, ModelForm, Select, TextInput

from approvals.access import grants
from approvals.models import Grant, Service


class GrantForm(ModelForm[Grant]):
    class Meta:
        # A column's heading is no label to a screen reader.
        widgets = {
            "kind": Select({"aria-label": "Kind of grant"}),
            "value": TextInput({"aria-label": "Value of the grant", "class": "vTextField"}),
        }

    def validate_constraints(self) -> None:
        """Django 6 would compare each row with the service's stored rows, and so refuse a swap.

        The formset compares the rows with each other. Django 5.2 does not call this.
        """
        try:
            if not self.errors:
                self.instance.validate_constraints(exclude={"service"})
        except ValidationError as error:
            self.add_error(None, error)


class GrantFormSet(BaseInlineFormSet[Grant, Service, Any]):
    def add_fields(self, form: GrantForm, index: int | None) -> None:
        super().add_fields(form, index)
        if deletion := form.fields.get("DELETE"):
            deletion.widget.attrs["aria-label"] = "Take this grant away"

    def clean(self) -> None:
        """Compare the rows as they will be stored, where Django compares them as typed."""
        seen = set()
        for form in self.forms:
            if form.errors or not form.cleaned_data or form.cleaned_data["DELETE"]:
                continue
            if (grant := str(form.instance)) in seen:
                raise ValidationError(f"The grant {grant} appears twice.")
            seen.add(grant)
        grants.refuse_scim_with_more(self.instance, has_grants=bool(seen))

    def describe_change(self) -> str:
        changes = []
        for form in self.forms:
            before = _as_stored(form)
            if form.cleaned_data.get("DELETE"):
                changes += [f"removed {before}"] if before else []
            elif form.has_changed():
                after = form.instance
                changes.append(f"from {before} to {after}" if before else f"added {after}")
        return f"Grants ({', '.join(changes)})"

    def save_existing_objects(self, commit: bool = True) -> list[Grant]:
        # Swapping two policies, to change the default, would otherwise pass through a duplicate.
        # Each row that is kept is written again under its own id, and so in its own place.
        edited = [form.instance.pk for form in self.initial_forms if form.has_changed()]
        Grant.objects.filter(service=self.instance, pk__in=edited).delete()
        return super().save_existing_objects(commit)


def _as_stored(form: GrantForm) -> Grant | None:
    stored = form.initial
    return Grant(kind=stored["kind"], value=stored["value"]) if "kind" in stored else None


class GrantInline(admin.TabularInline[Grant, Service]):
    model = Grant
    form = GrantForm
    formset = GrantFormSet
    fields = ["kind", "value"]
    extra = 1
    verbose_name_plural = "grants (the first policy is the service's default)"
