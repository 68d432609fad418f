"""What only a browser shows of typing that outlives a sign-in, or the press of another button."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.test_editor_and_settings import EDITOR, RULES, press
from tests.support import cast
from tests.support.axe import violations_everywhere


@pytest.fixture
def page(page, admin):
    admin.sign_in(page, EDITOR)
    return page


def test_a_policy_saved_after_the_sign_in_lapsed_comes_back_line_for_line(page, admin):
    page.get_by_label("Name", exact=True).fill(f"policy-{uuid4().hex[:8]}")
    page.get_by_label("Rules").fill(RULES)
    page.context.clear_cookies(name="sessionid")

    press(page, "Save")
    page.get_by_label("Username or email").fill(admin.username)
    page.get_by_label("Password").fill(cast.PASSWORD)
    press(page, "Sign in")

    expect(page.get_by_role("heading", name="Your form is not sent yet")).to_be_visible()
    assert violations_everywhere(page) == {}
    press(page, "Send it again")
    expect(page.get_by_text("It applies to new approvals from now on")).to_be_visible()
    expect(page.get_by_label("Rules")).to_have_value(RULES)


def test_a_button_keeps_an_edit_enter_saves_it_and_a_long_name_fits_the_list(page, desk):
    people, name = f"/admin/approvals/person/?q={desk.username}", "W" * 150
    page.goto(people)
    page.get_by_role("link", name=desk.username, exact=True).click()
    page.locator("#id_name").fill(name)

    press(page, "Deactivate")

    expect(page.get_by_text("this page has changes that are not saved")).to_be_visible()
    expect(page.locator("#id_name")).to_have_value(name)
    page.locator("#id_name").press("Enter")
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    page.goto(people)
    expect(page.locator("#result_list")).to_contain_text(name[:50])
    assert page.locator(".results").evaluate("list => list.scrollWidth <= list.clientWidth")
