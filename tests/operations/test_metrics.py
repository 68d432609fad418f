"""Each figure, after the thing that it counts has really happened."""

import pytest
from django.test import Client
from google.adk.agents import LlmAgent
from waypost_client.adk import scripted

from approvals.lifecycle import retrying
from approvals.notices.announcing import Occasions
from approvals.work.drainer import Drainer
from runs.engine import catalog, endpoints, mending
from runs.engine.queues import Steps
from runs.models import Run
from tests.support import cast
from tests.support.api import refusal
from tests.support.peers import status
from waypost.flow import Each, Endpoint, Fatal, Flow, Loop, Signal, Step
from waypost.operations.metrics import present


def nothing(ctx):
    pass


def fail(ctx):
    raise Fatal("Closed.")


def include(measured, expected):
    assert {key: measured.get(key) for key in expected} == expected


def test_a_caller_without_a_role_is_told_what_is_needed(shop, reviewer):
    assert refusal(Client().get("/metrics")) == (401, "unauthenticated")
    for api in (shop, reviewer):
        answer = Client().get("/metrics/", headers={"Authorization": f"Bearer {api.token}"})
        assert refusal(answer) == (403, "not_granted")
        assert "an operator, an auditor or an admin" in answer.text


def test_decisions_escalations_and_expiries_by_policy(operator, work, shop, reviewer, named_policy):
    cast.person("lead-1", "leads")
    named_policy("default", cast.policy(escalation=[("1h", "group:leads")], deadline="3h"))
    quick, slow, withdrawn, _ = (shop.register() for _ in range(4))
    shop.register(policy=cast.policy(deadline="2h", on_deadline="cancel"))
    shop.register(policy=cast.policy())
    shop.cancel(withdrawn)
    work(60)
    reviewer.vote(quick)
    work(3540)
    reviewer.vote(slow, "reject", comment="No.")
    work(7200)

    expected = {
        "approvals_registered_total default": 4,
        "approvals_ended_total cancelled default": 1,
        "approvals_ended_total expired default": 1,
        "approvals_pending default": 0,
        "approvals_pending inline": 1,
        "escalations_total default": 2,
        "escalations_total inline": 0,
        "expiries_total default": 1,
        "expiries_total inline": 1,
        "time_to_decision_seconds_bucket 60.0 approved default": 1,
        "time_to_decision_seconds_bucket 900.0 rejected default": 0,
        "time_to_decision_seconds_bucket 3600.0 rejected default": 1,
        "time_to_decision_seconds_bucket +Inf rejected default": 1,
        "time_to_decision_seconds_sum rejected default": 3600,
        "time_to_decision_seconds_count cancelled default": None,
        "oldest_waiting_seconds": 10_800,
    }
    include(operator.measures(), expected)


def test_a_delivery_counts_when_it_first_arrives(operator, work, shop, service, reviewer, receiver):
    service.acknowledges = True
    service.save()
    receiver.faults.append(status(503))
    approval = reviewer.vote(shop.register(target=receiver.target)).json()
    work()
    include(operator.measures(), {"deliveries_pending": 1, "delivery_lag_seconds_count": 0})

    work(20)
    work(600)
    retrying.send_again(operator.person, approval["id"], "It never acted.")
    work(5)
    work(5)

    assert shop.read(approval)["delivery"]["attempts"] == 3
    expected = {"delivery_lag_seconds_count": 1, "delivery_lag_seconds_sum": 20}
    include(operator.measures(), {**expected, "deliveries_pending": 0})


def test_queue_depth_is_what_is_due_up_to_a_limit(operator, work, shop, time_machine, monkeypatch):
    for deadline in ("1m", "2m", "3m", "1h"):
        shop.register(deadline=deadline)
    time_machine.shift(300)
    include(operator.measures(), {"queue_depth timers": 3, "queue_lag_seconds timers": 240})

    monkeypatch.setattr(present, "DEEPEST", 2)
    include(operator.measures(), {"queue_depth timers": 2, "queue_lag_seconds timers": 240})

    work()
    include(operator.measures(), {"queue_depth timers": 0, "queue_lag_seconds timers": 0})


