import re
from copy import deepcopy
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth import get_user
from django.test import Client

from approvals import clock
from approvals.access import people, tokens
from approvals.models import Mailbox, Notice, Person, Submission, Token
from approvals.models.events import SYSTEM
from approvals.notices import failures, sending
from approvals.notices.mail import Mail
from approvals.work.drainer import Drainer
from tests.admin.staff import fields_of
from tests.pages.reading import signed_in, words
from tests.support import cast

NEW = {"password1": "a brand new phrase", "password2": "a brand new phrase"}
DEAD_LINK = "This link no longer works"


def sent(smtp):
    Drainer(Mail()).drain()
    return smtp.take()


def link_in(letter):
    return re.search(r"http\S+", letter.text)[0]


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

    [mail] = sent(smtp)
    link = link_in(mail)
    assert mail["To"] == "reviewer-1@example.com"
    assert link.startswith(f"{settings.WAYPOST_URL}/accounts/")
    assert "Your username is reviewer-1" in words(follow(link))


def test_unknown_changed_and_deactivated_addresses_get_the_same_page_and_no_mail(smtp, reviewer_1):
    people.deactivate(cast.person("leaver-1"))
    known = ask_for_link("reviewer-1@example.com")
    [before_the_change] = sent(smtp)
    reviewer_1.email = "moved@example.com"
    reviewer_1.save()

    for name in ("nobody", "reviewer-1", "leaver-1"):
        assert ask_for_link(f"{name}@example.com").content == known.content

    assert sent(smtp) == []
    assert DEAD_LINK in words(follow(link_in(before_the_change)))


def test_a_mail_that_fails_is_listed_and_tried_again_with_no_link_stored(
    smtp, reviewer_1, time_machine
):
    Person.objects.update(mail_when_asked=False, mail_reminders=False, mail_when_ended=False)
    smtp.refusals[reviewer_1.email] = "451 Try later"
    assert "Check your mail" in words(ask_for_link(reviewer_1.email))
    assert sent(smtp) == []
    assert "451 Try later" in failures.failing_mailboxes().get().last_error

    smtp.refusals.clear()
    time_machine.move_to(clock.now() + timedelta(minutes=1))
    [link] = map(link_in, sent(smtp))

    assert "Your username is reviewer-1" in words(follow(link))
    assert link.rstrip("/").rpartition("-")[2] not in str(list(Notice.objects.values()))


def test_asking_again_ends_the_link_that_was_mailed_before(smtp, reviewer_1, time_machine):
    ask_for_link(reviewer_1.email)
    [first] = sent(smtp)
    time_machine.move_to(clock.now() + timedelta(minutes=1))
    ask_for_link(reviewer_1.email)
    [second] = sent(smtp)

    assert DEAD_LINK in words(follow(link_in(first)))
    assert DEAD_LINK not in words(follow(link_in(second)))


def test_a_mail_that_waits_gives_way_to_a_link_that_an_admin_makes(smtp, reviewer_1):
    ask_for_link(reviewer_1.email)

    link = people.password_link(reviewer_1)

    assert sent(smtp) == []
    assert DEAD_LINK not in words(follow(link))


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
    assert "not mine" in page
    assert "Revoke all" in page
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


def test_a_double_click_on_a_links_form_signs_in_both_times(reviewer_1):
    browser = Client(enforce_csrf_checks=True)
    page = browser.get(people.password_link(reviewer_1), follow=True)
    cookies, form = deepcopy(browser.cookies), {**fields_of(page), **NEW}

    for _ in range(2):
        browser.cookies = deepcopy(cookies)
        answer = browser.post(page.request["PATH_INFO"], form, follow=True)

    assert "Your new password is set" in words(answer)
    assert get_user(browser) == reviewer_1


def test_sending_a_reset_again_much_later_does_not_tell_who_has_an_account(
    smtp, reviewer_1, time_machine
):
    def second_answer(email):
        browser, url = Client(), "/accounts/password/reset/"
        form = {**fields_of(browser.get(url)), "email": email}
        browser.post(url, form)
        time_machine.move_to(clock.now() + timedelta(minutes=11))
        return browser.post(url, form).status_code

    assert second_answer(reviewer_1.email) == second_answer("nobody@example.com")


def test_a_double_click_on_a_reset_mails_one_link_that_works(smtp, reviewer_1):
    ask_for_link(reviewer_1.email)
    [mail] = sent(smtp)

    ask_for_link(reviewer_1.email)

    assert sent(smtp) == []
    assert DEAD_LINK not in words(follow(link_in(mail)))


def test_resets_by_someone_who_is_not_signed_in_do_not_pile_up(smtp, reviewer_1, time_machine):
    browser, url = Client(), "/accounts/password/reset/"

    for email in [reviewer_1.email, "nobody@example.com"] * 3:
        browser.post(url, {**fields_of(browser.get(url)), "email": email})
        time_machine.move_to(clock.now() + timedelta(minutes=1))

    assert (Notice.objects.count(), Submission.objects.count()) == (1, 0)


def use_up_the_allowance(person):
    rested_at = clock.now() + sending.ALLOWANCE * sending.INTERVAL
    Mailbox.objects.create(
        person=person, rested_at=rested_at, due_at=clock.now() + sending.INTERVAL
    )


def test_a_password_mail_neither_waits_for_a_turn_nor_takes_one(
    smtp, shop, reviewer_1, time_machine
):
    use_up_the_allowance(reviewer_1)
    about = {"approval_id": shop.register(title="Refund")["id"], "reason": "asked", "stage": 1}
    Notice.objects.create(mailbox_id=reviewer_1.pk, queued_at=clock.now(), **about)

    ask_for_link(reviewer_1.email)
    assert [mail["Subject"] for mail in sent(smtp)] == ["Set your Waypost password"]

    time_machine.move_to(clock.now() + sending.INTERVAL)
    ask_for_link(reviewer_1.email)
    subjects = [mail["Subject"] for mail in sent(smtp)]
    assert subjects == ["Set your Waypost password", "Approval needed: Refund"]
