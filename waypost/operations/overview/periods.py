"""The lengths of time that charts are drawn for, and the reader's choice among them."""

from dataclasses import dataclass
from datetime import datetime

from django.http import QueryDict
from django.utils import dateformat, timezone

from approvals.documents import fold
from waypost.operations.metrics.tallies import DAY, HOUR, Span


@dataclass(frozen=True)
class Period:
    name: str
    span: Span
    columns: int
    date_format: str

    def label(self, start: datetime) -> str:
        """A day's tally is not of the reader's day, so it takes the date that it overlaps most."""
        moment = start + DAY.length / 2 if self.span is DAY else start
        return dateformat.format(timezone.localtime(moment), self.date_format)


PERIODS = {
    "day": Period("24 hours", HOUR, 24, "H:i"),
    "week": Period("7 days", DAY, 7, "D j"),
    "month": Period("30 days", DAY, 30, "j M"),
}


@dataclass(frozen=True)
class Choice:
    code: str
    # Whether the address named a period that there is not.
    is_fallback: bool
    now: datetime

    periods = PERIODS

    @property
    def period(self) -> Period:
        return PERIODS[self.code]

    @property
    def labels(self) -> dict[datetime, str]:
        """By the start of each column."""
        starts = self.period.span.latest(self.period.columns, self.now)
        return {start: self.period.label(start) for start in starts}

    @property
    def start(self) -> datetime:
        return (
            self.period.span.start_of(self.now)
            - (self.period.columns - 1) * self.period.span.length
        )

    @property
    def day_begins(self) -> datetime | None:
        return DAY.start_of(self.now) if self.period.span is DAY else None


def choose(query: QueryDict, default: str, now: datetime) -> Choice:
    asked = fold(query.get("period", "")) or default
    return Choice(asked if asked in PERIODS else default, asked not in PERIODS, now)
