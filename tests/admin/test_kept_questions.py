"""A question that is answered after the sign-in has ended still says what it is about."""

from tests.pages.reading import words
from tests.pages.test_stale_forms import Browser, lapse
from tests.support import cast
from waypost.flow import Approval, Flow


def signed_in_admin():
    cast.person("admin-9", role="admin")
    browser = Browser()
    browser.sign_in("admin-9")
    return browser


def kept(browser, question, url, **typed):
    lapse()
    return words(browser.sign_in("admin-9", browser.send(question, url, **typed)))


def test_a_kept_deactivation_names_the_person(reviewer_1):
    browser, people = signed_in_admin(), "/admin/approvals/person/"
    chosen = {"action": "deactivate", "_selected_action": reviewer_1.pk}
    question = browser.send(browser.open(people), people, **chosen)

    assert "reviewer-1" in kept(browser, question, people)


def test_a_kept_cancellation_says_so_and_names_the_run(flows):
    browser, run = signed_in_admin(), flows.run(Flow("order", [Approval("review")]))

    page = kept(browser, browser.open(run["url"]), f"{run['url']}/cancel", reason="A duplicate.")

    assert f"Cancel the run: {run['key']}" in page
