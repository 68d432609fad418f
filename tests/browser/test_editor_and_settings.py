"""The admin's policy editor and a person's own settings, with JavaScript and without."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import Api
from tests.support.axe import violations_everywhere

EDITOR = "/admin/approvals/namedpolicy/add/"
RULES = """\
stages:
  - reviewers: [group:reviewers]
    escalation: [{after: 4h, to: [group:leads]}]
  - reviewers: [group:leads]
    when: {path: /data/amount, above: 1000}
deadline: 48h
"""
WRONG = RULES.replace("4h", "soon")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_faults_and_the_preview_follow_the_typing(admin, page):
    admin.sign_in(page, EDITOR)
    rules, preview = page.get_by_label("Rules"), page.locator("#preview")
    page.get_by_label("Name", exact=True).fill(admin.username)

    rules.fill(WRONG)
    page.get_by_role("link", name="Line 3").click()
    selected = rules.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)")
    assert selected == WRONG.splitlines()[2]
    expect(page.locator("#lines li").nth(2)).to_have_class("faulty")
    page.get_by_text("An example with every field").click()
    assert violations_everywhere(page) == {}

    rules.fill(RULES)
    expect(preview).to_contain_text("group:leads lead-1")
    expect(page.locator(".faulty")).to_have_count(0)
    page.get_by_label("A sample draft").fill('{"amount": 5}')
    expect(preview).to_contain_text("Stage 2 is skipped")

    press(page, "Save")
    expect(page.get_by_text(f"Saved {admin.username}.")).to_be_visible()
    expect(rules).to_have_value(RULES)
    assert violations_everywhere(page) == {}


def test_a_grant_of_a_missing_policy_is_pointed_out_clear_of_the_button(site, admin, page):
    site.installation.run("addservice", f"for-{admin.username}", "--policy", "unwritten")

    admin.sign_in(page, EDITOR.removesuffix("add/"))

    warning = page.get_by_text("granted the policy unwritten").bounding_box()
    button = page.locator(".object-tools").get_by_role("link", name="Add policy").bounding_box()
    assert warning["y"] >= button["y"] + button["height"]


def test_a_lapsed_sign_in_is_pointed_out_and_the_text_stays(admin, page):
    admin.sign_in(page, EDITOR)
    page.context.clear_cookies()

    page.get_by_label("Rules").fill(RULES)

    expect(page.get_by_text("This preview is out of date")).to_be_visible()
    expect(page.get_by_label("Rules")).to_have_value(RULES)


def test_the_editor_works_without_javascript(admin, open_page):
    page = open_page(java_script_enabled=False)
    admin.sign_in(page, EDITOR)
    page.get_by_label("Name", exact=True).fill(admin.username)

    page.get_by_label("Rules").fill(WRONG)
    press(page, "Save")
    expect(page.locator("#slips")).to_contain_text("Line 3, after: 'soon' is not a duration")
    expect(page.get_by_label("Rules")).to_have_value(WRONG)

    page.get_by_label("Rules").fill(RULES)
    press(page, "Preview")
    expect(page.locator("#preview")).to_contain_text("group:reviewers reviewer-1")
    press(page, "Save")
    expect(page.get_by_role("heading", name=f"Policy {admin.username}")).to_be_visible()


@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_person_sets_their_zone_mail_absence_and_token(site, desk, open_page, has_scripts):
    page = open_page(java_script_enabled=has_scripts, timezone_id="Asia/Tokyo")
    desk.sign_in(page, "/settings")

    if has_scripts:
        press(page, "Use Asia/Tokyo")
    else:
        page.get_by_label("Time zone").select_option("Asia/Tokyo")
    page.get_by_role("checkbox").first.uncheck()
    press(page, "Save")
    expect(page.locator("#absence-zone")).to_have_text("Asia/Tokyo")
    expect(page.get_by_role("checkbox").first).not_to_be_checked()

    page.get_by_label("Stand-in").select_option("lead-1")
    page.get_by_label("First day", exact=True).fill("today")
    page.get_by_label("Last day", exact=True).fill("someday")
    press(page, "Add absence")
    expect(page.locator("#absence .fault")).to_be_visible()
    if has_scripts:
        assert violations_everywhere(page) == {}
    page.get_by_label("Last day", exact=True).fill("tomorrow")
    press(page, "Add absence")
    expect(page.locator("#absence .entry")).to_contain_text("lead-1 stands in for you")

    page.get_by_label("Name of a new token").fill("Laptop")
    press(page, "Create token")
    api = Api(page.get_by_label(re.compile("Copy your new token")).input_value(), site.url)
    assert api.get("/approvals").status_code == 200
    if has_scripts:
        assert violations_everywhere(page) == {}

    press(page, "Revoke")
    expect(page.locator("#tokens .entry")).to_have_count(0)
    assert api.get("/approvals").status_code == 401
    press(page, "End now")
    expect(page.locator("#absence .entry")).to_have_count(0)
