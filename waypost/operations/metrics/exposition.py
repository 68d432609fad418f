"""`GET /metrics`, in Prometheus's text format."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from math import inf

from django.http import HttpResponse
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from rest_framework.request import Request

from approvals import clock, rule_status
from approvals.api.base import Route
from approvals.models import NamedPolicy, Service
from approvals.problems import NotGranted
from runs.definition.outline import Kind
from runs.engine import catalog
from runs.models import EndpointTally, FlowVersion
from waypost.operations.diagnosis.causes import MOST
from waypost.operations.metrics import measures, present, tallies
from waypost.operations.metrics.measures import Measure
from waypost.operations.metrics.present import DEEPEST
from waypost.operations.metrics.tallies import Counts

Labels = tuple[str, ...]

_OF_ENDPOINTS = {
    "first_calls": "Calls that began a step.",
    "retries": "Calls that continued a step after a 503.",
    "replays": "Repeats of a finished step, answered without calling the model.",
    "conflicts": "Repeats of a step that was still running, answered with 409.",
}


class Metrics(Route):
    # Not part of the REST API.
    schema = None

    def get(self, request: Request) -> HttpResponse:
        if isinstance(self.caller, Service) or not self.caller.role:
            raise NotGranted("The metrics need the token of an operator, an auditor or an admin.")
        return HttpResponse(generate_latest(_Database()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Database(Collector):
    def collect(self) -> Iterator[Metric]:
        ever, expected = tallies.ever(), _expected()
        for measure in measures.MEASURES:
            yield _family(measure, ever, expected[measure])
        yield from _endpoints({name for name, _ in expected[measures.CALLS]})
        policies = {name: 0 for (name,) in expected[measures.REGISTERED]}
        yield from _gauges(policies | present.pending(ever))


def _expected() -> Mapping[Measure, set[Labels]]:
    """Series that are sent as 0 beforehand, since Prometheus sees no increase in a new one."""
    expected: dict[Measure, set[Labels]] = defaultdict(set)
    expected[measures.DELIVERIES] = {()}
    policies = [*NamedPolicy.objects.values_list("name", flat=True), measures.INLINE]
    for measure in (measures.REGISTERED, measures.ESCALATIONS, measures.EXPIRIES):
        expected[measure].update(product(policies))
    expected[measures.ENDED].update(product(policies, measures.APPROVAL_OUTCOMES))
    expected[measures.DECISIONS].update(product(policies, measures.VERDICTS))
    expected[measures.RULINGS].update(product(policies, measures.RULE_OUTCOMES))
    for version in FlowVersion.objects.filter(pk__in=catalog.ids()).defer("outline"):
        if version.is_endpoint:
            expected[measures.CALLS].update(product([version.name], measures.RUN_OUTCOMES[:2]))
            continue
        expected[measures.RUNS].update(product([version.name], measures.RUN_OUTCOMES))
        for node in catalog.outline(version.pk).nodes.values():
            if node.kind is Kind.LOOP:
                expected[measures.CEILINGS].add((version.name, node.name))
            if node.compensates:
                expected[measures.COMPENSATIONS].add((version.name, node.name))
    return expected


def _family(measure: Measure, ever: Counts, expected: set[Labels]) -> Metric:
    amounts = ever.by(measure, *("subject", "detail")[: len(measure.labels)])
    series = [(labels, amounts[labels]) for labels in sorted({*amounts, *expected})]
    if not measure.bounds:
        counter = CounterMetricFamily(measure.metric, measure.help, labels=measure.labels)
        for labels, amount in series:
            counter.add_metric(labels, amount.count)
        return counter
    histogram = HistogramMetricFamily(measure.metric, measure.help, labels=measure.labels)
    for labels, amount in series:
        buckets = [(floatToGoString(each), amount.within(each)) for each in (*measure.bounds, inf)]
        histogram.add_metric(labels, buckets, amount.seconds)
    return histogram


def _endpoints(deployed: set[str]) -> Iterator[Metric]:
    called = {name: EndpointTally(name) for name in deployed} | EndpointTally.objects.in_bulk()
    for column, help in _OF_ENDPOINTS.items():
        counter = CounterMetricFamily(f"waypost_endpoint_{column}_total", help, labels=["endpoint"])
        for name in sorted(called):
            counter.add_metric([name], getattr(called[name], column))
        yield counter


def _gauges(pending: Mapping[str, int]) -> Iterator[Metric]:
    now = clock.now()
    backlogs, wait = present.backlogs(now), present.longest_wait(now)
    yield _gauge("waypost_approvals_pending", "Approvals that have not ended.", "policy", pending)
    yield GaugeMetricFamily(
        "waypost_oldest_waiting_seconds",
        "The age of the oldest waiting run or pending approval, or 0.",
        wait.length.total_seconds() if wait else 0,
    )
    yield GaugeMetricFamily(
        "waypost_deliveries_pending",
        f"Decisions that Waypost is still trying to deliver, up to {DEEPEST}.",
        present.undelivered(),
    )
    yield _gauge(
        "waypost_queue_depth",
        f"Work that is due and that no worker has taken up, up to {DEEPEST}.",
        "queue",
        {each.queue: each.depth for each in backlogs},
    )
    yield _gauge(
        "waypost_queue_lag_seconds",
        "How long the oldest of that work has been due.",
        "queue",
        {each.queue: each.lag.total_seconds() for each in backlogs},
    )
    deployed = {catalog.flow(id).name: 0 for id in catalog.ids()}
    yield _gauge(
        "waypost_abandoned_threads",
        "Threads whose step timed out and has not returned.",
        "flow",
        deployed | present.abandoned_threads(now),
    )
    paused = dict.fromkeys(pending, 0) | Counter(each.name for each, _ in rule_status.paused())
    yield _gauge("waypost_rules_paused", "Rules that spot checks have paused.", "policy", paused)
    stuck = present.stuck(now)
    yield _gauge("waypost_stuck", f"Rows of the stuck panel, up to {MOST}.", "cause", stuck)


def _gauge(name: str, help: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, help, labels=[label])
    for each, value in sorted(values.items()):
        gauge.add_metric([each], value)
    return gauge
