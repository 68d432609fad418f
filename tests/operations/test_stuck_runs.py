import pytest

from approvals import clock
from approvals.access import people
from approvals.files import storage
from approvals.models import Event
from approvals.problems import Invalid, NotEligible, Unavailable
from approvals.work import leases
from runs.engine import catalog, mending, troubles
from runs.engine.queues import CRASH_BUDGET, Steps
from runs.models import Run
from waypost.flow import Approval, Each, Fatal, Flow, Loop, Parallel, Retry, Signal, Step
from waypost.operations.diagnosis import CAUSES


class Shop:
    """Steps that record their calls, and fail while they are broken."""

    def __init__(self):
        self.calls, self.broken = [], set()

    def action(self, name):
        def act(ctx):
            self.calls.append((name, ctx.key))
            if name in self.broken:
                raise Fatal(f"{name} is down")

        return act

    def step(self, name, undo=None, **options):
        if undo:
            options.update(compensate=self.action(undo), compensation_retry=Retry(1))
        return Step(name, self.action(name), **options)

    @property
    def names(self):
        return [name for name, _ in self.calls]


@pytest.fixture
def store():
    return Shop()


def audited(run):
    events = Event.objects.filter(run_id=run["id"])
    assert {(each.actor["id"], each.data["comment"]) for each in events} <= {
        ("operator-1", "Mended the cause.")
    }
    return [event.type for event in events]


@pytest.mark.parametrize(
    ("button", "ending", "calls"),
    [("Retry", "completed", ["charge"]), ("Cancel the run", "cancelled", ["refund"])],
)
def test_a_step_that_kills_its_workers(
    flows, operator, work, store, time_machine, button, ending, calls
):
    flows.deploy(flow := Flow("pay", [store.step("charge", undo="refund")]))
    run = flows.start(flow)
    for _ in range(CRASH_BUDGET + 1):
        leases.acquire(Steps(), clock.now(), [])
        time_machine.shift(leases.length())
    work()
    assert operator.sees() == {"step_crashing": [run["id"]]}

    operator.presses("step_crashing", button)

    assert (flows.settle(run)["status"], store.names) == (ending, calls)
    assert (operator.sees(), len(audited(run))) == ({}, 1)


def test_a_step_that_cannot_be_recorded(flows, operator, work, store, monkeypatch):
    flows.deploy(flow := Flow("pay", [store.step("charge")]))
    run = flows.start(flow)
    with monkeypatch.context() as fault:
        fault.setattr("runs.engine.attempt_log.note_ending", lambda *_: 1 / 0)
        work()
    assert operator.sees() == {"step_unrecorded": [run["id"]]}

    operator.presses("step_unrecorded", "Retry")

    assert (flows.settle(run)["status"], operator.sees()) == ("completed", {})


def test_a_fix_is_refused_if_its_operator_was_deactivated_meanwhile(flows, operator):
    run = flows.run(Flow("wait", [Signal("go")]))
    people.deactivate(operator.person)

    with pytest.raises(NotEligible):
        mending.cancel(operator.person, run["id"], "Not needed.")

    assert flows.read(run)["status"] == "waiting"


@pytest.fixture
def order(store):
    steps = [store.step("reserve", undo="release"), store.step("charge", undo="refund")]
    return Flow("order", [*steps, store.step("ship")])


def test_a_compensation_is_retried(flows, operator, work, store, order):
    store.broken = {"ship", "refund"}
    run = flows.run(order)
    assert operator.sees() == {"compensation_failing": [run["id"]]}
    assert "Undoing charge: refund is down" in operator.reads("compensation_failing")

    store.broken.clear()
    operator.presses("compensation_failing", "Retry")

    assert flows.settle(run)["compensated"] == ["charge", "reserve"]
    assert (operator.sees(), audited(run)) == ({}, ["run.retried"])


