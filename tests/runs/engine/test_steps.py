import asyncio
import sys
import threading
from concurrent.futures import wait
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.work import leases
from approvals.work.drainer import Drainer
from runs.engine.queues import CRASH_BUDGET, Steps
from runs.engine.series import Series
from runs.engine.steering import retry_stuck
from runs.models import StoredCheckpoint
from runs.outcomes import Report, Succeeded
from waypost.flow import Choice, Each, Fatal, Flow, Loop, Parallel, Retry, Step


def boom(ctx):
    raise RuntimeError("out of stock")


def lease():
    [row] = leases.acquire(Steps(), clock.now(), []).rows
    return row


def test_steps_see_the_input_and_earlier_results_as_plain_json(flows):
    async def total(ctx):
        return {"total": ctx.state["price"][0] * 2, "types": type(ctx.input["price"]).__name__}

    steps = [Step("price", lambda ctx: (ctx.input["price"],)), Step("total", total)]

    run = flows.run(Flow("sum", steps), {"price": 1.25})

    assert (run["status"], run["error"], run["stuck"]) == ("completed", None, None)
    assert run["state"] == {"price": [1.25], "total": {"total": 2.5, "types": "float"}}


def test_every_kind_of_group_works_from_the_database(flows):
    double = Step("double", lambda ctx: ctx.item * 2)
    add = Step("add", lambda ctx: ctx.state["double"] + ctx.state["count"])
    flow = Flow(
        "groups",
        [
            Loop(
                "loop",
                [Step("count", lambda ctx: ctx.iteration)],
                max_iterations=5,
                until=lambda ctx: ctx.state["count"] == 3,
            ),
            Each("each", lambda ctx: ctx.input, [double, add], width=2),
            Parallel("both", [Step("good", lambda ctx: 1), Step("bad", boom)], join="best_effort"),
            Choice(
                "route",
                lambda ctx: "$failed" in ctx.state["bad"],
                {True: Step("yes", lambda ctx: "y"), False: []},
            ),
        ],
    )

    state = flows.run(flow, [1, 2, 3])["state"]

    marker = {"$failed": "Step 'both/2/bad' failed: RuntimeError: out of stock"}
    assert state == {
        **{"count": 3, "loop": 3, "each": [5, 7, 9], "good": 1, "bad": marker},
        **{"both": {"good": 1, "bad": marker}, "yes": "y", "route": "y"},
    }


def test_a_retry_keeps_its_key_and_waits_its_backoff(flows):
    seen = []

    def flaky(ctx):
        seen.append((ctx.attempt, ctx.key, clock.now()))
        return "done" if ctx.attempt == 3 else boom(ctx)

    run = flows.run(Flow("flaky", [Step("call", flaky, retry=Retry(3, "1m"))]))

    attempts, keys, times = zip(*seen, strict=True)
    assert (run["status"], attempts, len(set(keys))) == ("completed", (1, 2, 3), 1)
    assert times[1] - times[0] >= timedelta(seconds=45)
    assert times[2] - times[1] >= timedelta(seconds=90)


def fatal(ctx):
    raise Fatal("No such customer.")


def nul(ctx):
    raise ValueError("a\0b\ud800")


async def never(ctx):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("function", "attempts", "cause"),
    [
        (boom, 2, "RuntimeError: out of stock"),
        (fatal, 1, "No such customer."),
        (lambda ctx: sys.exit(3), 2, "SystemExit: 3"),
        (nul, 2, "a\\0b\\ud800"),
        (lambda ctx: {1, 2}, 1, "not JSON: a set"),
        (lambda ctx: float("nan"), 1, "not JSON"),
        (lambda ctx: "x" * 300_000, 1, "ctx.save_artifact"),
        (lambda ctx: ctx.state["later"], 2, "KeyError: 'later'"),
        (never, 2, "timed out after 0.5 seconds"),
    ],
)
def test_a_bad_step_fails_alone_with_its_error_on_the_run(flows, caplog, function, attempts, cause):
    # pytest-xdist cannot carry a logged traceback that holds half a surrogate pair.
    caplog.set_level("ERROR", "runs.performing")
    bad = Flow(
        "bad", [Step("step", function, retry=Retry(2), timeout=0.5 if function is never else None)]
    )
    good = Flow("good", [Step("step", lambda ctx: 1)])
    flows.deploy(bad, good)
    failing, other = flows.start(bad), flows.start(good)

    run = flows.settle(failing)

    assert (run["status"], run["steps"][0]["attempts"]) == ("failed", attempts)
    assert cause in run["error"]
    assert flows.read(other)["status"] == "completed"


