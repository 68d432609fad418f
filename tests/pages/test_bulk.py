from uuid import uuid4

import pytest

from approvals.models import Vote
from tests.pages.reading import elements, listed, path, signed_in, submit, typed_comment, words
from tests.support import cast

BULK = cast.policy(bulk_approve=True)
REASON = "All </textarea> checked."


def item(approval):
    return f"{approval['id']} {approval['draft_hash']}"


def offered(page):
    return [box["value"] for box in elements(page, "input") if box.get("name") == "item"]


def decide(client, *approvals, verdict="approve", **fields):
    form = {"item": [*map(item, approvals)], "verdict": verdict, **fields}
    return client.post("/bulk", form, follow=True)


def test_only_what_waits_under_a_policy_that_allows_it_can_be_selected(shop, tab):
    allowed, _ = shop.register(policy=BULK), shop.register()

    assert offered(tab.get("/")) == [item(allowed)]
    assert offered(tab.get("/?tab=all")) == []


@pytest.mark.parametrize(("verdict", "outcome"), [("approve", "approved"), ("reject", "rejected")])
def test_each_gets_one_vote_of_its_own_even_from_a_double_click(shop, tab, verdict, outcome):
    *chosen, left = (shop.register(policy=BULK) for _ in range(3))

    clicks = [decide(tab, *chosen, verdict=verdict, comment=REASON) for _ in range(2)]

    for page in clicks:
        assert f"You {outcome} 2 of 2" in words(page)
        assert listed(page) == [left["id"]]
    for approval in chosen:
        decision = shop.read(approval)["decision"]
        assert (decision["outcome"], decision["comment"]) == (outcome, REASON)
        assert f"{outcome}, from the list" in words(tab.get(path(approval)))
    assert Vote.objects.count() == 2


def test_each_has_its_own_result_and_a_refusal_stops_no_other(shop, tab):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    cast.person("lead-1", "leads")
    two = {"stages": [cast.stage("group:reviewers", quorum=2)], "bulk_approve": True}
    form = {"type": "object", "required": ["team"], "properties": {"team": {"type": "string"}}}
    cases = {
        "Single Not recorded Its policy does not allow bulk": {"policy": cast.policy()},
        "Late Not recorded It had already ended. Rejected by reviewer-2.": {},
        "Edited Not recorded It was changed": {"policy": two, "draft": "120", "editable": True},
        "Form Not recorded It has a form to fill in.": {"form": form},
        "Shared Not decided yet It needs 1 more approval": {"policy": two},
        "Plain Decided": {},
    }
    approvals = {
        title: shop.register(**{"title": title, "policy": BULK, **fields})
        for title, fields in ((result.split()[0], fields) for result, fields in cases.items())
    }
    hidden = shop.register(title="Secret", policy=cast.policy("group:leads", bulk_approve=True))
    other.vote(approvals["Late"], "reject")
    other.vote(approvals["Edited"], draft="900")

    page = decide(tab, hidden, {**hidden, "id": uuid4().hex}, *approvals.values(), comment=REASON)

    said = words(page)
    assert [result for result in cases if result not in said] == []
    assert "You approved 2 of 8" in said
    assert (said.count("It does not exist, or you can no longer"), "Secret" in said) == (2, False)
    assert typed_comment(page) == REASON
    mine = Vote.objects.filter(person__username="reviewer-1")
    assert {vote.approval.title for vote in mine} == {"Shared", "Plain"}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"item": []}, "Select at least one"),
        ({"item": ["x y"]}, "could not be read"),
        ({"item": ["x"] * 51}, "Select 50 approvals at most."),
        ({"verdict": "request_changes"}, "Choose Approve or Reject."),
        ({"comment": "x" * 10_001}, "10,000"),
    ],
)
def test_a_faulty_form_decides_nothing_and_keeps_the_reason(shop, tab, fields, reason):
    fields = {"comment": REASON, **fields}

    page = decide(tab, shop.register(policy=BULK), **fields)

    assert reason in words(page)
    assert (page.status_code, typed_comment(page)) == (400, fields["comment"])
    assert not Vote.objects.exists()


def test_a_link_decides_nothing(shop, tab):
    answer = tab.get("/bulk", {"item": item(shop.register(policy=BULK)), "verdict": "approve"})

    assert (answer.url, Vote.objects.exists()) == ("/", False)


@pytest.mark.parametrize("way", ["in person", "as a stand-in", "through a stand-in"])
def test_the_requester_is_refused_on_the_page_and_in_bulk(shop, reviewer_1, way):
    groups = [] if way == "as a stand-in" else ["reviewers"]
    actor = requester = cast.person("support-1", *groups)
    if way == "as a stand-in":
        cast.away(reviewer_1, requester)
    elif way == "through a stand-in":
        actor = cast.away(requester, cast.person("support-2")).delegate
    client = signed_in(actor)
    own, other = shop.register(policy=BULK, requested_by="Support-1"), shop.register(policy=BULK)

    assert offered(client.get("/")) == [item(other)]
    assert submit(client, own).status_code == 403
    assert "You approved 1 of 2" in words(decide(client, own, other))
    assert (shop.read(own)["votes"], shop.read(other)["status"]) == ([], "approved")


def test_unsent_edits_do_not_stand_in_the_way_of_a_rejection(shop, tab):
    approval = shop.register(policy=BULK, draft="120", editable=True)

    decide(tab, approval, verdict="reject", unsent=approval["id"])

    assert shop.read(approval)["status"] == "rejected"


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_one_with_an_unsent_comment_is_left_out(shop, tab, verdict):
    commented, plain = (shop.register(policy=BULK) for _ in range(2))

    page = decide(tab, commented, plain, verdict=verdict, commented=commented["id"])

    assert "You had typed a comment on it" in words(page)
    assert [vote.approval_id.hex for vote in Vote.objects.all()] == [plain["id"]]


def test_the_results_have_an_address_that_only_their_maker_can_open_again(shop, tab):
    chosen, single, later = (shop.register(policy=p) for p in (BULK, cast.policy(), BULK))
    [(url, status)] = decide(tab, chosen, single, comment=REASON).redirect_chain
    decide(tab, later, verdict="reject")

    again = tab.get(url)
    by_another = signed_in(cast.person("reviewer-2", "reviewers")).get(url, follow=True)

    assert (status, typed_comment(again)) == (303, REASON)
    assert "You approved 1 of 2" in words(again)
    assert "does not allow bulk" in words(again)
    assert "Those results are no longer kept" in words(by_another)


def test_only_the_latest_results_are_kept(shop, tab):
    urls = [decide(tab, shop.register(policy=BULK)).redirect_chain[0][0] for _ in range(6)]

    assert [tab.get(url).status_code for url in urls] == [302] + [200] * 5
