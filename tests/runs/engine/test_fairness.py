"""Services take turns when steps, waits, timers or deliveries have to queue."""

from collections import Counter
from copy import copy
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection

from approvals import clock
from approvals.access import grants
from approvals.delivery.outbox import Outbox
from approvals.lifecycle.timers import Timers
from approvals.work import leases, lines
from approvals.work.drainer import Drainer
from runs.engine.queues import Steps, Waits
from runs.models import StoredCheckpoint
from tests.support import cast
from tests.support.costs import effort_of
from tests.support.flows import Flows
from waypost.flow import Approval, Flow, Sleep, Step

WORK, MORE_WORK = (Flow(name, [Step("step", bool)]) for name in ("work", "more"))
NAP = Flow("nap", [Sleep("nap", "1m")])
ASK = Flow("ask", [Approval("review", deadline="1m")])


@pytest.fixture
def other(flows, time_machine):
    """A second service, with the same flows."""
    service = grants.add_service("billing", [], inline_policies=True)
    other = Flows(service, cast.api_of(service), time_machine)
    for each in (flows, other):
        each.deploy(WORK, MORE_WORK, NAP, ASK)
    return other


def narrowed(kind, capacity, lane_capacity=0):
    return type("Narrow", (kind,), {"capacity": capacity, "lane_capacity": lane_capacity})()


def next_batch(queue, in_progress=()):
    return leases.acquire(queue, clock.now(), in_progress, is_behind=True).rows


@pytest.mark.parametrize("flow", [WORK, MORE_WORK], ids=["the same flow", "another flow"])
def test_the_next_free_slot_goes_to_the_service_that_has_none(flows, other, flow):
    queue = narrowed(Steps, 3, 3)
    for _ in range(6):
        flows.start(WORK)
    running = next_batch(queue)
    late = other.start(flow)

    assert next_batch(queue, running) == []
    assert [row.run_id.hex for row in next_batch(queue, running[1:])] == [late["id"]]


def test_a_drainer_that_is_behind_takes_turns_and_does_everything(flows, other, monkeypatch):
    order = []
    monkeypatch.setattr(Steps, "load", lambda queue, row: order.append(row.service_id))
    for each in [flows] * 8 + [other]:
        each.start(WORK)

    Drainer(narrowed(Steps, 2, 2)).drain()

    assert len(order) == 9
    assert other.service.pk in order[:4]


def test_rows_of_an_earlier_release_have_their_turn(flows, other):
    for _ in range(3):
        flows.start(WORK)
    StoredCheckpoint.objects.filter(run=other.start(WORK)["id"]).update(service_id=0)

    taken = next_batch(narrowed(Steps, 2, 2))

    assert {row.run.service_id for row in taken} == {flows.service.pk, other.service.pk}


@pytest.mark.parametrize(("kind", "flow"), [(Waits, NAP), (Timers, ASK), (Outbox, ASK)])
def test_a_burst_of_one_service_leaves_half_a_batch_to_another(
    flows, other, time_machine, kind, flow
):
    for each in [flows] * 5 + [other] * 3:
        each.start(flow)
        Drainer(Steps()).drain()
    time_machine.move_to(clock.now() + timedelta(seconds=61))
    if kind is Outbox:
        Drainer(Timers()).drain()

    taken = next_batch(narrowed(kind, 4, 4))

    assert Counter(row.service_id for row in taken) == {flows.service.pk: 2, other.service.pk: 2}


def test_a_long_backlog_makes_leasing_no_dearer(flows, other):
    if connection.vendor == "postgresql":
        # The index entries of rows that earlier tests deleted would be counted too.
        connection.cursor().execute("TRUNCATE runs_storedcheckpoint CASCADE")
    queue = narrowed(Steps, 4, 2)
    for _ in range(3):
        flows.start(WORK)
    full_lane = next_batch(queue)
    waiting = StoredCheckpoint.objects.get(lease_token=None)

    def effort():
        for _ in range(2):
            other.start(MORE_WORK)
        taken = []
        effort = effort_of(lambda: taken.extend(next_batch(queue, full_lane)), StoredCheckpoint)
        assert [row.service_id for row in taken] == [other.service.pk] * 2
        return effort

    with_few = effort()
    if connection.vendor == "postgresql":
        # As autovacuum may at any time. After a few uses, the plan for a small table is kept.
        # Runs too: autovacuum cannot see this test's, and would tell the planner there are none.
        connection.cursor().execute("ANALYZE runs_storedcheckpoint, runs_run")
        for _ in range(10):
            lines.with_due_rows(queue, clock.now())
    backlog = [copy(waiting) for _ in range(2000)]
    for row in backlog:
        row.pk, row.path, row.due_at = None, uuid4().hex, row.due_at - timedelta(hours=1)
    StoredCheckpoint.objects.bulk_create(backlog)
    if connection.vendor == "postgresql":
        # A server's connection does this as it is used, which a test's is not.
        connection.cursor().execute("DISCARD PLANS")

    # Plans vary with the statistics. To read the backlog once costs 2,000, or 600 on SQLite.
    assert 0 < effort() <= 2 * with_few + 200