def test_undone_by_hand_vouches_for_one_step_however_often_it_is_pressed(
    flows, operator, work, store, order
):
    store.broken = {"ship", "refund", "release"}
    run = flows.run(order)
    tabs = [operator.opens("compensation_failing", "Record as undone by hand") for _ in range(2)]
    for page in tabs:
        operator.confirms(page)
        run = flows.settle(run)
    assert (run["status"], run["compensated"]) == ("compensating", ["charge"])

    operator.presses("compensation_failing", "Record as undone by hand")

    assert (flows.settle(run)["status"], store.names.count("refund")) == ("failed", 1)
    assert audited(run) == ["run.undone_by_hand"] * 2


@pytest.fixture
def without_code(flows, work, store):
    flow = Flow("order", [store.step("reserve", undo="release"), Signal("go")], version=3)
    run = flows.run(flow)
    catalog.install([])
    work(60)
    return run, flow


def test_a_missing_version_is_named_until_it_is_deployed(flows, operator, work, without_code):
    run, flow = without_code
    assert operator.sees() == {"version_missing": [run["id"]]}
    assert "Deploy order v3" in operator.reads("version_missing")

    flows.deploy(flow)
    flows.signal(run, "go")

    assert (flows.settle(run)["status"], operator.sees()) == ("completed", {})


def test_a_run_without_code_is_cancelled_and_undone_by_hand(flows, operator, without_code):
    run, _ = without_code

    operator.presses("version_missing", "Cancel the run")
    assert operator.sees() == {"version_missing_to_undo": [run["id"]]}
    operator.presses("version_missing_to_undo", "Record as undone by hand")

    assert (flows.read(run)["status"], operator.sees()) == ("cancelled", {})


def test_no_version_is_missing_while_every_worker_is_down(flows, operator, work, time_machine):
    run = flows.run(Flow("order", [Signal("go")]))
    time_machine.shift(3600)

    assert list(operator.sees()) == ["workers_silent"]
    assert flows.read(run)["stuck"].startswith("No worker is running.")


def test_a_failed_run_goes_on_from_its_step_and_still_stops_at_its_gate(
    flows, operator, work, store, reviewer
):
    checks = Parallel("checks", [store.step("score"), [Signal("go"), store.step("load")]])
    store.broken = {"score"}
    run = flows.run(Flow("f", [store.step("read"), checks, Approval("gate"), store.step("pay")]))
    assert (operator.sees(), operator.sees("noted")) == ({}, {"run_failed": [run["id"]]})

    store.broken.clear()
    operator.presses("run_failed", "Retry from the failed step")
    flows.signal(run, "go")
    assert (flows.settle(run)["status"], "pay" in store.names) == ("waiting", False)
    reviewer.vote(flows.pending(run)[0])

    run = flows.settle(run)
    assert (run["status"], run["error"]) == ("completed", None)
    assert sorted(store.names) == ["load", "pay", "read", "score", "score"]
    assert len(set(store.calls)) == 4
    assert audited(run) == ["run.retried"]


def test_a_loop_at_its_ceiling_gets_no_further_round_and_can_be_dismissed(
    flows, operator, work, store
):
    loop = Loop("refine", [store.step("draft")], max_iterations=1, until=lambda ctx: False)
    run = flows.run(Flow("f", [loop, store.step("send")]))

    assert "would change nothing" in operator.reads("run_failed")
    assert "Retry from the failed step…" not in operator.reads("run_failed")

    operator.presses("run_failed", "Mark as handled")

    assert (flows.settle(run)["status"], store.names) == ("failed", ["draft"])
    assert (operator.sees("noted"), audited(run)) == ({}, ["run.handled"])


@pytest.mark.parametrize("items", [[], ["only one"]])
def test_an_each_with_too_few_items_is_not_asked_for_them_again(
    flows, operator, work, store, items
):
    def find(ctx):
        store.action("find")(ctx)
        return items

    run = flows.run(Flow("f", [Each("offers", find, [store.step("price")], join=2)]))

    with pytest.raises(Invalid, match="would change nothing"):
        mending.retry_failed(operator.person, run["id"], "Mended the cause.")

    assert "would change nothing" in operator.reads("run_failed")
    assert (flows.settle(run)["status"], store.names, audited(run)) == ("failed", ["find"], [])


