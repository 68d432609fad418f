"""No request holds many drafts at once."""

import tracemalloc
from contextlib import contextmanager

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock, jsontext
from approvals.access import members, shortages
from approvals.api import paging
from approvals.lifecycle import editing
from approvals.lifecycle.registration import register
from approvals.models import Event, Vote
from approvals.policy.names import Reviewer
from runs.engine.standing import standing_of
from runs.models import Run
from tests.pages.reading import path, signed_in, words
from tests.support import cast
from tests.support.api import refusal
from waypost.flow import Flow, Loop, Step

KB = 1024
DRAFT = "x" * 500 * KB
# 21 KB, and nearly twice as large as that draft once it is parsed.
DENSE = [[[[[[[[[[[]]]]]]]]]]] * KB


@contextmanager
def holding_at_most(drafts):
    tracemalloc.start()
    try:
        yield
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < drafts * len(DRAFT)


def pages(api, url):
    while url:
        page = api.get(url.rpartition("/api/v1")[2]).json()
        yield [row["id"] for row in page["results"]]
        url = page["next"]


@pytest.mark.parametrize(("largest", "lengths"), [(50 * KB, [3, 3, 1]), (1, [1] * 7)])
def test_a_page_ends_early_by_bytes_and_has_at_least_one_row(
    shop, reviewer, monkeypatch, largest, lengths
):
    monkeypatch.setattr(paging, "LARGEST_PAGE", largest)
    # Two bytes a letter, and each body has the draft twice.
    ids = [shop.register(draft="é" * 5 * KB)["id"] for _ in range(7)]

    for api in (shop, reviewer):
        found = list(pages(api, "/approvals?limit=200"))
        assert [len(page) for page in found] == lengths
        assert [id for page in found for id in page] == ids[::-1]


def test_a_page_of_events_ends_early_too(shop, reviewer, monkeypatch):
    monkeypatch.setattr(paging, "LARGEST_PAGE", 15 * KB)
    approval = shop.register()
    for letter in "abc":
        reviewer.post(f"{path(approval)}/comments", {"comment": letter * 10_000})

    assert [len(page) for page in pages(shop, f"{path(approval)}/events")] == [3, 1]


def test_the_rows_past_the_end_of_a_page_are_never_loaded(shop, monkeypatch):
    monkeypatch.setattr(paging, "LARGEST_PAGE", 1)
    for _ in range(24):
        shop.register(draft=DRAFT)

    with holding_at_most(drafts=12):
        assert shop.get("/approvals?limit=200").json()["next"]


def reads_of_a_votes_draft(queries):
    column, statements = '"approvals_vote"."draft"', (query["sql"] for query in queries)
    return [sql for sql in statements if column in sql.replace(f"{column} IS NOT", "")]


def test_of_the_drafts_that_votes_left_behind_only_one_is_loaded_to_compare(shop, reviewer):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    tab = signed_in(cast.person("admin-1", "reviewers", role="admin"))
    policy = {"stages": [cast.stage("group:reviewers", quorum=2)]}
    approval = shop.register(draft="Dear customer", editable=True, policy=policy)
    approval = reviewer.vote(approval, draft="Dear reader").json()

    with CaptureQueriesContext(connection) as queries:
        assert other.vote(approval, draft="Dear friend").status_code == 200
        assert len(shop.read(approval)["votes"]) == 2
        assert len(shop.get("/approvals").json()["results"][0]["votes"]) == 2
        assert tab.get(f"/admin/approvals/approval/{approval['id']}/change/").status_code == 200
        assert tab.get(f"{path(approval)}/live").status_code == 200
    assert reads_of_a_votes_draft(queries) == []
    with CaptureQueriesContext(connection) as queries:
        assert "What reviewer-1 and reviewer-2 changed" in words(tab.get(path(approval)))

    [read] = reads_of_a_votes_draft(queries)
    assert f'"approvals_vote"."id" = {Vote.objects.first().pk}' in read
    assert [vote.draft["text"] for vote in Vote.objects.all()] == ["Dear reader", "Dear friend"]


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_bulk_decision_lets_go_of_each_draft(shop, reviewer_1, is_allowed):
    policy = cast.policy(bulk_approve=is_allowed)
    approvals = [shop.register(draft=DRAFT, policy=policy) for _ in range(24)]
    tab = signed_in(reviewer_1)
    tab.get("/")
    items = [f"{each['id']} {each['draft_hash']}" for each in approvals]

    with holding_at_most(drafts=12):
        page = tab.post("/bulk", {"verdict": "approve", "item": items}, follow=True)

    assert page.status_code == 200
    assert Vote.objects.count() == 24 * is_allowed


def test_an_edit_under_a_long_key_does_not_repeat_it_for_each_change(shop, reviewer):
    key = "k" * 20 * KB
    approval = shop.register(draft={"data": {key: [0] * 100}}, editable=True)

    reviewer.vote(approval, draft={"data": {key: [1] * 100}})

    changed = Event.objects.get(type="approval.edited").data["changed"]
    assert (len(changed), max(map(len, changed))) == (100, 1000)


