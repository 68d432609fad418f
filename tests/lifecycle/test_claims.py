from datetime import timedelta
from uuid import UUID

import pytest

from approvals import clock
from approvals.access import claims, delegating, people, visibility
from approvals.lifecycle import extending, voting
from approvals.models import Approval, Claim, Delegation, Event, Group, Person
from approvals.pages.trail import sentence
from approvals.problems import Claimed
from tests.support.api import refusal
from tests.support.cast import api_of, away, person, policy, stage


@pytest.fixture(autouse=True)
def wait(time_machine):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)
    return lambda minutes: time_machine.shift(timedelta(minutes=minutes))


@pytest.fixture
def queued(shop, team):
    """Registers an approval that finance decides, under claims of ten minutes."""

    def register(quorum=1, rules=(), **fields):
        stages = [stage("group:finance", quorum=quorum)]
        return shop.register(policy={"stages": stages, "claim_for": "10m", **dict(rules)}, **fields)

    return register


@pytest.fixture
def holders(shop):
    return lambda approval: [claim["actor"]["id"] for claim in shop.read(approval)["claims"]]


def named(username):
    return Person.objects.get(username=username)


def waiting(*usernames):
    return [visibility.waiting_for(named(each), clock.now()).count() for each in usernames]


def trail():
    events = Event.objects.filter(type__in=["approval.claimed", "approval.released"])
    return [sentence(event) for event in events]


def test_a_claim_keeps_others_from_claiming_and_approving_until_it_lapses(queued, team, wait):
    approval = queued()

    [claim] = team.finance_1.claim(approval).json()["claims"]

    actor = named("finance-1").actor.as_json()
    assert claim == {"actor": actor, "until": "2030-01-01T00:10:00.000Z"}
    assert waiting("finance-1", "finance-2") == [1, 0]
    for refused in (team.finance_2.claim(approval), team.finance_2.vote(approval)):
        assert refusal(refused) == (409, "claimed")
        assert refused.json()["detail"].startswith("finance-1 has claimed this approval.")
        assert refused.json()["holders"] == [actor]
    wait(10)
    assert team.finance_2.read(approval)["claims"] == []
    assert waiting("finance-1", "finance-2") == [1, 1]
    assert team.finance_2.vote(approval).json()["status"] == "approved"


@pytest.mark.parametrize("action", ["reject", "request_changes"])
def test_a_claim_never_stops_a_vote_against(queued, team, action):
    team.finance_1.claim(approval := queued(revisable=True))

    ended = team.finance_2.vote(approval, action, comment="No").json()

    assert (ended["decision"]["approved"], ended["claims"]) == (False, [])
    assert not Claim.objects.exists()


def test_renewing_writes_no_event_even_just_after_a_lapse(queued, team, wait, holders):
    approval = queued(quorum=2)
    for minutes in (0, 9, 11, 19):
        wait(minutes)
        team.finance_1.claim(approval)
        renewed = team.finance_2.claim(approval).json()

    assert {claim["until"] for claim in renewed["claims"]} == {"2030-01-01T00:49:00.000Z"}
    assert holders(approval) == ["finance-1", "finance-2"]
    assert trail() == ["finance-1 claimed it", "finance-2 claimed it"]


def test_claiming_long_after_a_lapse_or_after_someone_else_is_a_new_claim(queued, team, wait):
    team.finance_1.claim(approval := queued())
    wait(20)
    team.finance_1.claim(approval)
    wait(10)
    team.finance_2.claim(approval)
    team.finance_2.release(approval)
    team.finance_1.claim(approval)

    assert trail() == [
        *("finance-1 claimed it", "finance-1 claimed it"),
        *("finance-2 claimed it", "finance-2 released it", "finance-1 claimed it"),
    ]


def test_releasing_frees_only_ones_own_claim_and_is_safe_to_repeat(queued, team, holders):
    team.finance_1.claim(approval := queued())

    assert team.finance_2.release(approval).status_code == 200
    assert holders(approval) == ["finance-1"]
    for _ in range(2):
        assert team.finance_1.release(approval).json()["claims"] == []
    assert trail() == ["finance-1 claimed it", "finance-1 released it"]
    assert waiting("finance-2") == [1]
    assert refusal(team.support_1.release(approval)) == (404, "not_found")


