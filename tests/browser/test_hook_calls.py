"""A coding agent's call, on the reviewer's page."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import Desk
from tests.support.hooks import Session

pytestmark = pytest.mark.sqlite


def test_a_command_that_is_edited_on_the_page_is_the_one_that_runs(site, page):
    session = Session(site, "gemini")
    event = session.event("run_shell_command", {"command": "rm -r /srv", "description": "Tidy."})
    session.call("--editable", event=event)
    Desk(site, "reviewer-1").sign_in(page, session.asked[0]["url"])
    expect(page.get_by_role("heading", name="rm -r /srv")).to_be_visible()

    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Command").fill("rm -r /srv/logs")
    page.get_by_role("button", name="Approve").click()

    answer = session.call("--editable", "--wait", "100", event=event)
    assert answer.edit == {"command": "rm -r /srv/logs", "description": "Tidy."}
