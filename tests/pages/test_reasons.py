"""Choosing the reason for a rejection, on an approval's page and from the list."""

import pytest

from approvals.models import Vote
from tests.pages.reading import elements, part, path, submit, typed_comment, words
from tests.pages.test_bulk import BULK, decide
from tests.support import cast

PAYMENTS = cast.policy(reasons=["fraud", "wrong-amount"], bulk_approve=True)
POSTS = cast.policy(reasons=["off-topic", "fraud"], bulk_approve=True)


def radios(page):
    return [each for each in elements(page, "input") if each.get("type") == "radio"]


def chosen(page):
    return [each["value"] for each in radios(page) if "checked" in each]


def answer(tab, page, *reasons):
    """Send the page that asks for reasons, with one for each of its lists."""
    form = {"verdict": "reject"}
    html = page.text.partition('id="bulk-reasons"')[2].partition("</form>")[0]
    for each in elements(f"<form {html}", "input"):
        if each["type"] == "hidden":
            form.setdefault(each["name"], []).append(each["value"])
    lists = dict.fromkeys(each["name"] for each in radios(page))
    return tab.post("/bulk", form | dict(zip(lists, reasons, strict=True)), follow=True)


def reason_of(shop, approval):
    decision = shop.read(approval)["decision"]
    return decision and (decision["outcome"], decision["reason"])


def test_the_page_offers_the_reasons_and_afterwards_shows_the_one_given(shop, tab):
    approval = shop.register(policy=PAYMENTS)
    assert [each["value"] for each in radios(tab.get(path(approval)))] == PAYMENTS["reasons"]
    assert radios(tab.get(path(shop.register()))) == []

    onward = submit(tab, approval, "reject", reason="fraud", comment="Stolen card.")

    assert "(reason: fraud)" in part(tab.get(onward.url), "confirmation")
    page = tab.get(path(approval))
    assert "Reason fraud Comment Stolen card." in part(page, "standing")
    assert "reviewer-1 rejected (reason: fraud)" in part(page, "trail")
    assert radios(page) == []


@pytest.mark.parametrize(
    ("action", "outcome"), [("approve", "approved"), ("request_changes", "changes_requested")]
)
def test_a_chosen_reason_does_not_stop_another_vote(shop, tab, action, outcome):
    approval = shop.register(policy=PAYMENTS, draft="Hi", revisable=True)
    submit(tab, approval, action, reason="fraud", comment="Shorter.")

    assert reason_of(shop, approval) == (outcome, None)


@pytest.mark.parametrize("given", [{}, {"reason": "rude"}])
def test_a_rejection_without_a_reason_keeps_the_comment_and_the_edit(shop, tab, given):
    approval = shop.register(policy=PAYMENTS, draft="Hi", editable=True)
    [editor] = [e for e in elements(tab.get(path(approval)), "textarea") if "edit" in e["name"]]

    page = submit(tab, approval, "reject", comment="No.", **{editor["name"]: "Hello you"}, **given)

    assert "Choose a reason, then press Reject again." in words(page)
    assert (typed_comment(page), "Hello you" in page.text) == ("No.", True)
    assert not Vote.objects.exists()


@pytest.mark.parametrize("more", [{"comment": "x" * 10_001}, {"send": "remark", "remark": "Why?"}])
def test_a_chosen_reason_comes_back_with_the_page(shop, tab, more):
    page = submit(tab, shop.register(policy=PAYMENTS), "reject", reason="wrong-amount", **more)

    assert chosen(page) == ["wrong-amount"]


def test_rows_with_different_lists_are_rejected_together_each_with_its_reason(shop, tab):
    policies = [PAYMENTS, POSTS, PAYMENTS, BULK]
    rows = [shop.register(policy=each, deadline=f"{n}h") for n, each in enumerate(policies, 1)]

    asking = decide(tab, *rows, verdict="reject", comment='Say "no"\r\ntwice.')
    assert "Also rejected, with no reason needed" in words(asking)
    again = answer(tab, asking, "wrong-amount", "wrong-amount")
    assert (chosen(again), Vote.objects.count()) == (["wrong-amount"], 0)

    for _ in range(2):
        assert "You rejected 4 of 4" in words(answer(tab, again, "wrong-amount", "off-topic"))
    given = [reason_of(shop, row)[1] for row in rows]
    assert given == ["wrong-amount", "off-topic", "wrong-amount", None]
    assert {vote.comment for vote in Vote.objects.all()} == {'Say "no"\ntwice.'}
    assert "have ended" in words(tab.get(asking.redirect_chain[0][0], follow=True))


def test_one_reason_serves_every_list_that_has_it(shop, tab):
    rows = [shop.register(policy=each) for each in (PAYMENTS, POSTS, BULK)]
    decide(tab, *rows, verdict="reject", reason=" Fraud")

    assert [reason_of(shop, row)[1] for row in rows] == ["fraud", "fraud", None]


def test_no_reason_is_asked_for_an_approval_or_for_a_row_that_gets_no_vote(shop, tab):
    ended, commented, approved = (shop.register(policy=PAYMENTS) for _ in range(3))
    cast.person("lead-1", "leads")
    hidden = shop.register(policy=cast.policy("group:leads", reasons=["secret"]))
    shop.cancel(ended)

    rows = (ended, commented, hidden, shop.register(policy=BULK))
    page = decide(tab, *rows, verdict="reject", commented=commented["id"])

    assert "You rejected 1 of 4" in words(page)
    assert "You approved 1 of 1" in words(decide(tab, approved, reason="fraud"))
