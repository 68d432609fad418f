"""An operator finds a failed run in Chromium, reads why, retries it, and watches it finish."""

import textwrap

from playwright.sync_api import expect

from tests.support import cast
from tests.support.axe import violations_everywhere

FLOW = """
    from waypost.flow import Fatal, Flow, Parallel, Signal, Step

    def ship(ctx):
        if ctx.attempt == 1:
            raise Fatal("The warehouse is closed.")

    checks = Parallel("checks", [Step("fraud", lambda ctx: "low risk"), Step("stock", print)])
    order = Flow("order", [checks, Step("ship", ship), Signal("arrived")])
"""
STAFF = "from tests.support import cast; cast.person('operator-1', role='operator')"


def test_finding_reading_and_retrying_a_run_whose_page_says_when_the_sign_in_ends(
    stopped_site, chromium
):
    site, installation = stopped_site, stopped_site.installation
    (installation.folder / "shop.py").write_text(textwrap.dedent(FLOW))
    installation.environment["WAYPOST_FLOWS"] = "shop"
    site.grant(flow=["order"])
    installation.run("shell", "--command", STAFF)
    installation.start()
    run = site.shop.post("/runs", {"flow": "order", "key": "order-7"}).json()
    assert site.shop.get(f"/runs/{run['id']}?wait=30").json()["status"] == "failed"

    page, errors = chromium.new_page(base_url=site.url), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto("/admin/find/")
    page.get_by_label("Username or email").fill("operator-1")
    page.get_by_label("Password").fill(cast.PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("link", name="order-7")).to_be_visible()
    assert violations_everywhere(page) == {}
    page.get_by_role("searchbox").fill(" ORDER-7 ")
    page.keyboard.press("Enter")

    page.locator("summary", has_text="ship").click()
    expect(page.locator(".attempts")).to_contain_text("The warehouse is closed.")
    page.get_by_text("Retry from the failed step…").click()
    page.get_by_label("Why").fill("It has reopened.")
    assert violations_everywhere(page) == {}
    page.get_by_role("button", name="Retry from the failed step", exact=True).click()
    expect(page.locator("[aria-current=step]")).to_contain_text("arrived")
    expect(page.get_by_text("It has reopened.")).to_be_visible()

    page.get_by_text("Cancel the run…").click()
    page.get_by_label("Why").fill("Half a thought")
    assert (violations_everywhere(page), errors) == ({}, [])
    cookies, notice = page.context.cookies(), page.get_by_text("You are signed out")
    page.context.clear_cookies()
    expect(notice).to_be_visible()
    page.context.add_cookies(cookies)
    expect(notice).to_be_hidden()
    errors.clear()

    page.locator("summary", has_text="fraud").click()
    expect(page.get_by_text("low risk")).to_be_visible()
    site.shop.post(f"/runs/{run['id']}/signals/arrived", {"key": "once"})
    expect(page.locator("main .forecast")).to_contain_text("Completed")
    # What was being read has stayed open.
    expect(page.get_by_text("low risk")).to_be_visible()
    assert errors == []
