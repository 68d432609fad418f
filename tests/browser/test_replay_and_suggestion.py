"""From a policy's history to a saved rule, in the admin's editor."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import cast
from tests.support.axe import violations_everywhere

TEXT = "# Agreed with finance.\nstages: [{reviewers: [group:reviewers]}]\n"
TOO_WIDE = "rules: [{name: wide, when: {path: /data/amount, above: 0, below: 90}, then: approve}]\n"


@pytest.fixture
def site(stopped_site):
    """Not the shared one, whose other tests would meet this history."""
    script = (
        "from benchmarks.history import add_decided; add_decided(600); "
        "from tests.support import cast; cast.person('admin-1', role='admin')"
    )
    stopped_site.installation.run("shell", "--command", script)
    stopped_site.installation.start()
    return stopped_site


@pytest.mark.sqlite
@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_rule_is_tried_and_a_suggestion_is_taken(open_page, has_scripts):
    page = open_page(java_script_enabled=has_scripts)
    page.goto("/admin/approvals/namedpolicy/")
    page.get_by_label("Username or email").fill("admin-1")
    page.get_by_label("Password").fill(cast.PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="refunds", exact=True).click()
    text, replay = page.get_by_label("in YAML"), page.locator("#replay")

    def type_in(typed):
        text.fill(typed)
        if not has_scripts:
            page.get_by_role("button", name="Preview").click()

    type_in(TEXT + TOO_WIDE)
    expect(replay).to_contain_text(re.compile(r"of the last 600; people rejected or edited \d+"))
    with page.expect_popup() as opened:
        replay.get_by_role("link").first.click()
    expect(opened.value).to_have_url(re.compile("/approvals/[0-9a-f]{32}"))
    if has_scripts:
        assert violations_everywhere(page) == {}

    type_in(TEXT)
    expect(replay).to_contain_text("People approved all")
    if has_scripts:
        assert violations_everywhere(page) == {}
    page.get_by_role("button", name="Add to the text").press("Enter")
    expect(text).to_have_value(re.compile(rf"^{re.escape(TEXT)}rules:\n  - name: routine\n"))
    expect(replay).to_contain_text("people rejected or edited none of those")

    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved refunds.")).to_be_visible()
