"""How a policy's rules stand, on its page and in the list."""

import re
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock, rule_status
from approvals.models import Approval, Event, NamedPolicy
from tests.admin.staff import list_of, url_of
from tests.support.rules import EMBARGO, small

DAILY = {"per": "1d", "sum": "/data/amount", "total": 2000}
EACH = {"per": "7d", "count": 2, "by": "/data/customer"}


@pytest.fixture
def stored(refunds):
    return NamedPolicy.objects.get(name="refunds")


def panel(staff, stored):
    found = re.search(
        r'<section class="rule-status".*?</section>', staff.get(url_of(stored)).text, re.S
    )
    return found and " ".join(unescape(re.sub(r"<[^>]+>", "", found[0])).split())


def paused():
    return [state.rule for _, state in rule_status.paused()]


def test_a_policy_without_rules_has_no_panel(admin, stored):
    assert panel(admin, stored) is None


def test_it_shows_what_each_budget_has_left(admin, refunds, stored, time_machine):
    time_machine.move_to(clock.now())
    refunds.save(EMBARGO, small(budgets=[DAILY, EACH]))
    assert "2,000 left" in panel(admin, stored)
    assert "None of it is used." in panel(admin, stored)
    refunds.register(20, data={"customer": "c-1"})
    time_machine.shift(timedelta(hours=25))
    refunds.register("12.50", data={"customer": "<b>c-2</b>"})
    refunds.register(0.1, data={"customer": "C-1"})

    shown = panel(admin, stored)

    assert 'embargo rejects if country is "XA" or "XB".' in shown
    assert "2,000 of amount in 1 day 1,987.4 left" in shown
    assert '0 left for "C-1" 1 left for "<b>c-2</b>"' in shown


def test_a_limit_that_was_lowered_leaves_nothing(admin, refunds, stored):
    refunds.save(small(budgets=[DAILY]))
    refunds.register(20)
    refunds.save(small(budgets=[{**DAILY, "total": 5}]))

    assert " 0 left" in panel(admin, stored)


def test_a_value_whose_approval_was_pruned_still_shows_its_remainder(admin, refunds, stored):
    refunds.save(small(budgets=[EACH]))
    refunds.register(data={"customer": 7})
    Event.objects.all().delete()
    Approval.objects.all().delete()

    assert "1 left for a value that was pruned" in panel(admin, stored)


def test_more_values_take_no_more_queries(refunds, stored):
    refunds.save(small(budgets=[EACH]))
    stored.refresh_from_db()

    def after(customers):
        for customer in customers:
            refunds.register(data={"customer": customer})
        with CaptureQueriesContext(connection) as made:
            [status] = rule_status.of_policy(stored, clock.now())
        return len(made), [each.value for each in status.budgets[0].remainders]

    queries, _ = after(range(5))

    assert after(range(5, 20)) == (queries, ["19", "18", "17", "16", "15"])


def test_a_pause_shows_to_every_role_and_only_an_admin_resumes(
    admin, operator, refunds, reviewer, stored
):
    refunds.pause(reviewer)

    assert "The rule “small” of" in operator.get(list_of(NamedPolicy)).text
    assert "Disagreements so far: 1 of 1. Read the disagreements Paused since" in panel(
        operator, stored
    )
    assert "Resume" not in panel(operator, stored)
    operator.submit(admin.act("resume_rules", stored))
    assert paused() == ["small"]


def test_the_button_resumes_its_own_rule_after_a_question(admin, refunds, reviewer, stored):
    refunds.pause(reviewer, {**EMBARGO, "sample": "100%", "pause_after": 1})
    reviewer.check(refunds.register(data={"country": "XA"}), False)

    question = admin.act("resume_rules", stored, rule="small")
    assert "Resume the rule “small”?" in question.text
    assert paused() == ["embargo", "small"]

    assert "Resumed the rule “small”." in admin.submit(question).text
    assert paused() == ["embargo"]
    assert refunds.register()["status"] == "approved"


def test_a_question_that_was_left_open_resumes_no_later_pause(admin, refunds, reviewer, stored):
    refunds.pause(reviewer)
    left_open = admin.act("resume_rules", stored)
    admin.confirm("resume_rules", stored)
    reviewer.check(refunds.register(), False)

    assert "Nothing was resumed." in admin.submit(left_open).text
    assert paused() == ["small"]


def test_the_pause_of_a_rule_that_was_removed_is_not_listed(admin, refunds, reviewer):
    refunds.pause(reviewer)
    refunds.save()

    assert "is paused" not in admin.get(list_of(NamedPolicy)).text


def test_an_approvals_record_names_the_rule_and_the_check(admin, refunds, reviewer):
    refunds.pause(reviewer)

    record = admin.get(url_of(Approval.objects.get())).text

    assert "The rule “small”, when it was registered" in record
    assert "Disagreed: reviewer-1" in record


def test_the_count_of_disagreements_leads_to_them(admin, refunds, reviewer, stored):
    refunds.save(small())
    refunds.register(title="Not disputed")
    refunds.pause(reviewer)

    link = re.search(r'href="([^"]+)">Read the disagreements', admin.get(url_of(stored)).text)

    listed = admin.get(unescape(link[1])).text
    assert ("Refund order 1042" in listed, "Not disputed" in listed) == (True, False)