def test_a_run_that_has_undone_something_is_not_offered(flows, operator, work, store, order):
    store.broken = {"ship"}
    flows.run(order)

    assert operator.sees() == operator.sees("noted") == {}


@pytest.mark.parametrize(
    ("button", "ending"),
    [("Retry from the failed step", "completed"), ("Mark as handled", "failed")],
)
def test_a_run_that_stopped_after_paying(flows, operator, work, store, button, ending):
    steps = [store.step("reserve", undo="release"), store.step("pay", irreversible=True)]
    store.broken = {"mail"}
    run = flows.run(Flow("f", [*steps, store.step("mail")]))
    assert operator.sees() == {"partly_done": [run["id"]]}

    store.broken.clear()
    operator.presses("partly_done", button)

    run = flows.settle(run)
    assert (run["status"], run["stuck"], operator.sees()) == (ending, None, {})
    assert (store.names.count("pay"), store.names.count("release")) == (1, 0)


def test_a_second_press_does_not_retry_the_next_failure(flows, operator, work, store):
    store.broken = {"pay"}
    run = flows.run(Flow("pay", [store.step("pay", irreversible=True)]))
    tabs = [operator.opens("run_failed", "Retry from the failed step") for _ in range(2)]

    for page in tabs:
        work(1)
        operator.confirms(page)
        flows.settle(run)

    assert (store.names, audited(run)) == (["pay", "pay"], ["run.retried"])


def test_a_run_that_was_settled_by_hand_cannot_be_retried(flows, operator, store):
    store.broken = {"ship"}
    steps = [store.step("reserve", undo="release"), store.step("pay", irreversible=True)]
    run = flows.run(Flow("order", [*steps, store.step("ship")]))

    operator.presses("partly_done", "Mark as handled")

    assert operator.sees("noted") == {}
    assert "Retry from the failed step…" not in operator.get(f"/runs/{run['id']}").text
    with pytest.raises(Invalid, match="marked as handled"):
        mending.retry_failed(operator.person, run["id"], "Mended the cause.")


@pytest.mark.parametrize(("continue_on", "ending"), [([], "rejected"), (["cancelled"], "waiting")])
def test_cancelling_an_approval_never_takes_its_run_on(
    flows, operator, store, reviewer_1, continue_on, ending
):
    run = flows.run(Flow("pay", [Approval("gate", continue_on=continue_on), store.step("pay")]))
    people.deactivate(reviewer_1)

    if continue_on:
        assert "Cancel the run instead" in operator.reads("too_few_reviewers")
        with pytest.raises(Invalid, match="Cancel the run instead"):
            mending.cancel_approval(operator.person, flows.pending(run)[0]["id"], "Nobody is left.")
    else:
        operator.presses("too_few_reviewers", "Cancel the approval")

    assert (flows.settle(run)["status"], store.names) == (ending, [])


def test_a_run_is_listed_while_it_waits_long_for_storage(operator, flows, work, monkeypatch):
    def fail(*_):
        raise Unavailable("No space.")

    def said():
        stored = Run.objects.get(pk=run["id"])
        in_lists = troubles.of_runs([stored], clock.now()).get(stored.pk)
        assert flows.read(run)["stuck"] == in_lists
        return in_lists, operator.sees()

    flows.deploy(flow := Flow("refund", [Approval("review", attachments=("a.doc", b"\0"))]))
    run, other = flows.start(flow), flows.start(flow)
    with monkeypatch.context() as outage:
        outage.setattr(storage, "save", fail)
        for _ in range(10):
            work(31)
        assert said() == (None, {})
        work(31)
        why, listed = said()
        assert "'review' waits for storage" in why
        assert sorted(listed.pop("step_without_storage")) == sorted([run["id"], other["id"]])
        [_, row] = CAUSES["step_without_storage"].find(clock.now())
        query = {"cause": "step_without_storage", "fix": "cancel_run", "row": row.key}
        assert "done for 1." in operator.confirms(operator.get("/admin/stuck/mend/", query)).text
    work(31)

    assert said() == (None, {})
    assert [flows.read(each)["status"] for each in (run, other)] == ["waiting", "cancelled"]
