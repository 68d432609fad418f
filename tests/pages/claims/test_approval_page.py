"""A claim on its approval's page: the buttons, the news of it and its renewal."""

from datetime import timedelta

import pytest

from approvals.lifecycle import claims, reassigning
from approvals.models import Claim, Event, Submission
from tests.pages.claims.forms import CLAIMS, buttons, held_by, press, token_of
from tests.pages.reading import (
    elements,
    part,
    path,
    signed_in,
    submit,
    typed_comment,
    words,
)
from tests.pages.test_live import HTMX, poll, replaced
from tests.support import cast


def test_opening_a_page_claims_nothing_and_its_buttons_do(queue, tab, reviewer_1):
    page = tab.get(path(queue[0]))
    assert (part(page, "claim"), held_by(reviewer_1)) == ("Nobody has claimed this.", [])
    assert buttons(page) == ["claim", "reject", "approve"]
    assert (tab.get("/take").url, held_by(reviewer_1)) == ("/", [])

    page = tab.get(press(tab, queue[0], "claim", action="approve").url)

    assert part(page, "claim") == "You have claimed this"
    assert buttons(page) == ["renew", "release", "reject", "approve"]
    press(tab, queue[0], "release")
    assert part(tab.get(path(queue[0])), "claim") == "Nobody has claimed this."


def test_what_another_holds_can_be_rejected_and_not_approved(queue, shop, tab, reviewer_2):
    claims.claim(reviewer_2, queue[0]["id"], {})
    page = tab.get(path(queue[0]))
    assert part(page, "claim") == "reviewer-2 has claimed this"
    assert buttons(page) == ["take-over", "reject"]

    refused = submit(tab, queue[0], comment="Looks right")
    too_late = press(tab, queue[0], "claim", comment="Looks right")

    assert (refused.status_code, typed_comment(refused)) == (409, "Looks right")
    assert "reviewer-2 has claimed this approval" in words(refused)
    assert (too_late.status_code, typed_comment(too_late)) == (409, "Looks right")
    assert "Nothing was changed. reviewer-2 claimed it first." in words(too_late)
    submit(tab, queue[0], "reject")
    assert shop.read(queue[0])["status"] == "rejected"


def test_a_stage_that_needs_two_has_a_place_for_a_second_reviewer(shop, tab, reviewer_2):
    approval = shop.register(policy=CLAIMS | {"stages": [cast.stage("group:reviewers", quorum=2)]})
    claims.claim(reviewer_2, approval["id"], {})

    page = tab.get(path(approval))

    assert part(page, "claim") == "reviewer-2 has claimed 1 of 2 places"
    assert buttons(page) == ["claim", "reject", "approve"]


def test_a_reader_without_a_vote_sees_the_holder_and_no_button(queue, reviewer_2):
    claims.claim(reviewer_2, queue[0]["id"], {})
    auditor = signed_in(cast.person("auditor-1", role="auditor", password=None))

    page = auditor.get(path(queue[0]))

    assert (part(page, "claim"), buttons(page)) == ("reviewer-2 has claimed this", [])
    assert press(auditor, queue[0], "take-over").status_code == 403


def test_a_take_over_reaches_the_holders_page_and_replaces_no_input(queue, tab, reviewer_2):
    page = tab.post("/take", follow=True)

    press(signed_in(reviewer_2), queue[0], "take-over")

    changes = poll(tab, page)
    assert part(changes, "claim") == "reviewer-2 took this over from you. It is theirs"
    assert buttons(changes) == ["reject", "take-over"]
    assert not elements(changes, "textarea")


def test_a_holder_is_told_that_a_hand_over_ended_their_claim(queue, tab, reviewer_2):
    cast.person("reviewer-3", "reviewers", password=None)
    tab.post("/take")

    reassigning.reassign(reviewer_2, queue[0]["id"], {"to": "reviewer-3"})

    assert "reviewer-2 handed this to someone else" in part(tab.get(path(queue[0])), "claim")