def test_a_sync_step_that_hangs_is_given_up_on_and_compensated(flows, settings):
    settings.WAYPOST_LEASE_SECONDS, release = 1, threading.Event()
    hang = Step("charge", lambda ctx: release.wait(60), timeout=0.05, compensate=lambda ctx: None)

    run = flows.run(Flow("hang", [hang]))
    release.set()

    assert (run["status"], run["compensated"]) == ("failed", ["charge"])


def test_an_artifact_passes_between_steps_and_can_be_downloaded(flows, shop):
    content = "é" * 500_000
    flow = Flow(
        "report",
        [
            Step("write", lambda ctx: ctx.save_artifact("report.txt", content)),
            Step("read", lambda ctx: len(ctx.read_artifact(ctx.state["write"]))),
        ],
    )

    run = flows.run(flow)

    reference = run["state"]["write"]
    assert (reference["name"], reference["size"], run["state"]["read"]) == (
        "report.txt",
        10**6,
        10**6,
    )
    download = shop.get(f"/runs/{run['id']}/artifacts/{reference['$artifact']}")
    assert b"".join(download.streaming_content) == content.encode()

    thief = Flow("thief", [Step("read", lambda ctx: len(ctx.read_artifact(ctx.input)))])
    for name in (reference["$artifact"], f"../{run['id']}/{reference['$artifact']}"):
        assert "FileNotFoundError" in flows.run(thief, {"$artifact": name})["error"]


def test_a_crash_costs_no_retry_and_the_frozen_attempt_changes_nothing(flows, time_machine):
    flows.deploy(flow := Flow("once", [Step("step", lambda ctx: ctx.attempt)]))
    run, frozen = flows.start(flow), lease()
    time_machine.move_to(clock.now() + leases.length())

    finished = flows.settle(run)
    Steps().settle(frozen, Report(Succeeded("late")))

    assert flows.read(run) == finished
    assert finished["state"] == {"step": 2}


@pytest.mark.parametrize("is_async", [False, True])
def test_losing_the_database_in_mid_step_costs_no_retry(flows, monkeypatch, is_async):
    def restarting(rows):
        raise OperationalError("server closed the connection unexpectedly")

    def read(ctx):
        with monkeypatch.context() as outage:
            if ctx.attempt == 1:
                outage.setattr(QuerySet, "first", restarting)
            try:
                return [ctx.state["price"], ctx.attempt]
            except Exception as error:
                raise RuntimeError("A step may wrap what it catches.") from error

    async def read_async(ctx):
        return read(ctx)

    steps = [Step("price", lambda ctx: 5), Step("read", read_async if is_async else read)]

    assert flows.run(Flow("outage", steps))["state"] == {"price": 5, "read": [5, 2]}


def test_a_database_error_of_the_steps_own_fails_it(flows):
    def query(ctx):
        raise OperationalError("The shop's database is away.")

    assert flows.run(Flow("own", [Step("query", query)]))["status"] == "failed"


def test_a_step_that_keeps_killing_its_worker_is_stuck_until_retried(flows, time_machine):
    flows.deploy(flow := Flow("deadly", [Step("step", lambda ctx: 1)]))
    run = flows.start(flow)
    for _ in range(CRASH_BUDGET + 1):
        lease()
        time_machine.move_to(clock.now() + leases.length())

    assert "worker died" in flows.settle(run)["stuck"]
    assert [retry_stuck(run["id"]), retry_stuck(run["id"])] == [True, False]
    assert flows.settle(run)["status"] == "completed"


@pytest.mark.parametrize("ending", ["settles", "loses its lease"])
def test_unwinding_waits_for_the_attempt_in_flight_and_undoes_it(flows, time_machine, ending):
    undone = []
    charge = Step("charge", boom, compensate=lambda ctx: undone.append(ctx.state.get("charge")))
    flows.deploy(flow := Flow("pay", [charge]))
    run, in_flight = flows.start(flow), lease()

    flows.cancel(run)
    assert (flows.settle(run)["status"], undone) == ("compensating", [])
    if ending == "settles":
        Steps().settle(in_flight, Report(Succeeded("ch_1")))
    else:
        time_machine.move_to(clock.now() + leases.length())

    assert flows.settle(run)["status"] == "cancelled"
    assert undone == ["ch_1" if ending == "settles" else None]


