"""Steps that follow each other share a thread, and their turns are stored under a guard."""

import decimal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from copy import copy
from uuid import uuid4

import pytest
from django.db import OperationalError, connection, transaction
from django.db.models import F

from approvals import clock
from approvals.work import leases
from approvals.work.drainer import Drainer
from approvals.work.queues import Slot
from runs.engine import abandoned, plain_turns, reports, steering
from runs.engine.queues import Steps
from runs.models import Run, StoredCheckpoint
from runs.outcomes import Report, Succeeded
from tests.support.waiting import until
from waypost.flow import Flow, Signal, Sleep, Step

pytestmark = pytest.mark.postgres


def elsewhere(work, *arguments):
    """On a connection of its own, as another process would."""

    def run():
        try:
            return work(*arguments)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


def attempt(ctx):
    return ctx.attempt


def three(second=attempt, **options):
    steps = [Step("one", attempt), Step("two", second, **options), Step("three", attempt)]
    return Flow("three", steps)


def series_of(flows, flow):
    """Start a run, and do what its worker does before the drainer settles anything."""
    flows.deploy(flow)
    run = flows.start(flow)
    [row] = leases.acquire(Steps(), clock.now(), []).rows
    slot = Slot(row, may_be_kept=lambda: True)
    return run, slot, Steps().perform_in(slot)


def steps_of(flows, run):
    return {step["name"]: step["status"] for step in flows.read(run)["steps"]}


def test_a_run_of_plain_steps_needs_one_thread_and_no_ordinary_turn(flows):
    flow = Flow("plain", [Step(name, lambda ctx: threading.get_native_id()) for name in "abc"])

    run, slot, _ = series_of(flows, flow)

    ended = flows.read(run)
    assert (ended["status"], slot.is_settled) == ("completed", True)
    assert (list(ended["state"]), len(set(ended["state"].values()))) == (["a", "b", "c"], 1)


def test_it_stores_what_ordinary_turns_would(flows, time_machine):
    def stored(run):
        [row] = Run.objects.filter(pk=run["id"]).values()
        steps = StoredCheckpoint.objects.filter(run=run["id"]).order_by("id").values()
        own = dict.fromkeys(["id", "run_id", "key", "worked_ms"])
        return [each | own | {"result": str(each.get("result"))} for each in (row, *steps)]

    time_machine.move_to(clock.now(), tick=False)
    in_series, _, _ = series_of(flows, flow := three(lambda ctx: {'"é\0\\u0000$1': [1.5, None]}))
    in_turns = flows.start(flow)
    while rows := leases.acquire(Steps(), clock.now(), []).rows:
        Steps().settle(rows[0], Steps().perform(rows[0]))

    assert stored(in_series) == stored(in_turns)


def test_each_result_has_committed_before_the_next_step_begins(flows):
    def look(ctx):
        return elsewhere(lambda: dict(StoredCheckpoint.objects.values_list("name", "status")))

    run, _, _ = series_of(flows, three(look))

    assert flows.read(run)["state"]["two"] == {"one": "succeeded", "two": "due"}


def test_a_cancel_stops_the_run_before_its_next_step_and_the_step_is_undone(flows):
    undone = []

    def cancelled(ctx):
        elsewhere(steering.cancel, Run.objects.get().pk, "shop")
        return "ch_1"

    flow = three(cancelled, compensate=lambda ctx: undone.append(ctx.state["two"]))

    run = flows.run(flow)

    assert (run["status"], undone) == ("cancelled", ["ch_1"])
    assert "three" not in steps_of(flows, run)


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (Run, {"sequence": F("sequence") + 1}),
        (Run, {"outcome": "cancelled"}),
        (Run, {"uncounted": [["ceiling", "loop", "2030-01-01T00:00:00.000Z"]]}),
        (StoredCheckpoint, {"status": "stopping"}),
        (StoredCheckpoint, {"lease_token": None}),
    ],
    ids=["sequence", "outcome", "milestones", "status", "lease"],
)
def test_after_any_change_that_it_guards_against_nothing_is_stored(flows, model, change):
    def everything():
        steps = StoredCheckpoint.objects.order_by("id")
        return [*Run.objects.values("sequence"), *steps.values("name", "status", "ended")]

    def changed(ctx):
        (steps if model is StoredCheckpoint else Run.objects).update(**change)
        before.extend(everything())

    before, steps = [], StoredCheckpoint.objects.filter(name="two")

    _, slot, _ = series_of(flows, three(changed))

    assert (everything(), slot.row.name, slot.is_settled) == (before, "two", False)


