from datetime import timedelta

import pytest
from google.adk.agents import LlmAgent
from waypost_client.adk.scripted import ScriptedModel

from approvals import clock
from approvals.delivery.outbox import Outbox
from approvals.models import GrantKind
from approvals.work.drainer import Drainer
from runs.definition.compiling import FlowError
from runs.engine import loading, resuming
from runs.models import StoredCheckpoint
from tests.support import cast
from tests.support.api import refusal
from tests.support.cast import policy
from waypost.flow import Agent, Approval, Each, Flow, Loop, Signal, Sleep, Step
from waypost.testing import Rehearsal


def gated(**fields):
    return Flow(
        "gated",
        timeout="1m",
        steps=[
            Step("reserve", lambda ctx: "r_1", compensate=lambda ctx: None),
            Approval("review", draft=lambda ctx: ctx.state["reserve"], **fields),
            Step("pay", lambda ctx: ctx.state["review"]["decided_by"]["id"]),
        ],
    )


@pytest.fixture
def later(time_machine):
    return lambda **length: time_machine.move_to(clock.now() + timedelta(**length))


def test_a_run_waits_longer_than_every_lease_and_timeout_and_holds_nothing(flows, reviewer, later):
    run = flows.run(gated(deadline=timedelta(days=30)))
    assert not StoredCheckpoint.objects.exclude(due_at=None).exists()
    later(days=29)
    assert (flows.settle(run)["status"], flows.read(run)["stuck"]) == ("waiting", None)

    [approval] = flows.pending(run)
    decision = reviewer.vote(approval).json()["decision"]

    state = flows.settle(run)["state"]
    assert (state["review"], state["pay"]) == (decision, "reviewer-1")
    assert (approval["run"], approval["draft"]["text"]) == (run["id"], "r_1")
    assert flows.api.read(approval)["delivery"]["status"] == "delivered"

    (rehearsal := Rehearsal(gated())).approve("review")
    assert list(rehearsal.state["review"]) == list(decision)


@pytest.mark.parametrize("ending", ["Rejected by reviewer-1. No.", "Expired by default."])
def test_an_unapproved_gate_unwinds_the_run(flows, reviewer, later, ending):
    run = flows.run(gated())
    if ending.startswith("Rejected"):
        reviewer.vote(flows.pending(run)[0], "reject", comment="No.")
    later(days=2)

    run = flows.settle(run)

    assert (run["status"], run["compensated"]) == ("rejected", ["reserve"])
    assert ending in run["error"]
    assert "pay" not in run["state"]


def test_a_run_s_error_has_the_reason_or_the_rule_as_a_rehearsal_s_does(flows, reviewer):
    closed = {"name": "closed", "then": "reject", "comment": "Not today."}
    by_rule = flows.run(gated(policy=cast.policy(rules=[closed])))
    (rehearsal := Rehearsal(gated())).reject("review", "Not today.", rule="closed")
    assert by_rule["error"] == rehearsal.error
    assert rehearsal.error.endswith("Rejected by the rule 'closed'. Not today.")

    run = flows.run(gated(policy=cast.policy(reasons=["fraud"])))
    reviewer.vote(flows.pending(run)[0], "reject", reason="fraud", comment="No.")
    (rehearsal := Rehearsal(gated())).reject("review", "No.", reason="fraud")
    assert flows.settle(run)["error"] == rehearsal.error
    assert rehearsal.error.endswith("Rejected by reviewer-1. Reason: fraud. No.")


def test_a_cancelled_run_withdraws_its_approvals_and_stops_their_timers(flows, reviewer, later):
    flow = Flow("many", [Each("all", [1, 2], [Approval("review")])])
    run = flows.run(flow)
    approvals = flows.pending(run)

    assert flows.cancel(run).json()["status"] == "cancelled"
    later(days=2)
    flows.settle(run)

    assert [flows.api.read(each)["decision"]["decided_by"]["type"] for each in approvals] == [
        "system"
    ] * 2
    assert reviewer.get("/approvals?status=pending").json()["results"] == []


def test_a_decision_that_crosses_a_cancellation_passes_no_gate(flows, reviewer):
    run = flows.run(gated())
    reviewer.vote(flows.pending(run)[0])
    flows.cancel(run)

    run = flows.settle(run)

    assert (run["status"], "pay" in run["state"]) == ("cancelled", False)


def test_the_service_can_neither_withdraw_nor_acknowledge_nor_aim_at_a_run(flows, shop):
    [approval] = flows.pending(flows.run(gated()))

    assert refusal(shop.cancel(approval)) == refusal(shop.ack(approval)) == (403, "not_granted")
    assert refusal(shop.try_register(target=approval["target"])) == (400, "invalid", "/target/type")


def test_resuming_a_run_never_gives_up(flows, reviewer, later, monkeypatch):
    run = flows.run(gated())
    reviewer.vote(approval := flows.pending(run)[0])
    with monkeypatch.context() as patch:
        patch.setattr(resuming, "taking_turn", lambda run_id: 1 / 0)
        later(days=10)
        Drainer(Outbox()).drain()
    assert flows.api.read(approval)["delivery"]["status"] == "pending"

    later(hours=1)
    assert flows.settle(run)["status"] == "completed"


def test_a_policy_needs_a_grant_if_the_input_chooses_it_or_it_approves(flows, named_policy):
    named_policy("other", policy())
    named_policy("silent", policy(on_deadline="approve"))

    def outcome(version, chosen):
        run = flows.run(
            Flow("choice", [Approval("review", policy=chosen)], version=version), "other"
        )
        return run["error"] or run["status"]

    assert outcome(1, "other") == "waiting"
    assert "--policy other" in outcome(2, lambda ctx: ctx.input)
    assert "--policy silent" in outcome(3, "silent")
    flows.service.grants.create(kind=GrantKind.POLICY, value="silent")
    assert outcome(4, "silent") == "waiting"


