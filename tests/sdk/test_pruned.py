"""The client's own searches when an approval has been pruned, against the API in this process."""

from datetime import timedelta

import pytest
from waypost_client import Conflict, NotApproved, Pruned, calls, gate, parking

from approvals import clock
from approvals.models import Approval
from approvals.work.drainer import Drainer
from waypost.operations import obstacles, pruning
from waypost.operations.metrics.counting import Counting


@pytest.fixture
def prune(time_machine):
    def prune():
        time_machine.move_to(clock.now() + timedelta(days=30))
        Drainer(Counting()).drain()
        return pruning.prune(clock.now())["approvals"]

    return prune


def test_a_pruned_round_never_lets_another_open(in_process, reviewer, prune, monkeypatch):
    wait, actions = calls.wait, iter(["reject", "approve"])

    def decide_first(approval):
        reviewer.vote(approval.raw, next(actions))
        return wait(approval)

    monkeypatch.setattr(calls, "wait", decide_first)
    refund = gate(in_process, "Refund", key="refund", rounds=True)(lambda amount: amount)
    with pytest.raises(NotApproved):
        refund(300)
    assert refund(100) == 100
    first = Approval.objects.get(key="refund")

    # A spot check keeps the first round for a while, though the one that was approved has gone.
    with monkeypatch.context() as patch:
        patch.setattr(obstacles, "_of_checks", lambda *_: [(first.id, "It waits.")])
        assert prune() == 1
    with pytest.raises(Pruned):
        refund(50)
    assert prune() == 1
    with pytest.raises(Pruned):
        refund(50)
    assert not Approval.objects.exists()


def test_one_pruned_between_finding_and_acknowledging_does_not_stop_the_rest(
    in_process, prune, monkeypatch
):
    ack = calls.ack
    in_process.cancel(old := in_process.register("Refund", key="old"))

    def prune_first(approval):
        if approval.id == old.id:
            assert prune() == 1
            in_process.cancel(in_process.register("Refund", key="new"))
        return ack(approval)

    monkeypatch.setattr(calls, "ack", prune_first)

    in_process.perform(parking.acknowledge(["old", "unknown", "new"]))

    [new] = in_process.approvals()
    assert in_process.events(new)[-1].type == "delivery.acknowledged"


def test_acknowledging_hides_no_other_refusal(in_process):
    in_process.register("Refund", key="pending")

    with pytest.raises(Conflict, match="still pending"):
        in_process.perform(parking.acknowledge(["pending"]))
