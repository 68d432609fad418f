import pytest
from playwright.sync_api import expect

from tests.support import cast


@pytest.fixture
def refund(site, desk):
    large = cast.stage("group:leads", when={"path": "/data/amount", "above": 1000})
    policy = {"stages": [cast.stage(f"user:{desk.username}"), large]}
    return site.shop.register(policy=policy, draft={"data": {"amount": 5000}}, editable=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_who_decides_follows_the_typing_and_outlasts_a_poll(site, desk, page, refund):
    desk.sign_in(page, refund["url"])
    second = page.locator(".stage").last
    press(page, "Edit")

    page.get_by_label("Amount").fill("900")
    expect(second).to_contain_text("Not needed")
    expect(page.locator("#unsent")).to_contain_text("Your approval is final.")
    with page.expect_response(lambda response: "/live" in response.url) as poll:
        page.evaluate("htmx.trigger('#live', 'news')")
    assert poll.value.status == 204
    page.get_by_label("Amount").fill("2000")
    expect(second).to_contain_text("0 of 1 approved")
    page.get_by_label("Amount").fill("900")
    expect(second).to_contain_text("Not needed")
    press(page, "Approve")

    expect(page.locator("#confirmation")).to_contain_text("You approved")
    assert site.shop.read(refund)["status"] == "approved"


def test_without_scripts_an_edit_that_makes_a_vote_final_is_confirmed_first(
    site, desk, open_page, refund
):
    page = open_page(java_script_enabled=False)
    desk.sign_in(page, refund["url"])
    press(page, "Edit")
    page.get_by_label("Amount").fill("900")

    press(page, "Approve")
    expect(page.locator("#refusal")).to_contain_text("Your approval is final.")
    assert site.shop.read(refund)["status"] == "pending"
    press(page, "Approve")

    expect(page.locator("#confirmation")).to_contain_text("You approved")
    assert site.shop.read(refund)["decision"]["draft"]["data"] == {"amount": 900}
