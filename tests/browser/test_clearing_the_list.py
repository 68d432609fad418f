import re

import pytest
from playwright.sync_api import expect

from tests.browser.keyboard import press_enter_when_ready
from tests.support.axe import violations_everywhere


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def statuses(site, approvals):
    return [site.shop.read(approval)["status"] for approval in approvals]


def test_five_approvals_are_cleared_by_keyboard_alone(site, desk, page):
    approvals = [desk.register(deadline=f"{hours}h") for hours in range(1, 6)]
    desk.sign_in(page)
    keys(page, "j", "Enter")

    for number, approval in enumerate(approvals, 1):
        page.wait_for_url(f"{approval['url']}*")
        if number == 4:
            keys(page, "c", "N", "o", "Escape")
        keys(page, "r" if number == 4 else "a")
        press_enter_when_ready(page)

    expect(page.get_by_role("heading", name="You are all caught up")).to_be_visible()
    assert violations_everywhere(page) == {}
    assert statuses(site, approvals) == ["approved"] * 3 + ["rejected"] + ["approved"]
    assert site.shop.read(approvals[3])["decision"]["comment"] == "No"


def test_a_sentence_begun_outside_the_comment_decides_nothing(site, desk, page):
    approval = desk.register()
    desk.sign_in(page, approval["url"])
    votes = []
    page.on("request", lambda sent: sent.method == "POST" and votes.append(sent.url))

    keys(page, "a")
    expect(page.locator("#armed")).to_have_text("Press Enter to approve")
    expect(page.locator(":focus")).to_have_css("pointer-events", "auto")
    keys(page, "Space", "Enter")
    expect(page.locator("#armed")).to_be_empty()
    page.get_by_role("button", name="Reject").click()

    expect(page.locator("#confirmation")).to_contain_text("You rejected")
    assert (len(votes), statuses(site, [approval])) == (1, ["rejected"])


def test_keys_move_search_and_explain_themselves_until_turned_off(desk, page):
    refund, deploy = desk.register(deadline="1h"), desk.register(title="Deploy", deadline="2h")
    desk.sign_in(page, refund["url"])

    for key, url in [("j", deploy["url"]), ("k", refund["url"]), ("u", "/"), ("4", "/?tab=all")]:
        keys(page, key)
        page.wait_for_url(url)
    keys(page, "/", *"dep", "Enter")
    page.wait_for_url("/?tab=all&q=dep")
    expect(page.locator(".row")).to_have_text([re.compile("Deploy")])

    keys(page, "?")
    expect(page.get_by_role("dialog")).to_be_visible()
    assert violations_everywhere(page) == {}
    page.get_by_label("Use these in this browser").uncheck()
    page.reload()
    keys(page, "?")
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_selection_outlives_a_refresh_of_the_list_and_is_decided_by_keys(site, desk, page):
    approvals = [desk.register_for_bulk(deadline=f"{hours}h") for hours in (1, 2, 3)]
    desk.sign_in(page)
    keys(page, "j", "x", "j", "j", "x")

    desk.register_for_bulk(deadline="4h")
    expect(page.locator(".row")).to_have_count(4)
    expect(page.locator("#selected")).to_have_text("2 selected")
    assert violations_everywhere(page) == {}
    keys(page, "Shift+A")
    press_enter_when_ready(page)

    expect(page.get_by_role("heading", level=1)).to_have_text("You approved 2 of 2")
    assert statuses(site, approvals) == ["approved", "pending", "approved"]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_filtered_list_is_decided_in_bulk_with_a_result_for_each(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    late, plain = (desk.register_for_bulk(title=title, deadline="2h") for title in ("One", "Two"))
    far_off = desk.register_for_bulk(deadline="3d")
    page.route("**/live*", lambda poll: poll.fulfill(status=204))
    desk.sign_in(page)
    page.locator(".filters summary").click()
    page.get_by_label("Due", exact=True).select_option("day")
    if scripts:
        assert violations_everywhere(page) == {}
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".row")).to_have_count(2)

    for title in ("One", "Two"):
        page.get_by_label(f"Select {title}").check()
    page.get_by_label("Why, for each").fill("Duplicates")
    site.lead.vote(late)
    page.get_by_role("button", name="Reject selected").click()

    results = page.locator("#results li")
    expect(results).to_contain_text(["already ended. Approved by lead-1.", "You rejected Two"])
    expect(page.locator("#comment")).to_have_value("Duplicates")
    assert statuses(site, [late, plain, far_off]) == ["approved", "rejected", "pending"]
    if scripts:
        assert violations_everywhere(page) == {}


@pytest.mark.parametrize("scripts", [True, False])
def test_approving_in_bulk_leaves_out_one_with_unsent_edits(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    edited, plain = (
        desk.register_for_bulk(title=title, draft={"data": {"amount": 120}}, editable=True)
        for title in ("One", "Two")
    )
    desk.sign_in(page, edited["url"])
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("amount").fill("12")
    if scripts:
        page.goto(plain["url"])

    for title in ("One", "Two"):
        page.get_by_label(f"Select {title}").check()
    page.get_by_role("button", name="Approve selected").click()

    expect(page.locator("#results li")).to_contain_text(["begun to edit", "You approved Two"])
    assert statuses(site, [edited, plain]) == ["pending", "approved"]


def test_a_selection_outlives_a_search_and_its_results_outlive_back(site, desk, page):
    titles = ("One", "Two", "Three", "Four")
    approvals = [desk.register_for_bulk(title=title) for title in titles]
    desk.sign_in(page, approvals[2]["url"])
    page.locator("#comment").fill("Only if it was returned")
    for title in ("One", "Three"):
        page.get_by_label(f"Select {title}").check()

    page.get_by_label("Search approvals").fill("two")
    keys(page, "Enter")
    expect(page.locator("#elsewhere label")).to_have_text(["One", "Three"])
    page.get_by_label("Select Two").check()
    expect(page.locator("#selected")).to_have_text("3 selected")
    assert violations_everywhere(page) == {}
    page.get_by_role("button", name="Approve selected").dblclick()

    results = ["You had typed a comment on it", "You approved Two", "You approved One"]
    expect(page.locator("#results li")).to_contain_text(results)
    expect(page.locator("#bulk")).to_be_hidden()
    page.get_by_role("link", name="Three").click()
    expect(page.locator("#comment")).to_have_value("Only if it was returned")
    page.go_back()
    expect(page.locator("#results li")).to_contain_text(results)
    assert statuses(site, approvals) == ["approved", "approved", "pending", "pending"]


def test_a_selection_outlives_turning_the_page(desk, page):
    for number in range(51):
        desk.register_for_bulk(title=f"Order {number}.")
    desk.sign_in(page)
    page.get_by_label("Select Order 0.").check()

    page.get_by_role("link", name="More", exact=True).click()
    page.get_by_label("Select Order 50.").check()
    page.get_by_role("button", name="Reject selected").click()

    expect(page.locator("#results li")).to_contain_text(["Order 50.", "Order 0."])


def test_page_down_scrolls_a_draft_that_was_opened_by_keys(desk, page):
    approval = desk.register(draft="A paragraph.\n\n" * 200)
    desk.sign_in(page)
    keys(page, "j", "Enter")
    page.wait_for_url(approval["url"])

    keys(page, "PageDown")

    expect(page.get_by_role("heading", level=1)).not_to_be_in_viewport()
