"""Take next, and moving on after a vote."""

from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from approvals.lifecycle import claims, reassigning
from approvals.models import Approval
from approvals.pages import listing
from tests.pages.claims.forms import CLAIMS, held_by, press
from tests.pages.reading import (
    badge,
    listed,
    part,
    path,
    signed_in,
    submit,
    words,
)
from tests.support import cast


def test_take_next_gives_each_reviewer_a_different_approval(queue, tab, reviewer_1, reviewer_2):
    first, second = tab.post("/take"), signed_in(reviewer_2).post("/take")

    assert [first.url, second.url] == [path(queue[0]), path(queue[1])]
    assert (held_by(reviewer_1), held_by(reviewer_2)) == ([queue[0]["id"]], [queue[1]["id"]])
    inbox = tab.get("/")
    assert (listed(inbox), badge(inbox, "waiting")) == ([queue[0]["id"], queue[2]["id"]], "2")
    assert part(inbox, "rows").count("Claimed by you") == 1
    assert "Claimed by reviewer-2" in part(tab.get("/?tab=all"), "rows")


def test_take_next_is_offered_only_where_something_has_claims(shop, tab):
    shop.register(title="Plain")
    assert "Take next" not in words(tab.get("/")).partition("Keyboard shortcuts")[0]

    shop.register(policy=CLAIMS)

    assert "Take next" in part(tab.get("/"), "take")
    assert part(tab.get("/?q=plain"), "take") == ""


def test_take_next_is_offered_when_all_that_has_claims_is_on_another_page(shop, tab, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    for _ in range(2):
        shop.register(policy=cast.policy(deadline="1h"))
    assert part(tab.get("/"), "take") == ""

    shop.register(policy=CLAIMS)

    assert "Take next" in part(tab.get("/"), "take")


def test_an_empty_list_reads_no_claims_where_nothing_has_them(tab):
    with CaptureQueriesContext(connection) as queries:
        tab.get("/")

    assert not [each for each in queries if 'FROM "approvals_claim"' in each["sql"]]


def test_take_next_keeps_to_the_filters_and_says_when_nothing_is_free(queue, tab, reviewer_2):
    assert tab.post("/take?q=%22refund+3%22").url == f"{path(queue[2])}?q=%22refund+3%22"

    page = signed_in(reviewer_2).post("/take?q=%22refund+3%22", follow=True)

    assert "Nothing that matches is free to take." in words(page)
    assert held_by(reviewer_2) == []


def test_pressing_take_next_again_leads_back_to_the_one_that_is_held(queue, tab, reviewer_1):
    tab.post("/take")

    page = tab.post("/take", follow=True)

    assert page.redirect_chain == [(path(queue[0]), 303)]
    assert "You have already claimed this one." in words(page)
    assert held_by(reviewer_1) == [queue[0]["id"]]


def test_two_takes_at_one_moment_leave_one_claim(queue, tab, reviewer_1, monkeypatch):
    take_from = claims.take_from

    def with_a_twin(*arguments, **options):
        take_from(*arguments, **options)
        return take_from(*arguments, **options)

    monkeypatch.setattr(claims, "take_from", with_a_twin)

    assert tab.post("/take").url == path(queue[0])
    assert held_by(reviewer_1) == [queue[0]["id"]]


def test_what_a_reviewer_has_released_is_given_to_them_last(queue, tab):
    given = []
    for approval in queue:
        given.append(tab.post("/take").url)
        press(tab, approval, "release")

    assert [*given, tab.post("/take").url] == [*map(path, queue), path(queue[0])]


def test_moving_on_after_a_vote_claims_the_next_free_one_once(queue, tab, reviewer_1, reviewer_2):
    tab.post("/take")
    claims.take(reviewer_2, {})

    answers = [submit(tab, queue[0]).url for _ in range(2)]

    assert answers == [f"{path(queue[2])}?decided={queue[0]['id']}"] * 2
    assert held_by(reviewer_1) == [queue[2]["id"]]


def test_moving_on_to_one_without_claims_claims_nothing(queue, shop, tab, reviewer_1):
    plain = shop.register(policy=cast.policy(deadline="90m"))

    assert submit(tab, queue[0]).url.startswith(path(plain))
    assert held_by(reviewer_1) == []


def test_moving_on_passes_over_one_that_a_colleague_took_meanwhile(
    queue, tab, reviewer_2, monkeypatch
):
    take_from = claims.take_from

    def after_the_colleague(*arguments, **options):
        for approval in queue[1:]:
            claims.claim(reviewer_2, approval["id"], {})
        return take_from(*arguments, **options)

    monkeypatch.setattr(claims, "take_from", after_the_colleague)

    assert submit(tab, queue[0]).url == f"/?decided={queue[0]['id']}"


def test_moving_on_passes_over_what_was_handed_to_a_colleague(queue, shop, tab, reviewer_2):
    cast.person("reviewer-3", "reviewers", password=None)
    plain = shop.register(policy=cast.policy(deadline="4h"))
    for approval in queue[1:]:
        reassigning.reassign(reviewer_2, approval["id"], {"to": "reviewer-3"})

    assert submit(tab, queue[0]).url.startswith(path(plain))


def test_moving_on_from_what_colleagues_hold_claims_a_free_one(queue, tab, reviewer_1):
    Approval.objects.update(level=1)

    submit(tab, queue[0], "reject", query="?tab=escalated&claimed=true")

    assert held_by(reviewer_1) == [queue[1]["id"]]


def test_a_vote_is_confirmed_even_if_the_next_cannot_be_claimed(queue, tab, monkeypatch):
    def fail(*arguments, **options):
        raise OperationalError("database is locked")

    monkeypatch.setattr(claims, "take_from", fail)

    assert submit(tab, queue[0]).url == f"{path(queue[1])}?decided={queue[0]['id']}"
