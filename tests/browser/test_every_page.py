"""An admin follows every kind of link in the demo, after long names have been added to it."""

import os
import re
import sys
from collections import deque
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from waypost_client.tools.calls import registration
from waypost_client.tools.permits import name_of

from tests.support.axe import violations
from tests.support.demo import curl_line, password
from tests.support.files import encrypted_pdf, pdf, photo
from tests.support.installation import Installation
from tests.support.tools import refund

pytestmark = pytest.mark.sqlite

LONG = "Wolfeschlegelsteinhausenbergerdorff" * 3
VIEWS = [("light", 1280), ("dark", 390)]
# To look at the pages as well: TEST_SCREENSHOTS=folder pytest tests/browser/test_every_page.py
SCREENSHOTS = os.environ.get("TEST_SCREENSHOTS")
if SCREENSHOTS:
    VIEWS += [("dark", 1280), ("light", 390)]
# Downloads, and pages that are a library's own.
_NOT_FOLLOWED = re.compile(
    r"^/api/|^/metrics|/artifacts/|/files/|^/insights/decisions|/(evidence|receipt|seal)$"
)
# In a chart, a link's `href` is no text.
_ADDRESSES = "links => links.map(link => new URL(link.getAttribute('href'), location).href)"
_NEW_PAGES = ("tab", "cause")


@pytest.fixture
def demo(tmp_path):
    with Installation(tmp_path) as demo:
        demo.spawn("web", [sys.executable, "-m", "waypost", "demo"])
        demo.wait_until_ready()
        yield demo


def kind_of(url):
    """Pages that differ only in the record that they show, or in a filter, are of one kind."""
    parts = urlsplit(url)
    query = parse_qs(parts.query)
    path = re.sub(r"/(?:[0-9a-f-]{32,}|\d+)(?=/|$)", "/ID", parts.path)
    chosen = [query[name][0] for name in _NEW_PAGES if name in query and "/ID" not in path]
    return " ".join([path, *chosen])


def service_of(demo):
    return curl_line(demo)[0]


def add_uses(page, demo):
    """A tool's call in each state, by name. Two of them are also on the stuck page."""
    service = service_of(demo)
    call = refund(amount="120.00", lines=[{"sku": f"{LONG}\n{LONG}\n", "quantity": 1}])
    asked = registration(call, {"editable": True, "valid_for": "1h", "run": name_of(call, "")})
    reports = {
        "done": {"result": "done", "executed": call.data},
        "failed": {"result": "failed", "detail": LONG},
        "something else": {"executed": refund(amount=LONG, lines=[], method=LONG).data},
    }
    states = ["pending", "unused", "used", "rejected", *reports]
    approvals = {state: service.register(**asked) for state in states}
    for state in states[1:]:
        page.goto(approvals[state]["url"])
        button = "Reject" if state == "rejected" else "Approve"
        page.get_by_role("button", name=button, exact=True).click()
        assert service.get(f"/approvals/{approvals[state]['id']}?wait=30").json()["decision"]
        page.wait_for_url(re.compile("decided="))
    assert service.redeem(approvals["used"]).ok
    for state, report in (reports | {"rejected": {"result": "done"}}).items():
        assert service.ack(approvals[state], **report).ok
    urls = {f"a call, {state}": approval["url"] for state, approval in approvals.items()}
    id = approvals["something else"]["id"]
    return urls | {
        "a call's timeline": f"{demo.url}/runs/{id}",
        "a call's record": f"{demo.url}/admin/approvals/approval/{id}/change/",
    }


def faults_of_claims(page, colleague, demo):
    """The colleague has the long name, and the page is a reviewer's."""
    claims = "stages: [reviewers: ['group:reviewers']]\nclaim_for: 10m"
    colleague.goto(f"{demo.url}/admin/approvals/namedpolicy/?q=default")
    colleague.locator("#result_list tbody a").first.click()
    colleague.locator("#text").fill(claims)
    colleague.get_by_role("button", name="Save", exact=True).click()
    url = service_of(demo).register(title="Shared work", draft="Refund 120")["url"]
    page.goto(f"{demo.url}/?q=shared+work")
    page.get_by_role("button", name="Take next").click()
    expect(page.locator("#claim")).to_contain_text("You have claimed this")
    found = faults_of(page, "a claim")
    colleague.goto(url)
    colleague.get_by_role("button", name="Take over").click()
    expect(page.locator("#claim")).to_contain_text("took this over from you")
    expect(page.locator("#rows")).to_contain_text("Colleagues have claimed the rest")
    found |= faults_of(page, "a claim that was taken over")
    page.goto(f"{demo.url}/?tab=all&claimed=true")
    expect(page.locator("#rows")).to_contain_text(f"Claimed by {LONG}")
    return found | faults_of(page, "what colleagues have claimed")


def faults_of_erasure(page, demo):
    """By keyboard, with a reload of the result and a step back from it."""
    service, about = service_of(demo), {"subjects": [LONG], "title": LONG}
    gone = service.register_with({f"{LONG}.txt": b"Only here", "shared.txt": b"Shared"}, **about)
    service.register_with({"shared.txt": b"Shared"}, **about)
    assert service.cancel(gone).ok
    page.goto(gone["url"])
    found = faults_of(page, "an approval with a subject")
    page.goto(f"{demo.url}/admin/erase/")
    page.get_by_label("Subject, id or link").fill(LONG)
    page.keyboard.press("Enter")
    page.get_by_label("Why").fill(f"Ticket {LONG[::-1]}")
    found |= faults_of(page, "the preview of an erasure")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Erased: 1.")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Erased: 1.")
    found |= faults_of(page, "the result of an erasure")
    page.go_back()
    expect(page.get_by_label("Subject, id or link")).to_be_visible()
    assert page.url == f"{demo.url}/admin/erase/"
    for kind, url in {
        "an erased approval": gone["url"],
        "an erased execution": f"{demo.url}/runs/{gone['id']}",
        "an erased record": f"{demo.url}/admin/approvals/approval/{gone['id']}/change/",
    }.items():
        page.goto(url)
        found |= faults_of(page, kind)
    return found


