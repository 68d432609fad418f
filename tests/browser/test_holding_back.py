"""However a draft comes into view, a press that follows at once decides nothing."""

import re

import pytest
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True}


class Watch:
    """The wait is an animation. Stopping its clock keeps a slow machine from outlasting it."""

    def __init__(self, page):
        self.page, self.sent = page, []
        self.clock = page.context.new_cdp_session(page)
        self.clock.send("Animation.enable")
        page.on("request", self.note)

    def note(self, request):
        if re.search("action=|verdict=", request.post_data or ""):
            self.sent.append(request.post_data)

    def stop(self):
        self.clock.send("Animation.setPlaybackRate", {"playbackRate": 0})

    def assert_held_back(self, approve="#approve", reject="#reject", *, by_keys=True):
        """Approving at once sends nothing, and rejecting after the wait works."""
        self.sent.clear()
        self.page.wait_for_load_state()
        self.page.locator(approve).click(force=True)
        if by_keys:
            self.page.locator(approve).press("Enter")
            self.page.locator(approve).press("Space")
        self.clock.send("Animation.setPlaybackRate", {"playbackRate": 1})
        self.page.locator(reject).click()
        expect(self.page.get_by_text("You rejected").first).to_be_visible()
        assert ["=reject" in each for each in self.sent] == [True]


@pytest.mark.parametrize("scripts", [True, False])
def test_on_opening_a_row(desk, open_page, scripts):
    page, approval = open_page(java_script_enabled=scripts, **PHONE), desk.register()
    desk.sign_in(page)
    watch = Watch(page)

    watch.stop()
    page.locator(".row").tap()
    page.wait_for_url(approval["url"])

    watch.assert_held_back(by_keys=scripts)


def test_on_the_next_after_a_vote(desk, page):
    first, second = desk.register(deadline="1h"), desk.register(deadline="2h")
    desk.sign_in(page, first["url"])
    watch = Watch(page)
    page.locator("#approve").hover()

    watch.stop()
    page.locator("#approve").click()
    page.wait_for_url(f"{second['url']}?*")

    watch.assert_held_back()


def test_on_reading_again_after_anothers_edit(site, desk, page):
    policy = {"stages": [{"reviewers": [f"user:{desk.username}", "user:lead-1"], "quorum": 2}]}
    approval = site.shop.register(draft="120", editable=True, policy=policy)
    desk.sign_in(page, approval["url"])
    watch = Watch(page)
    site.lead.vote(approval, draft="9000")

    watch.stop()
    page.get_by_role("link", name="It has changed: read it again").click()
    expect(page.locator("#draft")).to_contain_text("9000")

    watch.assert_held_back()


def go_back(page):
    page.goto("/settings")
    page.go_back()


@pytest.mark.parametrize(
    "come_back",
    [
        go_back,
        lambda page: page.evaluate("dispatchEvent(new Event('focus'))"),
        lambda page: page.evaluate("document.dispatchEvent(new Event('visibilitychange'))"),
    ],
    ids=["back", "window", "tab"],
)
def test_on_coming_back_to_a_page(desk, page, come_back):
    desk.sign_in(page, desk.register()["url"])
    watch = Watch(page)
    page.locator("#approve").hover()

    watch.stop()
    come_back(page)

    watch.assert_held_back()


def test_when_the_bar_for_a_selection_appears(desk, open_page):
    page = open_page(**PHONE)
    desk.register_for_bulk()
    desk.sign_in(page)
    watch = Watch(page)

    watch.stop()
    page.get_by_label("Select Refund").tap()

    watch.assert_held_back("#approve-selected", "#reject-selected")


def test_after_a_warning_that_a_second_press_would_overrule(desk, page):
    approval = desk.register(draft="120", editable=True, revisable=True)
    desk.sign_in(page, approval["url"])
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Text", exact=True).fill("90")
    expect(page.locator("#unsent")).to_contain_text("Approving sends")
    watch = Watch(page)
    page.locator("#request-changes").hover()

    watch.stop()
    page.locator("#request-changes").click()
    expect(page.get_by_role("alert")).to_contain_text("but not your edits")

    watch.assert_held_back("#request-changes")