def test_a_compensation_that_keeps_failing_leaves_the_run_stuck_until_retried(flows):
    mended, nothing = [], lambda ctx: None
    flow = Flow(
        "order",
        [
            Step("reserve", nothing, compensate=nothing),
            Step(
                "charge",
                nothing,
                compensate=lambda ctx: mended or boom(ctx),
                compensation_retry=Retry(2),
            ),
            Step("ship", boom),
        ],
    )

    run = flows.run(flow)
    assert (run["status"], run["compensated"]) == ("compensating", [])
    assert run["stuck"] == "The compensation of 'charge' keeps failing: RuntimeError: out of stock"

    mended.append(True)
    retry_stuck(run["id"])
    run = flows.settle(run)
    assert (run["status"], run["compensated"], run["stuck"]) == (
        "failed",
        ["charge", "reserve"],
        None,
    )


@pytest.mark.parametrize(
    "build",
    [
        lambda count: [Step(f"s{n}", lambda ctx: 1) for n in range(count)],
        lambda count: [Each("each", list(range(count)), [Step("s", lambda ctx: 1)], width=1)],
    ],
    ids=["sequence", "each"],
)
def test_the_work_for_a_step_does_not_grow_with_the_history(flows, monkeypatch, build):
    flows.deploy(flow := Flow("long", build(40)))
    flows.start(flow)
    costs, rows_read, real = [], [], StoredCheckpoint.as_planned
    monkeypatch.setattr(
        StoredCheckpoint, "as_planned", lambda row: rows_read.append(1) or real(row)
    )
    for _ in range(38):
        row = lease()
        report = Steps().perform(row)
        rows_read.clear()
        with CaptureQueriesContext(connection) as queries:
            Steps().settle(row, report)
        costs.append((len(queries), len(rows_read)))

    assert len(set(costs[2:])) == 1
    assert costs[-1][0] <= 13


def attempted_together():
    return [(row, Steps().perform(row)) for row in leases.acquire(Steps(), clock.now(), []).rows]


@pytest.mark.parametrize("runs", [1, 5])
def test_a_batch_of_steps_is_read_in_two_statements(flows, runs):
    flows.deploy(flow := Flow("two", [Step("a", lambda ctx: ctx.input), Step("b", lambda ctx: 0)]))
    started = [flows.start(flow, number) for number in range(runs)]
    finished = attempted_together()
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        Steps().settle_batch(finished)

    assert sum(query["sql"].startswith("SELECT") for query in queries) == 2
    assert [flows.read(run)["state"] for run in started] == [{"a": n} for n in range(runs)]


def test_steps_of_one_run_in_a_batch_each_see_the_turn_before(flows):
    steps = [Step(name, lambda ctx: "done") for name in "abc"]
    flows.deploy(flow := Flow("three", [Parallel("all", steps)]))
    run = flows.start(flow)
    finished = attempted_together()
    with transaction.atomic():
        Steps().settle_batch(finished)

    endings = StoredCheckpoint.objects.filter(name__in="abc").values_list("ended", flat=True)
    assert len(set(endings)) == len(finished) == 3
    assert flows.read(run)["status"] == "completed"


def test_a_lapsed_attempt_in_a_batch_does_not_hide_a_failure_from_the_new_one(flows, time_machine):
    def refuse(ctx):
        raise Fatal("out of stock")

    charge = Step("charge", lambda ctx: "ch_1", compensate=lambda ctx: None)
    flows.deploy(flow := Flow("order", [Parallel("both", [charge, Step("reserve", refuse)])]))
    run = flows.start(flow)
    lapsed = {row.name: (row, report) for row, report in attempted_together()}
    time_machine.move_to(clock.now() + leases.length())
    new = {row.name: (row, report) for row, report in attempted_together()}
    with transaction.atomic():
        Steps().settle_batch([lapsed["charge"], new["reserve"], new["charge"]])

    ended = flows.settle(run)
    assert (ended["status"], len(ended["compensated"])) == ("failed", 1)


def test_a_step_that_cannot_be_settled_costs_the_rest_of_its_batch_nothing(flows, monkeypatch):
    ran, real = [], Steps.settle

    def raise_after_bad(queue, row, outcome, locked=None):
        real(queue, row, outcome, locked)
        if outcome.outcome == Succeeded("bad"):
            raise ZeroDivisionError

    def echo(ctx):
        ran.append(ctx.input)
        return ctx.input

    flows.deploy(flow := Flow("echo", [Step("echo", echo)]))
    runs = {each: flows.start(flow, each) for each in ("a", "b", "bad", "c")}
    monkeypatch.setattr(Steps, "settle", raise_after_bad)
    monkeypatch.setattr(Series, "_may_go_on", lambda _: False)
    # So that all four are one batch, however their threads take turns.
    monkeypatch.setattr(Drainer, "_finished", lambda self: list(wait(self._in_progress).done))
    Drainer(Steps()).drain()

    assert [name for name, run in runs.items() if flows.read(run)["status"] != "completed"] == [
        "bad"
    ]
    assert sorted(ran) == sorted(runs)