def test_the_result_of_a_worker_that_has_lost_its_lease_is_discarded(flows, time_machine):
    def frozen(ctx):
        time_machine.move_to(clock.now() + leases.length())
        taken.extend(elsewhere(leases.acquire, Steps(), clock.now(), []).rows)
        return "late"

    taken = []
    run, slot, report = series_of(flows, three(frozen))
    Steps().settle(slot.row, report)

    assert [row.name for row in taken] == ["two"]
    assert steps_of(flows, run) == {"one": "succeeded", "two": "due"}


def test_it_does_not_wait_for_a_run_that_is_locked(flows):
    flows.deploy(flow := three())
    run = flows.start(flow)
    [row] = leases.acquire(Steps(), clock.now(), []).rows

    with transaction.atomic():
        Run.objects.select_for_update().get()
        Steps().perform_in(Slot(row, may_be_kept=lambda: True))

    assert steps_of(flows, run) == {"one": "due"}


@pytest.mark.parametrize("has_committed", [False, True])
def test_a_database_error_in_the_write_repeats_no_step(
    flows, monkeypatch, time_machine, has_committed
):
    def fails(turns):
        monkeypatch.setattr(plain_turns, "store", real)
        if has_committed:
            real(turns)
        raise OperationalError("server closed the connection unexpectedly")

    ran, real = [], plain_turns.store
    monkeypatch.setattr(plain_turns, "store", fails)
    steps = [Step(name, lambda ctx, name=name: ran.append(name)) for name in "abc"]

    run = flows.run(Flow("outage", steps))
    time_machine.move_to(clock.now() + leases.length())

    assert (flows.settle(run)["status"], ran) == ("completed", ["a", "b", "c"])
    assert plain_turns.store is real


def test_a_failure_to_report_a_stored_turn_does_not_hold_up_the_next_step(flows, monkeypatch):
    monkeypatch.setattr(reports, "attempted", lambda *_: 1 / 0)

    run, _, _ = series_of(flows, three())

    assert flows.read(run)["state"] == {"one": 1, "two": 1, "three": 1}


def test_a_later_step_that_hangs_times_out_and_its_thread_runs_nothing_more(flows, settings):
    settings.WAYPOST_LEASE_SECONDS, release, threads = 1, threading.Event(), []

    def hang(ctx):
        threads.append(threading.current_thread())
        release.wait(60)

    run, slot, report = series_of(flows, three(hang, timeout=0.05))
    [[left]] = abandoned._by_flow().values()
    release.set()
    threads[0].join(60)

    assert (slot.row.name, left.step) == ("two", "two")
    assert report.outcome.error == "It timed out after 0.05 seconds."
    assert steps_of(flows, run) == {"one": "succeeded", "two": "due"}


def test_a_step_leaves_no_context_variable_and_no_connection_to_the_next(flows):
    customer = ContextVar("customer", default=None)

    def first(ctx):
        customer.set("4711")
        with connection.cursor() as cursor:
            cursor.execute("SET application_name = 'shop'")

    def second(ctx):
        had_one = connection.connection is not None
        with connection.cursor() as cursor:
            cursor.execute("SHOW application_name")
            return [customer.get(), had_one, cursor.fetchone() == ("shop",)]

    run, _, _ = series_of(flows, Flow("clean", [Step("first", first), Step("second", second)]))

    assert flows.read(run)["state"]["second"] == [None, False, False]


