import pytest
from django.db import IntegrityError, transaction

from approvals import clock
from approvals.delivery import outbox
from approvals.lifecycle.ending import end
from approvals.models import Approval, Event, Status, Vote
from approvals.models.events import SYSTEM
from approvals.problems import AlreadyEnded
from tests.support.api import refusal
from tests.support.cast import api_of, person, policy


def test_the_decision_records_who_when_and_what(shop, time_machine):
    time_machine.move_to("2030-01-05T09:14:03.120500Z", tick=False)
    finance = api_of(person("finance-1", "reviewers", name="Finance 1"))
    approval = shop.register(key="k", run="exec-42", draft={"data": 1}, metadata={"order": 1042})

    decided = finance.vote(approval, " Approve", comment=" Fine.\r\nGo on. ").json()

    who = {"id": "finance-1", "name": "Finance 1", "email": "finance-1@example.com"}
    when = "2030-01-05T09:14:03.120Z"
    assert decided["status"] == "approved"
    assert decided["decision"] == {
        "approved": True,
        "outcome": "approved",
        "decision_id": decided["decision"]["decision_id"],
        "approval_id": approval["id"],
        "key": "k",
        "run": "exec-42",
        "policy": "default",
        "decided_by": {"type": "user", **who},
        "decided_at": when,
        "approvers": [{**who, "stage": 1, "on_behalf_of": None, "at": when}],
        "comment": "Fine.\nGo on.",
        "answers": {},
        "metadata": {"order": 1042},
        "draft": {"text": None, "format": "markdown", "data": 1},
        "edited": False,
        "draft_omitted": False,
        "draft_hash": approval["draft_hash"],
        "rule": None,
        "reason": None,
        "attachments": [],
    }


def test_a_rejection_is_not_approved_and_has_no_approvers(shop, reviewer):
    decision = reviewer.vote(shop.register(), "reject").json()["decision"]
    assert (decision["approved"], decision["outcome"]) == (False, "rejected")
    assert decision["approvers"] == []


def test_the_same_vote_again_changes_nothing_and_another_is_refused(shop, reviewer):
    approval = shop.register()
    first = reviewer.vote(approval, comment="Yes").json()

    assert reviewer.vote(approval, comment="Yes").json() == first
    assert refusal(reviewer.vote(approval, "reject", comment="Yes")) == (409, "already_ended")
    assert refusal(reviewer.vote(approval, comment="Unrecorded")) == (409, "already_ended")
    assert Vote.objects.count() == 1


@pytest.mark.parametrize("other", [{"title": "Other"}, {"context": "Other"}, {"draft": "Other"}])
def test_a_vote_never_approves_what_it_did_not_see(shop, reviewer, other):
    seen, target = shop.register(), shop.register(**other)

    response = reviewer.vote(target, draft_hash=seen["draft_hash"])

    assert refusal(response) == (409, "stale_draft", "/draft_hash")
    assert shop.read(target)["status"] == "pending"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"draft": "Edited"}, (400, "edit_not_allowed", "/draft")),
        ({"answers": {"a": 1}}, (400, "invalid", "/answers")),
        ({"action": "request_changes"}, (400, "invalid", "/action")),
        ({"action": True}, (400, "invalid", "/action")),
        ({"draft_hash": None}, (400, "invalid", "/draft_hash")),
        ({"comment": "x" * 10_001}, (400, "invalid", "/comment")),
    ],
)
def test_a_vote_that_cannot_be_honoured_whole_decides_nothing(shop, reviewer, fields, expected):
    approval = shop.register()
    assert refusal(reviewer.vote(approval, **fields)) == expected
    assert shop.read(approval)["status"] == "pending"


@pytest.mark.parametrize(
    "named",
    ["reviewer-1", " Reviewer-1@EXAMPLE.com\n", "User: reviewer-1", "R <reviewer-1@example.com>"],
)
def test_the_requester_cannot_vote_even_under_a_new_address(shop, reviewer, reviewer_1, named):
    person("reviewer-2", "reviewers")
    approval = shop.register(requested_by=named)
    reviewer_1.email = "new@example.com"
    reviewer_1.save()

    assert refusal(reviewer.vote(approval)) == (403, "not_eligible")


def test_a_requester_who_gets_an_account_later_cannot_vote(shop):
    approval = shop.register(requested_by="Support-1@example.com")
    assert refusal(api_of(person("support-1", "reviewers")).vote(approval)) == (403, "not_eligible")


@pytest.mark.parametrize("name", ["user:Lead-1", "user:LEAD-1@example.com"])
def test_a_policy_may_name_one_person(shop, reviewer, name):
    lead = api_of(person("lead-1"))
    approval = shop.register(policy=policy(name))
    assert [api.vote(approval).status_code for api in (reviewer, lead)] == [404, 200]


def test_a_vote_whose_delivery_cannot_be_stored_leaves_no_trace(
    shop, reviewer, receiver, monkeypatch
):
    approval = shop.register(target=receiver.target)
    monkeypatch.setattr(outbox, "enqueue", lambda *_: 1 / 0)

    assert reviewer.vote(approval).status_code == 500
    assert shop.read(approval) == approval
    assert (Vote.objects.count(), Event.objects.exclude(approval=None).count()) == (0, 1)


@pytest.mark.parametrize("change", [{"status": "approved"}, {"due_at": None}])
def test_the_database_holds_a_timer_or_a_decision(shop, change):
    shop.register()
    with pytest.raises(IntegrityError), transaction.atomic():
        Approval.objects.update(**change)


def test_a_stale_copy_cannot_end_an_approval_again(transactional_db, shop, reviewer):
    approval = shop.register()
    stale = Approval.objects.get()
    decided, events = reviewer.vote(approval).json(), shop.events(approval)

    with pytest.raises(AlreadyEnded):
        end(stale, Status.REJECTED, SYSTEM, clock.now())

    assert (shop.read(approval)["decision"], shop.events(approval)) == (decided["decision"], events)


def test_an_event_cannot_be_rewritten(shop):
    shop.register()
    with pytest.raises(TypeError, match="nothing changes one"):
        Event.objects.last().save()
