from dataclasses import replace
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support import cast
from tests.support.waiting import until

FORM = {"type": "object", "properties": {"ticket": {"type": "string", "title": "Ticket"}}}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.fixture
def colleague(desk, add_person):
    name = f"finance-{uuid4().hex[:8]}"
    add_person(name)
    return replace(desk, username=name)


def register(desks, claim_for="10m", deadline="1h", **fields):
    reviewers = [f"user:{desk.username}" for desk in desks]
    policy = cast.policy(*reviewers, claim_for=claim_for, deadline=deadline)
    return desks[0].site.shop.register(policy=policy, **fields)


def test_two_reviewers_work_through_one_queue_and_one_has_no_scripts(
    site, desk, colleague, open_page
):
    fields = {"draft": "Pay 120", "editable": True, "form": FORM}
    queue = [
        register([desk, colleague], deadline=f"{n}h", title=f"Refund {n}", **fields)
        for n in (1, 2, 3)
    ]
    first, second = open_page(), open_page(java_script_enabled=False)
    desk.sign_in(first)
    colleague.sign_in(second)

    first.keyboard.press("t")
    first.keyboard.press("Enter")
    expect(first.locator("h1")).to_have_text("Refund 1")
    expect(button(first, "Keep the claim")).to_have_count(0)
    button(first, "Take next").click()
    expect(first.get_by_text("You have already claimed this one")).to_be_visible()
    button(second, "Take next").dblclick()
    expect(second.locator("h1")).to_have_text("Refund 2")
    second.get_by_label("Comment").fill("A duplicate")
    button(second, "Keep the claim").click()
    button(second, "Reject").click()
    expect(second.locator("h1")).to_have_text("Refund 3")
    expect(first.locator(".row")).to_have_count(1)

    button(first, "Edit").click()
    first.get_by_label("Text", exact=True).fill("Pay 99")
    first.get_by_label("Ticket").fill("T-7")
    first.get_by_label("Comment").fill("Less the postage")
    second.goto(queue[0]["url"])
    button(second, "Take over").click()

    expect(first.locator("#claim")).to_contain_text(f"{colleague.username} took this over from you")
    expect(first.get_by_text("You have already claimed this one")).to_have_count(0)
    expect(button(first, "Approve")).to_be_disabled()
    expect(first.get_by_label("Comment")).to_be_focused()
    expect(first.locator("#rows")).to_contain_text("Colleagues have claimed the rest")
    button(first, "Take over").click()
    expect(button(first, "Release")).to_be_focused()
    button(first, "Approve").click()

    expect(first.locator("#confirmation")).to_contain_text("You approved")
    decision = site.shop.read(queue[0])["decision"]
    assert (decision["draft"]["text"], decision["answers"]) == ("Pay 99", {"ticket": "T-7"})
    assert decision["comment"] == "Less the postage"
    assert site.shop.read(queue[1])["decision"]["comment"] == "A duplicate"


def test_a_claim_lapses_without_work_and_comes_back_with_it(site, desk, page):
    approval = register([desk], claim_for="3s")
    desk.sign_in(page, approval["url"])

    def claims_after_typing():
        page.get_by_label("Comment").press("x")
        return site.shop.read(approval)["claims"]

    assert claims_after_typing() == []
    button(page, "Claim").click()
    expect(button(page, "Release")).to_be_visible()
    [earlier] = until(claims_after_typing)
    until(lambda: any(each["until"] > earlier["until"] for each in claims_after_typing()))

    expect(page.locator("#claim")).to_contain_text("Your claim has lapsed")
    page.mouse.move(600, 300)

    expect(page.locator("#claim")).to_contain_text("You have claimed this")
    expect(page.locator("#trail").get_by_text("claimed it")).to_have_count(1)
