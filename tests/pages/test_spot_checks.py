"""The tab of spot checks, and answering them on the page."""

from datetime import timedelta

import pytest
import time_machine

from approvals import clock
from approvals.models import Event, EventType, SpotCheck
from approvals.pages import listing
from tests.pages.reading import badge, elements, listed, part, path, signed_in, typed_comment, words
from tests.support import cast
from tests.support.rules import EMBARGO, small

COMMENT = "Not for this customer. </textarea>"
BY_SCRIPT = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def every_decision_is_drawn(refunds):
    refunds.save({**EMBARGO, "sample": "100%"}, small(sample="100%"))


@pytest.fixture
def other_tab():
    return signed_in(cast.person("reviewer-2", "reviewers"))


def answer(tab, approval, check="agree", *, query="", headers=None, **fields):
    return tab.post(path(approval) + query, {"check": check, **fields}, headers=headers)


def can_answer(page):
    return any(button.get("name") == "check" for button in elements(page, "button"))


def has_tab(page):
    return 'id="tab-checks"' in page.text


def test_the_tab_lists_the_soonest_to_lapse_first_and_counts_them_apart(refunds, tab):
    first, second = refunds.register(), refunds.register(data={"country": "XA"})
    refunds.register(500)
    SpotCheck.objects.filter(pk=second["id"]).update(lapses_at=clock.now() + timedelta(hours=1))

    inbox, page = tab.get("/"), tab.get("/?tab=checks")

    assert (badge(inbox, "waiting"), badge(inbox, "checks")) == ("1", "2")
    assert "<title>(1) " in inbox.text
    assert listed(page) == [second["id"], first["id"]]
    assert "Rejected by rule embargo Lapses" in part(page, "rows")
    assert "2 to check" in part(page, "welcome")


def test_the_tab_is_only_for_those_who_have_a_check_or_are_on_it(refunds, tab):
    admin = signed_in(cast.person("admin-1", role="admin"))
    assert not has_tab(tab.get("/"))

    refunds.register()

    assert has_tab(tab.get("/live"))
    assert not has_tab(admin.get("/"))
    on_it = admin.get("/?tab=checks")
    assert (has_tab(on_it), listed(on_it)) == (True, [])
    assert "No spot checks wait for you" in part(on_it, "rows")