def test_taking_over_takes_the_place_closest_to_lapsing(shop, queued, team, wait, holders):
    approval = queued(quorum=2)
    for api in (team.finance_1, team.finance_2, team.finance_1):
        api.claim(approval, take_over=True)
        wait(1)
    assert "finance-1 and finance-2 have claimed" in team.finance_3.claim(approval).json()["detail"]

    for _ in range(2):
        team.finance_3.claim(approval, take_over=True)

    assert holders(approval) == ["finance-1", "finance-3"]
    assert trail()[2:] == ["finance-3 took it over from finance-2"]
    assert shop.events(approval)[-1]["data"] == {
        "stage": 1,
        "until": "2030-01-01T00:13:00.000Z",
        "taken_from": named("finance-2").actor.as_json(),
    }
    assert refusal(team.finance_2.claim(approval)) == (409, "claimed")


def test_a_stage_has_as_many_places_as_approvals_that_it_still_needs(queued, team, holders):
    team.finance_1.claim(approval := queued(quorum=3))
    team.finance_2.claim(approval)
    assert waiting("finance-3", "both-1") == [1, 1]

    assert team.finance_3.vote(approval).status_code == 200
    assert waiting("finance-1", "finance-2", "both-1") == [1, 1, 0]
    assert refusal(team.both_1.vote(approval)) == (409, "claimed")
    assert team.finance_3.vote(approval).status_code == 200, "A repeat is still answered."

    team.finance_1.vote(approval)
    assert (holders(approval), waiting("both-1")) == (["finance-2"], [0])


def test_an_edit_that_voids_votes_frees_their_places_and_keeps_the_other_claims(
    queued, team, holders
):
    team.finance_1.vote(approval := queued(quorum=3, draft="Old", editable=True))
    team.finance_2.claim(approval)
    team.finance_3.claim(approval)

    team.finance_3.vote(approval, draft="New")

    assert (holders(approval), waiting("finance-1")) == (["finance-2"], [1])
    assert team.finance_1.claim(approval).status_code == 200
    assert refusal(team.both_1.claim(approval)) == (409, "claimed")


def test_claims_end_with_their_stage_and_do_not_return_with_it(refund, team, holders):
    team.support_1.vote(approval := refund(rules={"claim_for": "10m"}, editable=True))
    team.both_1.claim(approval)

    edited = team.finance_1.vote(approval, draft={"data": {"amount": 2000}}).json()
    assert (edited["still_needed"][0]["stage"], edited["claims"]) == (1, [])

    team.support_2.claim(approval)
    assert team.support_2.vote(edited).json()["still_needed"] == [{"stage": 2, "approvals": 1}]
    assert holders(approval) == []


def test_only_someone_who_may_vote_can_claim(shop, queued, team):
    approval = queued(quorum=2, requested_by="finance-3")
    team.finance_1.vote(approval)
    admin = api_of(person("admin-1", role="admin"))

    for api in (shop, admin, team.finance_1, team.finance_3):
        assert refusal(api.claim(approval, take_over=True)) == (403, "not_eligible")
    assert refusal(team.support_1.claim(approval)) == (404, "not_found")
    assert refusal(team.finance_2.claim(approval, take_over="?")) == (400, "invalid", "/take_over")
    shop.cancel(approval)
    assert refusal(team.finance_2.claim(approval)) == (409, "already_ended")


def test_an_approval_whose_policy_has_no_claims_cannot_be_claimed(
    shop, reviewer, django_assert_num_queries
):
    approval = shop.register(policy=policy())

    refused = reviewer.claim(approval)

    assert refusal(refused) == (400, "invalid")
    assert "no `claim_for`" in refused.json()["detail"]
    assert (approval["claims"], "claim_for" in approval["policy"]) == ([], False)
    stored = list(Approval.objects.all())
    with django_assert_num_queries(0):
        assert claims.live(stored, clock.now()) == {}


def test_a_claim_holds_only_while_its_holder_is_in_the_group(queued, team, holders):
    team.finance_1.claim(approval := queued())
    named("finance-1").groups.clear()

    assert (holders(approval), waiting("finance-2")) == ([], [1])
    assert team.finance_2.claim(approval).status_code == 200
    named("finance-1").groups.add(Group.objects.get(name="finance"))
    assert holders(approval) == ["finance-2"]


