"""The page: how things stand now, and what happened in a period."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import dateformat, timezone
from django.views.decorators.http import require_safe

from approvals import clock
from approvals.documents import fold
from waypost.operations import frame
from waypost.operations.diagnosis.causes import MOST
from waypost.operations.metrics import measures, present, tallies
from waypost.operations.metrics.tallies import DAY, HOUR, Counts, Span
from waypost.operations.overview import charts, tables
from waypost.operations.wording import roughly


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


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    asked = fold(request.GET.get("period", "")) or "day"
    period = PERIODS.get(asked, PERIODS["day"])
    now, ever = clock.now(), tallies.ever()
    pending = present.pending(ever)
    return frame.page(
        request,
        "overview",
        "Overview",
        periods=PERIODS,
        period=period,
        day_begins=DAY.start_of(now) if period.span is DAY else None,
        is_unknown_period=asked not in PERIODS,
        waiting=sum(pending.values()),
        endpoints=tables.endpoints(ever),
        **_standing(now),
        **_history(period, pending, now),
    )


def _standing(now: datetime) -> dict[str, Any]:
    wait, stuck = present.longest_wait(now), present.stuck(now).values()
    return {
        "wait": wait and {"length": roughly(wait.length), "page": wait.page},
        "undelivered": tables.capped(present.undelivered()),
        "stuck": sum(stuck),
        "may_be_more_stuck": MOST in stuck,
        "queues": tables.queues(present.backlogs(now)),
    }


def _history(period: Period, pending: dict[str, int], now: datetime) -> dict[str, Any]:
    starts = period.span.latest(period.columns, now)
    labels = {start: period.label(start) for start in starts}
    counts = tallies.since(period.span, starts[0])
    counts.subtract(measures.REVIVED, measures.RUNS)
    approvals, runs = (
        counts.by(each, "start", "detail") for each in (measures.ENDED, measures.RUNS)
    )
    return {
        "approvals": charts.columns(approvals, measures.APPROVAL_OUTCOMES, labels),
        "decisions": _spread(counts, measures.DECISIONS),
        "policies": tables.policies(counts, pending),
        "deliveries": _spread(counts, measures.DELIVERIES),
        "runs": charts.columns(runs, measures.RUN_OUTCOMES, labels),
        "durations": _spread(counts, measures.RUNS),
        "flows": tables.flows(counts),
        "ceilings": tables.steps(counts, measures.CEILINGS, "Loop"),
        "compensations": tables.steps(counts, measures.COMPENSATIONS, "Step"),
    }


def _spread(counts: Counts, measure: measures.Measure) -> charts.Spread | None:
    return charts.spread(counts.total(measure), measure.bounds)
