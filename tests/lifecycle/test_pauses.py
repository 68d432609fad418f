"""Disagreements pause a rule, and an admin resumes it."""

import pytest

from approvals.access import people
from approvals.lifecycle import pauses
from approvals.models import Event, Person, RuleState
from approvals.problems import NotEligible
from tests.support import cast
from tests.support.rules import EMBARGO, small


@pytest.fixture
def admin(db):
    return cast.person("admin-1", role="admin")


def state():
    return RuleState.objects.get(policy_name="refunds", rule="small")


def recorded():
    events = Event.objects.filter(type__startswith="rule.")
    return [(each.type, each.actor["id"], each.data["disagreements"]) for each in events]


def test_a_rule_is_paused_once_at_its_limit_and_other_rules_go_on(refunds, reviewer):
    refunds.save(EMBARGO, small(sample="100%", pause_after=2))
    first, second, third, fourth = (refunds.register() for _ in range(4))
    reviewer.check(first, False)
    reviewer.check(second, True)
    assert refunds.register()["status"] == "approved"

    reviewer.check(third, False)
    reviewer.check(fourth, False)

    assert refunds.register()["status"] == "pending"
    assert refunds.register(data={"country": "XA"})["status"] == "rejected"
    [event] = Event.objects.filter(type="rule.paused")
    assert event.data == {"policy": "refunds", "rule": "small", "disagreements": 2}


@pytest.mark.parametrize(
    ("edited", "is_paused"),
    [
        ([small(pause_after=1)], True),
        ([small(pause_after=3)], False),
        ([small()], False),
        ([], False),
    ],
)
def test_the_limit_is_that_of_the_policy_as_it_is_now(refunds, reviewer, edited, is_paused):
    refunds.save(small(sample="100%", pause_after=2))
    first, second = refunds.register(), refunds.register()
    reviewer.check(first, False)
    refunds.save(*edited)

    assert reviewer.check(second, False).status_code == 200

    assert (state().paused_at is not None) == is_paused


def test_no_edit_resumes_a_rule(refunds, reviewer):
    refunds.pause(reviewer)

    refunds.save()
    refunds.save(small())

    assert refunds.register()["status"] == "pending"


def test_resuming_counts_from_zero(refunds, reviewer, admin):
    refunds.pause(reviewer)
    refunds.save(small(sample="100%", pause_after=2))

    assert pauses.resume(admin, state())
    assert not pauses.resume(admin, state())
    reviewer.check(refunds.register(), False)

    assert refunds.register()["status"] == "approved"
    assert recorded() == [("rule.paused", "waypost", 1), ("rule.resumed", "admin-1", 1)]


def test_only_an_active_admin_resumes(refunds, reviewer, admin):
    refunds.pause(reviewer)
    cast.person("admin-2", role="admin")
    people.deactivate(Person.objects.get(pk=admin.pk))

    for person in (admin, cast.person("operator-1", role="operator"), cast.person("lead-1")):
        with pytest.raises(NotEligible):
            pauses.resume(person, state())

    assert state().paused_at
