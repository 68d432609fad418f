"""The news that spot checks have paused a rule."""

import re

import pytest

from approvals.access import people
from approvals.lifecycle import pauses
from approvals.models import Notice, RuleState
from tests.support import cast
from tests.support.mail import subjects
from tests.support.rules import EMBARGO, small

SUBJECT = "Rule paused in refunds: small"
SENTENCE = "The rule “small” of the policy “refunds” is paused: 1 spot check disagreed with it."


@pytest.fixture
def admin(db):
    return cast.person("admin-1", role="admin")


@pytest.fixture
def lead(db):
    return cast.person("lead-1", "leads")


def test_each_owner_gets_one_mail(mail, refunds, reviewer, admin, lead):
    cast.person("finance-1")
    lead.mail_when_asked = False
    lead.save()

    refunds.pause(reviewer, owners=["group:leads", "user:lead-1", "user:finance-1@example.com"])

    letters = mail()
    assert sorted(subjects(letters)) == [("finance-1", SUBJECT), ("lead-1", SUBJECT)]
    assert all(SENTENCE in each.text and SENTENCE in each.html for each in letters)
    assert "/admin/" not in letters[0].text


def test_the_mail_leads_an_owner_to_what_was_disputed(mail, refunds, reviewer, lead, client):
    refunds.save(small())
    refunds.register(title="Not disputed")
    refunds.pause(reviewer, owners=["group:leads"])
    client.force_login(lead)

    [letter] = mail()

    listed = client.get(re.search(r"Read the disagreements: \S+?(/\?\S+)", letter.text)[1]).text
    assert ("Refund order 1042" in listed, "Not disputed" in listed) == (True, False)


def test_without_an_active_owner_the_admins_are_told(mail, refunds, reviewer, admin, lead):
    people.deactivate(lead)

    refunds.pause(reviewer, owners=["group:leads"])

    [letter] = mail()
    assert subjects([letter]) == [("admin-1", SUBJECT)]
    assert "/admin/approvals/namedpolicy/" in letter.text


def test_it_goes_apart_from_the_mail_about_approvals(mail, refunds, reviewer):
    refunds.pause(reviewer, owners=["group:reviewers"])
    refunds.register()

    assert {subject for _, subject in subjects(mail())} == {
        SUBJECT,
        "Approval needed: Refund order 1042",
    }


def test_two_pauses_share_a_mail(mail, refunds, reviewer, admin):
    refunds.pause(reviewer, {**EMBARGO, "sample": "100%", "pause_after": 1})
    reviewer.check(refunds.register(data={"country": "XA"}), False)

    [letter] = mail()
    assert subjects([letter]) == [("admin-1", "2 rules are paused")]
    assert SENTENCE in letter.text
    assert "“embargo”" in letter.text


def test_it_is_dropped_once_the_rule_is_resumed(mail, refunds, reviewer, admin):
    refunds.pause(reviewer)
    pauses.resume(admin, RuleState.objects.get(rule="small"))

    assert mail() == []
    assert Notice.objects.get().status == "outdated"


def test_it_is_dropped_for_someone_who_no_longer_owns_the_policy(mail, refunds, reviewer, lead):
    refunds.pause(reviewer, owners=["group:leads"])
    refunds.save(small(), owners=["group:reviewers"])

    assert mail() == []


def test_the_channel_of_an_owning_group_is_told_without_mail(chat, room, refunds, reviewer):
    room.connect("leads")
    room.connect("reviewers")

    refunds.pause(reviewer, owners=["group:leads"])

    [post] = chat()
    assert post.startswith(SENTENCE)
