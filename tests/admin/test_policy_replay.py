import json
import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from approvals.admin import policy_replay
from approvals.models import NamedPolicy
from approvals.policy.files import read_alone, read_policy
from approvals.policy.rules import Rule
from approvals.policy.rulings import Case, judge
from approvals.replay import history
from benchmarks.history import add_decided
from tests.admin.staff import fields_of, url_of
from tests.support.rules import draft, small

STAGES = "# Not saved yet.\nstages: [{reviewers: [group:reviewers]}]\n"
SMALL = f"""{STAGES}\
rules:
  - name: small
    when: {{path: /data/amount, above: 0, at_most: 20}}
    then: approve
"""


def words(page):
    return " ".join(unescape(strip_tags(page.text)).split())


def typed_in(page):
    return unescape(re.search(r'<textarea id="text".*?>\n(.*?)</textarea>', page.text, re.S)[1])


def offer(page):
    found = re.search(r'name="suggested" value="(.*?)"', page.text)
    return found and unescape(found[1])


@pytest.fixture
def policy(refunds):
    return NamedPolicy.objects.get(name="refunds")


@pytest.fixture
def disputed(refunds, reviewer):
    for amount in (5, 6, 500):
        reviewer.vote(refunds.register(amount))
    rejected = [refunds.register(7, title=f"<b>Order {number}</b>") for number in (1, 2)]
    for approval in rejected:
        reviewer.vote(approval, "reject")
    return rejected


@pytest.fixture
def busy(transactional_db):
    """People approved everything up to 50 EUR."""
    add_decided(600)
    return NamedPolicy.objects.get(name="refunds")


def test_the_text_as_typed_is_replayed_with_links_and_not_saved(admin, policy, disputed):
    page = admin.edit(policy, text=SMALL, preview="1")

    said = words(page)
    assert "This would have approved 4 of the last 5; people rejected or edited 2 of those." in said
    assert "<b>Order 2</b> “small” would approve it, but people rejected it" in said
    assert all(f'href="/approvals/{each["id"]}"' in page.text for each in disputed)
    assert NamedPolicy.objects.get(pk=policy.pk).rules == policy.rules


def test_it_is_bounded_and_says_how_many_it_tried(admin, policy, disputed, monkeypatch):
    monkeypatch.setattr(history, "MOST_RECENT", 3)
    monkeypatch.setattr(policy_replay, "_MOST_LINKED", 1)

    said = words(admin.edit(policy, text=SMALL, preview="1"))

    assert "approved 2 of the last 3;" in said
    assert "Tried on the last 3 that people decided" in said
    assert ("Order 2" in said, "Order 1" in said, "And 1 more." in said) == (True, False, True)


def test_it_says_when_there_is_nothing_to_try(admin, policy):
    assert "nothing to try rules on" in words(admin.edit(policy, text=SMALL, preview="1"))
    assert "Once the text has no faults" in words(admin.edit(policy, text="rules: [", preview="1"))


def test_the_preview_that_follows_typing_reads_no_history(admin, policy, disputed):
    typing = {"HX-Request": "true", "HX-Trigger": "previewer"}
    fields = {**fields_of(admin.get(url_of(policy))), "text": SMALL, "preview": "1"}

    with CaptureQueriesContext(connection) as queries:
        page = admin.post(url_of(policy), fields, headers=typing)

    assert "The rules are tried first" in page.text
    assert not [each for each in queries if "decision_text" in each["sql"]]


def test_an_auditor_sees_the_replay_of_what_is_saved(auditor, refunds, policy, disputed):
    refunds.save(small())

    said = words(auditor.get(url_of(policy)))

    assert "This would have approved 4 of the last 5" in said
    assert "suggestion" not in said


@pytest.mark.parametrize(
    ("sample", "expected", "asks"),
    [
        ("amount: 12.50", "“small” approves the sample at once, because amount is 12.50.", False),
        ("amount: 21", "“small” is passed over, because amount is 21.", True),
        ("amount: lots", "could not be checked: amount is the text 'lots', not a number.", True),
        ("", "The rules are tried first.", True),
    ],
)
def test_the_preview_says_what_rules_make_of_the_sample(admin, policy, sample, expected, asks):
    said = words(admin.edit(policy, text=SMALL, sample=sample, preview="1"))

    assert expected in said
    assert ("Asks group:reviewers" in said) == asks


def test_a_suggestion_fills_in_the_text_as_typed_and_saves_nothing(admin, busy):
    page = admin.get(url_of(busy))
    assert "People approved all" in words(page)

    filled = admin.submit(page, text=STAGES.replace("\n", "\r\n"), suggested=offer(page))

    [rule] = read_policy(typed_in(filled)).rules
    assert typed_in(filled).startswith(STAGES)
    assert rule.when[0].tests["at_most"] <= 55
    assert "people rejected or edited none of those" in words(filled)
    assert "It does nothing until you save." in words(filled)
    assert (offer(filled), read_alone(typed_in(filled)).cautions) == (None, [])
    assert NamedPolicy.objects.get(pk=busy.pk).rules == busy.rules
    assert "Saved refunds" in words(admin.submit(filled, text=typed_in(filled)))


def test_what_a_spot_check_disagreed_with_is_not_suggested_again(admin, reviewer, busy, refunds):
    def suggests_twelve():
        offered = offer(admin.edit(busy, text=STAGES, preview="1"))
        return offered and judge([Rule.parse(json.loads(offered))], Case(draft(12))).decides

    refunds.save(small(sample="100%"))
    first, second = refunds.register(12), refunds.register(12)

    reviewer.check(first, True)
    assert suggests_twelve()
    reviewer.check(second, False)
    assert not suggests_twelve()


def test_with_a_deadline_that_approves_it_says_what_must_change(admin, busy):
    page = admin.edit(busy, text=f"{STAGES}on_deadline: approve", preview="1")

    assert "first change on_deadline to reject or cancel" in words(page)
    assert offer(page) is None


@pytest.mark.parametrize(
    ("text", "suggested"), [("stages: [", '{"name": "all", "then": "ask"}'), (STAGES, "{")]
)
def test_a_suggestion_that_does_not_fit_loses_no_text(admin, policy, text, suggested):
    page = admin.edit(policy, text=text, suggested=suggested)

    assert "The suggestion does not fit your text" in words(page)
    assert typed_in(page) == text


def test_the_example_with_every_field_is_a_policy_without_warnings(admin, policy):
    example = re.search(r'<pre tabindex="0">(.*?)</pre>', admin.get(url_of(policy)).text, re.S)[1]

    filed = read_alone(example)

    assert filed.policy.model_fields_set == set(type(filed.policy).model_fields)
    assert filed.cautions == []
