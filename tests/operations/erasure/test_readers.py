"""Every page, list and export that may meet something erased works, and says so plainly."""

import csv
import io
import json
import re
from collections import deque
from datetime import timedelta
from urllib.parse import urljoin

import pytest
from django.core.management import call_command
from google.adk.agents import LlmAgent
from waypost_client.adk import scripted

from approvals import clock
from approvals.lifecycle import retrying, uses
from approvals.models import Approval, Delivery
from approvals.replay import history
from runs.engine import endpoints
from tests.admin.staff import Staff, list_of
from tests.pages.reading import elements, part, path, signed_in, words
from tests.support import cast
from tests.support.peers import status
from tests.support.rules import EMBARGO, draft, small
from waypost import flow

# Each piece of content has the word "zebra".
SUBJECTS = ["zebra:4711"]
MARKED = {"title": "zebra title", "context": "zebra context", "subjects": SUBJECTS}
REASON = "Ticket <b>12</b>."
# Content, and what a template or a sentence makes of a value that is missing.
HOLES = re.compile(
    r"zebra|(?<!Longest wait</dt><dd>)\bNone\b(?! is waiting|: the service)|<bdi></bdi>|“”"
    r"|\(reason: \)|<(h1|h2|dd|blockquote|pre)\b[^>]*>\s*</\1>|by attempt\s*<"
    r'|<a href="/[^>]*>\s*</a>'
)
FOLLOWED = re.compile(
    r"/(approvals|runs)/\w+(/steps/\d+|/input)?"
    r"|/admin/(approvals/(approval|delivery)|runs/run)/[\w-]+/change/"
)


@pytest.fixture
def admin(db):
    return Staff("admin-1", "admin")


def output_of(*command):
    out = io.StringIO()
    call_command(*command, stdout=out, stderr=io.StringIO())
    return out.getvalue()


def fail(ctx):
    raise flow.Fatal("zebra error")


@pytest.fixture
def story(erase, flows, admin, shop, service, reviewer, refunds, receiver, google, drain):
    """Approvals and runs with all that their pages can show, by name. All are then erased."""
    made = {}
    large = {"path": "/data/amount", "above": 100}
    stages = [cast.stage("group:reviewers"), cast.stage("user:admin-1", when=large)]
    asked = {
        **MARKED,
        "draft": {"text": "zebra text", **draft(500)},
        "policy": {"stages": stages, "reasons": ["zebra-reason"]},
        "form": {"type": "object", "properties": {"note": {"type": "string"}}},
        **{"editable": True, "revisable": True, "run": "zebra run", "requested_by": "zebra one"},
    }
    first = made["sent back"] = shop.register_with({"zebra name.txt": b"zebra bytes"}, **asked)
    reviewer.post(f"{path(first)}/comments", {"comment": "zebra comment"})
    reviewer.vote(first, "request_changes", comment="zebra verdict")
    second = made["edited"] = shop.register(**asked, revises=first["id"], target=receiver.target)
    edit = {"draft": {"text": "zebra edit", **draft(600)}, "answers": {"note": "zebra answer"}}
    receiver.faults += [status(410), status(410)]
    cast.api_of(admin.person).vote(reviewer.vote(second, **edit).json())
    drain()
    admin.confirm("retry", Delivery.objects.get(pk=second["id"]), reason="zebra fix")
    drain()
    retrying.mark_handled(admin.person, second["id"], "zebra fix")
    shop.redeem(second, "zebra attempt")
    shop.ack(second, result="done", detail="zebra detail", executed={"amount": "zebra amount"})
    uses.mark_handled(admin.person, second["id"], "zebra fix")
    made["rejected"] = shop.register(**asked)
    reviewer.vote(made["rejected"], "reject", reason="zebra-reason")

    refunds.save(EMBARGO, small(sample="100%"))
    made["checked"] = refunds.register(**MARKED)
    reviewer.check(made["checked"], False, comment="zebra doubt")
    reviewer.vote(referred := refunds.register(500, **MARKED))
    made["referred"] = referred
    made["inline rule"] = shop.register(
        **MARKED, draft=draft(country="XA"), policy=cast.policy(rules=[EMBARGO])
    )
    made["redeemed"] = shop.register(**MARKED)
    reviewer.vote(made["redeemed"])
    shop.redeem(made["redeemed"])
    flows.time_machine.move_to(clock.now() + timedelta(days=2))

    agent = LlmAgent(name="writer", model=scripted.ScriptedModel(lambda _: "zebra reply"))
    steps = [
        flow.Agent("write", agent, input="zebra prompt"),
        flow.Approval("review", title="zebra title", draft="zebra text"),
        flow.Step("pay", fail),
    ]
    flows.deploy(flow.Flow("order", steps), flow.Endpoint("draft", agent))
    start = {"flow": "order", "key": "k", "input": "zebra input", "subjects": SUBJECTS}
    run = made["run"] = flows.settle(shop.post("/runs", start).json())
    [made["gate"]] = flows.pending(run)
    reviewer.vote(made["gate"])
    assert flows.settle(run)["status"] == "failed"
    call = {"executionId": "zebra execution", "step": "zebra step", "input": "zebra input"}
    call |= {"subjects": SUBJECTS, "callbackUrl": google.create_callback().url}
    made["call"] = {"id": endpoints.admit(service, "draft", call).run_id.hex}
    flows.settle(run)
    [made["of the call"]] = shop.get("/approvals?status=pending").json()["results"]
    reviewer.vote(made["of the call"])
    flows.settle(run)
    shop.ack(made["of the call"])

    printed, exit_status = erase("--subject", SUBJECTS[0], reason=REASON)
    assert exit_status == 0, printed
    return made


