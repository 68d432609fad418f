"""A person's time zone, and which notices they get, and where."""

from functools import cache, cached_property
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.conf import settings

from approvals.models import NoticesBy, Person, SlackAccount
from approvals.policy.calendars import read_zone

# The rest, such as EST5EDT and Etc/GMT+1, are old names that mislead.
_REGIONS = (
    *("Africa", "America", "Antarctica", "Arctic", "Asia"),
    *("Atlantic", "Australia", "Europe", "Indian", "Pacific"),
)
_MAIL = {
    "mail_when_asked": ("When I am asked", "Also when a request is escalated or handed to me."),
    "mail_reminders": ("Reminders", "While a request still waits for me, if its policy reminds."),
    "mail_when_ended": ("When it ends without me", "Someone else decided, or time ran out."),
}


@cache
def _zones_by_region() -> dict[str, list[tuple[str, str]]]:
    """Labelled by city, so that typing its first letters finds it in the list."""
    regions: dict[str, list[tuple[str, str]]] = {region: [] for region in _REGIONS}
    for zone in available_timezones():
        region, *places = zone.replace("_", " ").split("/")
        if region in regions:
            regions[region].append((zone, ", ".join(reversed(places))))
    return {region: sorted(zones, key=lambda zone: zone[1]) for region, zones in regions.items()}


class PreferencesForm(forms.Form):
    time_zone = forms.CharField(required=False, widget=forms.Select)

    def __init__(self, person: Person, data: Any = None) -> None:
        stored = {name: getattr(person, name) for name in ("time_zone", "notices_by", *_MAIL)}
        super().__init__(data, initial=stored)
        self.person = person
        choices: list[Any] = [("", "Automatic"), ("UTC", "UTC")]
        if person.time_zone.partition("/")[0] not in ("", "UTC", *_REGIONS):
            choices.append((person.time_zone, person.time_zone))
        self.fields["time_zone"].widget.choices = [*choices, *_zones_by_region().items()]
        for name, (label, hint) in _MAIL.items():
            self.fields[name] = forms.BooleanField(required=False, label=label, help_text=hint)
        self.has_slack = bool(settings.WAYPOST_SLACK_BOT_TOKEN)
        if self.has_slack and settings.WAYPOST_SENDS_MAIL:
            self.fields["mail_when_ended"].help_text += " This comes only by mail."
            self.fields["notices_by"] = forms.ChoiceField(
                choices=NoticesBy.choices, required=False, widget=forms.RadioSelect
            )
        elif self.has_slack:
            # Only mail tells of an ending. The choice is kept for when there is mail.
            self.fields["mail_when_ended"].widget = forms.HiddenInput()

    @property
    def mail_choices(self) -> list[forms.BoundField]:
        return [self[name] for name in _MAIL if not self[name].is_hidden]

    @cached_property
    def slack_account(self) -> SlackAccount:
        return SlackAccount.objects.filter(person=self.person).first() or SlackAccount()

    @property
    def slack_obstacle(self) -> str:
        """It is stored in words for an admin."""
        return (self.slack_account.obstacle or "").replace("this person's", "your")

    def clean_time_zone(self) -> str:
        typed = self.cleaned_data["time_zone"]
        try:
            return read_zone(typed) if typed else ""
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def save(self) -> None:
        chosen = dict(self.cleaned_data)
        # A page that did not offer the choice sends none.
        if not chosen.get("notices_by"):
            chosen.pop("notices_by", None)
        # These columns alone, so as not to undo what an admin has just changed.
        Person.objects.filter(pk=self.person.pk).update(**chosen)
