"""The page's charts. Each reads only tallies, so its cost does not grow with the decisions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from approvals.models import Status
from approvals.pages.decision_filters import NO_REASON
from waypost.operations.insights.scope import Scope
from waypost.operations.metrics import measures
from waypost.operations.metrics.measures import Amount, Measure
from waypost.operations.metrics.tallies import Counts
from waypost.operations.overview import charts
from waypost.operations.overview.charts import Bar, Columns, percentage
from waypost.operations.wording import roughly

MOST_BARS = 20

# Each outcome of a chart, as the inbox's filters name it.
_DECIDERS = {f"by_{who}": {"by": who} for who in ("rules", "people", "deadline")}
_ANSWERS = {
    "approved": {"by": "people", "status": Status.APPROVED, "edited": "false"},
    "edited": {"by": "people", "status": Status.APPROVED, "edited": "true"},
    "changes_requested": {"by": "people", "status": Status.CHANGES_REQUESTED},
    "rejected": {"by": "people", "status": Status.REJECTED},
}


@dataclass(frozen=True)
class Ranking:
    bars: list[Bar]
    # What it leaves out.
    caveat: str


@dataclass(frozen=True)
class Headline:
    name: str
    share: str
    count: int
    whole: int
    link: str


def all_of(scope: Scope) -> dict[str, object]:
    deciders = _columns(scope, measures.DECIDERS, _DECIDERS)
    answers = _columns(scope, measures.ANSWERS, _ANSWERS, as_shares=True)
    checks = _checks(scope)
    disagreed, answered = (sum(each[part] for each in checks.values()) for part in (0, 1))
    return {
        "headlines": [
            _headline("Decided by rules", deciders, "by_rules"),
            _headline("Approved with edits", answers, "edited"),
            _headline("Rejected by people", answers, "rejected"),
            Headline(
                "Spot checks that disagree",
                percentage(disagreed, answered),
                disagreed,
                answered,
                scope.link(check="disagreed"),
            ),
        ],
        "deciders": deciders,
        "answers": answers,
        "rules": _rules(scope, deciders.total if deciders else 0),
        "checks": _disagreements(scope, checks),
        "reasons": _reasons(scope, _count_of(answers, "rejected").number),
        "fields": _fields(scope),
        "reviewers": _reviewers(scope),
    }


def _columns(
    scope: Scope,
    measure: Measure,
    filters: Mapping[str, Mapping[str, str]],
    *,
    as_shares: bool = False,
) -> Columns | None:
    sums = scope.sums(measure, "start", "detail")
    return charts.columns(
        {(start, outcome): Amount(count) for start, outcome, count in sums},
        list(filters),
        scope.chosen.labels,
        lambda outcome, start: scope.link(start, **filters[outcome]),
        as_shares=as_shares,
    )


def _count_of(chart: Columns | None, outcome: str) -> charts.Count:
    found = (each for each in (chart.totals if chart else ()) if each.outcome == outcome)
    return next(found, charts.Count(outcome, 0, "", ""))


def _headline(name: str, chart: Columns | None, outcome: str) -> Headline:
    count = _count_of(chart, outcome)
    return Headline(name, count.share, count.number, chart.total if chart else 0, count.link)


def _rules(scope: Scope, decided: int) -> Ranking | None:
    return _ranking(
        [
            Bar(
                rule,
                count,
                width=count,
                link=scope.link(policy=policy, rule=rule),
                value=f"({percentage(count, decided)} of all)",
                note="" if scope.policy else policy,
            )
            for policy, rule, count in _most(scope, measures.RULES, "subject", "detail")
        ],
        full=decided,
    )


def _checks(scope: Scope) -> dict[tuple[str, str], tuple[int, int]]:
    """For each policy and rule, how many spot checks disagreed, and how many were answered."""
    agreed, disagreed = (
        {(policy, rule): count for policy, rule, count in scope.sums(each, "subject", "detail")}
        for each in (measures.AGREEMENTS, measures.DISAGREEMENTS)
    )
    return {
        key: (disagreed.get(key, 0), disagreed.get(key, 0) + agreed.get(key, 0))
        for key in disagreed | agreed
    }


def _disagreements(
    scope: Scope, checks: Mapping[tuple[str, str], tuple[int, int]]
) -> Ranking | None:
    bars = [
        Bar(
            rule,
            disagreed,
            width=100 * disagreed / answered,
            link=scope.link(policy=policy, rule=rule, check="disagreed" if disagreed else "agreed"),
            value=f"of {answered:,} disagreed ({percentage(disagreed, answered)})",
            note="" if scope.policy else policy,
        )
        for (policy, rule), (disagreed, answered) in checks.items()
    ]
    return _ranking(bars, full=100)


def _reasons(scope: Scope, rejected: int) -> Ranking | None:
    return _ranking(
        [
            Bar(
                reason or "No reason given",
                count,
                width=count,
                link=scope.link(reason=reason or NO_REASON),
                value=f"({percentage(count, rejected)})",
            )
            for reason, count in _most(scope, measures.REASONS, "detail")
        ],
        full=rejected,
    )


def _fields(scope: Scope) -> Ranking | None:
    named = scope.sums(measures.FIELDS, "detail").exclude(detail="")[: MOST_BARS + 1]
    ranking = _ranking(
        [Bar(name, count, count, scope.link(by="people", field=name)) for name, count in named]
    )
    if ranking and scope.tallies(measures.FIELDS).filter(detail="").exists():
        limit, span = measures.FIELDS.most_details, scope.chosen.period.span.code
        caveat = f"Only {limit:.0f} fields of a policy are counted each {span}, and more were"
        return replace(ranking, caveat=f"{caveat} edited. So a list may be longer than its bar.")
    return ranking


def _reviewers(scope: Scope) -> Ranking | None:
    measure = measures.REVIEWERS
    names = [name for name, _ in _most(scope, measure, "detail")]
    amounts = Counts(scope.tallies(measure).filter(detail__in=names)).by(measure, "detail")
    bars = []
    for name in names:
        amount = amounts[name,]
        mean, link = amount.seconds / amount.count, scope.link(reviewer=name)
        note, figure = f"{amount.count:,} decided", roughly(timedelta(seconds=mean))
        bars.append(Bar(name, amount.count, mean, link, "on average", note, figure))
    return _ranking(bars)


def _most(scope: Scope, measure: Measure, *parts: str) -> list[tuple[Any, ...]]:
    """One more than is shown, which tells that there are more."""
    return list(scope.sums(measure, *parts)[: MOST_BARS + 1])


def _ranking(bars: list[Bar], full: float = 0) -> Ranking | None:
    """Keeps the first bars, and scales their widths so that `full`, or else the widest, is 100."""
    if not (shown := sorted(bars[:MOST_BARS], key=lambda bar: -bar.width)):
        return None
    full = full or shown[0].width or 1
    caveat = f"These are the {MOST_BARS} with the highest counts." * (len(bars) > MOST_BARS)
    return Ranking([replace(bar, width=100 * bar.width / full) for bar in shown], caveat)