def crawl(browser, starts):
    """These pages, and those of every approval, run and record that they lead to."""
    pages, waiting = {}, deque(starts)
    while waiting:
        if (url := waiting.popleft()) not in pages:
            page = browser.get(url, follow=True)
            assert page.status_code == 200, url
            pages[url] = page.text
            links = (urljoin(url, each["href"]) for each in elements(page, "a"))
            waiting += filter(FOLLOWED.fullmatch, (link.partition("?")[0] for link in links))
    return pages


def test_no_page_fails_or_has_a_hole_and_each_says_what_happened(story, admin, reviewer_1):
    ids = {name: each["id"] for name, each in story.items()}
    lists = ["/?tab=all", "/?tab=decided", "/?tab=all&q=shop", f"/?decided={ids['edited']}"]
    starts = [
        *lists,
        *("/admin/", "/insights", "/insights?policy=refunds", "/admin/overview/", "/admin/stuck/"),
        *("/admin/find/", "/admin/runs/run/", list_of(Approval), list_of(Delivery)),
        *(f"/admin/audit/?about={id}" for id in ids.values()),
        *(f"/runs/{id}" for id in ids.values()),
        *(f"/runs/{ids[name]}/input" for name in ("run", "call")),
    ]
    pages, reviewers_pages = crawl(admin, starts), crawl(signed_in(reviewer_1), lists)

    holes = [
        f"{url}: {html[max(hole.start() - 80, 0) : hole.end() + 40]!r}"
        for url, html in [*pages.items(), *reviewers_pages.items()]
        for hole in HOLES.finditer(html)
    ]
    assert not holes, "\n".join(holes)
    banner = rf"Erased by waypost erase, \d.*? Reason {re.escape(REASON)}"
    for name, id in ids.items():
        assert re.search(banner, words(pages[f"/runs/{id}"])), name
        if name not in ("run", "call"):
            html = reviewers_pages[f"/approvals/{id}"]
            assert re.search(banner, part(html, "standing")), name
            assert "waypost erase erased its content" in part(html, "trail")
            assert not re.search('name="(action|check|send|claim|show)"', html), name
            assert not re.search("no draft|Why no rule|Not yet used|What differs", html), name
    for url in (*lists, list_of(Approval), list_of(Delivery)):
        assert "Erased approval" in pages[url], url

    edited = pages[f"/approvals/{ids['edited']}"]
    assert "Approved by admin-1" in part(edited, "standing")
    assert "reviewer-1 changed the draft or the answers" in part(edited, "trail")
    assert 'class="grounds"' in pages[f"/approvals/{ids['checked']}"]
    assert 'class="grounds"' not in pages[f"/approvals/{ids['inline rule']}"]
    assert "no result reported Redeemed" in part(pages[f"/approvals/{ids['redeemed']}"], "standing")
    assert "Erased step call" in pages[f"/runs/{ids['call']}"]
    assert not re.search("Retry|Erase its content", pages[f"/runs/{ids['run']}"])
    assert "order: k (erased)" in pages["/admin/find/"]
    assert ids["run"] not in pages["/admin/stuck/"]
    assert "Delivery of an erased approval" in pages["/admin/"]
    details = [html for url, html in pages.items() if re.search("/steps/|/input", url)]
    assert len(details) == 6
    assert all("was erased" in html for html in details)
    records = {url: html for url, html in pages.items() if url.endswith("/change/")}
    assert len(records) > len(ids)
    for url, html in records.items():
        assert "/delivery/" in url or "By waypost erase" in html, url
        assert 'name="_button"' not in html, url
    unedited = admin.get("/?tab=all&edited=false").text
    assert (ids["rejected"] in unedited, ids["edited"] in unedited) == (True, False)


