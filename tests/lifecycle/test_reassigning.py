from datetime import timedelta

import pytest

from approvals import clock
from approvals.access import delegating, people, visibility
from approvals.models import Person
from tests.support.api import refusal
from tests.support.cast import api_of, away, person


@pytest.fixture
def operator(db):
    return api_of(person("operator-1", "operations", role="operator"))


def reassign(api, approval, to, **fields):
    return api.post(f"/approvals/{approval['id']}/reassign", {"to": to, **fields})


def waiting(*usernames):
    people = (Person.objects.get(username=name) for name in usernames)
    return [visibility.waiting_for(each, clock.now()).count() for each in people]


def test_a_reviewer_hands_it_to_another_and_takes_nobodys_vote_away(shop, refund, team):
    approval = refund(5)
    for _ in range(2):
        handed = reassign(team.support_1, approval, " Support-2@Example.com", comment="Yours")

    assert handed.json()["assignee"] == "support-2"
    assert waiting("support-1", "support-2", "both-1") == [0, 1, 1]
    assert [event["data"] for event in shop.events(approval)[1:]] == [
        {"stage": 1, "to": "user:support-2", "added": False, "comment": "Yours"}
    ]
    assert team.support_1.vote(approval).json()["status"] == "approved"


def test_it_comes_back_if_the_quorum_still_needs_a_vote(refund, team):
    team.support_1.vote(approval := refund())
    reassign(team.finance_1, approval, "finance-2")

    after = team.finance_2.vote(approval).json()

    assert (after["assignee"], waiting("finance-1")) == (None, [1])
    assert after["still_needed"] == [{"stage": 2, "approvals": 1}]


def test_it_comes_back_if_a_stand_in_has_no_vote_left_to_cast(refund, team):
    away(Person.objects.get(username="finance-2"), person("deputy-1"))
    team.support_1.vote(approval := refund())
    reassign(team.finance_1, approval, "deputy-1")

    assert team.finance_2.vote(approval).json()["assignee"] is None
    assert waiting("finance-1", "deputy-1") == [1, 0]


def test_it_comes_back_if_its_assignee_is_deactivated(refund, team):
    reassign(team.support_1, refund(), "support-2")
    people.deactivate(Person.objects.get(username="support-2"))
    assert waiting("support-1") == [1]


def test_it_comes_back_at_once_if_its_assignee_leaves_the_group(refund, team):
    for to in ("support-2", "both-1"):
        reassign(team.support_1, refund(), to)
    assert waiting("support-1") == [0]

    Person.objects.get(username="support-2").groups.clear()

    assert waiting("support-1") == [1]


def test_it_comes_back_at_once_when_its_assignee_no_longer_stands_in(refund, team, time_machine):
    now, absent = clock.now(), Person.objects.get(username="support-2")
    delegating.delegate(absent, person("deputy-1"), now, now + timedelta(hours=1))
    reassign(team.support_1, refund(), "deputy-1")
    assert waiting("support-1", "deputy-1") == [0, 1]

    time_machine.move_to(now + timedelta(hours=1))

    assert waiting("support-1", "deputy-1") == [1, 0]


def test_it_is_back_with_the_giver_while_its_assignee_is_away(refund, team):
    reassign(team.support_1, refund(), "support-2")

    away(*(Person.objects.get(username=name) for name in ("support-2", "support-1")))

    assert waiting("support-1") == [1]


def test_handed_on_it_leaves_every_giver_until_it_is_handed_back(refund, team):
    approval, everyone = refund(), ("support-1", "support-2", "both-1")
    reassign(team.support_1, approval, "support-2")

    reassign(team.support_2, approval, "both-1")
    assert waiting(*everyone) == [0, 0, 1]

    reassign(team.both_1, approval, "support-1")
    assert waiting(*everyone) == [1, 0, 0]


def test_a_hand_over_in_one_stage_hides_nothing_in_the_next(refund, team):
    reassign(team.both_1, approval := refund(), "support-2")
    team.support_2.vote(approval)

    reassign(team.finance_1, approval, "finance-2")

    assert waiting("both-1", "finance-1") == [1, 0]


