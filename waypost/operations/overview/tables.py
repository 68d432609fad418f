"""The overview's tables. In each, the first cell names the row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from runs.models import EndpointTally
from waypost.operations.metrics import measures
from waypost.operations.metrics.measures import Amount, Measure
from waypost.operations.metrics.present import DEEPEST, Backlog
from waypost.operations.metrics.tallies import Counts
from waypost.operations.overview.charts import at_most
from waypost.operations.wording import roughly

_NOTHING = "\N{EN DASH}"


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def capped(count: int) -> str:
    return f"{count:,}{'+' * (count >= DEEPEST)}"


def policies(counts: Counts, pending: Mapping[str, int]) -> Table:
    """In each row, the first two numbers add up to the next five."""
    endings = (measures.DECISIONS, measures.RULINGS, measures.EXPIRIES, measures.ENDED)
    shown = (measures.REGISTERED, *endings, measures.ESCALATIONS)
    amounts = [counts.by(measure, "subject") for measure in shown]
    names = {name for each in amounts for (name,) in each} | {*filter(pending.get, pending)}
    rows = []
    for name in sorted(names):
        asked, decided, ruled, expired, ended, escalated = (each[name,] for each in amounts)
        waiting = pending.get(name, 0)
        # A deadline that cancels is among those that ran out of time.
        cancelled = ended.count - decided.count - ruled.count - expired.count
        numbers = (
            *(waiting + ended.count - asked.count, asked.count),
            *(decided.count, ruled.count, expired.count, cancelled, waiting, escalated.count),
        )
        rows.append([name, *(f"{each:,}" for each in numbers), _half(decided, measures.DECISIONS)])
    ends = ("By people", "By rules", "Ran out of time", "Cancelled", "Waiting now")
    headings = ("Policy", "Waiting before", "Asked", *ends, "Escalations", "People decided half in")
    return Table(headings, rows)


def flows(counts: Counts) -> Table:
    amounts = counts.by(measures.RUNS, "subject", "detail").items()
    by_flow = sorted(amounts, key=lambda each: (each[0][0], -each[1].count))
    rows = [
        [flow, outcome.replace("_", " "), f"{amount.count:,}", _half(amount, measures.RUNS)]
        for (flow, outcome), amount in by_flow
    ]
    return Table(("Flow", "Outcome", "Runs", "Half took"), rows)


def steps(counts: Counts, measure: Measure, heading: str) -> Table:
    amounts = counts.by(measure, "subject", "detail").items()
    most_first = sorted(amounts, key=lambda each: (-each[1].count, each[0]))
    rows = [[step, flow, f"{amount.count:,}"] for (flow, step), amount in most_first]
    return Table((heading, "Flow", "Times"), rows)


def endpoints(ever: Counts) -> Table:
    took, outcomes = (
        ever.by(measures.CALLS, "subject"),
        ever.by(measures.CALLS, "subject", "detail"),
    )
    rows = []
    for each in EndpointTally.objects.order_by("endpoint"):
        name, failed = each.endpoint, outcomes[each.endpoint, "failed"].count
        numbers = (each.first_calls, failed, each.retries, each.replays, each.conflicts)
        rows.append([name, *(f"{n:,}" for n in numbers), _half(took[name,], measures.CALLS)])
    headings = ("Steps", "Failed", "Retries", "Replays", "Too soon (409)", "Half took")
    return Table(("Endpoint", *headings), rows)


def queues(backlogs: Sequence[Backlog]) -> Table:
    rows = [[each.queue, capped(each.depth), roughly(each.lag)] for each in backlogs if each.depth]
    return Table(("Queue", "Due", "Oldest due for"), rows)


def _half(amount: Amount, measure: Measure) -> str:
    return at_most(amount, 0.5, measure.bounds) if amount.count else _NOTHING
