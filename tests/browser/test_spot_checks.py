"""Clearing spot checks, by keys on a desktop and by taps on a phone."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.test_holding_back import PHONE, Watch
from tests.support import cast
from tests.support.api import Api
from tests.support.axe import violations_everywhere
from tests.support.rules import EMBARGO, draft, small


@pytest.fixture
def register(site, desk, tmp_path):
    """Under a policy whose every decision is drawn, for the desk's reviewer and `lead-1`."""
    name, file = f"refunds-{desk.username}", tmp_path / "policies.yaml"
    rules = [{**EMBARGO, "sample": "100%"}, small(sample="100%")]
    policy = cast.policy(f"user:{desk.username}", "user:lead-1", rules=rules)
    file.write_text(json.dumps({name: policy}))
    site.installation.run("loadpolicies", str(file))
    added = json.loads(site.installation.run("addservice", name, "--policy", name))
    service = Api(added["token"], site.url)
    return lambda amount=12, **data: service.register(policy=name, draft=draft(amount, **data))


def press_when_ready(page, key):
    expect(page.locator("#agree")).to_have_css("pointer-events", "auto")
    page.keyboard.press(key)


def statuses(site, approvals):
    return [site.lead.read(approval)["check"]["status"] for approval in approvals]


def test_spot_checks_are_cleared_with_one_key_each(site, desk, page, register):
    checks, asked = [register(), register(country="XA"), register()], register(500)
    desk.sign_in(page, asked["url"])
    assert violations_everywhere(page) == {}
    page.keyboard.press("5")
    page.wait_for_url("/?tab=checks")
    page.keyboard.press("j")
    page.keyboard.press("Enter")

    page.wait_for_url(f"{checks[0]['url']}*")
    press_when_ready(page, "y")
    page.wait_for_url(f"{checks[1]['url']}*")
    assert violations_everywhere(page) == {}
    page.keyboard.type("cWe pay there now.")
    page.keyboard.press("Escape")
    press_when_ready(page, "n")
    page.wait_for_url(f"{checks[2]['url']}*")
    expect(page.locator("#confirmation")).to_contain_text("You disagreed")
    press_when_ready(page, "y")

    expect(page.get_by_role("heading", name="No spot checks are left")).to_be_visible()
    assert violations_everywhere(page) == {}
    assert statuses(site, checks) == ["agreed", "disagreed", "agreed"]
    page.goto(checks[1]["url"])
    expect(page.locator("#standing")).to_contain_text("We pay there now.")
    expect(page.locator("#comment")).to_have_value("")


def test_a_key_that_comes_too_soon_or_in_a_word_answers_nothing(site, desk, page, register):
    approval = register()
    desk.sign_in(page)
    watch = Watch(page)
    page.clock.install()
    watch.stop()
    page.goto(approval["url"])

    page.keyboard.press("n")
    page.locator("#disagree").click(force=True)
    page.clock.fast_forward(2000)
    watch.clock.send("Animation.setPlaybackRate", {"playbackRate": 1})
    expect(page.locator("#agree")).to_have_css("pointer-events", "auto")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.keyboard.type("no")
    page.clock.fast_forward(2000)
    page.keyboard.type("yy")
    page.clock.resume()

    expect(page.locator("#confirmation")).to_contain_text("You agreed")
    assert statuses(site, [approval]) == ["agreed"]


def test_a_comment_outlasts_another_reviewers_answer(site, desk, page, register):
    approval = register()
    desk.sign_in(page, approval["url"])
    page.locator("#comment").fill("Half a thought")

    site.lead.post(f"/approvals/{approval['id']}/checks", {"agree": True})

    expect(page.locator("#actions")).to_contain_text("lead-1 agreed in a spot check")
    expect(page.get_by_label("kept for you to copy")).to_have_value("Half a thought")


def test_a_phone_without_scripts_answers_too(site, desk, open_page, register):
    page, approval = open_page(java_script_enabled=False, **PHONE), register()
    desk.sign_in(page)

    page.get_by_role("link", name="Spot checks").tap()
    page.locator(".row").tap()
    page.get_by_role("button", name="Disagree").tap()

    expect(page.get_by_text("No spot checks wait for you")).to_be_visible()
    assert statuses(site, [approval]) == ["disagreed"]