def test_the_tab_has_pages_and_filters(refunds, tab, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    approvals = [refunds.register(title=f"Order {n}0") for n in range(4)]
    ids, first_page = [each["id"] for each in approvals], tab.get("/?tab=checks")
    [more] = [a["href"][1:] for a in elements(first_page, "a") if a.get("id") == "next-page"]

    assert (listed(first_page), badge(first_page, "checks")) == (ids[:2], "4")
    assert listed(tab.get("/?tab=checks&q=%22order+30%22")) == ids[3:]
    assert listed(tab.get(answer(tab, approvals[2], query=more).url)) == ids[3:]


def test_the_page_shows_the_draft_the_grounds_and_that_nothing_waits(refunds, tab):
    page = tab.get(path(refunds.register(data={"customer": "c-4711"})))

    said = part(page, "standing")
    assert "Approved by rule small" in said
    assert "amount is 12 and currency is EUR" in said
    assert "would you have approved this too? Nothing waits for your answer, and it cannot" in said
    assert "c-4711" in words(page)
    assert can_answer(page)


def test_a_decision_that_was_not_drawn_takes_no_answer(refunds, tab):
    refunds.save(small())
    approval = refunds.register()

    refused = answer(tab, approval)

    assert "was not drawn for a spot check" in words(refused)
    assert not can_answer(refused)


def test_an_answer_opens_the_next_and_skipped_checks_come_round_last(refunds, shop, tab):
    skipped, middle, last = (refunds.register(title=title) for title in ("A", "B", "C"))
    refunds.register(500)

    agreed = answer(tab, middle)
    assert agreed.status_code == 303
    assert agreed.url == f"{path(last)}?tab=checks&decided={middle['id']}"
    confirmation = part(tab.get(agreed.url), "confirmation")
    assert confirmation == "You agreed with the rule on B The decision stands"
    assert answer(tab, last).url.startswith(path(skipped))
    end = words(tab.get(answer(tab, skipped, "disagree").url))

    assert "You disagreed with the rule on A" in end
    assert "No spot checks are left" in end
    assert "Show the 1 waiting for your vote" in end
    assert shop.read(skipped)["status"] == "approved"


def test_the_confirmation_says_when_the_rule_is_paused(refunds, tab):
    refunds.save(small(sample="100%", pause_after=2))
    approvals = [refunds.register(), refunds.register()]

    said = [words(tab.get(answer(tab, each, "disagree").url)) for each in approvals]

    assert ["Rule small is paused" in each for each in said] == [False, True]


def test_afterwards_the_page_and_the_trail_say_who_answered(refunds, tab, other_tab):
    approval = refunds.register()
    answer(tab, approval, "disagree", comment=COMMENT)

    page = other_tab.get(f"{path(approval)}?decided={approval['id']}")

    for name in ("standing", "trail"):
        assert "reviewer-1 disagreed in a spot check" in part(page, name)
        assert COMMENT in part(page, name)
    assert not can_answer(page)
    assert not has_tab(page)
    assert "You disagreed" not in words(page)


def test_a_stand_in_answers_on_behalf_of_the_absent(refunds, reviewer_1, tab):
    stand_in = cast.person("lead-1")
    cast.away(reviewer_1, stand_in)
    approval, theirs = refunds.register(), signed_in(stand_in)

    assert listed(theirs.get("/?tab=checks")) == [approval["id"]]
    answer(theirs, approval)

    trail = part(tab.get(path(approval)), "trail")
    assert "lead-1 agreed in a spot check, on behalf of reviewer-1" in trail


def test_a_double_click_answers_once_and_leads_to_the_same_page(refunds, tab):
    first, _ = refunds.register(), refunds.register()

    once, twice = (answer(tab, first, "disagree", comment="No.\r\nNever. ") for _ in range(2))

    assert (twice.status_code, twice.url) == (303, once.url)
    assert Event.objects.filter(type=EventType.CHECKED).count() == 1


def test_a_second_tab_cannot_change_the_answer(refunds, tab):
    approval = refunds.register()
    answer(tab, approval)

    refused = answer(tab, approval, "disagree", comment=COMMENT)

    assert "Your answer was not recorded. You have already agreed" in words(refused)
    assert (refused.status_code, typed_comment(refused)) == (409, COMMENT)


@pytest.mark.parametrize("headers", [None, BY_SCRIPT])
def test_whoever_comes_second_is_told_who_came_first(refunds, tab, other_tab, headers):
    approval = refunds.register()
    answer(other_tab, approval)

    refused = answer(tab, approval, "disagree", comment=COMMENT, headers=headers)

    assert "reviewer-2 has already agreed" in words(refused)
    assert not can_answer(refused)
    if headers:
        assert (refused.status_code, elements(refused, "textarea")) == (200, [])
    else:
        assert typed_comment(refused) == COMMENT


def test_an_open_page_learns_of_anothers_answer_and_is_otherwise_left_alone(
    refunds, tab, other_tab
):
    approval = refunds.register()
    page = tab.get(path(approval))
    seen = {"seen": [each["value"] for each in elements(page) if each.get("name") == "seen"]}
    assert tab.get(f"{path(approval)}/live", seen).status_code == 204

    answer(other_tab, approval)
    changes = tab.get(f"{path(approval)}/live", seen)

    assert "reviewer-2 agreed in a spot check" in part(changes, "actions")
    assert elements(changes, "textarea") == []


@pytest.mark.parametrize(
    ("sent", "why"),
    [
        ({"check": "maybe", "comment": COMMENT}, "Choose Agree or Disagree again"),
        ({"comment": "x" * 20_000}, "The comment has 20,000 characters"),
        ({"comment": COMMENT, "remark": "Who is this?"}, "typed a comment under Activity"),
    ],
)
def test_an_answer_that_needs_correcting_keeps_what_was_typed(refunds, tab, sent, why):
    refused = answer(tab, refunds.register(), **sent)

    assert why in words(refused)
    assert typed_comment(refused) == sent["comment"]
    assert typed_comment(refused, "remark") == sent.get("remark", "")
    assert can_answer(refused)


def test_an_answer_after_the_sign_in_has_ended_is_kept_to_be_sent_again(refunds, reviewer_1, tab):
    approval = refunds.register()
    inputs = elements(tab.get(path(approval)), "input")
    author = next(each["value"] for each in inputs if each.get("name") == "form_author")
    tab.logout()

    kept = answer(tab, approval, "disagree", comment=COMMENT, form_author=author)
    tab.force_login(reviewer_1)
    offer = tab.get(kept.url)

    assert SpotCheck.objects.get().status == "waiting"
    assert "Disagree" in words(offer)
    hidden = {each["name"]: each["value"] for each in elements(offer, "input")}
    assert tab.post(path(approval), hidden).status_code == 303
    assert SpotCheck.objects.values_list("status", "comment").get() == ("disagreed", COMMENT)


def test_a_lapsed_check_says_so_and_leaves_the_tab(refunds, tab):
    approval = refunds.register()

    with time_machine.travel(SpotCheck.objects.get().lapses_at):
        refused = answer(tab, approval, comment=COMMENT)

    for name in ("standing", "trail"):
        assert "The spot check lapsed unanswered" in part(refused, name)
    assert typed_comment(refused) == COMMENT
    assert not can_answer(refused)
    assert not has_tab(refused)


@pytest.mark.usefixtures("other_tab")
def test_the_requester_is_told_why_they_cannot_answer(refunds, tab):
    approval = refunds.register(requested_by="reviewer-1")

    page = tab.get(path(approval))

    assert "You requested this, so someone else must check it." in part(page, "standing")
    assert not can_answer(page)
    assert not has_tab(page)
    assert answer(tab, approval).status_code == 403


def test_a_role_gives_no_answer_and_a_stranger_learns_nothing(refunds):
    approval = refunds.register()
    admin, stranger = cast.person("admin-1", role="admin"), cast.person("lead-1")

    assert answer(signed_in(admin), approval).status_code == 403
    assert answer(signed_in(stranger), approval).status_code == 404
    assert answer(signed_in(stranger), approval, "maybe").status_code == 404
    assert SpotCheck.objects.get().status == "waiting"