def test_a_step_that_changes_how_decimals_round_changes_it_for_no_other(flows):
    """The variable holds an object that changes in place, so a copy of a context would share it."""

    def round_down(ctx):
        found, decimal.getcontext().rounding = decimal.getcontext().rounding, decimal.ROUND_DOWN
        return [found, 0.5]

    with decimal.localcontext():
        run, _, _ = series_of(flows, Flow("money", [Step(name, round_down) for name in "abc"]))
        of_the_worker = decimal.getcontext().rounding

    found = [rounding for rounding, _ in flows.read(run)["state"].values()]
    assert [*found, of_the_worker] == [decimal.ROUND_HALF_EVEN] * 4


def test_a_transaction_that_a_step_leaves_open_does_not_reach_the_next(flows):
    steps = [
        Step("careless", lambda ctx: transaction.atomic().__enter__()),
        Step("next", lambda ctx: [connection.in_atomic_block, Run.objects.count()]),
    ]

    assert flows.run(Flow("open", steps))["state"]["next"] == [False, 1]


def test_a_signal_that_came_meanwhile_is_read(flows):
    def signalled(ctx):
        elsewhere(steering.signal, Run.objects.get().pk, "go", {"key": "k", "data": 5})

    steps = [Step("one", signalled), Step("two", attempt), Signal("go"), Sleep("pause", "1d")]

    run = flows.run(Flow("early", steps))

    assert (run["status"], run["state"]["go"]) == ("waiting", 5)


def test_the_lease_of_a_later_step_is_renewed_and_a_stop_ends_the_series(flows, time_machine):
    began, release = threading.Event(), threading.Event()
    flows.deploy(flow := three(lambda ctx: began.set() or release.wait(60)))
    run, drainer = flows.start(flow), Drainer(Steps())
    drainer.start()
    assert began.wait(60)
    due_at = StoredCheckpoint.objects.get(name="two").due_at

    time_machine.move_to(clock.now() + leases.length() / 2)
    until(lambda: StoredCheckpoint.objects.get(name="two").due_at > due_at)
    drainer.stop()
    release.set()
    drainer.join(60)

    [left] = leases.acquire(Steps(), clock.now(), []).rows
    assert (left.name, left.attempts, flows.read(run)["state"]["two"]) == ("three", 0, True)


def test_a_series_gives_up_its_slot_while_other_steps_wait_for_one(flows, monkeypatch):
    monkeypatch.setattr(Steps, "lane_capacity", 1)
    ran = []
    flow = Flow("long", [Step(name, lambda ctx: ran.append(ctx.input)) for name in "abc"])
    flows.deploy(flow)
    flows.start(flow, "first")

    flows.settle(flows.start(flow, "second"))

    assert ran[:2] == ["first", "second"]


def test_one_statement_stores_the_turns_of_many_runs_and_passes_over_those_that_changed(flows):
    def plan(row):
        report = Report(Succeeded(row.run_id.hex))
        return plain_turns.plan(Steps(), row, row.run.as_planned(), row.as_planned(), report)

    flows.deploy(long := three(), short := Flow("short", [Step("one", attempt)]))
    runs = [flows.start(flow) for flow in (long, short, long, long)]
    rows = {row.run_id.hex: row for row in leases.acquire(Steps(), clock.now(), []).rows}
    turns = [plan(rows[run["id"]]) for run in runs]
    lapsed = copy(rows[runs[3]["id"]])
    lapsed.lease_token = uuid4()
    turns.append(plan(lapsed))
    flows.cancel(runs[2])

    plain_turns.store(turns)

    assert [turn.is_stored for turn in turns] == [True, True, False, True, False]
    assert [flows.read(run)["status"] for run in runs] == [
        *("running", "completed", "compensating", "running")
    ]
    for number in (0, 3):
        following = StoredCheckpoint.objects.get(pk=turns[number].following.pk)
        assert (following.run_id.hex, following.name) == (runs[number]["id"], "two")
        assert flows.read(runs[number])["state"] == {"one": runs[number]["id"]}
