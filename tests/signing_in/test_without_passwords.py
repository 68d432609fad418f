from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from approvals.access import people
from approvals.models import Person
from tests.admin.staff import secrets_in, url_of
from tests.pages.reading import elements, signed_in, words
from tests.signing_in.trips import EMAIL, sign_in, who
from tests.support import cast
from waypost import serving


@pytest.fixture
def off(provider, settings):
    settings.WAYPOST_PASSWORD_SIGN_IN = False


def adduser(*options):
    call_command(
        "adduser", "new-1", "--email=New-1@example.com", *options, stdout=(out := StringIO())
    )
    return out.getvalue()


def test_the_sign_in_page_offers_only_the_provider(off, client):
    page = client.get("/accounts/login/")

    assert [form["action"] for form in elements(page, "form")] == ["/accounts/company/"]
    assert "password" not in words(page).lower()


def test_the_right_password_no_longer_signs_in(off, client, reviewer_1):
    page = client.post("/accounts/login/", {"login": EMAIL, "password": cast.PASSWORD})

    assert (page.status_code, who(client)) == (403, None)


def test_a_sign_in_made_with_a_password_ends(off, reviewer_1):
    assert signed_in(reviewer_1).get("/").status_code == 302


def test_every_password_page_says_that_none_is_needed(off, client, reviewer_1, settings):
    settings.WAYPOST_SENDS_MAIL = True
    sign_in(client)
    urls = [f"/accounts/password/{rest}/" for rest in ("change", "reset", "reset/done")]

    for url in [*urls, people.password_link(reviewer_1)]:
        for page in client.get(url), client.post(url, {"email": EMAIL}):
            assert (page.status_code, "No password needed" in words(page)) == (403, True)


def test_someone_who_never_had_a_password_has_none_to_change(provider, client):
    cast.person("reviewer-1", password=None)
    sign_in(client)

    assert "No password needed" in words(client.get("/accounts/password/change/"))


def test_passwords_work_beside_a_provider_unless_turned_off(provider, client, reviewer_1):
    client.post("/accounts/login/", {"login": EMAIL, "password": cast.PASSWORD})

    assert client.get("/").status_code == 200
    assert "/accounts/password/reset/key/" in adduser().splitlines()[-1]


def test_adduser_says_how_to_sign_in_and_makes_no_link(off):
    assert adduser() == (
        "Added new-1. They can sign in at http://127.0.0.1:8000 "
        "with the company account new-1@example.com.\n"
    )


def test_adduser_refuses_a_password(off):
    with pytest.raises(CommandError, match="Password sign-in is off"):
        adduser("--password-stdin")

    assert not Person.objects.exists()


def test_the_admin_makes_no_password_links(off, admin, reviewer_1):
    sign_in(admin, admin.person.email)

    added = admin.add(Person, username="new-1", email="new-1@example.com")

    assert "with the company account new-1@example.com" in words(added)
    assert secrets_in(added) == secrets_in(admin.act("make_password_link", reviewer_1)) == []
    assert "password link" not in admin.get(url_of(reviewer_1)).text


@pytest.mark.parametrize("has_passwords", [True, False])
def test_an_idle_password_sign_in_does_not_outlast_a_time_without_passwords(
    transactional_db, provider, client, reviewer_1, settings, monkeypatch, has_passwords
):
    idle = signed_in(reviewer_1)
    sign_in(client)
    for step in ("prepare", "run"):
        monkeypatch.setattr(serving, step, lambda *_: None)

    settings.WAYPOST_PASSWORD_SIGN_IN = has_passwords
    call_command("serve", stdout=StringIO())
    settings.WAYPOST_PASSWORD_SIGN_IN = True

    assert idle.get("/").status_code == (200 if has_passwords else 302)
    assert client.get("/").status_code == 200
