"""`since` and `until`, as the audit trail, the data set and replay take them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from approvals import clock
from approvals.dates import read_date
from approvals.policy.durations import read_deadline, read_seconds

_WITHOUT_A_ZONE = r"[\d-]{10}.[\d:.]+"
# Every number has a unit, so that neither `2030` nor `1 May 2030` is taken for one.
_HOW_LONG_AGO = re.compile(
    r"((?:pt?)?(?:\d+(?:\.\d+)? *(?:[smhdwy]|dt|(?:sec|min|hour|hr|day|week|month|year)[a-z]*)"
    r"[ ,]*)+)(?:ago)?",
    re.IGNORECASE,
)


class MomentField(forms.CharField):
    """A day or a time, in the reader's zone unless it names one. A command's zone is UTC.

    A duration, such as `30d`, means that long ago.
    """

    def __init__(self, *, takes_in_the_day: bool = False) -> None:
        hint = forms.TextInput({"placeholder": "2030-01-31"})
        super().__init__(required=False, max_length=100, widget=hint)
        self._shift = timedelta(days=takes_in_the_day)

    def clean(self, value: Any) -> datetime | None:
        if not (typed := super().clean(value)):
            return None
        try:
            moment = self._read(typed).astimezone(UTC)
            # The name of a download needs its day, or the day before, in the reader's zone.
            timezone.localdate(moment - timedelta.resolution)
            return moment
        except OverflowError:
            raise forms.ValidationError("That is too far from today.") from None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def _read(self, typed: str) -> datetime:
        zone = timezone.get_current_timezone()
        if found := _HOW_LONG_AGO.fullmatch(typed):
            return clock.now() - timedelta(seconds=read_seconds(found[1]))
        if not re.match(r"\d{4}-\d\d-\d\d[Tt ]\d", typed):
            return datetime.fromisoformat(read_date(typed)).replace(tzinfo=zone) + self._shift
        is_local = re.fullmatch(_WITHOUT_A_ZONE, typed)
        moment = read_deadline(f"{typed}Z" if is_local else typed)
        assert isinstance(moment, datetime)
        return moment.replace(tzinfo=zone) if is_local else moment


class Period(forms.Form):
    since = MomentField()
    until = MomentField(takes_in_the_day=True)

    def clean(self) -> None:
        since, until = (self.cleaned_data.get(name) for name in ("since", "until"))
        if since and until and until <= since:
            self.add_error("until", "Must be later than the start.")

    def period(self) -> str:
        """For the name of a file: the first day, if one was given, and the last."""
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        last = timezone.localdate(until - timedelta.resolution if until else None)
        if since:
            return f"{timezone.localdate(since)}-to-{last}"
        return f"to-{last}" if until else str(last)
