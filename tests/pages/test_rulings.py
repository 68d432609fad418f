"""What the pages say of a rule's decision, and of why no rule decided."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.pages.reading import can_vote, elements, part, path, signed_in, submit, words
from tests.support import cast
from tests.support.rules import EMBARGO, small

VIP = {
    "name": "vip",
    "when": [{"path": "/data/tier", "one_of": ["gold"]}],
    "then": "ask",
    "comment": "Call their account manager first.",
}


def test_the_page_and_the_trail_name_the_rule_and_the_values(refunds, tab):
    refunds.save(EMBARGO, small(comment="Small enough."))

    page = tab.get(path(refunds.register(12.5)))

    standing = part(page, "standing")
    assert "Approved by rule small" in standing
    assert "Because amount is 12.5 and currency is EUR" in standing
    assert 'Rule Approves if amount is above 0 and at most 20 and currency is "EUR"' in standing
    assert "Small enough." in standing
    trail = part(page, "trail")
    assert 'Approved by rule small, because amount is 12.5 and currency is "EUR"' in trail
    assert not can_vote(page)


@pytest.mark.parametrize("country", ["DE", "XA"])
def test_nothing_speaks_of_a_deadline_or_of_reviewers_who_were_asked(refunds, tab, country):
    stages = [cast.stage("group:reviewers"), cast.stage("group:leads")]
    cast.person("lead-1", "leads")
    refunds.save(EMBARGO, small(), stages=stages)

    page = tab.get(path(refunds.register(data={"country": country})) + "?tab=decided")

    said = " ".join(part(page, name) for name in ("rows", "standing", "reviewers", "trail"))
    untrue = ["deadline", "automatically", "expire", "Asked", "asked the reviewers", "0 of 1"]
    assert [each for each in untrue if each in said] == []
    assert "decided, so nobody was asked" in part(page, "reviewers")
    assert "shop asked for a decision" in part(page, "trail")


def test_the_list_says_which_rule_decided(refunds, tab):
    refunds.save(EMBARGO, small())
    refunds.register()
    refunds.register(data={"country": "XA"})

    rows = part(tab.get("/?tab=decided"), "rows")

    assert "Approved by rule small" in rows
    assert "Rejected by rule embargo" in rows


def test_the_rule_is_shown_as_it_was_when_it_decided(refunds, tab):
    refunds.save(small())
    approval = refunds.register()
    refunds.save(EMBARGO)

    assert "above 0 and at most 20" in part(tab.get(path(approval)), "standing")


def test_a_rule_without_tests_has_no_values_to_show(refunds, tab):
    refunds.save({"name": "closed", "then": "reject"})

    page = tab.get(path(refunds.register()))

    assert "Rejects in every case" in part(page, "standing")
    assert "because" not in words(page).lower()


def test_people_who_are_asked_read_which_value_missed_each_rule(refunds, tab):
    refunds.save(EMBARGO, small())

    page = tab.get(path(refunds.register(500)))

    assert (
        "Why no rule decided No rule applies. "
        'Not embargo, because country is DE (the rule says: "XA" or "XB") '
        "Not small, because amount is 500 (the rule says: above 0 and at most 20)"
    ) in words(page.text.replace("</li>", " "))
    assert "shop asked the reviewers group" in part(page, "trail")
    assert "No rule applies." in part(page, "trail")


def test_only_a_rule_that_asks_has_a_comment_for_the_reviewers(refunds, tab):
    refunds.save(VIP, small(comment="Small enough.", budgets=[{"per": "1d", "count": 1}]))
    refunds.register(data={"tier": "plain"})

    asked = words(tab.get(path(refunds.register(data={"tier": "gold"}))))
    over_budget = words(tab.get(path(refunds.register(data={"tier": "plain"}))))

    assert 'asks for a person: tier is "gold". Call their account manager first.' in asked
    assert "has too little left of its budget of 1 decision" in over_budget
    assert "Small enough." not in over_budget


def test_why_no_rule_decided_stays_as_it_was_stored(refunds, tab):
    refunds.save(small())
    approval = refunds.register(500)
    refunds.save()
    submit(tab, approval)

    assert "Not small, because amount is 500" in words(tab.get(path(approval)))


@pytest.mark.parametrize("test", ["one_of", "not_one_of"])
def test_a_value_stays_text_and_its_hidden_characters_are_shown(refunds, tab, test):
    when = [{"path": "/data/note", test: ["fine"]}]
    refunds.save({"name": "odd", "when": when, "then": "reject"})

    page = tab.get(path(refunds.register(data={"note": "<blink>a\u202eb</blink>"})))

    assert "note is <blink>a⟦U+202E⟧b</blink>" in words(page)
    assert "\u202e" not in page.text
    assert elements(page, "blink") == []


def test_reading_a_ruling_takes_no_query(refunds, tab):
    without = refunds.register(500)
    refunds.save(small())
    counts, said = [], []

    for approval in (without, refunds.register(500)):
        with CaptureQueriesContext(connection) as queries:
            said.append("Why no rule decided" in words(tab.get(path(approval))))
        counts.append(len(queries))

    assert said == [False, True]
    assert counts[0] == counts[1]


def test_a_vote_on_it_is_told_that_a_rule_decided(refunds, tab):
    refunds.save(small())

    refused = submit(tab, refunds.register(), "reject")

    assert "It had already ended. Approved by rule small." in words(refused)


def test_a_revision_says_that_a_rule_rejected_the_last_round(refunds, tab):
    refunds.save(EMBARGO)
    first = refunds.register(data={"country": "XA"})

    said = words(tab.get(path(refunds.register(revises=first["id"]))))

    assert "Rule embargo rejected it" in said
    assert EMBARGO["comment"] in said


def test_the_timeline_of_its_execution_shows_no_wait_for_reviewers(refunds):
    refunds.save(small())
    operator = signed_in(cast.person("operator-1", role="operator"))

    decided, asked = (operator.get(f"/runs/{refunds.register(n)['id']}").text for n in (5, 500))

    assert "Approved by rule small" in decided
    assert ["With its reviewers" in page for page in (decided, asked)] == [False, True]
