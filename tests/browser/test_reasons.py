"""Choosing the reason for a rejection, by mouse and by keys."""

import pytest
from playwright.sync_api import expect

from tests.browser.keyboard import press_enter_when_ready
from tests.support import cast
from tests.support.axe import violations_everywhere

REASONS = ["fraud", "duplicate", "wrong-amount"]


@pytest.fixture
def register(site, desk):
    def register(reasons=REASONS, **fields):
        policy = cast.policy(f"user:{desk.username}", reasons=reasons, bulk_approve=True)
        return site.shop.register(policy=policy, **fields)

    return register


def ending(site, approval):
    decision = site.shop.read(approval)["decision"]
    return decision and (decision["outcome"], decision["reason"])


@pytest.mark.parametrize("keys", [["2"], ["ArrowDown", "Enter"]])
def test_the_reject_key_leads_to_the_reasons_and_then_to_the_button(
    site, desk, page, register, keys
):
    approval = register()
    desk.sign_in(page, approval["url"])

    page.keyboard.press("r")
    expect(page.locator("#armed")).to_contain_text("Choose a reason")
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#armed")).to_have_text("Press Enter to reject")
    assert violations_everywhere(page) == {}
    press_enter_when_ready(page)

    expect(page.locator("#confirmation")).to_contain_text("(reason: duplicate)")
    assert ending(site, approval) == ("rejected", "duplicate")


def test_a_sentence_that_begins_with_the_reject_key_chooses_nothing(desk, page, register):
    desk.sign_in(page, register()["url"])

    page.keyboard.type("r 2\n\n")

    expect(page.locator("#reason :checked")).to_have_count(0)
    expect(page.locator("#armed")).to_be_empty()


def test_a_reason_is_asked_for_kept_through_a_reload_and_no_bar_to_approving(
    site, desk, page, register
):
    approval = register()
    desk.sign_in(page, approval["url"])

    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#refusal")).to_contain_text("Choose a reason")
    expect(page.get_by_label("fraud")).to_be_focused()
    page.get_by_label("wrong-amount").check()
    expect(page.locator("#refusal .refusal")).to_have_count(0)
    page.goto(approval["url"])
    expect(page.get_by_label("wrong-amount")).to_be_checked()
    page.get_by_role("button", name="Approve", exact=True).click()

    expect(page.locator("#confirmation")).to_contain_text("You approved")
    assert ending(site, approval) == ("approved", None)
    assert not any("reason" in key for key in page.evaluate("Object.keys(localStorage)"))


@pytest.mark.parametrize("has_scripts", [True, False])
def test_the_list_asks_for_a_reason_from_each_list(site, desk, open_page, register, has_scripts):
    rows = [register(deadline="1h"), register(["spam", "off-topic"], deadline="2h")]
    page = open_page(java_script_enabled=has_scripts)
    desk.sign_in(page)

    for row in rows:
        page.locator(f"#pick-{row['id']}").check()
    page.get_by_role("button", name="Reject selected").click()
    if has_scripts:
        expect(page.get_by_label("fraud")).to_be_focused()
        expect(page.locator("#rows :checked")).to_have_count(2)
        assert violations_everywhere(page) == {}
        page.keyboard.type("32")
        press_enter_when_ready(page)
    else:
        page.get_by_label("wrong-amount").check()
        page.get_by_label("off-topic").check()
        page.get_by_role("button", name="Reject selected").click()

    expect(page.get_by_role("heading", name="You rejected 2 of 2")).to_be_visible()
    expect(page.locator("#bulk")).to_be_hidden()
    assert [ending(site, row)[1] for row in rows] == ["wrong-amount", "off-topic"]
