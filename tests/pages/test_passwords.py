import asyncio
import re
import threading
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
import time_machine
from aiosmtpd.controller import Controller
from django.contrib.auth import get_user
from django.test import Client

from approvals import clock
from approvals.access import people, signing_in, tokens
from approvals.models import Person, Token
from approvals.models.events import SYSTEM
from tests.pages.reading import signed_in, words
from tests.support import cast
from tests.support.installation import free_port

NEW = {"password1": "a brand new phrase", "password2": "a brand new phrase"}
DEAD_LINK = "This link no longer works"


class MailServer:
    def __init__(self):
        self.accepted = []
        self.answering = threading.Event()
        self.answering.set()

    async def handle_DATA(self, server, session, envelope):
        await asyncio.to_thread(self.answering.wait, 60)
        self.accepted.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def all_mail(self):
        """The mailer works in order, so once it has done this it has done everything before."""
        signing_in.mailer.submit(lambda: None).result()
        return self.accepted


@pytest.fixture
def smtp(settings, monkeypatch):
    server = MailServer()
    controller = Controller(server, "127.0.0.1", free_port(), server_hostname="localhost")
    # Django would otherwise ask DNS for this machine's name.
    monkeypatch.setattr("django.core.mail.utils.DNS_NAME._fqdn", "localhost", raising=False)
    settings.WAYPOST_SENDS_MAIL = True
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = controller.hostname, controller.port
    controller.start()
    yield server
    controller.stop()


def ask_for_link(email):
    return Client().post("/accounts/password/reset/", {"email": email}, follow=True)


def follow(link):
    return Client().get(link, follow=True)


def test_a_link_sets_a_password_once_and_signs_the_person_in(client, db):
    person = cast.person("finance-1", password=None)
    link = people.password_link(person)
    assert "Your username is finance-1" in words(follow(link))

    done = client.post(client.get(link).url, NEW, follow=True)

    assert "Your new password is set" in words(done)
    assert get_user(client).check_password(NEW["password1"])
    assert DEAD_LINK in words(follow(link))


def test_a_new_link_ends_the_one_before_even_with_its_form_open(client, reviewer_1):
    first = people.password_link(reviewer_1)
    form = client.get(first).url

    second = people.password_link(Person.objects.get(pk=reviewer_1.pk))

    assert DEAD_LINK in words(follow(first))
    assert DEAD_LINK in words(client.post(form, NEW))
    assert "Your username is reviewer-1" in words(follow(second))


def test_a_weak_password_is_refused_with_the_reason(client, reviewer_1):
    form = client.get(people.password_link(reviewer_1)).url

    refused = client.post(form, {"password1": "password", "password2": "password"})

    assert "too common" in words(refused)


def test_a_link_lasts_three_days(reviewer_1):
    link = people.password_link(reviewer_1)

    with time_machine.travel(clock.now() + timedelta(days=3, minutes=1)):
        assert DEAD_LINK in words(follow(link))


def test_deactivation_ends_a_link_for_good(reviewer_1):
    link = people.password_link(reviewer_1)
    people.deactivate(reviewer_1)
    assert DEAD_LINK in words(follow(people.password_link(reviewer_1)))

    reviewer_1.is_active = True
    reviewer_1.save()
    assert DEAD_LINK in words(follow(link))


def test_changing_a_password_takes_the_old_one_and_ends_other_sign_ins(tab, reviewer_1):
    elsewhere, url = signed_in(reviewer_1), "/accounts/password/change/"

    assert "current password" in words(tab.post(url, {"oldpassword": "a guess", **NEW}))
    assert tab.post(url, {"oldpassword": cast.PASSWORD, **NEW}).url == "/"
    assert (tab.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)


def test_without_mail_the_reset_page_points_to_an_admin(reviewer_1, mailoutbox):
    assert "Ask an admin for a one-time link" in words(ask_for_link(reviewer_1.email))
    assert mailoutbox == []