def test_an_open_page_learns_of_the_erasure_and_keeps_a_late_comment(erase, shop, reviewer_1):
    shop.cancel(approval := shop.register(draft="Hi"))
    browser = signed_in(reviewer_1)
    erase("--approval", approval["id"])

    news = words(browser.get(f"{path(approval)}/live", {"draft_hash": approval["draft_hash"]}))
    assert "This page still shows what has been erased." in news
    assert "A reviewer has changed" not in news
    late = browser.post(path(approval), {"send": "remark", "remark": "Too late?"})
    assert (late.status_code, "Too late?" in late.text) == (410, True)


def test_a_later_round_is_not_compared_with_an_erased_one(shop, reviewer_1):
    shop.cancel(first := shop.register(draft="Hi"))
    second = shop.register(draft="Hello", revises=first["id"])
    # Rounds go together, but an erasure may be cut short between two.
    Approval.objects.filter(pk=first["id"]).update(title="", draft=None, erased_at=clock.now())

    said = words(signed_in(reviewer_1).get(path(second)))

    assert "The last round was erased" in said
    assert not re.search("The title|Nothing has changed", said)


def test_the_trails_export_marks_it_and_the_data_set_and_replays_leave_it_out(
    erase, refunds, reviewer
):
    refunds.save(small(sample="100%"))
    gone, kept, disputed = (refunds.register(amount) for amount in (500, 600, 12))
    for approval in (gone, kept):
        reviewer.vote(approval)
    reviewer.check(disputed, False)
    since = Approval.objects.earliest("created_at").created_at
    assert len(history.disputed("refunds", since)) == 1
    for approval in (gone, disputed):
        assert erase("--approval", approval["id"])[1] == 0

    for events in (
        map(json.loads, output_of("exportaudit", "--format=jsonl").splitlines()),
        csv.DictReader(io.StringIO(output_of("exportaudit", "--format=csv"))),
    ):
        marked = {each["approval_id"] for each in events if each["erased_at"]}
        assert marked == {gone["id"], disputed["id"]}
    decisions = map(json.loads, output_of("exportdecisions", "--format=jsonl").splitlines())
    assert [each["approval_id"] for each in decisions] == [kept["id"]]
    for precedents in (history.precedents("refunds"), history.recent("refunds")):
        assert [each.approval_id.hex for each in precedents] == [kept["id"]]
    assert history.disputed("refunds", since) == []
