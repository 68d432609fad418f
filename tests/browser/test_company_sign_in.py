from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support import databases
from tests.support.axe import violations_everywhere
from tests.support.installation import Installation
from tests.support.peers import status
from tests.support.providers import OpenIDProvider, Proxy

EMAIL = "finance-1@example.com"


@pytest.fixture
def site(request, tmp_path):
    """In place of the shared site: one whose people sign in through `peer`."""
    with request.param() as peer, Installation(tmp_path, environment=peer.environment) as waypost:
        databases.on_sqlite(tmp_path / "data")
        waypost.run("adduser", "finance-1", "--email", EMAIL)
        waypost.start()
        yield SimpleNamespace(url=waypost.url, peer=peer)


def press(page, name):
    page.get_by_role("button", name=name).click()


def come_as(page, email):
    page.get_by_label("Work email").fill(email)
    press(page, "Next")


@pytest.mark.parametrize("site", [OpenIDProvider], indirect=True)
def test_the_round_trip_gets_past_an_outage_and_a_wrong_account(site, page, open_page):
    provider = site.peer
    provider.redirect_uris = [f"{site.url}/accounts/company/callback/"]
    page.goto("/?tab=decided")
    assert violations_everywhere(page) == {}

    provider.faults["/.well-known/openid-configuration"] = status(503)
    press(page, "Continue with your company account")
    expect(page.get_by_role("heading")).to_have_text("Company sign-in is not working")
    assert violations_everywhere(page) == {}

    # An answer with no content leaves the browser on the page that sends it on.
    provider.faults = {"/authorize": status(204)}
    with page.expect_response(f"{provider.origin}/authorize?*"):
        press(page, "Try again")
    assert violations_everywhere(page) == {}
    provider.faults = {}
    page.get_by_role("link", name="Continue").click()

    come_as(page, "new@example.com")
    expect(page.get_by_role("heading")).to_have_text("You have no account here")
    assert violations_everywhere(page) == {}

    press(page, "Use another account")
    come_as(page, EMAIL)
    page.wait_for_url("/?tab=decided")
    page.goto("/accounts/password/change/")
    expect(page.get_by_role("heading")).to_have_text("No password needed")
    assert violations_everywhere(page) == {}

    plain = open_page(java_script_enabled=False)
    plain.goto("/?tab=decided")
    press(plain, "Continue with your company account")
    come_as(plain, EMAIL)
    plain.wait_for_url("/?tab=decided")


@pytest.mark.parametrize("site", [Proxy], indirect=True)
def test_behind_iap_each_refusal_is_a_page_and_signing_out_reaches_the_proxy(site, page):
    assert (page.goto("/").status, violations_everywhere(page)) == (401, {})

    page.set_extra_http_headers(site.peer.header("new@example.com"))
    assert (page.goto("/").status, violations_everywhere(page)) == (403, {})

    page.set_extra_http_headers(site.peer.header(EMAIL))
    page.goto("/accounts/logout/")
    press(page, "Sign out")
    page.wait_for_url("/?gcp-iap-mode=CLEAR_LOGIN_COOKIE")
