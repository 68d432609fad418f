"""A form that has not been sent keeps what it holds, and is not sent by accident."""

from playwright.sync_api import expect

from tests.browser.test_holding_back import Watch
from tests.support import cast


def test_a_vote_that_was_kept_waits_a_moment_after_the_sign_in(desk, open_page):
    page, approval = open_page(java_script_enabled=False), desk.register()
    desk.sign_in(page, approval["url"])
    page.context.clear_cookies(name="sessionid")
    page.locator("#reject").click()
    page.get_by_label("Username or email").fill(desk.username)
    page.get_by_label("Password").fill(cast.PASSWORD)
    watch = Watch(page)

    watch.stop()
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("**/accounts/kept/*/")

    again = "button:text('Send it again')"
    watch.assert_held_back(again, again, by_keys=False)


def test_saving_one_part_of_the_settings_keeps_the_others_and_says_they_are_unsaved(desk, page):
    desk.sign_in(page, "/settings")
    last_day = page.get_by_role("textbox", name="Last day")
    page.get_by_role("combobox", name="Stand-in").select_option("lead-1")
    last_day.fill("Friday")

    page.get_by_role("button", name="Save").click()

    expect(page.get_by_text("not saved until you press Add absence")).to_be_visible()
    expect(last_day).to_have_value("Friday")

    page.get_by_label("Reminders").uncheck()
    page.get_by_role("button", name="Add absence").click()

    expect(page.get_by_text("lead-1 will stand in for you")).to_be_visible()
    expect(page.locator(".unsaved")).to_have_text("This is not saved until you press Save.")
    expect(page.get_by_label("Reminders")).not_to_be_checked()
    expect(last_day).to_have_value("")