def test_someone_who_rejoins_does_not_hold_a_place_that_a_vote_has_used(queued, team, holders):
    team.finance_1.claim(approval := queued(quorum=2))
    team.finance_2.claim(approval)
    named("finance-1").groups.clear()
    team.finance_3.vote(approval)

    named("finance-1").groups.add(Group.objects.get(name="finance"))

    assert holders(approval) == ["finance-2"]


def test_deactivation_ends_a_claim_for_good(queued, team, holders):
    team.finance_1.claim(approval := queued())

    for change in (people.deactivate, people.reactivate):
        change(named("finance-1"))
        assert (holders(approval), waiting("finance-2")) == ([], [1])


def test_an_absent_person_and_their_stand_in_hold_one_place_between_them(queued, team, holders):
    away(named("finance-1"), deputy := person("deputy-1"))
    api_of(deputy).claim(approval := queued(quorum=2))

    assert refusal(team.finance_1.claim(approval)) == (409, "claimed")
    assert team.finance_1.take().status_code == 204
    team.finance_1.claim(approval, take_over=True)
    assert holders(approval) == ["finance-1"]
    assert trail() == [
        "deputy-1 claimed it on behalf of finance-1",
        "finance-1 took it over from deputy-1",
    ]
    api_of(deputy).vote(approval)
    assert holders(approval) == []


def test_a_stand_ins_claim_ends_with_the_absence(queued, team, holders):
    away(named("finance-1"), deputy := person("deputy-1"))
    api_of(deputy).claim(approval := queued())
    assert waiting("deputy-1", "finance-1", "finance-2") == [1, 0, 0]

    delegating.end(Delegation.objects.all())

    assert (holders(approval), waiting("finance-1", "finance-2")) == ([], [1, 1])
    away(named("finance-1"), other := person("deputy-2"))
    assert api_of(other).claim(approval).status_code == 200


@pytest.mark.parametrize(
    ("giver", "said"),
    [
        ("finance-1", "finance-1 released it"),
        ("finance-3", "finance-3 ended the claim of finance-1, to hand it over"),
    ],
)
def test_a_hand_over_ends_the_claim_so_that_the_assignee_can_act(queued, team, giver, said):
    team.finance_1.claim(approval := queued())

    path = f"/approvals/{approval['id']}/reassign"
    handed = api_of(named(giver)).post(path, {"to": "finance-2"}).json()

    assert (handed["claims"], trail()[1:], waiting("finance-2")) == ([], [said], [1])
    assert team.finance_2.vote(approval).json()["status"] == "approved"


@pytest.mark.parametrize(("quorum", "to"), [(1, "finance-1"), (2, "finance-2")])
def test_a_hand_over_leaves_a_claim_that_is_not_in_the_assignees_way(queued, team, quorum, to):
    team.finance_1.claim(approval := queued(quorum))

    handed = team.finance_3.post(f"/approvals/{approval['id']}/reassign", {"to": to}).json()

    assert [claim["actor"]["id"] for claim in handed["claims"]] == ["finance-1"]


def test_a_claim_delays_neither_an_escalation_nor_the_deadline(shop, team, wait, drain, holders):
    rules = policy("group:finance", escalation=[("2m", "group:support")], deadline="4m")
    team.finance_1.claim(approval := shop.register(policy=rules | {"claim_for": "10m"}))

    wait(2)
    drain()
    assert team.support_1.claim(approval, take_over=True).status_code == 200
    operator = person("operator-1", role="operator")
    extending.extend(operator, UUID(approval["id"]), clock.now() + timedelta(minutes=3), "Busy")
    assert holders(approval) == ["support-1"]

    wait(3)
    assert refusal(team.support_1.claim(approval)) == (409, "already_ended")
    assert (shop.read(approval)["status"], holders(approval)) == ("expired", [])


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_a_bulk_decision_leaves_out_what_others_hold(queued, team, action):
    team.finance_1.claim(approval := queued(rules={"bulk_approve": True}))
    id, ballot = UUID(approval["id"]), {"action": action, "draft_hash": approval["draft_hash"]}

    with pytest.raises(Claimed, match=r"^finance-1 has claimed this approval\. Open it to decide"):
        voting.vote(named("finance-2"), id, ballot, in_bulk=True)
    assert not voting.vote(named("finance-1"), id, ballot, in_bulk=True).is_pending


def test_withdrawing_an_approval_leaves_no_claim_to_be_pruned(shop, queued, team):
    team.finance_1.claim(approval := queued())

    assert shop.cancel(approval).json()["claims"] == []
    assert not Claim.objects.exists()
