from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client

from approvals import clock
from approvals.access import kept_forms, people
from approvals.models import Group, NamedPolicy, Person, Token
from tests.pages.reading import elements, path, words
from tests.support import cast

POLICY = "# Refunds, <b>carefully</b>\r\nstages:\r\n  - reviewers: ['group:reviewers']\r\n"
EDITOR = "/admin/approvals/namedpolicy/add/"
WAITS, NOTHING = "Your form is not sent yet", "No form is waiting"


def hidden(page):
    fields = {}
    for each in elements(page, "input"):
        if each.get("type") == "hidden" and "name" in each:
            fields.setdefault(each["name"], []).append(each.get("value", ""))
    return fields


class Browser(Client):
    def __init__(self):
        super().__init__(enforce_csrf_checks=True)

    def open(self, url):
        return self.get(url, follow=True)

    def send(self, page, url=None, headers=None, **typed):
        url = url or elements(page, "form")[-1].get("action") or page.request["PATH_INFO"]
        return self.post(url, {**hidden(page), **typed}, follow=True, headers=headers)

    def sign_in(self, username="admin-1", page=None):
        if not page:
            self.cookies.pop("sessionid", None)
            page = self.open("/accounts/login/")
        return self.send(page, login=username, password=cast.PASSWORD)


def lapse():
    Session.objects.all().delete()


@pytest.fixture
def browser(reviewer_1):
    cast.person("admin-1", "reviewers", role="admin")
    browser = Browser()
    browser.sign_in()
    return browser


def save_policy(browser, editor, **more):
    return browser.send(editor, EDITOR, **{"name": "refunds", "text": POLICY, **more})


@pytest.mark.parametrize(
    ("url", "typed", "saved"),
    [
        (EDITOR, {"name": "typed", "text": POLICY}, NamedPolicy),
        ("/admin/approvals/group/add/", {"name": "typed"}, Group),
        ("/settings", {"do": "add_token", "name": "typed"}, Token),
    ],
)
@pytest.mark.parametrize("mishap", ["lapsed", "signed in again in another tab"])
def test_a_form_is_kept_until_its_author_sends_it_again(browser, mishap, url, typed, saved):
    form = browser.open(url)
    lapse() if mishap == "lapsed" else browser.sign_in()

    page = browser.send(form, url, **typed)
    if mishap == "lapsed":
        assert "What you typed is kept" in words(page)
        page = browser.sign_in(page=page)

    assert WAITS in words(page)
    assert "typed" in words(page)
    assert not saved.objects.filter(name="typed").exists()
    browser.send(page)
    assert saved.objects.filter(name="typed").count() == 1
    assert NOTHING in words(browser.open(page.request["PATH_INFO"]))


def test_typing_comes_back_as_text_even_after_a_second_lapse(browser):
    editor = browser.open(EDITOR)
    browser.sign_in()
    kept = save_policy(browser, editor)
    assert "Add policy" in words(kept)
    assert "<b>carefully</b>" in words(kept)
    lapse()

    browser.send(browser.sign_in(page=browser.send(kept)))

    assert NamedPolicy.objects.get(name="refunds").text.splitlines() == POLICY.splitlines()


def test_a_vote_without_scripts_is_kept_with_its_comment(browser, shop):
    approval = shop.register()
    form = browser.open(path(approval))
    lapse()

    page = browser.send(form, path(approval), action="reject", comment="Wrong order")
    page = browser.sign_in(page=page)

    assert shop.read(approval)["status"] == "pending"
    browser.send(page)
    assert shop.read(approval)["decision"]["comment"] == "Wrong order"


def test_another_person_at_the_same_browser_neither_sees_it_nor_sends_it(browser):
    cast.person("admin-2", role="admin")
    editor = browser.open(EDITOR)
    browser.sign_in("admin-2")
    fresh_token = browser.cookies["csrftoken"].value

    pages = [
        save_policy(browser, editor),
        save_policy(browser, editor, csrfmiddlewaretoken=fresh_token),
    ]
    by_script = save_policy(
        browser, editor, csrfmiddlewaretoken=fresh_token, headers={"HX-Request": "true"}
    )

    assert all(NOTHING in words(page) and "carefully" not in page.text for page in pages)
    assert by_script.status_code == 403
    assert not NamedPolicy.objects.filter(name="refunds").exists()
    browser.sign_in()
    assert WAITS in words(browser.open(pages[0].request["PATH_INFO"]))


