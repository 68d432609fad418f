"""Who may vote is stated once in Python and once in SQL. They agree, whatever has happened."""

from datetime import timedelta
from uuid import uuid4

from django.db import transaction
from hypothesis import example, given
from hypothesis import strategies as st

from approvals import clock
from approvals.access import delegating, eligibility, hand_overs, people, shortages, visibility
from approvals.access.claims import live_on, others_hold_all, places
from approvals.access.free_approvals import most_urgent
from approvals.lifecycle import claims, extending, locks, reassigning, voting
from approvals.lifecycle.registration import register
from approvals.models import Approval, Delegation, Group, Person
from approvals.problems import Problem
from tests.support import cast
from tests.support.seeded import seeded

GROUPS = {
    "support-1": ["support"],
    "support-2": ["support"],
    "both-1": ["support", "finance"],
    "finance-1": ["finance"],
    "lead-1": ["leads"],
    "outsider-1": [],
}
ESCALATION = [{"after": "1h", "to": ["group:leads"]}]
STAGES = [
    cast.stage("group:support", quorum=2, escalation=ESCALATION),
    cast.stage("user:lead-1@example.com", when={"path": "/data", "above": 5}),
    cast.stage("group:finance", escalation=[{"after": "30h", "to": ["user:outsider-1"]}]),
]
TO_A_STAND_IN = [("go_away", "support-2", "outsider-1"), ("hand_over", 0, 3)]

anyone = st.sampled_from(list(GROUPS))
# The place of someone among those who may vote, so that most steps have an effect.
a_voter = st.integers(0, 3)
steps = st.one_of(
    st.tuples(st.just("approve"), a_voter, st.sampled_from([None, None, 1, 9])),
    st.tuples(st.just("hand_over"), a_voter, a_voter),
    st.tuples(st.just("claim"), a_voter, st.booleans()),
    st.tuples(st.just("go_away"), anyone, anyone),
    st.tuples(st.just("add"), st.sampled_from(["group:finance", "user:outsider-1"])),
    st.tuples(st.sampled_from(["deactivate", "reactivate", "leave_groups"]), anyone),
    st.tuples(st.sampled_from(["wait", "extend"])),
)


def named(username):
    return Person.objects.get(username=username)


class Story:
    def __init__(self, service, time_machine, requested_by):
        self.time_machine = time_machine
        body = {"key": uuid4().hex, "title": "Refund", "draft": {"data": 7}, "editable": True}
        body |= {"policy": {"stages": STAGES, "claim_for": "100m"}, "requested_by": requested_by}
        self.id = register(service, body)[0].id

    @property
    def approval(self):
        return Approval.objects.get(pk=self.id)

    def voter(self, place):
        voters = eligibility.voters(self.approval, clock.now())
        return voters[place % len(voters)].person if voters else named("outsider-1")

    def approve(self, place, data):
        ballot = {"action": "approve", "draft_hash": self.approval.draft_hash}
        voting.vote(self.voter(place), self.id, ballot | {"draft": data and {"data": data}})

    def hand_over(self, place, to):
        reassigning.reassign(self.voter(place), self.id, {"to": self.voter(to).username})

    def claim(self, place, take_over=False):
        claims.claim(self.voter(place), self.id, {"take_over": take_over})

    def go_away(self, absent, stand_in):
        now = clock.now()
        delegating.delegate(named(absent), named(stand_in), now, now + timedelta(minutes=90))

    def add(self, reviewer):
        reassigning.add_reviewers(named("operator-1"), self.id, reviewer, "Short of people.")

    def deactivate(self, username):
        people.deactivate(named(username))

    def reactivate(self, username):
        people.reactivate(named(username))

    def leave_groups(self, username):
        Group.members.through.objects.filter(person__username=username).delete()

    def wait(self):
        self.time_machine.shift(timedelta(minutes=61))
        locks.lock_up_to_date(self.id)

    def extend(self):
        extending.extend(named("operator-1"), self.id, clock.now() + timedelta(days=3), "Later.")


def check_who_may_vote(approval, seen):
    now = clock.now()
    voters = {voter.person: voter for voter in eligibility.voters(approval, now)}
    is_away = Delegation.objects.in_force(now).filter(person=approval.assignee_id).exists()
    holds = approval.assignee in voters and not is_away
    assert hand_overs.holding([approval], now) == ({approval.id} if holds else set())
    seen.update(["lapsed hand-over"] * bool(approval.assignee and not holds))
    live = check_claims(approval, voters, seen)
    for person in Person.objects.all():
        reach = visibility.Reach.of(person, now)
        assert Approval.objects.filter(reach.may_vote()).exists() == (person in voters)
        try:
            assert eligibility.as_voter(person, approval, now) == voters.get(person)
        except Problem:
            assert person not in voters
        has_handed_over = holds and person in approval.givers.all()
        is_full = others_hold_all(person, approval, live)
        waits = person in voters and not has_handed_over and not is_full
        assert reach.waiting().exists() == waits
        if live and person in voters:
            is_anothers = holds and person != approval.assignee
            is_free = waits and not is_anothers and person not in [claim.person for claim in live]
            assert most_urgent(2, reach, Approval.objects.all(), None) == [approval.id] * is_free
            seen.update(["no place"] * is_full)
        seen.update(["hand-over"] * (has_handed_over and person in voters))

    facts = {
        "stand-in": any(voter.on_behalf_of for voter in voters.values()),
        "vote for another": any(vote.represented_id for vote in approval.standing_votes),
        "escalation": approval.level,
        "later stage": approval.stage > 1,
        "voided vote": approval.cast_votes != approval.standing_votes,
    }
    seen.update(name for name, holds in facts.items() if holds)


