"""The page: how things stand now, and what happened in a period."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from approvals import clock
from waypost.operations import frame
from waypost.operations.diagnosis.causes import MOST
from waypost.operations.metrics import measures, present, tallies
from waypost.operations.metrics.tallies import Counts
from waypost.operations.overview import charts, periods, tables
from waypost.operations.overview.periods import Choice
from waypost.operations.wording import roughly


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    now, ever = clock.now(), tallies.ever()
    chosen = periods.choose(request.GET, "day", now)
    pending = present.pending(ever)
    return frame.page(
        request,
        "overview",
        "Overview",
        chosen=chosen,
        waiting=sum(pending.values()),
        endpoints=tables.endpoints(ever),
        **_standing(now),
        **_history(chosen, pending),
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


def _history(chosen: Choice, pending: dict[str, int]) -> dict[str, Any]:
    counts, labels = tallies.since(chosen.period.span, chosen.start), chosen.labels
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