def test_a_claim_that_ended_with_its_stage_is_not_said_to_have_lapsed(shop, tab, reviewer_2):
    lead = cast.api_of(cast.person("lead-1", "leads", password=None))
    stages = [cast.stage("group:reviewers"), cast.stage("group:reviewers", "group:leads", quorum=2)]
    approval = shop.register(policy=CLAIMS | {"stages": stages}, draft="Old", editable=True)
    cast.api_of(reviewer_2).vote(approval)
    assert press(tab, approval, "claim", HTMX).json()["is_held"]

    assert lead.vote(approval, draft="New").status_code == 200

    assert part(tab.get(path(approval)), "claim") == "Nobody has claimed this."


@pytest.mark.parametrize("headers", [HTMX, None])
def test_a_renewal_moves_only_the_time_and_stores_nothing_else(queue, tab, wait, headers):
    page = tab.post("/take", follow=True)
    events, until = Event.objects.count(), Claim.objects.get().until
    wait(5)

    press(tab, queue[0], "renew", headers, **token_of(page))

    assert Claim.objects.get().until >= until + timedelta(minutes=5)
    assert (Event.objects.count(), Submission.objects.count()) == (events, 0)
    assert replaced(poll(tab, page)) == {"claim_until"}


def test_a_renewal_brings_back_a_lapsed_claim_that_is_still_free(queue, tab, reviewer_1, wait):
    tab.post("/take")
    wait(30)
    assert "Your claim has lapsed." in part(tab.get(path(queue[0])), "claim")

    assert press(tab, queue[0], "renew", HTMX).json()["is_held"]
    assert held_by(reviewer_1) == [queue[0]["id"]]


@pytest.mark.parametrize(
    "end", ["released", "released after a lapse", "taken over", "handed over after a lapse"]
)
def test_a_renewal_never_takes_back_a_claim_that_was_ended(
    queue, tab, reviewer_1, reviewer_2, wait, end
):
    tab.post("/take")
    if end == "taken over":
        claims.claim(reviewer_2, queue[0]["id"], {"take_over": True})
        claims.release(reviewer_2, queue[0]["id"])
    elif "handed over" in end:
        wait(11)
        cast.person("reviewer-3", "reviewers", password=None)
        reassigning.reassign(reviewer_2, queue[0]["id"], {"to": "reviewer-3"})
    else:
        wait(11 if "lapse" in end else 0)
        press(signed_in(reviewer_1), queue[0], "release")

    assert press(tab, queue[0], "renew", HTMX).json() == {"is_held": False, "refusal": ""}
    assert held_by(reviewer_1) == []


def test_a_renewal_after_the_sign_in_has_ended_is_not_kept(queue, tab):
    token = token_of(tab.post("/take", follow=True))
    tab.logout()

    answer = press(tab, queue[0], "renew", HTMX, **token)

    assert (answer.status_code, "kept_forms" in answer.cookies) == (401, False)


@pytest.mark.parametrize("button", ["claim", "renew", "release", "take-over"])
def test_without_scripts_every_button_keeps_the_typing(shop, tab, button):
    approval = shop.register(policy=CLAIMS, draft="Pay 120", editable=True)
    [editor] = [
        each["name"]
        for each in elements(tab.post("/take", follow=True))
        if each.get("name", "").startswith("edit-") and each.get("type") != "hidden"
    ]

    page = press(tab, approval, button, comment="Too much", remark="Why?", **{editor: "Pay 99"})

    assert (typed_comment(page), typed_comment(page, "remark")) == ("Too much", "Why?")
    assert "Pay 99" in page.text


def test_a_reload_does_not_take_it_over_a_second_time(queue, tab, reviewer_2):
    claims.claim(reviewer_2, queue[0]["id"], {})
    token = token_of(tab.get(path(queue[0])))
    press(tab, queue[0], "take-over", comment="Mine", **token)
    claims.claim(reviewer_2, queue[0]["id"], {"take_over": True})

    press(tab, queue[0], "take-over", comment="Mine", **token)

    assert held_by(reviewer_2) == [queue[0]["id"]]