@pytest.mark.parametrize("to", ["support-2", "group:finance"])
def test_a_new_message_to_the_same_recipient_is_kept(shop, refund, operator, to):
    approval = refund()
    for comment in ("Yours", "Yours", "By noon, please"):
        assert reassign(operator, approval, to, comment=comment).status_code == 200

    said = [event["data"]["comment"] for event in shop.events(approval)[1:]]
    assert said == ["Yours", "By noon, please"]


def test_a_second_reviewer_can_hand_it_to_the_same_person(refund, team):
    approval = refund()
    for api in (team.support_1, team.both_1):
        reassign(api, approval, "support-2")
    assert waiting("support-1", "both-1") == [0, 0]


@pytest.mark.parametrize("to", ["finance-1", "group:finance", "nobody", "both-1"])
def test_a_reviewer_cannot_widen_who_may_vote(refund, team, to):
    approval = refund(requested_by="both-1")
    assert refusal(reassign(team.support_1, approval, to)) == (403, "not_eligible", "/to")


def test_only_someone_who_may_vote_or_an_operator_reassigns(shop, refund, team):
    approval = refund(requested_by="support-1")
    auditor = api_of(person("auditor-1", role="auditor"))
    callers = (shop, auditor, team.support_1, team.finance_1)
    statuses = [reassign(api, approval, "support-2").status_code for api in callers]
    assert statuses == [403, 403, 403, 404]


@pytest.mark.parametrize("to", ["user:lead-1", "group:leads"])
def test_an_operator_adds_reviewers_to_the_open_stage_only(shop, refund, team, operator, to):
    lead, approval = api_of(person("lead-1", "leads")), refund()
    for _ in range(2):
        assert reassign(operator, approval, to).status_code == 200
    team.support_1.vote(approval)

    assert refusal(lead.vote(approval)) == (403, "not_eligible")
    reassign(operator, approval, to)
    assert lead.vote(approval).json()["still_needed"] == [{"stage": 2, "approvals": 1}]
    assert [event["type"] for event in shop.events(approval)].count("approval.reassigned") == 2


@pytest.mark.parametrize(
    "to", ["operator-1", "operator-1@example.com", "group:operations", "away-1"]
)
def test_an_operator_cannot_give_themselves_a_vote(refund, operator, to):
    now, approval = clock.now(), refund()
    deputy = Person.objects.get(username="operator-1")
    delegating.delegate(person("away-1"), deputy, now, now + timedelta(days=1))

    assert refusal(reassign(operator, approval, to)) == (403, "not_eligible", "/to")
    assert refusal(operator.vote(approval)) == (403, "not_eligible")


@pytest.mark.parametrize(("hours", "status"), [(1, 403), (25, 200)])
def test_nor_through_an_absence_that_begins_before_the_deadline(refund, operator, hours, status):
    start, deputy = clock.now() + timedelta(hours=hours), Person.objects.get(username="operator-1")
    delegating.delegate(person("away-1"), deputy, start, start + timedelta(days=1))
    assert reassign(operator, refund(), "away-1").status_code == status


def test_an_operator_does_not_choose_who_decides_their_own_request(refund, operator):
    approval = refund(requested_by="operator-1")
    assert refusal(reassign(operator, approval, "finance-1")) == (403, "not_eligible", "/to")


@pytest.mark.parametrize("to", ["finance-1", "nobody", "group:nobody", "", "team:x", 7])
def test_an_operator_cannot_add_the_requester_or_nobody(refund, operator, to):
    approval = refund(requested_by="finance-1")
    assert refusal(reassign(operator, approval, to)) == (400, "invalid", "/to")


def test_an_ended_approval_cannot_be_reassigned(refund, team):
    team.support_1.vote(approval := refund(5))
    assert refusal(reassign(team.support_2, approval, "both-1")) == (409, "already_ended")
