import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.access import people, tokens
from approvals.models import Person, Service, Submission
from tests.admin.staff import Staff, fields_of, list_of, secrets_in, url_of
from tests.pages.reading import path, signed_in, words
from tests.support import cast
from waypost import submissions

SERVICES = list_of(Service)


@pytest.fixture
def admin(db):
    return Staff("admin-1", "admin")


def form_to_issue(admin, service):
    token = fields_of(admin.get(url_of(service)))["csrfmiddlewaretoken"]
    return {"csrfmiddlewaretoken": token, "action": "issue_token", "_selected_action": service.pk}


def twin_of(browser):
    """The same browser, which drops the first answer to a double click, cookies and all."""
    twin = Client()
    twin.cookies = deepcopy(browser.cookies)
    return twin


def test_a_repeat_shows_the_same_secret_and_a_fresh_page_makes_another(admin, service):
    form = form_to_issue(admin, service)

    first, again = admin.post(SERVICES, form), admin.post(SERVICES, form)
    fresh = admin.post(SERVICES, form_to_issue(admin, service))

    assert secrets_in(first) == secrets_in(again) != secrets_in(fresh)
    assert service.tokens.count() == 2
    assert "no-store" in again["Cache-Control"]
    assert again["Content-Security-Policy"] == first["Content-Security-Policy"]


def test_a_stored_answer_cannot_be_read_without_the_form(admin, service):
    form = form_to_issue(admin, service)
    [secret] = secrets_in(admin.post(SERVICES, form))

    stored = Submission.objects.get()

    assert bytes(stored.answer).startswith(b"gAAAA"), "a Fernet token"
    everything = f"{stored.name} {stored.page} {bytes(stored.answer)}"
    assert secret not in everything
    assert form["csrfmiddlewaretoken"][0] not in everything


def test_a_late_repeat_does_nothing_and_old_answers_are_erased(admin, service, time_machine):
    form = form_to_issue(admin, service)
    admin.post(SERVICES, form)
    time_machine.move_to(Submission.objects.get().sent_at + timedelta(minutes=11))

    late = admin.post(SERVICES, form)

    assert late.status_code == 409
    assert "has not been done again" in words(late)
    assert service.tokens.count() == 1
    admin.post(SERVICES, form_to_issue(admin, service))
    assert Submission.objects.exclude(answer=None).count() == 1

    time_machine.shift(timedelta(days=15))
    admin.force_login(admin.person)
    admin.post(SERVICES, form_to_issue(admin, service))
    assert Submission.objects.count() == 1


@pytest.mark.parametrize("loss", ["role", "account", "sign-in"])
def test_an_answer_is_not_shown_again_to_someone_who_has_lost_access(admin, service, loss):
    form = form_to_issue(admin, service)
    [secret] = secrets_in(admin.post(SERVICES, form))
    twin = twin_of(admin)
    if loss == "role":
        Person.objects.filter(pk=admin.person.pk).update(role="auditor")
    elif loss == "account":
        people.deactivate(admin.person)
    else:
        admin.logout()

    assert secret not in twin.post(SERVICES, form).text
    assert service.tokens.count() == 1


def test_a_refused_form_can_be_sent_again_unchanged(admin, service):
    form = form_to_issue(admin, service)
    Service.objects.update(is_active=False)
    assert "Make shop active first" in words(admin.post(SERVICES, form, follow=True))

    Service.objects.update(is_active=True)

    assert len(secrets_in(admin.post(SERVICES, form))) == 1


def test_going_back_to_one_page_to_undo_a_change_works(admin, service):
    form = form_to_issue(admin, service) | {"confirmed": "yes", "reason": "It is flooding."}

    for action in ("pause", "resume", "pause"):
        admin.post(SERVICES, form | {"action": action})

    assert Service.objects.get().is_paused


def test_a_double_click_on_changing_a_password_stays_signed_in(admin):
    new = "another long password"
    page = admin.get("/accounts/password/change/")
    form = fields_of(page) | {"oldpassword": cast.PASSWORD, "password1": new, "password2": new}
    twin = twin_of(admin)

    admin.post("/accounts/password/change/", form)
    twin.post("/accounts/password/change/", form)

    assert twin.get("/settings").status_code == 200
    assert twin.cookies["sessionid"]["httponly"]


def test_a_vote_costs_the_guard_no_query(shop, reviewer_1):
    approval, browser = shop.register(), signed_in(reviewer_1)
    token = fields_of(browser.get("/settings"))["csrfmiddlewaretoken"]
    form = {"csrfmiddlewaretoken": token, "action": "approve", "draft_hash": approval["draft_hash"]}

    with CaptureQueriesContext(connection) as queries:
        browser.post(path(approval), form)

    assert [query for query in queries if "approvals_vote" in query["sql"]]
    assert not [query for query in queries if "submission" in query["sql"]]


def test_an_answer_that_cannot_be_stored_is_shown_and_not_repeated(admin, service, monkeypatch):
    def fail(*_):
        raise OperationalError

    monkeypatch.setattr(submissions, "_keep", fail)
    monkeypatch.setattr(submissions.long_polls, "hold", lambda *_: False)
    form = form_to_issue(admin, service)

    first, again = admin.post(SERVICES, form), admin.post(SERVICES, form)

    assert len(secrets_in(first)) == service.tokens.count() == 1
    assert "see whether it was done" in words(again)


def test_a_repeat_waits_for_the_request_in_flight(transactional_db, admin, service, monkeypatch):
    is_waiting = threading.Event()
    issue, hold = tokens.issue, submissions.long_polls.hold
    has_begun = threading.Event()

    def issue_late(*arguments, **options):
        has_begun.set()
        assert is_waiting.wait(30)
        return issue(*arguments, **options)

    def note_the_wait(*arguments):
        is_waiting.set()
        return hold(*arguments)

    def send(browser):
        try:
            return browser.post(SERVICES, form, follow=True)
        finally:
            connection.close()

    monkeypatch.setattr(tokens, "issue", issue_late)
    monkeypatch.setattr(submissions.long_polls, "hold", note_the_wait)
    form = form_to_issue(admin, service)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(send, twin_of(admin))
        assert has_begun.wait(30)
        second = threads.submit(send, twin_of(admin))

    assert secrets_in(first.result()) == secrets_in(second.result())
    assert len(secrets_in(second.result())) == service.tokens.count() == 1


def test_a_question_that_is_reloaded_much_later_is_asked_again(admin, reviewer_1, time_machine):
    token = fields_of(admin.get(url_of(reviewer_1)))["csrfmiddlewaretoken"]
    form = {"csrfmiddlewaretoken": token, "action": "deactivate", "_selected_action": reviewer_1.pk}
    admin.post(list_of(Person), form)
    time_machine.move_to(clock.now() + timedelta(minutes=11))

    assert "Deactivate these people?" in words(admin.post(list_of(Person), form))


def test_a_comment_is_given_back_if_the_guard_finds_the_database_gone(
    shop, reviewer_1, monkeypatch
):
    def fail(*_):
        raise OperationalError

    approval, browser = shop.register(), signed_in(reviewer_1)
    token = fields_of(browser.get("/settings"))["csrfmiddlewaretoken"]
    monkeypatch.setattr(submissions, "_claim", fail)
    browser.raise_request_exception = False

    form = {"csrfmiddlewaretoken": token, "send": "remark", "remark": "Which order is this?"}
    page = browser.post(path(approval), form)

    assert page.status_code >= 500
    assert "Which order is this?" in page.text
