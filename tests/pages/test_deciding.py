from datetime import timedelta

import pytest
import time_machine
from django.db import OperationalError

from approvals import clock
from approvals.lifecycle import voting
from approvals.models import Delivery, Vote
from approvals.pages import listing
from tests.pages.reading import (
    can_vote,
    elements,
    listed,
    part,
    path,
    signed_in,
    submit,
    typed_comment,
    words,
)
from tests.support import cast

COMMENT = "\nI checked </textarea> twice."


def test_a_decision_opens_the_next_approval_with_a_confirmation(shop, tab, receiver, drain):
    first = shop.register(title="First", deadline="1h", target=receiver.target)
    second = shop.register(deadline="2h")

    answer = submit(tab, first, comment="Fine.\r\nThanks.")
    drain()

    assert (answer.status_code, answer.url) == (303, f"{path(second)}?decided={first['id']}")
    assert "You approved First Delivered to the run" in words(tab.get(answer.url))
    assert shop.read(first)["decision"]["comment"] == "Fine.\nThanks."


def test_skipped_approvals_come_round_last_and_then_the_inbox_is_empty(shop, tab):
    skipped, middle, last = (shop.register(deadline=hours) for hours in ("1h", "2h", "3h"))

    assert submit(tab, middle).url.startswith(path(last))
    assert submit(tab, last).url.startswith(path(skipped))
    said = words(tab.get(submit(tab, skipped, "reject").url))
    assert all(s in said for s in ("You rejected", "You are all caught up"))


def test_deciding_on_a_later_page_keeps_that_page_until_it_is_done(shop, tab, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    policy = cast.policy(bulk_approve=True)
    approvals = [shop.register(deadline=f"{n + 1}h", policy=policy) for n in range(5)]
    ids = [approval["id"] for approval in approvals]
    [more] = [a["href"][1:] for a in elements(tab.get("/"), "a") if a.get("id") == "next-page"]
    in_bulk = {"verdict": "approve", "item": f"{ids[3]} {approvals[3]['draft_hash']}"}

    assert listed(tab.get(submit(tab, approvals[2], query=more).url)) == ids[3:]
    assert listed(tab.post(f"/bulk{more}", in_bulk, follow=True)) == ids[4:]
    assert submit(tab, approvals[4], query=more).url == f"{path(approvals[0])}?decided={ids[4]}"


def test_requesting_changes_warns_once_that_an_edit_does_not_go_with_it(shop, tab):
    approval = shop.register(draft="120", editable=True, revisable=True)
    typed = {"edit-0": "90", "comment": "Make it 90."}

    warned = submit(tab, approval, "request_changes", **typed)

    assert "sends your comment, but not your edits" in words(warned)
    assert (typed_comment(warned, "edit-0"), shop.read(approval)["status"]) == ("90", "pending")
    hidden = {e["name"]: e.get("value", "") for e in elements(warned) if e.get("type") == "hidden"}
    tab.post(path(approval), {**hidden, **typed, "action": "request_changes"})
    assert shop.read(approval)["status"] == "changes_requested"


@pytest.mark.parametrize("quorum", [1, 2])
def test_going_back_to_the_editor_after_a_vote_confirms_the_vote(shop, tab, quorum):
    cast.person("reviewer-2", "reviewers")
    policy = {"stages": [cast.stage("group:reviewers", quorum=quorum)]}
    approval = shop.register(title="Refund", draft="120", editable=True, policy=policy)
    submit(tab, approval, **{"edit-0": "90"})

    back = submit(tab, approval, "", show="editor", **{"edit-0": "120"})

    assert part(back, "confirmation").startswith("You approved Refund")
    assert "Your vote was recorded, with your edit." in part(back, "actions")
    assert "will not be sent" not in words(back)


def test_a_link_cannot_make_the_page_claim_a_decision(shop, tab):
    approval = shop.register()
    cast.api_of(cast.person("reviewer-2", "reviewers")).vote(approval)

    assert "You approved" not in words(tab.get(f"/?decided={approval['id']}"))


def test_a_scanner_that_fetches_every_link_decides_nothing(shop, tab):
    approval = shop.register()
    page = tab.get(path(approval))
    urls = {e.get(name) for e in elements(page) for name in ("href", "action", "hx-get", "hx-post")}
    ballot = {"action": "approve", "draft_hash": approval["draft_hash"]}

    for url in urls:
        if url and url.startswith("/") and not url.startswith("/static/"):
            assert tab.get(url, ballot, follow=True).status_code == 200

    assert shop.read(approval)["status"] == "pending"
    assert can_vote(tab.get(path(approval)))


def test_of_two_reviewers_and_a_double_click_one_decides_and_the_other_is_told(shop, tab, receiver):
    approval = shop.register(target=receiver.target)
    rival = signed_in(cast.person("reviewer-2", "reviewers"))

    clicks = [submit(rival, approval, "reject") for _ in range(2)]
    lost = submit(tab, approval, comment=COMMENT)

    assert [click.status_code for click in clicks] == [303, 303]
    assert (Vote.objects.count(), Delivery.objects.count()) == (1, 1)
    assert (lost.status_code, typed_comment(lost)) == (409, COMMENT)
    assert "not recorded. It had already ended. Rejected by reviewer-2." in words(lost)


def test_a_page_submitted_after_the_deadline_is_refused_though_no_worker_ran(shop, tab):
    approval = shop.register(deadline="1h")

    with time_machine.travel(clock.now() + timedelta(hours=2)):
        late = submit(tab, approval, comment=COMMENT)

    assert "The deadline passed, and it expired" in words(late)
    assert (late.status_code, typed_comment(late)) == (409, COMMENT)
    assert shop.read(approval)["status"] == "expired"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"draft_hash": "sha256:old"}, "not the one up for approval"),
        ({"comment": "x" * 10_001}, "has 10,001 characters, and may have 10,000 at most"),
        ({"comment": "a\0b"}, "holds a NUL character"),
        ({"action": ""}, "Choose Approve or Reject"),
    ],
)
def test_a_faulty_form_is_explained_and_can_be_sent_again(shop, tab, fields, reason):
    approval, fields = shop.register(), {"comment": COMMENT, **fields}

    refused = submit(tab, approval, **fields)

    assert reason in words(refused)
    assert typed_comment(refused) == fields["comment"]
    assert can_vote(refused)
    assert shop.read(approval)["status"] == "pending"


