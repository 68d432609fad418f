"""What an approval's page says of the time after the decision."""

from datetime import timedelta

import pytest

from tests.pages.reading import elements, part, path
from tests.support import cast
from waypost.flow import Approval as Gate
from waypost.flow import Flow

DATA = {"amount": 120, "to": "DE02"}
MARKUP = "<img src=x> **bold**"


@pytest.fixture
def decide(shop, reviewer):
    def decide(action="approve", **fields):
        return reviewer.vote(shop.register(draft={"data": DATA}, **fields), action).json()

    return decide


@pytest.fixture
def says(tab):
    return lambda approval, name="standing": part(tab.get(path(approval)), name)


def test_it_says_how_long_an_approval_can_be_used(
    shop, reviewer, reviewer_1, tab, says, time_machine
):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    tab.force_login(reviewer_1)
    approval = shop.register(valid_for="90m")
    assert "Once approved, it can be used for 1 hour 30 minutes. That limits" in says(approval)
    assert "be used" not in says(shop.register())

    reviewer.vote(approval)
    time_machine.shift(timedelta(minutes=90))
    assert "Not yet used It can be used until 7 Jan 2030, 10:30 UTC. That limits only" in says(
        approval
    )

    time_machine.shift(1)
    assert "No use recorded in time The limit was 7 Jan 2030, 10:30" in says(approval)


def test_it_follows_a_use_from_redeeming_to_its_report(shop, decide, says):
    approval = decide()
    assert "Not yet used Not every service says when it acts." in says(approval)

    shop.redeem(approval)
    assert "Collected by the run" in says(approval)
    assert "Used, with no result reported" in says(approval)

    shop.ack(approval, result="done", executed=DATA)
    assert "Done, as approved" in says(approval)
    assert "shop redeemed the approval" in says(approval, "trail")
    assert "shop reported that the work is done" in says(approval, "trail")


def test_done_is_not_called_as_approved_unless_the_service_said_what_it_did(shop, decide, says):
    shop.ack(approval := decide(), result="done")
    assert "Done Reported" in says(approval)


def test_a_result_has_its_own_time_and_not_that_of_a_note(
    shop, decide, says, tab, reviewer_1, time_machine
):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    shop.ack(approval := decide(), detail="Queued.")
    time_machine.shift(timedelta(hours=2))
    shop.ack(approval, result="done")

    tab.force_login(reviewer_1)
    assert "Done Reported 7 Jan 2030, 11:00" in says(approval)


def test_a_failure_comes_with_its_detail_as_text(shop, decide, says, tab):
    shop.ack(approval := decide(), result="failed", detail=MARKUP)

    assert "Failed Reported" in says(approval)
    assert f"shop reported {MARKUP}" in says(approval)
    assert MARKUP in says(approval, "trail")
    assert elements(tab.get(path(approval)), "img") == []


def test_something_else_is_compared_with_the_final_draft_also_on_an_open_page(
    shop, reviewer, says, tab
):
    approval = shop.register(draft={"data": DATA}, editable=True)
    reviewer.vote(approval, draft={"data": DATA | {"amount": 60}})
    shop.ack(approval, result="done", executed=DATA | {MARKUP: 1})

    polled = tab.get(f"{path(approval)}/live")
    for said in (says(approval), part(polled, "standing")):
        assert said.startswith("shop did something other than what was approved.")
        assert "amount 60 → 120" in said
        assert f"{MARKUP} 1 added" in said
        assert "Done" not in said
    assert elements(polled, "img") == []
    assert "reported that it did something other than what" in says(approval, "trail")


@pytest.mark.parametrize("executed", [[1], "text", False, {"amount": "x" * 1_000_000}])
@pytest.mark.parametrize("draft", [None, "Only text", {"data": DATA}])
def test_whatever_was_executed_is_shown_in_bounded_room(shop, reviewer, says, draft, executed):
    approval = reviewer.vote(shop.register(draft=draft)).json()
    shop.ack(approval, executed=executed)

    assert "What differs" in says(approval)
    assert len(says(approval)) < 50_000


def test_acting_on_a_rejection_is_told_but_failing_to_is_no_alarm(shop, decide, says):
    acted, refrained = decide("reject"), decide("reject")
    assert "used" not in says(acted)
    shop.ack(acted, result="done")
    shop.ack(refrained, result="failed")

    assert says(acted).startswith("shop acted on this, though it was not approved.")
    assert "though it was not approved" in says(acted, "trail")
    assert "not approved" not in says(refrained) + says(refrained, "trail")


def test_a_service_that_never_redeems_is_not_asked_to(shop, decide, says, receiver, drain):
    delivered, polled, limited = decide(target=receiver.target), decide(), decide(valid_for="1h")
    drain()
    shop.ack(polled)
    shop.ack(limited)

    assert "use" not in (says(delivered) + says(polled)).lower()
    assert "Acknowledged by shop" in says(limited)
    assert "No use recorded" in says(limited)


def test_a_flow_s_own_gate_has_no_use_and_no_limit(flows, reviewer, says):
    [approval] = flows.pending(
        flows.run(Flow("order", [Gate("review", policy=cast.policy(valid_for="1h"))]))
    )
    assert "used" not in says(approval)
    reviewer.vote(approval)
    assert "used" not in says(approval)


def test_those_asked_see_why_a_service_cancelled(shop, says):
    shop.cancel(approval := shop.register(), comment=MARKUP)

    assert f"Comment {MARKUP}" in says(approval)
    assert MARKUP in says(approval, "trail")