@pytest.mark.parametrize("rules", [None, policy()])
def test_each_round_revises_the_last_and_the_last_refusal_passes_no_gate(flows, reviewer, rules):
    review = Approval("review", revisable=True, continue_on=["changes_requested"], policy=rules)
    approved = lambda ctx: ctx.state["review"]["approved"]  # noqa: E731
    loop = Loop("refine", [review], max_iterations=2, until=approved)
    run, rounds = flows.run(Flow("rounds", [loop, Step("send", lambda ctx: 1)])), []
    for _ in range(2):
        rounds += flows.pending(run)
        reviewer.vote(rounds[-1], "request_changes", comment="Shorter.")
        run = flows.settle(run)

    assert [each["revises"] for each in rounds] == [None, rounds[0]["id"]]
    assert (run["status"], "send" in run["state"]) == ("failed", False)
    assert "ceiling of 2" in run["error"]


def test_signals_are_kept_until_their_step_and_read_once_each(flows, later):
    flow = Flow(
        "paid", [Sleep("nap", "1d"), Each("parts", [1, 2, 3], [Signal("payment")], width=1)]
    )
    run = flows.run(flow)
    for key in ("a", "a", "b"):
        assert flows.signal(run, "Payment", {"id": key}, key).status_code == 200
    later(hours=23)
    assert flows.settle(run)["state"] == {}
    later(hours=2)
    assert flows.settle(run)["status"] == "waiting"

    run = flows.signal(run, "payment", None).json()

    assert (run["status"], run["state"]["parts"]) == ("completed", [{"id": "a"}, {"id": "b"}, None])
    assert flows.signal(run, "payment", {"id": "a"}, "a").status_code == 200
    assert refusal(flows.signal(run, "payment", {"id": "z"}, "a")) == (422, "key_reused", "/key")
    assert refusal(flows.signal(run, "payment")) == (409, "already_ended")
    assert "Did you mean 'payment'?" in flows.signal(run, "paymnt").json()["detail"]


def test_a_signal_that_never_comes_fails_at_its_deadline(flows, later):
    run = flows.run(Flow("paid", [Signal("payment", deadline="1h")]))
    later(hours=1)
    assert "No signal came" in flows.settle(run)["error"]


def versioned(version):
    steps = [Signal("go"), Step(f"after-{version}", lambda ctx: version)]
    return Flow("versioned", steps, version=version)


def test_a_run_finishes_under_its_own_version_and_waits_stuck_without_it(flows, later):
    old = flows.run(versioned(1))
    new = flows.run(versioned(2))
    for run in (old, new):
        flows.signal(run, "go")
    later(minutes=1)

    assert flows.settle(new)["state"]["after-2"] == 2
    assert "No worker has version 1 of 'versioned'" in flows.read(old)["stuck"]

    flows.deploy(versioned(2), versioned(1))
    old = flows.settle(old)
    assert (old["version"], old["state"], old["stuck"]) == (1, {"go": None, "after-1": 1}, None)
    assert flows.start(versioned(1))["version"] == 2


def test_a_run_whose_version_is_gone_can_still_be_cancelled(flows):
    run = flows.run(versioned(1))
    flows.deploy()
    assert flows.cancel(run).json()["status"] == "cancelled"


def test_a_changed_shape_needs_a_new_version_and_a_changed_timeout_does_not(flows):
    flows.deploy(Flow("f", [Step("a", print), Step("b", print)]))
    flows.deploy(Flow("f", [Step("a", repr, timeout="1m"), Step("b", print)]))
    for changed, named in [
        ([Step("a", print), Step("b", print), Step("c", print)], "c"),
        ([Step("b", print), Step("a", print)], "a"),
        ([Step("a", print), Step("b", print, compensate=print)], "b"),
    ]:
        with pytest.raises(FlowError, match=f"Flow 'f', step '{named}': .* Raise the version"):
            flows.deploy(Flow("f", changed))


def test_an_approval_that_cannot_be_registered_fails_its_run_whatever_it_quotes(flows):
    flow = Flow("odd", [Approval("review", draft=lambda ctx: ctx.input)])
    run = flows.run(flow, {"a\0b": 1})
    assert (run["status"], "/draft/a\\0b: Unknown field" in run["error"]) == ("failed", True)


def escalate(callback_context):
    callback_context.actions.escalate = True
    # ADK makes an event of a callback's actions only if they change the state.
    callback_context.state["escalated"] = True


@pytest.mark.parametrize("is_nested", [False, True])
def test_an_agent_that_escalates_takes_its_loop_past_no_gate(flows, reviewer, is_nested):
    agent = LlmAgent(
        name="critic", model=ScriptedModel(lambda _: "Fine."), after_agent_callback=escalate
    )
    gate = Approval("review", continue_on=["rejected"])
    if is_nested:
        gate = Loop("inner", [gate], max_iterations=1, until=lambda ctx: True)
    loop = Loop("outer", [Agent("critic", agent), gate], max_iterations=2)
    run = flows.run(Flow("rounds", [loop, Step("pay", lambda ctx: 1)]))

    reviewer.vote(flows.pending(run)[0], "reject")
    assert "pay" not in flows.settle(run)["state"]
    reviewer.vote(flows.pending(run)[0])
    assert flows.settle(run)["status"] == "completed"


def test_start_up_warns_of_open_runs_whose_version_it_lacks(flows, caplog):
    flows.run(versioned(1))
    loading.load(["examples.order"])
    assert "versioned v1 has runs that have not ended" in caplog.text