def test_a_stale_tab_is_not_handed_the_hash_of_a_draft_that_it_does_not_show(shop, tab):
    approval = shop.register()

    refused = submit(tab, approval, draft_hash="sha256:old", headers={"HX-Request": "true"})

    assert "Show the current draft" in words(refused)
    assert approval["draft_hash"] not in refused.content.decode()


@pytest.mark.parametrize(
    ("groups", "role", "reason"),
    [(["reviewers"], "", "You requested this"), ([], "admin", "no role grants a vote")],
)
def test_neither_the_requester_nor_an_admin_can_decide(shop, groups, role, reason):
    client = signed_in(cast.person("support-1", *groups, role=role))
    approval = shop.register(requested_by="SUPPORT-1")

    refused = submit(client, approval, comment=COMMENT)

    assert not can_vote(client.get(path(approval)))
    assert (refused.status_code, typed_comment(refused)) == (403, COMMENT)
    assert reason in words(refused)
    assert shop.read(approval)["status"] == "pending"


def test_a_comment_outlives_a_lost_session_group_or_csrf_token(shop, client, tab, reviewer_1):
    approval = shop.register()
    signed_out = submit(client, approval, comment=COMMENT)
    forged = submit(signed_in(reviewer_1, enforce_csrf_checks=True), approval, comment=COMMENT)
    reviewer_1.groups.clear()
    left = submit(tab, approval, comment=COMMENT)

    answers = [(page.status_code, typed_comment(page)) for page in (signed_out, forged, left)]
    assert answers == [(401, COMMENT), (403, COMMENT), (404, COMMENT)]
    assert shop.read(approval)["status"] == "pending"


def test_a_comment_outlives_a_failure_of_the_server(shop, reviewer_1, monkeypatch):
    def fail(*_):
        raise OperationalError

    monkeypatch.setattr(voting, "vote", fail)
    client = signed_in(reviewer_1, raise_request_exception=False)

    failed = submit(client, shop.register(), comment=COMMENT)

    assert (failed.status_code, typed_comment(failed)) == (503, COMMENT)