def sign_in(page, demo, username):
    page.goto(demo.url)
    page.get_by_label("Username or email").fill(username)
    page.get_by_label("Password").fill(password(demo))
    page.get_by_role("button", name="Sign in").click()
    return page


def add_attachments(page, demo):
    """A revision with a file of each kind, and one that has files in the place of a draft."""
    service = service_of(demo)
    first = service.register_with({f"{LONG}.txt": LONG.encode(), "a.pdf": pdf()}, revisable=True)
    assert service.post(f"/approvals/{first['id']}/cancel", {}).ok
    files = {
        f"{LONG}.png": photo((1600, 200)),
        "a.pdf": pdf(3, size=(20, 30)),
        "locked.pdf": encrypted_pdf(),
        "logo.svg": b"<svg></svg>",
        "lines.csv": f"sku,,note\n{LONG},1,\u200b\n".encode() * 200,
        "note.txt": b"A note",
    }
    draft = f"![{LONG}]({LONG}.png) ![Logo](logo.svg)"
    revision = service.register_with(files, draft=draft, revises=first["id"])
    page.goto(revision["url"])
    expect(page.get_by_text("The preview is being made.")).to_have_count(0)
    return {"attachments": revision["url"], "attachments and no draft": first["url"]}


def add_long_names(page, demo):
    """The first pages to visit, so that each kind is seen with its longest names."""
    service = service_of(demo)
    draft = {"text": f"{LONG} {LONG}", "data": {LONG: LONG, "tags": [LONG]}}
    approval = service.register(title=LONG, key=LONG, run=LONG, draft=draft, editable=True)
    records = []
    for model, fields in [
        ("group", {"name": LONG[:60]}),
        ("service", {"name": LONG[:60]}),
        ("person", {"username": LONG[:60], "name": LONG, "email": f"{LONG[:60]}@example.com"}),
    ]:
        page.goto(f"{demo.url}/admin/approvals/{model}/add/")
        for name, value in fields.items():
            page.locator(f"#id_{name}").fill(value)
        page.get_by_role("button", name="Save", exact=True).click()
        page.goto(f"{demo.url}/admin/approvals/{model}/?q={LONG[:20]}")
        records.append(page.locator("#result_list tbody a").first.evaluate("link => link.href"))
    page.goto(f"{demo.url}/admin/approvals/person/1/change/")
    page.locator("#id_name").fill(LONG)
    page.get_by_role("option", name="reviewers", exact=True).dblclick()
    page.get_by_role("button", name="Save", exact=True).click()
    return [
        approval["url"],
        f"{demo.url}/admin/approvals/approval/{approval['id']}/change/",
        *records,
    ]


def faults_of(page, kind):
    found = {}
    page.wait_for_load_state()
    for scheme, width in VIEWS:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found |= {(kind, scheme, rule): nodes[:2] for rule, nodes in violations(page).items()}
        if (wide := page.evaluate("document.documentElement.scrollWidth")) > width:
            found[kind, width, "scrolls sideways"] = wide
        if page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "light":
            found[kind, scheme, "keeps the browser's own controls light"] = True
        if SCREENSHOTS:
            name = re.sub(r"\W+", "-", f"{scheme} {width} {kind}")
            page.screenshot(path=Path(SCREENSHOTS, f"{name}.png"), full_page=True)
    return found


def test_no_page_fails_axe_or_is_wider_than_the_screen(demo, open_page):
    page = sign_in(open_page(), demo, "admin-1")
    waiting = deque([*add_long_names(page, demo), f"{demo.url}/admin/start/"])
    uses, seen, found = add_uses(page, demo) | add_attachments(page, demo), set(), {}

    while waiting:
        url = waiting.popleft()
        kind = kind_of(url)
        if kind in seen or not url.startswith(demo.url) or _NOT_FOLLOWED.search(kind):
            continue
        seen.add(kind)
        assert page.goto(url.partition("#")[0]).ok, url
        waiting += page.locator("a[href]").evaluate_all(_ADDRESSES)
        found |= faults_of(page, kind)

    for kind, url in uses.items():
        page.goto(url)
        found |= faults_of(page, kind)

    # Of a kind that has been seen, but with the demo's history of a rule.
    page.goto(f"{demo.url}/insights?policy=vouchers&period=month")
    found |= faults_of(page, "insights of a policy")
    page.get_by_role("link", name="Edit the policy").click()
    expect(page.locator("#replay")).to_contain_text("people rejected or edited 2 of those")
    expect(page.get_by_role("button", name="Add to the text")).to_be_visible()
    found |= faults_of(page, "a policy with rules")
    found |= faults_of_erasure(page, demo)
    found |= faults_of_claims(sign_in(open_page(), demo, "reviewer-1"), page, demo)

    assert not found, "\n".join(map(str, found.items()))
    assert {"/runs/ID", "/settings", "/admin/audit/", "/admin/approvals/namedpolicy/add/"} <= seen
