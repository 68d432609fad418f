"""Naming a stand-in for some days, and the delegations that a person has a part in."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import clock
from approvals.access import delegating
from approvals.characters import spell_out
from approvals.models import Delegation, Person
from approvals.pages.settings.days import read_day
from approvals.problems import Invalid

_FIELD_AT = {"/delegate": "delegate", "/starts_at": "first_day", "/ends_at": "last_day"}
_MOST_YEARS_AWAY = 5


def unfinished(person: Person) -> QuerySet[Delegation]:
    """Those given and those received. Either side may end one."""
    theirs = Delegation.objects.filter(Q(person=person) | Q(delegate=person))
    return theirs.filter(ends_at__gt=clock.now()).select_related("person", "delegate")


class _PersonField(forms.ModelChoiceField[Person]):
    def label_from_instance(self, obj: Person) -> str:
        return spell_out(f"{obj.name} ({obj.username})" if obj.name else obj.username)


class AbsenceForm(forms.Form):
    first_day = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Today"}))
    last_day = forms.CharField(error_messages={"required": "Say when your last day away is."})

    def __init__(self, person: Person, data: Any = None) -> None:
        super().__init__(data)
        self.person, self.zone = person, timezone.get_current_timezone()
        self.fields["delegate"] = _PersonField(
            Person.objects.filter(is_active=True).exclude(pk=person.pk).order_by("username"),
            to_field_name="username",
            empty_label="Choose a person",
            error_messages={
                "required": "Choose who stands in for you.",
                "invalid_choice": "Choose an active person other than yourself.",
            },
        )
        for name in ("first_day", "last_day"):
            self.fields[name].widget.attrs["autocomplete"] = "off"

    def clean_first_day(self) -> date:
        return self._read(self.cleaned_data["first_day"] or "today")

    def clean_last_day(self) -> date:
        return self._read(self.cleaned_data["last_day"], self.cleaned_data.get("first_day"))

    def save(self) -> Delegation | None:
        """From the start of the first day to the end of the last. A refusal marks its field."""
        days = self.cleaned_data["first_day"], self.cleaned_data["last_day"] + timedelta(days=1)
        start, end = (datetime.combine(day, time(), self.zone).astimezone(UTC) for day in days)
        try:
            return delegating.delegate(self.person, self.cleaned_data["delegate"], start, end)
        except Invalid as problem:
            for fault in problem.faults:
                self.add_error(_FIELD_AT[fault.pointer], fault.detail)
        return None

    def _read(self, typed: str, after: date | None = None) -> date:
        today = clock.now().astimezone(self.zone).date()
        try:
            day = read_day(typed, today, after=after)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if abs(day.year - today.year) > _MOST_YEARS_AWAY:
            raise forms.ValidationError(f"Check the year: {day.year} is a long way off.")
        return day