def check_claims(approval, voters, seen):
    now, live = clock.now(), live_on(approval, clock.now())
    standing_in = Delegation.objects.in_force(now).values_list("delegate", "person")
    with_a_vote = {person.pk for person, voter in voters.items() if not voter.on_behalf_of}
    unlapsed = list(approval.claims.filter(until__gt=now).order_by("pk"))
    assert live == [
        claim
        for claim in unlapsed
        if claim.person in voters
        and claim.voter_id in with_a_vote
        and (claim.person_id, claim.voter_id) in {*standing_in, (claim.person_id,) * 2}
    ]
    assert len({claim.voter_id for claim in live}) == len(live) <= places(approval)
    seen.update(["claim without a vote"] * (live != unlapsed))
    seen.update("claim for another" for claim in live if claim.represented_id)
    return live


def check_shortage(approval, seen):
    assert approval.seating == shortages.seating_of(approval)
    planned = [str(reviewer) for level in approval.levels for reviewer in level.reviewers]
    asked = approval.asks.filter(stage=approval.stage).values_list("reviewer", flat=True)
    voters = eligibility.voters(approval, clock.now(), among=[*planned, *asked])
    able = len({voter.on_behalf_of or voter.person for voter in voters})
    needed = approval.still_needed[approval.stage]
    is_in_no_inbox = not eligibility.voters(approval, clock.now())
    found = [(each.needed, each.able) for each in shortages.by_seating().values()]
    assert found == [(needed, able)] * (able < needed or is_in_no_inbox)
    seen.update(["shortage"] * len(found))


def test_python_and_sql_agree_on_who_may_vote(service, time_machine):
    for username, groups in GROUPS.items():
        cast.person(username, *groups, password=None)
    cast.person("operator-1", role="operator", password=None)
    seen = set()

    @seeded(8)
    @given(
        st.sampled_from([None, "Both-1@example.com", "outsider-1", "customer@example.com"]),
        st.lists(steps, min_size=6, max_size=10),
    )
    # A stand-in who is the requester, one who has voted, and one for someone who has voted.
    @example("outsider-1", [("go_away", "support-1", "outsider-1")])
    @example(None, [("go_away", "support-1", "both-1"), ("approve", 0, None)])
    @example(None, [("go_away", "both-1", "lead-1"), ("approve", 0, None)])
    @example(None, [("go_away", "both-1", "lead-1"), ("approve", 3, None), ("approve", 0, 1)])
    @example(None, [("hand_over", 0, 1), ("deactivate", "support-1"), ("approve", 0, None)])
    @example(None, [("approve", 0, None), ("approve", 0, None), ("deactivate", "lead-1")])
    # A hand-over to a stand-in, who loses the vote in each way.
    @example(None, [*TO_A_STAND_IN, ("wait",), ("wait",)])
    @example(None, [*TO_A_STAND_IN, ("leave_groups", "support-2")])
    @example(None, [*TO_A_STAND_IN, ("approve", 2, None)])
    @example(None, [*TO_A_STAND_IN, ("go_away", "outsider-1", "lead-1")])
    @example("support-1", [("wait",), ("add", "group:finance"), ("extend",)])
    # Claims whose holders lose the vote in each way, and claims that outlast a stage or a vote.
    @example(None, [TO_A_STAND_IN[0], ("claim", 3), ("claim", 2), ("wait",), ("claim", 0)])
    @example(None, [TO_A_STAND_IN[0], ("claim", 3), ("leave_groups", "support-2"), ("claim", 0)])
    @example(None, [("claim", 0), ("claim", 1), ("claim", 2, True), ("hand_over", 0, 1)])
    @example(None, [("claim", 0), ("approve", 1, None), ("approve", 0, None), ("claim", 0)])
    def agree(requested_by, story_steps):
        time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
        with transaction.atomic():
            story = Story(service, time_machine, requested_by)
            for name, *arguments in story_steps:
                try:
                    getattr(story, name)(*arguments)
                except Problem:
                    continue
                if not (approval := story.approval).is_pending:
                    break
                check_who_may_vote(approval, seen)
                check_shortage(approval, seen)
            transaction.set_rollback(True)

    agree()

    assert seen == {
        *("hand-over", "stand-in", "vote for another", "escalation"),
        *("later stage", "voided vote", "shortage", "lapsed hand-over"),
        *("no place", "claim without a vote", "claim for another"),
    }


def test_a_seating_that_an_older_version_stored_is_checked_and_then_replaced(shop, reviewer):
    leaver = cast.person("reviewer-2", "reviewers")
    policy = {"stages": [cast.stage("group:reviewers", quorum=2)]}
    first, _ = shop.register(policy=policy), shop.register(policy=policy)
    Approval.objects.update(seating="older")
    people.deactivate(leaver)

    reviewer.vote(first)

    found = {name: (each.needed, each.able) for name, each in shortages.by_seating().items()}
    assert found == {"older": (2, 1), Approval.objects.get(pk=first["id"]).seating: (1, 0)}


def test_requesters_without_an_account_share_a_seating_as_they_progress(shop, reviewer):
    cast.person("reviewer-2", "reviewers")
    policy = {"stages": [cast.stage("group:reviewers", quorum=2)]}
    for number in range(2):
        reviewer.vote(shop.register(policy=policy, requested_by=f"customer-{number}@example.com"))

    assert len(set(Approval.objects.values_list("seating"))) == 1
