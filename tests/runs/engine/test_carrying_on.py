"""The process that starts a run, or finishes a step, is handed the next step without a lease."""

import threading

import pytest
from django.db import transaction

from approvals import clock
from approvals.work import leases, wakeups
from approvals.work.drainer import Drainer
from runs.engine.queues import Steps
from runs.engine.series import Series
from runs.models import StoredCheckpoint
from runs.outcomes import Failed, Report, Succeeded
from tests.support.waiting import until
from waypost.flow import Flow, Loop, Parallel, Step


def attempt(ctx):
    return ctx.attempt


THREE = Flow("three", [Step(name, attempt) for name in ("one", "two", "three")])


@pytest.fixture
def drainer(flows):
    """Not yet started, and never woken."""
    drainer = Drainer(Steps(), sweep_seconds=3600)
    wakeups.hand_to({Steps.name: drainer})
    yield drainer
    wakeups.hand_to({})


def test_each_step_runs_once_and_no_other_process_can_lease_it(drainer, flows):
    flows.deploy(THREE)
    run = flows.start(THREE)
    assert leases.acquire(Steps(), clock.now(), []).rows == []

    drainer.start()
    until(lambda: flows.read(run)["status"] == "completed")
    drainer.stop()
    drainer.join(60)

    assert flows.read(run)["state"] == {"one": 1, "two": 1, "three": 1}


def test_a_process_that_is_stopping_leaves_the_next_step_to_others(drainer, flows):
    flows.deploy(THREE)
    flows.start(THREE)
    drainer.stop()
    drainer.start()
    drainer.join(60)

    [left] = leases.acquire(Steps(), clock.now(), []).rows
    assert (left.path, left.attempts, left.crashes) == ("two", 0, 0)


def test_if_its_process_dies_another_runs_it(drainer, flows, time_machine):
    flows.deploy(THREE)
    run = flows.start(THREE)
    wakeups.hand_to({})
    time_machine.move_to(clock.now() + leases.length())

    assert flows.settle(run)["state"] == {"one": 2, "two": 1, "three": 1}


def test_the_lease_of_a_handed_step_can_be_renewed(drainer, flows, time_machine, monkeypatch):
    handed = []
    monkeypatch.setattr(drainer, "adopt", handed.append)
    flows.deploy(THREE)
    flows.start(THREE)
    time_machine.move_to(clock.now() + leases.length())

    leases.renew(Steps(), handed, clock.now())

    assert leases.acquire(Steps(), clock.now(), []).rows == []


def test_a_step_in_a_branch_does_not_begin_if_its_sibling_fails_in_the_same_batch(drainer, flows):
    branches = [[Step("pack", attempt), Step("ship", attempt)], Step("fraud", attempt)]
    flow = Flow("order", [Parallel("both", branches)])
    flows.deploy(flow)
    run = flows.start(flow)
    rows = {row.name: row for row in leases.acquire(Steps(), clock.now(), []).rows}

    packed, refused = Report(Succeeded(None)), Report(Failed("No.", fatal=True))
    with transaction.atomic():
        Steps().settle_batch([(rows["pack"], packed), (rows["fraud"], refused)])

    [ship] = [step for step in flows.read(run)["steps"] if step["name"] == "ship"]
    assert (ship["status"], ship["attempts"]) == ("cancelled", 0)


def test_a_group_is_listed_before_its_first_step(drainer, flows):
    flow = Flow("again", [Loop("loop", [Step("draft", attempt)], max_iterations=2, until=bool)])
    flows.deploy(flow)
    assert [step["name"] for step in flows.start(flow)["steps"]] == ["loop", "draft"]


def test_steps_that_were_just_handed_over_count_against_the_lane(drainer, flows, monkeypatch):
    monkeypatch.setattr(Series, "_may_go_on", lambda _: False)
    released = threading.Event()
    flow = Flow("held", [Step("one", attempt), Step("two", lambda ctx: released.wait(60))])
    flows.deploy(flow)
    flows.start(flow)
    drainer._start_adopted()
    until(drainer._finished)
    wakeups.hand_to({})
    for _ in range(Steps.lane_capacity):
        flows.start(flow)
    wakeups.hand_to({Steps.name: drainer})

    drainer.wake()
    drainer._turn()
    released.set()

    assert StoredCheckpoint.objects.exclude(lease_token=None).count() == Steps.lane_capacity


def test_what_does_not_fit_in_the_lane_waits_to_be_leased(drainer, flows):
    flows.deploy(THREE)
    for _ in range(Steps.lane_capacity + 2):
        flows.start(THREE)
    assert StoredCheckpoint.objects.filter(lease_token=None, attempts=0).count() == 2
