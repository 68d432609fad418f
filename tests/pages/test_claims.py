from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.lifecycle import claims, reassigning
from approvals.models import Approval, Claim, Event, Submission
from approvals.pages import listing
from tests.pages.reading import (
    badge,
    elements,
    listed,
    part,
    path,
    signed_in,
    submit,
    typed_comment,
    words,
)
from tests.pages.test_live import HTMX, poll, replaced
from tests.support import cast

CLAIMS = cast.policy(claim_for="10m", bulk_approve=True)


@pytest.fixture
def reviewer_2(db):
    return cast.person("reviewer-2", "reviewers", password=None)


@pytest.fixture
def queue(shop, reviewer_2):
    """Three approvals, the most urgent first."""
    return [
        shop.register(title=f"Refund {n}", policy=CLAIMS | {"deadline": f"{n}h"}, draft="Pay 120")
        for n in (1, 2, 3)
    ]


@pytest.fixture
def wait(time_machine):
    return lambda minutes: time_machine.move_to(clock.now() + timedelta(minutes=minutes))


def held_by(person):
    live = person.claims.filter(until__gt=clock.now()).order_by("approval__deadline_at")
    return [claim.approval_id.hex for claim in live]


def press(client, approval, button, headers=None, **fields):
    form = {"claim": button, "draft_hash": approval["draft_hash"], **fields}
    return client.post(path(approval), form, headers=headers)


def buttons(page):
    """The values of those that can be pressed in the vote's form."""
    found = elements(page, "button")
    return [
        b["value"] for b in found if b.get("name") in ("action", "claim") and "disabled" not in b
    ]


def inputs(page, *names):
    found = elements(page, "input")
    return {each["name"]: each["value"] for each in found if each.get("name") in names}


def token_of(page):
    return inputs(page, "csrfmiddlewaretoken", "form_author")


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


def test_an_empty_list_leads_to_what_colleagues_hold(queue, shop, tab, reviewer_2):
    for approval in queue[:2]:
        claims.claim(reviewer_2, approval["id"], {})
    shop.cancel(queue[2])

    page = tab.get("/")

    assert "Colleagues have claimed the rest." in part(page, "rows")
    [link] = [each["href"] for each in elements(page, "a") if each.get("id") == "show-claimed"]
    assert set(listed(tab.get(link))) == {queue[0]["id"], queue[1]["id"]}
    assert "Nothing here matches" in part(tab.get("/?q=deploy"), "rows")


def items(approvals):
    return [f"{each['id']} {each['draft_hash']}" for each in approvals]


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_bulk_decision_leaves_out_what_others_hold(queue, shop, tab, reviewer_2, verdict):
    claims.claim(reviewer_2, queue[0]["id"], {})

    page = tab.post("/bulk", {"verdict": verdict, "item": items(queue)}, follow=True)

    assert "2 of 3" in words(page)
    assert "It was left out. reviewer-2 has claimed this approval." in words(page)
    assert shop.read(queue[0])["status"] == "pending"


def test_what_the_question_about_reasons_leaves_out_stays_out(shop, tab, reviewer_2):
    held, free = (shop.register(policy=CLAIMS | {"reasons": ["Fraud", "Late"]}) for _ in range(2))
    claims.claim(reviewer_2, held["id"], {})
    form = {"verdict": "reject", "item": items([held, free])}

    question = tab.post("/bulk", form, follow=True)
    claims.release(reviewer_2, held["id"])
    tab.post("/bulk", form | inputs(question, "claimed") | {"reason": "Fraud"})

    assert "Left out, because others have claimed it" in words(question)
    assert [shop.read(each)["status"] for each in (held, free)] == ["pending", "rejected"]


def test_a_list_takes_the_same_queries_however_many_of_its_rows_are_claimed(queue, tab, reviewer_2):
    counts = set()
    for approval in queue:
        claims.claim(reviewer_2, approval["id"], {})
        with CaptureQueriesContext(connection) as queries:
            tab.get("/?tab=all")
        counts.add(len(queries))

    assert len(counts) == 1
