"""Voting by keys, for which Playwright does not wait by itself as it does for a click."""

from playwright.sync_api import expect


def press_enter_when_ready(page):
    expect(page.locator("button:focus")).to_have_css("pointer-events", "auto")
    page.keyboard.press("Enter")
