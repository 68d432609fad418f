import re

import pytest
from django.template.loader import render_to_string
from playwright.sync_api import expect

LONG_DRAFT = "A paragraph.\n\n" * 200
SCROLLED = "[main.scrollTop, rows.scrollTop]"


def test_arrivals_are_counted_without_disturbing_typing_focus_or_scroll(desk, page):
    approval, *_ = [desk.register(draft=LONG_DRAFT) for _ in range(20)]
    desk.sign_in(page, approval["url"])
    page.evaluate("main.scrollTop = 500; rows.scrollTop = 200")
    page.get_by_label("Comment").click()
    page.keyboard.type("Half a")

    desk.register()
    expect(page).to_have_title("(21) Refund order 1042 · Waypost")
    page.keyboard.type(" thought")

    expect(page.locator(".row")).to_have_count(21)
    expect(page.get_by_label("Comment")).to_have_value("Half a thought")
    assert page.evaluate(SCROLLED) == [500, 200]


def test_a_row_keeps_the_focus_when_the_list_changes(desk, page):
    row = page.locator(f"#row-{desk.register()['id']}")
    desk.sign_in(page)
    row.focus()

    desk.register(deadline="1h")

    expect(page.locator(".row")).to_have_count(2)
    expect(row).to_be_focused()


def test_it_learns_that_someone_else_decided_and_keeps_the_comment(site, desk, page):
    approval = desk.register("group:leads")
    desk.sign_in(page, approval["url"])
    page.get_by_label("Comment").fill("My reasons")

    site.lead.vote(approval, "reject")

    expect(page.locator("#actions")).to_have_text("Rejected by lead-1.")
    expect(page.locator("#comment")).to_be_focused()
    expect(page.locator("#comment")).to_have_value("My reasons")


def test_the_loser_of_a_race_is_told_who_won(site, desk, page):
    approval = desk.register("group:leads")
    page.route("**/live*", lambda poll: poll.fulfill(status=204))
    desk.sign_in(page, approval["url"])
    page.get_by_label("Comment").fill("My reasons")

    site.lead.vote(approval, "reject")
    page.get_by_role("button", name="Approve").click()

    expect(page.get_by_role("alert")).to_contain_text("Rejected by lead-1")
    expect(page.locator("#comment")).to_have_value("My reasons")


def outage_page():
    return render_to_string("error.html", {"explanation": "The database is out: its disk is full."})


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda vote: vote.abort(), "It is safe to try again"),
        (lambda vote: vote.fulfill(status=502, body="Bad gateway"), "It is safe to try again"),
        (lambda vote: vote.fulfill(status=503, body=outage_page()), "its disk is full"),
    ],
    ids=["no network", "bad gateway", "full disk"],
)
def test_a_vote_that_does_not_get_through_can_be_sent_again(site, desk, page, fault, words):
    approval = desk.register()
    desk.sign_in(page, approval["url"])
    page.get_by_label("Comment").fill("My reasons")
    page.route(approval["url"], fault, times=1)

    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text(words)
    page.get_by_role("button", name="Approve").click()

    expect(page.locator("#confirmation")).to_contain_text("You approved")
    assert site.shop.read(approval)["decision"]["comment"] == "My reasons"


def test_a_session_that_ends_costs_neither_the_list_nor_the_comment(site, desk, page):
    approval = desk.register()
    desk.sign_in(page, approval["url"])
    page.get_by_label("Comment").fill("My reasons")

    page.context.clear_cookies(name="sessionid")
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    expect(page.locator(".row")).to_have_count(1)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")

    other_tab = page.context.new_page()
    desk.sign_in(other_tab, approval["url"])
    expect(other_tab.get_by_label("Comment")).to_have_value("My reasons")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#confirmation")).to_contain_text("You approved")
    assert site.shop.read(approval)["decision"]["comment"] == "My reasons"


def test_a_comment_stays_with_its_approval(desk, page):
    first, _ = desk.register(title="First"), desk.register(title="Second")
    desk.sign_in(page, first["url"])
    page.get_by_label("Comment").fill("My reasons")

    for title, comment in (("Second", ""), ("First", "My reasons")):
        page.get_by_role("link", name=title).click()
        expect(page).to_have_title(re.compile(title))
        expect(page.get_by_label("Comment")).to_have_value(comment)


def test_signing_out_from_any_page_clears_what_was_not_sent(site, desk, page):
    promote = f"Person.objects.filter(username={desk.username!r}).update(role='auditor')"
    site.installation.run("shell", "--command", promote)
    approval = desk.register_for_bulk()
    stored = "JSON.stringify([localStorage, sessionStorage])"

    for where in (approval["url"], "/settings", "/admin/", "/accounts/logout/"):
        desk.sign_in(page, approval["url"])
        page.locator("#comment").fill("My reasons")
        page.locator(f"#pick-{approval['id']}").check()
        page.goto(where)
        assert "My reasons" in page.evaluate(stored)

        page.locator("#sign-out button").dispatch_event("click")

        page.wait_for_url("/accounts/login/")
        assert "waypost." not in page.evaluate(stored), where


def test_a_long_title_leaves_the_phones_confirmation_small(desk, open_page):
    page = open_page(viewport={"width": 360, "height": 700})
    desk.sign_in(page, desk.register(title="A very long title " * 25)["url"])

    page.get_by_role("button", name="Reject").click()

    expect(page.locator("#confirmation")).to_contain_text("You rejected")
    page.wait_for_load_state()
    assert page.locator("#confirmation").bounding_box()["height"] < 140
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_only_the_panes_scroll_and_the_open_row_is_in_view(desk, page):
    *_, last = (desk.register(draft=LONG_DRAFT, deadline=f"{hours}h") for hours in range(1, 16))

    desk.sign_in(page, last["url"])

    expect(page.locator(".row[aria-current]")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollHeight - innerHeight") == 0