def test_reading_a_run_loads_only_the_results_in_its_state(flows):
    draft = Step("draft", lambda ctx: f"{ctx.iteration} {DRAFT[: 200 * KB]}")
    rounds = Loop("rounds", max_iterations=4, until=lambda ctx: False, steps=[draft])
    shown = flows.run(Flow("drafts", version=1, steps=[rounds]))

    steps = standing_of(Run.objects.get(), clock.now()).steps

    results = [step.result for step in steps if step.name == "draft"]
    assert [*map(jsontext.parsed, results)] == [None, None, None, shown["state"]["draft"]]


@pytest.mark.parametrize("action", ["read", "list", "vote", "cancel"])
def test_a_draft_that_is_only_passed_on_is_never_parsed(shop, reviewer, action):
    approval = shop.register(draft={"data": DENSE})
    send = {
        "read": lambda: shop.get(path(approval)),
        "list": lambda: shop.get("/approvals"),
        "vote": lambda: reviewer.vote(approval),
        "cancel": lambda: shop.cancel(approval),
    }[action]
    shop.get("/approvals?key=none")

    with holding_at_most(drafts=1.5):
        assert send().status_code == 200

    assert shop.read(approval)["current_draft"]["data"] == DENSE


def test_an_edit_shares_what_it_leaves_unchanged_with_the_original(shop, reviewer):
    draft = {"data": {"amount": 1, "rows": DENSE}}
    approval = shop.register(draft=draft, editable=True)
    draft["data"]["amount"] = 2

    # Room for two parsed copies, the vote's and the original, but not for a third.
    with holding_at_most(drafts=4.6):
        assert reviewer.vote(approval, draft=draft).status_code == 200

    assert shop.read(approval)["decision"]["draft"]["data"] == draft["data"]


def test_a_draft_of_too_many_values_can_be_approved_but_not_edited(
    shop, reviewer, reviewer_1, monkeypatch
):
    monkeypatch.setattr(editing, "MOST_VALUES", 20)
    small = shop.register(draft={"data": [0]}, editable=True)
    large = shop.register(draft={"data": [0] * 20}, editable=True)

    assert (len(small["warnings"]), len(large["warnings"])) == (0, 1)
    assert "values cannot be edited" in large["warnings"][0]
    assert 'name="edit-0"' in signed_in(reviewer_1).get(path(small)).text
    page = signed_in(reviewer_1).get(path(large))
    assert 'name="edit-0"' not in page.text
    assert "values cannot be edited" in words(page)
    for approval, data in ((small, [0] * 20), (large, [1])):
        refused = reviewer.vote(approval, draft={"data": data})
        assert refusal(refused)[1:] == ("edit_not_allowed", "/draft")
    assert reviewer.vote(large, draft={"data": [0] * 20}).json()["status"] == "approved"


def test_an_edit_typed_before_the_limit_held_is_refused_and_not_dropped(
    shop, reviewer_1, monkeypatch
):
    approval = shop.register(draft={"data": [5000] * 20}, editable=True)
    monkeypatch.setattr(editing, "MOST_VALUES", 20)
    typed = {"action": "approve", "draft_hash": approval["draft_hash"], "edit-0": "120"}

    page = signed_in(reviewer_1).post(path(approval), typed)

    assert "cannot be edited. Reload the page." in words(page)
    assert shop.read(approval)["status"] == "pending"


def test_the_limit_on_edits_reveals_no_approval_and_refuses_no_repeat(shop, reviewer, monkeypatch):
    stranger = cast.api_of(cast.person("stranger-1"))
    approval, edit = shop.register(draft={"data": [0]}, editable=True), {"data": [1] * 20}
    decided = reviewer.vote(approval, draft=edit).json()
    monkeypatch.setattr(editing, "MOST_VALUES", 20)

    assert stranger.vote(approval, draft=edit).status_code == 404
    assert reviewer.vote(approval, draft=edit).json() == decided


def test_an_inline_policy_has_a_largest_size_unless_it_is_the_operators(shop, service):
    def policy(levels):
        people = [f"user:{'x' * 90}-{number}" for number in range(100)]
        escalation = [{"after": f"{hours + 1}h", "to": people} for hours in range(levels)]
        return {"stages": [cast.stage("group:reviewers", escalation=escalation)]}

    assert shop.try_register(policy=policy(3)).status_code == 201
    refused = shop.try_register(policy=policy(4))
    assert refusal(refused) == (400, "invalid", "/policy")
    assert "32 KB" in refused.text
    assert register(service, {"key": "k", "title": "A", "policy": policy(4)}, vouched=True)[1]


def test_more_reviewers_are_looked_up_than_one_statement_can_name(reviewer_1):
    asked = [Reviewer("user", name) for name in (*map(str, range(70_000)), "reviewer-1")]

    assert members.active_people(asked)[asked[-1]] == {"reviewer-1"}


def test_shortages_are_found_in_every_batch_and_name_only_some_reviewers(
    shop, reviewer_1, monkeypatch
):
    monkeypatch.setattr(shortages, "_BATCH", 2)
    for count in range(3, 8):
        shop.register(policy=cast.policy("group:reviewers", *(f"user:{n}" for n in range(count))))
    reviewer_1.groups.clear()

    found = sorted((len(each.reviewers), each.unnamed) for each in shortages.by_seating().values())

    assert found == [(4, 0), (5, 0), (5, 1), (5, 2), (5, 3)]
