from datetime import timedelta
from uuid import UUID

import pytest

from approvals import clock
from approvals.access import people
from approvals.access.free_approvals import most_urgent
from approvals.access.visibility import Reach
from approvals.lifecycle import claims, extending, reassigning
from approvals.models import Approval, Ask, Person
from tests.support.api import refusal
from tests.support.cast import api_of, away, person, policy, stage

QUEUE = policy("group:finance", claim_for="10m")


@pytest.fixture
def add(shop, team):
    """Registers one that is due in this many hours, and has that number for its title."""
    return lambda hours, policy=QUEUE, **fields: shop.register(
        title=str(hours), deadline=f"{hours}h", policy=policy, **fields
    )


def taken(*apis, **body):
    answers = [api.take(**body) for api in apis]
    return [None if each.status_code == 204 else int(each.json()["title"]) for each in answers]


def test_each_take_gives_the_most_urgent_one_that_nobody_holds(add, team, monkeypatch):
    monkeypatch.setattr(claims, "_CANDIDATES", 2)
    for hours in (3, 1, 4, 2):
        add(hours)
    one, other = team.finance_1, team.finance_2

    assert taken(one, other, one, other, one) == [1, 2, 3, 4, None]
    assert one.take().content == b""


def test_it_gives_only_what_has_claims_and_waits_for_the_caller(shop, add, team):
    add(1, policy("group:finance"))
    add(2, policy("group:support", claim_for="10m"))
    add(3, requested_by="finance-1")
    shop.cancel(add(4))
    team.finance_1.vote(add(5, {**QUEUE, "stages": [stage("group:finance", quorum=2)]}))
    team.finance_1.post(f"/approvals/{add(6)['id']}/reassign", {"to": "finance-2"})
    add(7)

    assert taken(team.finance_1, team.finance_1) == [7, None]
    assert taken(*[team.finance_2] * 4) == [3, 5, 6, None]


def test_what_was_handed_to_someone_is_left_to_them_while_that_holds(add, team):
    for hours in (1, 2):
        team.finance_1.post(f"/approvals/{add(hours)['id']}/reassign", {"to": "finance-2"})

    assert taken(team.finance_3, team.finance_2) == [None, 1]
    away(Person.objects.get(username="finance-2"), person("deputy-1"))
    assert taken(team.finance_3) == [2]


def test_one_that_is_handed_over_after_the_search_is_left_too(add, team, monkeypatch):
    handed, _ = add(1), add(2)

    def then_hand_over(*arguments):
        found = most_urgent(*arguments)
        team.finance_1.post(f"/approvals/{handed['id']}/reassign", {"to": "finance-2"})
        return found

    monkeypatch.setattr(claims, "most_urgent", then_hand_over)

    assert taken(team.finance_3) == [2]


def test_those_whom_an_escalation_or_an_operator_adds_can_take_it(add, team, time_machine, drain):
    rules = policy("group:finance", escalation=[("2m", "group:support")], claim_for="10m")
    approval = add(1, rules)
    operator, lawyer = person("operator-1", role="operator"), api_of(person("legal-1", "legal"))
    assert taken(team.support_1, lawyer) == [None, None]

    time_machine.move_to(clock.now() + timedelta(minutes=2))
    drain()
    reassigning.add_reviewers(operator, UUID(approval["id"]), "group:legal", "Busy")

    for api in (team.support_1, lawyer):
        assert taken(api) == [1]
        api.release(approval)


def test_someone_who_was_asked_by_an_address_can_take_it_after_that_changes(add, team):
    add(1, policy("user:finance-1@example.com", claim_for="10m"))
    moved = Person.objects.get(username="finance-1")
    moved.email = "refunds-1@example.com"

    people.save_details(moved, ["email"], by=moved.actor)

    assert taken(team.finance_1) == [1]


def test_one_with_two_places_is_given_to_two_people_once_each(add, team):
    add(1, {**QUEUE, "stages": [stage("group:finance", quorum=2)]})

    assert taken(team.finance_1, team.finance_1, team.finance_2, team.finance_3) == [
        *(1, None, 1, None)
    ]


def test_what_has_lapsed_is_given_again_but_not_what_is_past_its_deadline(add, team, time_machine):
    add(1), add(2)
    assert taken(team.finance_1, team.finance_1) == [1, 2]

    time_machine.move_to(clock.now() + timedelta(hours=1))

    assert taken(team.finance_2, team.finance_2) == [2, None]


def test_it_goes_on_past_those_that_prove_not_to_be_free_under_their_locks(add, team, monkeypatch):
    monkeypatch.setattr(claims, "_CANDIDATES", 2)
    away(Person.objects.get(username="finance-1"), deputy := person("deputy-1"))
    for hours in (1, 2, 3):
        add(hours, {**QUEUE, "stages": [stage("group:finance", quorum=2)]})
        claims.take(deputy, {})
    add(4)

    assert taken(team.finance_1, team.finance_1) == [4, None]


def test_it_can_be_held_to_one_policy_or_to_any_list(service, add, team, named_policy):
    for hours, name in enumerate(("payouts", "refunds"), start=1):
        named_policy(name, QUEUE)
        service.grants.create(kind="policy", value=name)
        add(hours, name)
    add(3)

    assert taken(team.finance_1, team.finance_1, policy=" Refunds") == [2, None]
    reach = Reach.of(Person.objects.get(username="finance-1"), clock.now())
    assert claims.take_from(reach, Approval.objects.exclude(title="1")).title == "3"


def test_the_order_follows_an_extension_and_spans_the_callers_groups(add, team):
    extended = add(1)
    add(2, policy("group:support", claim_for="10m"))
    add(3, policy("group:support", "group:finance", claim_for="10m"))
    add(5, policy("user:both-1@example.com", claim_for="10m"))
    operator = person("operator-1", role="operator")

    extending.extend(operator, UUID(extended["id"]), clock.now() + timedelta(hours=4), "Busy")

    assert taken(*[team.both_1] * 5) == [2, 3, 1, 5, None]


def test_only_the_open_stage_of_what_is_pending_stays_in_a_queue(refund, team):
    def queued():
        return list(Ask.objects.exclude(take_by=None).values_list("reviewer", flat=True))

    rule = {"name": "all", "when": [{"path": "/data/amount", "above": 0}], "then": "reject"}
    assert refund(rules={"claim_for": "10m", "rules": [rule]})["status"] == "rejected"
    team.support_1.vote(approval := refund(rules={"claim_for": "10m"}, editable=True))
    assert queued() == ["group:finance"]

    edited = team.finance_1.vote(approval, draft={"data": {"amount": 2000}}).json()
    assert queued() == ["group:support"]
    assert team.support_2.take().json()["id"] == approval["id"]

    team.support_2.vote(edited, "reject")
    assert queued() == []


def test_a_service_and_a_wrong_body_are_refused_and_nothing_is_claimed(shop, add, team):
    approval = add(1)

    assert refusal(shop.take()) == (403, "not_eligible")
    for wrong in ("", 7, "a\0b"):
        assert refusal(team.finance_1.take(policy=wrong)) == (400, "invalid", "/policy")
    assert refusal(team.finance_1.take(polcy="refunds")) == (400, "invalid", "/polcy")
    assert refusal(team.finance_1.post("/approvals/take", b"[]")) == (400, "invalid")
    assert shop.read(approval)["claims"] == []