def test_the_mail_queue_counts_people_with_something_to_be_told(
    operator, work, shop, settings, time_machine
):
    settings.WAYPOST_SENDS_MAIL = True
    shop.register()
    shop.register()
    Drainer(Occasions()).drain()
    time_machine.shift(600)
    assert operator.measures()["queue_depth mail"] == 1

    work()
    time_machine.shift(600)
    assert operator.measures()["queue_depth mail"] == 0


def test_steps_are_due_even_if_this_process_lacks_their_code(flows, operator):
    flows.deploy(flow := Flow("order", [Step("ship", nothing)]))
    flows.start(flow)
    catalog.install([])

    assert operator.measures()["queue_depth steps"] == 1


def test_a_runs_wait_duration_and_compensations(flows, operator, work):
    reserve = Step("reserve", nothing, compensate=nothing)
    items = Each("items", items=lambda ctx: [1, 2, 3], steps=[reserve])
    run = flows.run(Flow("order", [items, Signal("go"), Step("ship", fail)]))
    work(100)
    expected = {
        "compensations_total order reserve": 0,
        "run_duration_seconds_count order failed": 0,
    }
    include(operator.measures(), {**expected, "oldest_waiting_seconds": 100})

    flows.signal(run, "go")
    work()
    work(5)

    expected = {
        "compensations_total order reserve": 3,
        "run_duration_seconds_bucket order 60.0 failed": 0,
        "run_duration_seconds_bucket order 300.0 failed": 1,
        "run_duration_seconds_sum order failed": 100,
        "oldest_waiting_seconds": 0,
    }
    include(operator.measures(), expected)


@pytest.mark.parametrize(
    ("on_ceiling", "is_done", "outcome", "ceilings"),
    [
        ("fail", False, "failed", 1),
        ("continue", False, "completed", 1),
        ("fail", True, "completed", 0),
    ],
)
def test_loop_ceilings(flows, operator, work, on_ceiling, is_done, outcome, ceilings):
    steps = [Step("draft", nothing)]
    loop = Loop("refine", steps, max_iterations=1, until=lambda _: is_done, on_ceiling=on_ceiling)
    flows.run(Flow("reply", [loop]))
    work(5)

    expected = {f"run_duration_seconds_count reply {outcome}": 1}
    include(operator.measures(), {**expected, "loop_ceilings_total reply refine": ceilings})


@pytest.mark.parametrize("is_counted_between", [True, False])
def test_a_revived_run_counts_at_each_ending(flows, operator, work, is_counted_between):
    flows.deploy(flow := Flow("order", [Step("ship", lambda ctx: ctx.attempt > 1 or fail(ctx))]))
    run = flows.start(flow)
    Drainer(Steps()).drain()
    if is_counted_between:
        work(5)

    mending.retry_failed(operator.person, run["id"], "Mended.")
    Drainer(Steps()).drain()
    work(5)

    counts = [f"run_duration_seconds_count order {each}" for each in ("failed", "completed")]
    include(operator.measures(), dict.fromkeys(counts, 1))


def test_a_retry_leaves_no_milestone_that_the_last_release_cannot_count(flows, operator):
    run = flows.run(Flow("order", [Step("ship", fail)]))

    mending.retry_failed(operator.person, run["id"], "Mended.")

    assert {kind for kind, *_ in Run.objects.get().uncounted or ()} <= {"ended"}


def test_an_endpoints_retries_replays_and_conflicts(flows, operator, work, service):
    outages = [scripted.unavailable()]

    def script(conversation):
        if outages:
            raise outages.pop()
        return "Hi"

    def call():
        endpoints.admit(service, "draft", {"executionId": "e", "step": "s", "input": "Hi"})

    flows.deploy(Endpoint("draft", LlmAgent(name="writer", model=scripted.ScriptedModel(script))))
    assert operator.measures()["endpoint_retries_total draft"] == 0
    call()
    for _ in range(2):
        with pytest.raises(endpoints.StepInProgress):
            call()
    for _ in range(4):
        work(5)
        call()

    expected = {
        "endpoint_first_calls_total draft": 1,
        "endpoint_conflicts_total draft": 2,
        "endpoint_retries_total draft": 1,
        "endpoint_replays_total draft": 3,
        "endpoint_duration_seconds_count draft completed": 1,
        "run_duration_seconds_count draft completed": None,
    }
    include(operator.measures(), expected)
