"""Any order of events in an approval's life, against a model of the rules in docs/policies.md.

People race by voting on what they read earlier. tests/processes/test_races.py has real threads.
"""

from collections import Counter
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from approvals import clock
from approvals.access import delegating, visibility
from approvals.delivery.outbox import LONGEST_RETRY
from approvals.models import Delegation, Group, Person, Use
from tests.lifecycle.model import DEADLINE, ESCALATION, GROUPS, VALID_FOR, Model
from tests.support import peers
from tests.support.cast import api_of, person, stage
from tests.support.seeded import seeded
from waypost.operations.diagnosis import reviews

pytestmark = pytest.mark.sqlite

people = st.sampled_from(list(GROUPS))
amounts = st.sampled_from([1500, 2000, 1000])
terms = st.fixed_dictionaries(
    {
        "amount": amounts,
        "quorum": st.sampled_from([2, 1]),
        "on_deadline": st.sampled_from(["reject", "cancel"]),
    }
)


def named(username):
    return Person.objects.get(username=username)


class Life(RuleBasedStateMachine):
    def __init__(self, shop, team, receiver, drain, time_machine, seen):
        super().__init__()
        self.shop, self.team, self.receiver = shop, team, receiver
        self.drain, self.time_machine, self.seen = drain, time_machine, seen
        self.savepoint = transaction.savepoint()

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @initialize(terms=terms)
    def register(self, terms):
        self.model = model = Model(**terms)
        leads = [{"after": f"{ESCALATION}m", "to": "group:leads"}]
        stages = [
            stage("group:support", quorum=model.quorum, escalation=leads),
            stage("group:finance", quorum=2, when={"path": "/data/amount", "above": 1000}),
        ]
        self.registration = {
            "key": uuid4().hex,
            "draft": {"data": {"amount": model.amount}},
            "editable": True,
            "revisable": True,
            "requested_by": "Requester@example.com",
            "target": self.receiver.target,
            "valid_for": f"{VALID_FOR}m",
            "policy": {
                "stages": stages,
                "deadline": f"{DEADLINE}m",
                "on_deadline": model.on_deadline,
            },
        }
        self.approval = self.shop.register(**self.registration)
        self.path = f"/approvals/{self.approval['id']}"
        self.hashes = [self.approval["draft_hash"]]
        self.decision, self.acknowledged, self.timers_ran = None, False, True
        self.receiver.requests.clear()
        self.receiver.faults.clear()

    @precondition(lambda self: self.model.status != "pending")
    @rule(terms=terms)
    def finish_and_register_another(self, terms):
        self.receiver.faults.clear()
        self.wait(LONGEST_RETRY // timedelta(minutes=1) + 1)
        self.work(target_fails=False)
        self.agrees_with_the_model()
        types = Counter(event["type"] for event in self.shop.events(self.approval))
        assert types["approval.decided"] == 1
        assert types["approval.voted"] == len(self.model.votes)
        assert types["approval.redeemed"] == bool(self.model.use and self.model.use["by"])
        if self.model.decided_by != "shop" and not self.acknowledged:
            assert self.receiver.requests
            assert types["delivery.delivered"] == 1
        delegating.end(Delegation.objects.all())
        for name in self.model.left:
            named(name).groups.set(Group.objects.filter(name__in=GROUPS[name]))
        self.register(terms)

    @rule()
    def register_again(self):
        response = self.shop.try_register(**self.registration)
        assert (response.status_code, response.json()["id"]) == (200, self.approval["id"])

    @rule(
        name=people,
        action=st.sampled_from(["approve", "reject", "request_changes"]),
        edits_missed=st.sampled_from([0, 0, 1]),
    )
    def anyone_votes(self, name, action, edits_missed):
        self.vote(name, action, max(self.model.edits - edits_missed, 0))

    @rule(racers=st.lists(st.tuples(people, st.none() | amounts), min_size=2, max_size=5))
    def several_approve_what_they_read_at_once(self, racers):
        read = self.model.edits
        for name, amount in racers:
            self.vote(name, "approve", read, amount)

    @precondition(lambda self: any(map(self.model.may_vote, GROUPS)))
    @rule(data=st.data(), amount=st.none() | amounts)
    def someone_who_was_asked_approves(self, data, amount):
        name = data.draw(st.sampled_from([*filter(self.model.may_vote, GROUPS)]))
        self.vote(name, "approve", self.model.edits, amount)

    @precondition(lambda self: any(map(self.model.may_vote, GROUPS)))
    @rule(data=st.data(), amount=amounts)
    def one_approves_and_the_next_edits(self, data, amount):
        self.someone_who_was_asked_approves(data, None)
        if any(map(self.model.may_vote, GROUPS)):
            self.someone_who_was_asked_approves(data, amount)

    def vote(self, name, action, read, amount=None):
        model = self.model
        edit = {"draft": {"data": {"amount": amount}}} if amount else {}
        response = self.team[name].vote(self.approval, action, draft_hash=self.hashes[read], **edit)
        if model.may_vote(name) and read == model.edits:
            assert response.status_code == 200, response.json()
            model.vote(name, action, amount or model.amount)
            self.hashes[model.edits :] = [response.json()["draft_hash"]]
        elif response.status_code == 200:
            assert (name, action) in model.votes, "Only a repeat is answered as if it counted."
        else:
            assert response.status_code in (403, 404, 409)

    @rule(by=st.just("operator") | people, to=people)
    def reassign(self, by, to):
        model = self.model
        response = self.team[by].post(f"{self.path}/reassign", {"to": to})
        if by == "operator" and to != by and model.has_a_vote_left(to):
            assert response.status_code == 200, response.json()
            if not model.may_vote(to):
                model.added.add((to, model.stage))
        elif not (model.may_vote(by) and model.may_vote(to)):
            assert response.status_code in (400, 403, 404, 409)

    @rule(name=people)
    def leave_groups(self, name):
        named(name).groups.clear()
        self.model.left.add(name)

    @rule(name=people.filter("requester".__ne__))
    def go_away(self, name):
        """The requester can never vote, so this stand-in is of no help."""
        if not self.model.is_away(name):
            now = clock.now()
            delegating.delegate(named(name), named("requester"), now, now + timedelta(minutes=30))
            self.model.away_until[name] = self.model.now + 30

    @precondition(lambda self: sum(map(self.model.may_vote, GROUPS)) > 1)
    @rule(data=st.data(), then=st.sampled_from(["leave_groups", "go_away"]))
    def all_hand_it_to_one_who_then_goes(self, data, then):
        *givers, last = data.draw(st.permutations([*filter(self.model.may_vote, GROUPS)]))
        for giver, to in zip(givers, [*givers[1:], last], strict=True):
            assert self.team[giver].post(f"{self.path}/reassign", {"to": to}).status_code == 200
        if not self.model.is_away(last):
            assert self.inboxes() == {last}
        getattr(self, then)(last)
        self.seen.add(then)

    @precondition(lambda self: any(map(self.model.may_vote, GROUPS)))
    @rule()
    def all_who_were_asked_leave(self):
        for name in [*filter(self.model.may_vote, GROUPS)]:
            self.leave_groups(name)

    def inboxes(self):
        everyone = Person.objects.filter(username__in=[*filter(self.model.may_vote, GROUPS)])
        lists = {each.username: visibility.waiting_for(each, clock.now()) for each in everyone}
        return {name for name in lists if lists[name].filter(pk=self.approval["id"]).exists()}

    @precondition(lambda self: self.model.status == "pending")
    @invariant()
    def is_in_an_inbox_or_listed_as_stuck(self):
        if not self.timers_ran and self.model.escalated:
            # The model may be ahead of an escalation that is due.
            return
        if inboxes := self.inboxes():
            # It waits for someone who is away only if nobody else could take it.
            here = [name for name in GROUPS if not self.model.is_away(name)]
            assert inboxes & {*here} or not any(map(self.model.may_vote, here))
        else:
            causes = [cause for cause in reviews.CAUSES if cause.is_stuck]
            stuck = [each.id for cause in causes for each in cause.search(clock.now())]
            assert self.approval["id"] in stuck
            self.seen.add("stuck")

    @precondition(lambda self: self.model.votes or self.model.now)
    @rule()
    def cancel(self):
        self.model.end("cancelled", "shop")
        assert self.shop.cancel(self.approval).json()["status"] == self.model.status

    @rule()
    def acknowledge(self):
        self.acknowledged = self.model.status != "pending"
        assert self.shop.ack(self.approval).status_code == (200 if self.acknowledged else 409)

    @rule(attempts=st.lists(st.tuples(st.sampled_from("ab"), st.none() | amounts), max_size=4))
    def redeem(self, attempts):
        for by, amount in attempts:
            answer = self.shop.redeem(self.approval, by, data=amount and {"amount": amount})
            refusal = self.model.redeem(by, amount)
            assert (answer.status_code, answer.json().get("code")) == (
                (409, refusal) if refusal else (200, None)
            )
            self.seen.add(refusal or "redeemed")

    @precondition(lambda self: any(map(self.model.may_vote, GROUPS)))
    @rule()
    def one_rejects_and_an_attempt_redeems(self):
        self.vote(next(filter(self.model.may_vote, GROUPS)), "reject", self.model.edits)
        self.redeem([("a", None)])

    @precondition(lambda self: self.model.status == "pending")
    @rule(data=st.data(), minutes=st.sampled_from([VALID_FOR + 1, VALID_FOR]))
    def all_approve_and_two_attempts_redeem(self, data, minutes):
        while any(map(self.model.may_vote, GROUPS)):
            self.someone_who_was_asked_approves(data, None)
        self.wait(minutes)
        self.redeem([("a", 1), ("a", self.model.amount), ("b", None), ("a", None)])

    @precondition(lambda self: self.model.status != "pending")
    @rule(result=st.sampled_from(["done", "failed"]), amount=st.none() | amounts)
    def report(self, result, amount):
        executed = amount and {"amount": amount}
        assert self.shop.ack(self.approval, result=result, executed=executed).status_code == 200
        self.acknowledged = True
        self.model.report(result, amount)
        self.seen.add("unapproved" if self.model.is_unapproved else "reported")

    @rule(minutes=st.sampled_from([ESCALATION, 1, ESCALATION - 1, DEADLINE - ESCALATION, DEADLINE]))
    def wait(self, minutes):
        self.time_machine.shift(timedelta(minutes=minutes))
        self.model.wait(minutes)
        self.timers_ran = False

    @rule(target_fails=st.booleans())
    def work(self, target_fails):
        self.receiver.faults[:] = [peers.status(503)] * target_fails
        self.drain()
        self.timers_ran = True

    @invariant()
    def agrees_with_the_model(self):
        model, response = self.model, self.shop.get(self.path)
        approval = response.json()
        votes = [(vote["actor"]["id"], vote["action"]) for vote in approval["votes"]]
        assert votes == model.votes
        approving = [vote for vote in approval["votes"] if vote["action"] == "approve"]
        standing = {vote["actor"]["id"]: vote["stage"] for vote in approving if not vote["voided"]}
        assert standing == model.approvers
        self.seen.add(approval["status"])
        self.seen.update("voided" if it["voided"] else f"stage {it['stage']}" for it in approving)
        assert approval["current_draft"]["data"] == {"amount": model.amount}
        assert len({*self.hashes}) == len(self.hashes)

        use = approval["use"]
        assert (use and {name: use[name] for name in ("by", "result", "matches")}) == model.use
        unapproved = Use.objects.filter(pk=approval["id"]).exclude(unapproved_at=None)
        assert unapproved.exists() == model.is_unapproved

        self.decision = self.decision or approval["decision"]
        assert approval["decision"] == self.decision
        if self.decision:
            by = self.decision["decided_by"]
            assert approval["status"] == self.decision["outcome"] == model.status
            assert self.decision["approved"] is (model.status == "approved")
            assert ("policy" if by["type"] == "policy" else by["id"]) == model.decided_by
            assert {it["id"]: it["stage"] for it in self.decision["approvers"]} == model.approvers
            assert self.decision["draft"] == approval["current_draft"]
        else:
            is_unnoticed = model.decided_by == "policy" and not self.timers_ran
            assert approval["status"] == "pending"
            assert model.status == "pending" or is_unnoticed

        for request in self.receiver.requests:
            assert model.decided_by not in (None, "shop")
            assert b'"decision":%s,"delivery"' % request.body in response.content


def test_an_approval_ends_once_as_its_policy_says_whatever_happens_in_whatever_order(
    shop, receiver, drain, time_machine
):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)
    team = {
        name: api_of(person(name, *groups, role="operator" if name == "operator" else ""))
        for name, groups in GROUPS.items()
    }
    seen = set()

    run_state_machine_as_test(
        lambda: Life(shop, team, receiver, drain, time_machine, seen),
        settings=seeded(28, stateful_step_count=30),
    )

    assert seen >= {"approved", "rejected", "expired", "cancelled", "voided", "stage 2"}
    assert seen >= {"leave_groups", "go_away", "stuck"}
    assert seen >= {"redeemed", "already_redeemed", "no_longer_valid", "reported", "unapproved"}