def test_a_mailed_link_is_at_the_public_address_and_works(smtp, reviewer_1, settings):
    ask_for_link("Reviewer-1@Example.com")

    [mail] = smtp.all_mail()
    link = re.search(r"http\S+", mail.get_content())[0]
    assert mail["To"] == "reviewer-1@example.com"
    assert link.startswith(f"{settings.WAYPOST_URL}/accounts/")
    assert "Your username is reviewer-1" in words(follow(link))


def test_unknown_changed_and_deactivated_addresses_get_the_same_page_and_no_mail(smtp, reviewer_1):
    people.deactivate(cast.person("leaver-1"))
    known = ask_for_link("reviewer-1@example.com")
    reviewer_1.email = "moved@example.com"
    reviewer_1.save()

    for name in ("nobody", "reviewer-1", "leaver-1"):
        assert ask_for_link(f"{name}@example.com").content == known.content

    [before_the_change] = smtp.all_mail()
    assert DEAD_LINK in words(follow(re.search(r"http\S+", before_the_change.get_content())[0]))


def test_a_mail_server_that_hangs_holds_up_no_request(smtp, reviewer_1):
    smtp.answering.clear()

    assert "Check your mail" in words(ask_for_link(reviewer_1.email))
    assert smtp.accepted == []
    smtp.answering.set()
    assert len(smtp.all_mail()) == 1


def test_mail_that_cannot_be_sent_is_logged(smtp, reviewer_1, settings, caplog):
    settings.EMAIL_PORT = free_port()

    ask_for_link(reviewer_1.email)

    assert smtp.all_mail() == []
    assert "See EMAIL_URL" in caplog.text


def set_by_link(client, person):
    return client.post(client.get(people.password_link(person)).url, NEW, follow=True)


def change(client, person):
    client.force_login(person)
    form = {"oldpassword": cast.PASSWORD, **NEW}
    return client.post("/accounts/password/change/", form, follow=True)


@pytest.mark.parametrize("set_password", [set_by_link, change])
def test_a_new_password_leads_to_the_tokens_that_still_work(client, reviewer_1, set_password):
    for name in ("laptop", "not mine"):
        tokens.issue(reviewer_1, name)
    others = tokens.issue(cast.person("reviewer-2"))

    page = words(set_password(client, reviewer_1))

    assert "these tokens still work, and can vote as you" in page
    assert "not mine" in page and "Revoke all" in page
    client.post("/settings", {"do": "revoke_all_tokens"})
    assert [token.pk for token in Token.objects.filter(revoked_at=None)] == [others.id]


@pytest.mark.parametrize("login", ["Reviewer-1", "reviewer-1@example.com"])
def test_a_reset_ends_the_lockout(client, reviewer_1, login):
    def sign_in(password):
        return Client().post("/accounts/login/", {"login": login, "password": password})

    for _ in range(5):
        sign_in("a guess")
    assert "Too many failed attempts" in words(sign_in(cast.PASSWORD))

    set_by_link(client, reviewer_1)

    assert sign_in(NEW["password1"]).status_code == 302


def test_a_colleagues_link_asks_before_it_signs_anyone_out(tab, reviewer_1):
    link = people.password_link(cast.person("finance-1", password=None))

    question = tab.get(link, follow=True)
    form = question.request["PATH_INFO"]

    assert "password of finance-1, and you are signed in as reviewer-1" in words(question)
    assert "This link is for someone else" in words(tab.post(form, NEW))
    assert get_user(tab) == reviewer_1
    assert "Your username is finance-1" in words(tab.post(form, {"sign_out": ""}, follow=True))
    tab.post(form, NEW)
    assert get_user(tab).username == "finance-1"


def test_changing_an_address_and_changing_it_back_revives_no_link(reviewer_1):
    link = people.password_link(reviewer_1)

    for reviewer_1.email in ("moved@example.com", "reviewer-1@example.com"):
        people.save_details(reviewer_1, ["email"], by=SYSTEM)

    assert DEAD_LINK in words(follow(link))
