"""Answering a spot check."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier
from uuid import UUID

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.access import people
from approvals.access.visibility import Reach
from approvals.lifecycle import spot_checks
from approvals.models import Approval, Event, EventType, RuleState
from approvals.problems import Problem
from tests.support import cast
from tests.support.api import refusal
from tests.support.rules import small


@pytest.fixture
def sampled(refunds):
    refunds.save(small(sample="100%"))
    return refunds.register()


def answers():
    return [event.data for event in Event.objects.filter(type=EventType.CHECKED)]


def may_check(person, approval):
    """The list and the refusal must agree."""
    now, stored = clock.now(), Approval.objects.get(pk=approval["id"])
    is_listed = stored in Reach.of(person, now).to_check()
    assert is_listed == (spot_checks.why_not(person, stored, now) is None)
    return is_listed


@pytest.mark.parametrize(("agree", "status"), [(True, "agreed"), (False, "disagreed")])
def test_an_answer_is_recorded_and_leaves_the_decision(
    sampled, reviewer, reviewer_1, agree, status
):
    assert reviewer.read(sampled)["check"] == {"status": "waiting"}
    assert may_check(reviewer_1, sampled)

    answered = reviewer.check(sampled, agree, comment=" Seen.\r\nTwice. ").json()

    assert answered == reviewer.read(sampled) == {**sampled, "check": {"status": status}}
    event = reviewer.events(sampled)[-1]
    assert (event["type"], event["actor"]["id"]) == ("approval.checked", "reviewer-1")
    assert event["data"] == {"agree": agree, "comment": "Seen.\nTwice.", "rule": "small"}
    assert not may_check(reviewer_1, sampled)


def test_only_the_same_answer_from_the_same_person_may_be_sent_again(
    sampled, reviewer, time_machine
):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    reviewer.check(sampled, False, comment="No.")
    time_machine.move_to(clock.now() + timedelta(days=8))

    assert reviewer.check(sampled, False, comment="No. ").json()["check"]["status"] == "disagreed"
    assert refusal(reviewer.check(sampled, True, comment="No.")) == (409, "already_checked")
    assert refusal(reviewer.check(sampled, False, comment="More.")) == (409, "already_checked")
    late = other.check(sampled, False, comment="No.")
    assert refusal(late) == (409, "already_checked")
    assert "reviewer-1 has already disagreed" in late.json()["detail"]
    assert (len(answers()), RuleState.objects.get(rule="small").disagreements) == (1, 1)


@pytest.mark.parametrize("agree", ["true", "no", 1, 0, None, [], {}])
def test_agree_must_be_true_or_false(sampled, reviewer, agree):
    assert refusal(reviewer.check(sampled, agree)) == (400, "invalid", "/agree")


def test_a_check_lapses_after_seven_days(sampled, reviewer, reviewer_1, time_machine):
    lapse = Approval.objects.get().decided_at + timedelta(days=7)
    time_machine.move_to(lapse - timedelta(seconds=1), tick=False)
    assert may_check(reviewer_1, sampled)

    time_machine.move_to(lapse, tick=False)

    assert not may_check(reviewer_1, sampled)
    assert reviewer.read(sampled)["check"] == {"status": "lapsed"}
    assert refusal(reviewer.check(sampled, True)) == (409, "check_lapsed")


def test_what_was_not_drawn_has_no_check(refunds, reviewer, reviewer_1):
    refunds.save(small())
    decided_by_a_person = reviewer.vote(refunds.register(500)).json()

    for approval in (refunds.register(), refunds.register(500), decided_by_a_person):
        assert reviewer.read(approval)["check"] is None
        assert refusal(reviewer.check(approval, True)) == (409, "not_sampled")
        assert not may_check(reviewer_1, approval)


def test_a_check_is_only_for_the_first_stage_without_the_requester(refunds, shop):
    refused = {
        cast.person("requester-1", "reviewers"): 403,
        cast.person("admin-1", role="admin"): 403,
        cast.person("finance-1", "finance"): 404,
        cast.person("lead-1", "leads"): 404,
    }
    owner = cast.person("owner-1")
    first = cast.stage("group:reviewers", escalation=[{"after": "1h", "to": ["group:leads"]}])
    stages = [first, cast.stage("group:finance")]
    refunds.save(small(sample="100%"), stages=stages, owners=["user:owner-1"])
    approval = refunds.register(requested_by="Requester-1@example.com")

    for person, status in refused.items():
        assert cast.api_of(person).check(approval, False).status_code == status
        assert not may_check(person, approval)
    assert cast.api_of(owner).check(approval, False).status_code in (403, 404)
    assert not may_check(owner, approval)
    assert refusal(shop.check(approval, True)) == (403, "not_eligible")
    assert answers() == []


def test_someone_who_has_just_been_deactivated_is_refused(sampled, reviewer_1):
    people.deactivate(type(reviewer_1).objects.get(pk=reviewer_1.pk))

    with pytest.raises(Problem, match="deactivated"):
        spot_checks.answer(reviewer_1, UUID(sampled["id"]), {"agree": True})


def test_a_stand_in_checks_what_was_decided_during_the_absence(
    sampled, refunds, reviewer_1, time_machine
):
    deputy = cast.person("deputy-1", role="auditor")
    cast.person("reviewer-2", "reviewers")
    time_machine.move_to(clock.now() + timedelta(minutes=1))
    cast.away(reviewer_1, deputy)
    time_machine.shift(timedelta(minutes=1))
    during = refunds.register()
    requested = [refunds.register(requested_by=name) for name in ("reviewer-1", "deputy-1")]

    assert not any(may_check(deputy, approval) for approval in (sampled, *requested))
    assert may_check(deputy, during)
    assert cast.api_of(deputy).check(during, True).status_code == 200
    assert answers()[0]["on_behalf_of"]["id"] == "reviewer-1"


def test_a_service_sees_the_same_whether_or_not_there_is_a_check(sampled, shop, reviewer):
    path = f"/approvals/{sampled['id']}"

    def seen():
        pages = (path, "/approvals", f"{path}/events?limit=2")
        return [shop.get(page).json() for page in pages] + [shop.cancel(sampled).json()]

    before = seen()
    reviewer.check(sampled, False)

    assert seen() == before
    approval, listed, events, cancelled = before
    assert not any("check" in each for each in (sampled, approval, *listed["results"], cancelled))
    assert events["next"] is None
    hidden = reviewer.events(sampled)[-1]["id"]
    assert refusal(shop.get(f"{path}/events?cursor={hidden}")) == (400, "invalid", "/cursor")


def test_a_list_of_sampled_decisions_takes_no_query_for_each(sampled, refunds, reviewer):
    def queries():
        with CaptureQueriesContext(connection) as made:
            listed = reviewer.get("/approvals").json()["results"]
        assert {each["check"]["status"] for each in listed} == {"waiting"}
        return len(made)

    queries()
    for_one = queries()
    for _ in range(5):
        refunds.register()

    assert queries() == for_one


def test_answers_at_the_same_moment_count_once_and_pause_once(transactional_db, refunds):
    refunds.save(small(sample="100%", pause_after=2))
    approvals = [UUID(refunds.register()["id"]) for _ in range(3)]
    reviewers = [cast.person(f"checker-{number}", "reviewers") for number in range(2)]
    tries = [(person, id) for id in approvals for person in reviewers]
    together = Barrier(len(tries))

    def disagree(attempt):
        together.wait()
        try:
            spot_checks.answer(*attempt, {"agree": False})
            return "counted"
        except Problem as problem:
            return problem.code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(tries)) as pool:
        outcomes = sorted(pool.map(disagree, tries))

    assert outcomes == ["already_checked"] * 3 + ["counted"] * 3
    assert (len(answers()), RuleState.objects.get(rule="small").disagreements) == (3, 3)
    assert Event.objects.get(type=EventType.RULE_PAUSED).data["disagreements"] == 2
