from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.lifecycle import commenting
from approvals.models import Person
from approvals.pages import rounds
from tests.pages.reading import path, signed_in, words
from tests.support import cast

STAGES = {"stages": [{"reviewers": ["group:reviewers"]}, {"reviewers": ["group:finance"]}]}


def comment(username, approval, text):
    commenting.comment(Person.objects.get(username=username), approval["id"], {"comment": text})


def after_rounds(shop, reviewer, count):
    approval = shop.register(draft="Draft 0", revisable=True)
    for number in range(count):
        comment("reviewer-1", approval, f"Aside {number}.")
        reviewer.vote(approval, "request_changes", comment=f"Wish {number}.")
        draft = f"Draft {number + 1}"
        approval = shop.register(draft=draft, revisable=True, revises=approval["id"])
    return approval


def test_a_revision_shows_what_was_said_in_order_and_what_has_changed_since(shop, tab, reviewer):
    finance = cast.api_of(cast.person("finance-1", "finance"))
    fields = {"policy": STAGES, "revisable": True, "editable": True}
    first = shop.register(title="Refund", draft={"data": {"amount": 120}}, **fields)
    edited = reviewer.vote(first, comment="Lowered.", draft={"data": {"amount": 100}}).json()
    comment("finance-1", first, "Why \u202e<b>?")
    finance.vote(edited, "request_changes", comment="Half.")
    draft = {"data": {"amount": 60}}
    second = shop.register(title="Repay", draft=draft, revises=first["id"], **fields)

    page = words(tab.get(path(second)))
    expected = ["reviewer-1 approved", "Lowered.", "finance-1 commented", "Why ⟦U+202E⟧<b>?"]
    expected += ["finance-1 requested changes", "Half.", "Refund → Repay", "amount100 → 60"]
    assert sorted(expected, key=page.index) == expected
    assert page.count("Half.") == 1


def test_a_revision_that_changes_nothing_says_so(shop, tab):
    first = shop.register(draft="Same")
    shop.cancel(first)
    page = words(tab.get(path(shop.register(draft="Same", revises=first["id"]))))
    assert "It was cancelled" in page
    assert "Nothing has changed" in page


def test_only_the_latest_rounds_are_shown_and_the_page_says_so(shop, tab, reviewer):
    page = words(tab.get(path(after_rounds(shop, reviewer, rounds.MOST_ROUNDS + 1))))
    assert [number for number in range(6) if f"Wish {number}." in page] == [1, 2, 3, 4, 5]
    assert "The rounds before these are not shown." in page


def test_a_revision_shows_only_the_rounds_that_its_reader_may_read(shop, reviewer):
    finance = cast.person("finance-1", "finance")
    first = shop.register(policy=STAGES, draft="Open")
    reviewer.vote(first)
    cast.api_of(finance).vote(first, "reject", comment="Too much.")
    hidden = shop.register(policy=STAGES, draft="Private draft", revises=first["id"])
    reviewer.vote(hidden, "reject", comment="Private reason")
    last = shop.register(policy=STAGES, draft="Open again", revises=hidden["id"])
    reviewer.vote(last)

    page = signed_in(finance).get(path(last))

    assert "2 rounds ago finance-1 rejected it" in words(page)
    assert "You were not asked in the last round" in words(page)
    assert [
        text for text in ("Private", hidden["id"], "Nothing has changed") if text in page.text
    ] == []


def test_any_number_of_rounds_takes_the_same_queries(shop, tab, reviewer):
    def queries(approval):
        with CaptureQueriesContext(connection) as made:
            assert "Since the last round" in words(tab.get(path(approval)))
        return len(made)

    few, many = (after_rounds(shop, reviewer, count) for count in (1, 7))
    assert queries(few) == queries(many)
