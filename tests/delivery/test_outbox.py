from datetime import timedelta
from itertools import pairwise

import pytest

from approvals import clock
from approvals.delivery.attempts import Attempt, Result
from approvals.delivery.outbox import CRASH_BUDGET, Outbox
from approvals.lifecycle.retrying import retry_delivery
from approvals.models import Delivery
from approvals.problems import Invalid
from approvals.work import leases
from tests.support.api import refusal
from tests.support.cast import person
from tests.support.peers import drop_after_accepting, status


def lease():
    [row] = leases.acquire(Outbox(), clock.now(), []).rows
    return row


def test_retries_start_at_once_double_to_a_cap_and_end_after_three_days(
    shop, decide, drain, receiver, time_machine
):
    receiver.faults.extend([status(500)] * 1000)
    approval, times = decide(receiver.target), []
    while due_at := Delivery.objects.get().due_at:
        time_machine.move_to(due_at + timedelta(milliseconds=1), tick=False)
        times.append(due_at)
        drain()

    waits = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
    for failures, wait in enumerate(waits):
        longest = min(2**failures, 600)
        assert 0.74 * longest <= wait <= longest + 0.01
    assert (times[-1] - times[0]).days == 3
    delivery = shop.read(approval)["delivery"]
    assert (delivery["status"], delivery["attempts"]) == ("dead", len(receiver.requests))
    assert len(shop.events(approval)) < 20


def test_an_operators_retry_sends_the_same_bytes_and_is_safe_to_press_twice(
    shop, decide, attempt, receiver
):
    receiver.faults.append(status(410))
    approval = decide(receiver.target)
    assert attempt(approval)["status"] == "dead"
    operator = person("operator-1", role="operator")

    retry_delivery(operator, approval["id"], "Back.")
    with pytest.raises(Invalid, match="about to be sent"):
        retry_delivery(operator, approval["id"], "Back.")

    assert attempt(approval)["status"] == "delivered"
    with pytest.raises(Invalid, match="has been delivered"):
        retry_delivery(operator, approval["id"], "Back.")
    first, second = receiver.requests
    assert first.body == second.body
    retried = [event for event in shop.events(approval) if event["type"] == "delivery.retried"]
    assert [event["actor"]["id"] for event in retried] == ["operator-1"]


def test_nothing_can_be_acknowledged_before_the_decision(shop):
    assert refusal(shop.ack(shop.register())) == (409, "still_pending")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [(drop_after_accepting, "delivered"), (status(404), "skipped"), (status(410), "skipped")],
)
def test_an_acknowledgement_ends_the_retries(shop, decide, attempt, receiver, fault, expected):
    receiver.faults.append(fault)
    attempt(approval := decide(receiver.target))

    delivery = shop.ack(approval).json()["delivery"]

    assert (delivery["status"], bool(delivery["acknowledged_at"])) == (expected, True)
    assert attempt(approval) == shop.ack(approval).json()["delivery"] == delivery
    assert len(receiver.requests) == 1


@pytest.mark.parametrize("result", [Result.ACCEPTED, Result.UNKNOWN])
def test_an_acknowledgement_may_overtake_the_answer(shop, decide, receiver, result):
    approval, row = decide(receiver.target), lease()
    shop.ack(approval)
    Outbox().settle(row, Attempt(result))

    delivery = shop.read(approval)["delivery"]
    assert (delivery["status"], bool(delivery["acknowledged_at"])) == ("delivered", True)


def test_what_was_acknowledged_is_not_sent_again_after_a_crash(shop, decide, attempt, receiver):
    approval, _ = decide(receiver.target), lease()
    shop.ack(approval)
    assert (attempt(approval)["status"], receiver.requests) == ("delivered", [])


def test_a_run_that_polls_can_acknowledge_too(shop, decide):
    approval = decide(None)
    assert [shop.ack(approval).json()["delivery"] for _ in range(2)] == [None, None]
    assert [event["type"] for event in shop.events(approval)].count("delivery.acknowledged") == 1


@pytest.mark.parametrize("result", [Result.ACCEPTED, Result.GONE])
def test_a_late_finisher_changes_nothing(shop, decide, attempt, receiver, result):
    approval, frozen = decide(receiver.target), lease()
    receiver.faults.append(status(503))
    before = attempt(approval), shop.events(approval)

    Outbox().settle(frozen, Attempt(result, "late"))

    assert (shop.read(approval)["delivery"], shop.events(approval)) == before


def test_a_delivery_that_keeps_killing_its_worker_is_set_aside_with_that_cause(
    decide, attempt, receiver, time_machine
):
    approval = decide(receiver.target)
    for _ in range(CRASH_BUDGET + 1):
        time_machine.shift(leases.length())
        lease()

    delivery = attempt(approval)

    assert (delivery["status"], receiver.requests) == ("unconfirmed", [])
    assert "worker died" in delivery["last_error"]
