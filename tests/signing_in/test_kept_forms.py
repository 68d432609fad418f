import pytest

from approvals.models import Token
from tests.pages.reading import words
from tests.pages.test_stale_forms import WAITS, Browser, lapse
from tests.signing_in.trips import EMAIL, way_back

pytestmark = pytest.mark.usefixtures("reviewer_1")

TYPED = {"do": "add_token", "name": "laptop"}


def through_the_provider(browser, sign_in_page):
    leaving = browser.send(sign_in_page, "/accounts/company/")
    return browser.open(way_back(leaving, email=EMAIL))


def test_a_form_is_kept_across_the_trip_to_the_provider(provider):
    browser = Browser()
    form = through_the_provider(browser, browser.open("/settings"))
    lapse()

    browser.send(through_the_provider(browser, browser.send(form, **TYPED)))

    assert Token.objects.get().name == "laptop"


def test_a_second_tab_at_the_company_button_goes_on_to_its_own_page(provider):
    browser = Browser()
    first, second = browser.open("/"), browser.open("/settings")
    through_the_provider(browser, first)

    assert browser.send(second, "/accounts/company/").request["PATH_INFO"] == "/settings"


def test_behind_the_proxy_a_form_is_offered_again_at_once(proxy):
    browser, header = Browser(), proxy.header(EMAIL)
    form = browser.get("/settings", headers=header)
    lapse()

    page = browser.send(form, headers=header, **TYPED)

    assert (WAITS in words(page), Token.objects.exists()) == (True, False)
    browser.send(page, headers=header)
    assert Token.objects.get().name == "laptop"
