import json
from datetime import timedelta

import pytest

from approvals.jsontext import Verbatim
from approvals.models import Approval, GrantKind
from tests.support.api import refusal
from tests.support.cast import api_of, person, policy


@pytest.fixture(autouse=True)
def frozen(time_machine):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)


@pytest.fixture
def run_for(time_machine, drain):
    """Let minutes pass with Waypost up."""

    def run(minutes):
        drain()
        for _ in range(minutes):
            time_machine.shift(60)
            drain()

    return run


@pytest.fixture
def ten_minutes_then(shop, service, named_policy, receiver):
    def register(on_deadline):
        named_policy("timed", policy(deadline="10m", on_deadline=on_deadline))
        service.grants.create(kind=GrantKind.POLICY, value="timed")
        return shop.register(target=receiver.target)

    return register


def test_each_level_adds_reviewers_at_its_time(shop, reviewer, run_for):
    lead, manager = api_of(person("lead-1", "leads")), api_of(person("manager-1"))
    levels = [("9m", "user:manager-1"), ("4m", "group:leads")]
    approval = shop.register(policy=policy(escalation=levels))

    def can_read():
        return ["id" in api.read(approval) for api in (reviewer, lead, manager)]

    assert [(level["at"][11:16], level["reviewers"]) for level in approval["schedule"]] == [
        ("00:00", ["group:reviewers"]),
        ("00:04", ["group:leads"]),
        ("00:09", ["user:manager-1"]),
    ]
    run_for(3)
    assert can_read() == [True, False, False]
    assert refusal(lead.vote(approval)) == (404, "not_found")
    run_for(1)
    assert can_read() == [True, True, False]
    run_for(6)
    assert can_read() == [True, True, True]
    escalations = [(e["at"][11:16], e["data"]["level"]) for e in shop.events(approval)[1:]]
    assert escalations == [("00:04", 1), ("00:09", 2)]
    assert reviewer.vote(approval).status_code == 200


def test_an_escalated_reviewer_can_vote_before_any_timer_has_run(shop, time_machine):
    lead = api_of(person("lead-1", "leads"))
    approval = shop.register(
        policy=policy(escalation=[("1h", "group:reviewers"), ("2h", "group:leads")])
    )
    time_machine.shift(timedelta(hours=3))

    assert lead.vote(approval).json()["status"] == "approved"
    assert [event["type"] for event in shop.events(approval)].count("approval.escalated") == 2


@pytest.mark.parametrize(
    ("on_deadline", "outcome"),
    [("reject", "expired"), ("cancel", "cancelled"), ("approve", "approved")],
)
def test_the_run_is_told_that_the_policy_decided(
    shop, ten_minutes_then, run_for, receiver, on_deadline, outcome
):
    approval = ten_minutes_then(on_deadline)
    run_for(9)
    assert shop.read(approval)["status"] == "pending"
    run_for(2)

    [decision] = [json.loads(request.body) for request in receiver.requests]
    assert (decision["outcome"], decision["approved"]) == (outcome, outcome == "approved")
    assert (decision["decided_by"]["type"], decision["decided_by"]["id"]) == ("policy", "timed")
    assert (decision["decided_at"], decision["approvers"]) == (approval["deadline_at"], [])
    assert shop.read(approval)["status"] == outcome


@pytest.mark.parametrize(
    ("up_for", "down_for", "outcome"),
    [(8, 4, "approved"), (9, 7, "expired"), (2, 9, "expired"), (0, 600, "expired")],
)
def test_an_outage_of_over_five_minutes_at_the_deadline_approves_nothing(
    shop, ten_minutes_then, run_for, time_machine, up_for, down_for, outcome
):
    approval = ten_minutes_then("approve")
    run_for(up_for)
    time_machine.shift(down_for * 60)
    run_for(0)

    decision = shop.read(approval)["decision"]
    assert decision["outcome"] == outcome
    assert ("Waypost was down" in decision["comment"]) == (outcome == "expired")


def test_an_outage_that_is_over_before_the_deadline_changes_nothing(
    shop, ten_minutes_then, run_for, time_machine
):
    approval = ten_minutes_then("approve")
    run_for(1)
    time_machine.shift(6 * 60)
    run_for(3)
    assert shop.read(approval)["status"] == "approved"


def test_a_late_vote_loses_with_the_workers_stopped(shop, reviewer, ten_minutes_then, time_machine):
    approval = ten_minutes_then("reject")
    time_machine.shift(600)

    response = reviewer.vote(approval)

    assert refusal(response) == (409, "already_ended")
    assert "deadline passed" in response.json()["detail"]
    ended = shop.read(approval)
    assert (ended["status"], ended["votes"], ended["delivery"]["status"]) == (
        "expired",
        [],
        "pending",
    )


def test_a_withdrawal_stops_the_timers_and_delivers_nothing(
    shop, reviewer, ten_minutes_then, run_for, receiver
):
    approval = ten_minutes_then("approve")

    cancelled = shop.cancel(approval).json()
    run_for(11)

    assert (cancelled["status"], cancelled["delivery"]["status"]) == ("cancelled", "skipped")
    assert cancelled["decision"]["decided_by"]["type"] == "service"
    assert shop.cancel(approval).json() == cancelled
    assert refusal(reviewer.vote(approval)) == (409, "already_ended")
    assert (receiver.requests, Approval.objects.get().due_at) == ([], None)


def test_a_withdrawal_that_comes_too_late_leaves_the_decision(shop, reviewer, receiver, drain):
    reviewer.vote(approval := shop.register(target=receiver.target))
    assert shop.cancel(approval).json()["status"] == "approved"
    drain()
    assert len(receiver.requests) == 1


def test_more_deadlines_than_one_batch_all_fire(shop, time_machine, drain):
    for _ in range(120):
        shop.register(deadline=1)
    time_machine.shift(1)
    drain()
    assert Approval.objects.filter(status="expired").count() == 120


def test_a_damaged_approval_holds_up_no_other_deadline(shop, time_machine, drain):
    # Together, these are too large to be locked with one statement.
    damaged, *others = (shop.register(deadline=1, draft="x" * 400_000)["id"] for _ in range(4))
    Approval.objects.filter(pk=damaged).update(rules=Verbatim("{"))
    time_machine.shift(1)
    drain()
    assert {each.pk.hex for each in Approval.objects.filter(status="expired")} == set(others)


def test_silence_approves_nothing_once_every_reviewer_has_left(
    shop, reviewer_1, ten_minutes_then, run_for
):
    approval = ten_minutes_then("approve")
    reviewer_1.groups.clear()
    run_for(10)

    decision = shop.read(approval)["decision"]
    assert decision["outcome"] == "expired"
    assert "nobody whom its policy had asked" in decision["comment"]
