import json
from datetime import datetime, timedelta

from playwright.sync_api import expect

from tests.browser.keyboard import press_enter_when_ready
from tests.support.peers import Gate


def test_a_click_reaches_the_callback_and_the_page_says_so(site, desk, page):
    callback, gate = site.google.create_callback(), Gate()
    site.google.faults.append(gate.before)
    approval = desk.register(
        draft="Dear **customer**", target={"type": "cloud_workflows", "url": callback.url}
    )

    desk.sign_in(page)
    page.get_by_role("link", name="Refund order 1042").click()
    expect(page.locator(".draft strong")).to_have_text("customer")
    page.get_by_label("Comment").fill("Looks right.")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#confirmation")).to_contain_text("You approved Refund order 1042")
    gate.opened.set()

    arrived = site.google.await_callback(callback, 30)
    decision = json.loads(arrived.body)
    assert (decision["approval_id"], decision["approved"]) == (approval["id"], True)
    assert (decision["decided_by"]["id"], decision["comment"]) == (desk.username, "Looks right.")
    assert arrived.headers["authorization"].split()[1] in site.google.identity.access_tokens
    expect(page.locator("#confirmation")).to_contain_text("Delivered to the run")
    page.locator("#just-decided").click()
    expect(page.locator("#standing")).to_contain_text(f"Approved by {desk.username}")
    expect(page.locator("#comment")).to_be_hidden()


def test_deciding_works_on_a_phone_without_javascript(site, desk, open_page):
    page = open_page(java_script_enabled=False, viewport={"width": 360, "height": 700})
    approval = desk.register(title="x" * 300, draft={"text": "y" * 300, "data": {"z" * 99: 1}})

    desk.sign_in(page, approval["url"])
    expect(page.locator("#standing")).to_contain_text("UTC")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("Comment").fill("Too much.")
    page.get_by_role("button", name="Reject").click()

    expect(page.locator("#confirmation")).to_contain_text("You rejected")
    decision = site.shop.read(approval)["decision"]
    assert (decision["outcome"], decision["comment"]) == ("rejected", "Too much.")


def test_deciding_works_by_keyboard(site, desk, page):
    approval = desk.register()
    desk.sign_in(page, approval["url"])

    past_the_remark_and_evidence = ("Tab", "Tab", "Tab")
    for key in (*past_the_remark_and_evidence, "Tab", "o", "k", "Tab", "Tab"):
        page.keyboard.press(key)
    press_enter_when_ready(page)

    expect(page.locator("#confirmation")).to_contain_text("You approved")
    assert site.shop.read(approval)["decision"]["comment"] == "ok"


def test_times_are_in_the_readers_zone(desk, open_page):
    page = open_page(timezone_id="Asia/Kolkata", locale="en-GB")
    approval = desk.register(deadline="3h")
    local = datetime.fromisoformat(approval["deadline_at"]) + timedelta(hours=5, minutes=30)

    desk.sign_in(page, approval["url"])

    expect(page.locator("#standing")).to_contain_text("expires in 3 hours")
    expect(page.locator("#standing")).to_contain_text(f"{local.hour}:{local.minute:02})")


def test_the_api_docs_render_from_local_files(site, page):
    fetched = []
    page.on("request", lambda sent: fetched.append(sent.url))

    page.goto("/api/v1/docs")
    page.get_by_text("Register an approval", exact=True).click()

    expect(page.get_by_role("button", name="Try it out")).to_be_visible()
    assert [url for url in fetched if not url.startswith((site.url, "data:"))] == []
