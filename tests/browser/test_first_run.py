import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import cast
from tests.support.axe import violations_everywhere
from tests.support.installation import Installation

pytestmark = pytest.mark.sqlite


@pytest.fixture
def empty(tmp_path):
    with Installation(tmp_path) as installation:
        installation.start()
        yield installation


def test_a_new_admin_is_led_to_a_first_decision(empty, open_page):
    page = open_page(timezone_id="Asia/Tokyo")
    said = empty.run("adduser", "admin-1", "--email", "admin-1@example.com", "--role", "admin")
    page.goto(next(word for word in said.split() if word.startswith(empty.url)))
    for box in page.locator("[type=password]").all():
        box.fill(cast.PASSWORD)
    page.keyboard.press("Enter")

    page.get_by_role("link", name="Get started").click()
    expect(page.locator("#footer")).to_contain_text("Times are in Asia/Tokyo.")
    assert violations_everywhere(page) == {}
    page.get_by_role("link", name="Choose who is in reviewers").click()
    page.get_by_role("option", name="admin-1").dblclick()
    assert violations_everywhere(page) == {}
    page.get_by_role("button", name="Save", exact=True).click()

    page.get_by_role("link", name="Get started").click()
    page.get_by_role("link", name="Add a service").click()
    page.get_by_label("Name").fill("shop")
    page.get_by_role("button", name="Save", exact=True).click()
    command = page.locator("pre", has_text="curl").inner_text()
    subprocess.run(command, shell=True, check=True, env={"PATH": "/usr/bin:/bin"})

    page.get_by_role("link", name="Get started").click()
    page.get_by_role("link", name="Open Refund order 1042").click()
    page.get_by_role("button", name="Approve").click()

    expect(page.locator("#confirmation")).to_contain_text("You approved Refund order 1042")
    expect(page.get_by_role("link", name="Get started")).to_have_count(0)