def test_a_form_posted_from_another_browser_is_not_put_before_its_author(browser):
    planted = save_policy(Browser(), browser.open(EDITOR))

    assert NOTHING in words(browser.open(planted.redirect_chain[0][0]))


@pytest.mark.parametrize(
    "fault", [{"headers": {"Origin": "https://elsewhere.example"}}, {"form_author": "made up"}]
)
def test_a_form_that_waypost_did_not_make_is_never_offered(browser, fault):
    page = save_policy(browser, browser.open(EDITOR), csrfmiddlewaretoken="x" * 64, **fault)

    assert (page.status_code, elements(page, "form")) == (403, [])


def test_a_password_is_never_kept(browser):
    form = browser.open("/accounts/password/change/")
    browser.sign_in()
    new = "a brand new phrase"

    page = browser.send(form, oldpassword=cast.PASSWORD, password1=new, password2=new)

    assert "That page was out of date" in words(page)
    assert new not in page.text
    assert Person.objects.get(username="admin-1").check_password(cast.PASSWORD)
    with connection.cursor() as cursor:
        cursor.execute("SELECT cache_key FROM waypost_cache WHERE cache_key LIKE '%kept%'")
        assert cursor.fetchall() == []


def test_only_the_newest_few_are_kept_and_only_for_a_day(browser, time_machine):
    editor = browser.open(EDITOR)
    browser.sign_in()
    names = [f"policy-{n}" for n in range(kept_forms.MOST_FOR_A_PERSON + 1)]

    urls = [save_policy(browser, editor, name=name).request["PATH_INFO"] for name in names]

    assert [browser.open(url).status_code for url in urls[:2]] == [404, 200]
    time_machine.move_to(clock.now() + timedelta(hours=25))
    assert browser.open(urls[-1]).status_code == 404


def test_a_second_tab_at_the_sign_in_page_goes_on_to_its_own_approval(shop, reviewer_1):
    browser, approvals = Browser(), [shop.register(), shop.register()]
    tabs = [browser.open(path(each)) for each in approvals]

    pages = [browser.sign_in("reviewer-1", tab) for tab in tabs]

    assert [page.request["PATH_INFO"] for page in pages] == [path(each) for each in approvals]


def test_a_stale_sign_in_form_signs_nobody_in_and_leads_to_no_other_site(browser):
    stale = {"csrfmiddlewaretoken": "x" * 64, "login": "reviewer-1", "password": cast.PASSWORD}

    page = browser.post("/accounts/login/", {**stale, "next": "//elsewhere.example"}, follow=True)

    assert (page.redirect_chain[-1][0], get_user(browser).username) == ("/", "admin-1")


def test_the_reason_for_a_fix_on_the_stuck_page_is_kept(browser, shop, reviewer_1):
    approval = shop.register(policy=cast.policy("user:reviewer-1"))
    people.deactivate(reviewer_1)
    url = f"/admin/stuck/mend/?cause=too_few_reviewers&fix=cancel_approval&row={approval['id']}"
    form = browser.open(url)
    lapse()

    page = browser.sign_in(page=browser.send(form, url, reason="They have left."))

    assert "They have left." in words(page)
    assert shop.read(approval)["status"] == "pending"
    browser.send(page)
    assert shop.read(approval)["status"] == "cancelled"


def test_a_kept_form_is_shown_in_words_without_what_only_the_page_had_put_there(browser, shop):
    approval = shop.register(title="Refund 7")
    form = browser.open(path(approval))
    browser.sign_in()
    typed = {"action": "request_changes", "edit-0": "90", "hand_note": "Yours", "stages": "1"}

    page = words(browser.send(form, path(approval), **typed))

    shown = "ApprovalRefund 7 You pressedRequest changesValue in the draft90MessageYours"
    assert f"again. {shown} Send it again" in page


def test_a_kept_decision_in_bulk_names_the_approvals_that_its_author_may_read(browser, shop):
    cast.person("finance-1")
    own = [shop.register(title=f"Refund {n}") for n in (1, 2)]
    hidden_one = shop.register(title="Salary", policy=cast.policy("user:finance-1"))
    browser.sign_in("reviewer-1")
    inbox = browser.open("/")
    browser.sign_in("reviewer-1")
    items = [f"{each['id']} {each['draft_hash']}" for each in (*own, hidden_one)]

    page = words(browser.send(inbox, "/bulk", verdict="approve", item=[*items, "no id"]))

    assert "again. ApprovalsRefund 1Refund 2 You pressedApprove Send it again" in page
