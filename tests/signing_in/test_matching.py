"""Which person, if any, a company account reaches."""

import pytest
from django.test import Client

from approvals.access import people, vouching
from approvals.access.company_accounts import Refused
from approvals.models import Group, Person
from tests.admin.staff import history, url_of
from tests.pages.reading import words
from tests.signing_in.trips import EMAIL, sign_in, who
from tests.support import cast

pytestmark = pytest.mark.usefixtures("provider", "reviewer_1")


def reached(*email, **account):
    client = Client()
    sign_in(client, *email, **account)
    return who(client)


def test_a_stranger_is_told_the_address_and_whom_to_ask_and_gets_nothing(client, settings):
    settings.WAYPOST_ADMIN_CONTACT = "#it-help"

    page = sign_in(client, "<b>new</b>@example.com")

    assert (page.status_code, who(client)) == (403, None)
    assert "You came as <b>new</b>@example.com" in words(page)
    assert "ask #it-help" in words(page)
    assert (Person.objects.count(), Group.objects.count()) == (1, 1)


def test_claims_change_nothing_about_a_person(provider):
    provider.id_token = {"groups": ["leads"], "roles": ["admin"], "name": "Another Name"}

    assert reached(" Reviewer-1@EXAMPLE.com ") == "reviewer-1"
    assert list(Person.objects.values_list("groups__name", "role", "name")) == [
        ("reviewers", "", "")
    ]


def test_neither_a_lookalike_address_nor_a_username_is_a_match():
    people.add_person("desk@example.org", "desk@example.com")

    assert reached("des\N{KELVIN SIGN}@example.com") is None
    assert reached("desk@example.org") is None


@pytest.mark.parametrize("email", [None, "", 7, [EMAIL], f"{EMAIL}\0", "\ud800@example.com"])
def test_an_account_without_a_readable_address_is_told_so(provider, client, email):
    provider.id_token = provider.userinfo = {"email": email}

    assert "No email address" in words(sign_in(client))


@pytest.mark.parametrize(
    ("claims", "trusted", "is_let_in"),
    [
        ({"email_verified": "true"}, [], True),
        ({"email_verified": "True"}, [], True),
        ({"email_verified": False}, [], False),
        ({"email_verified": "false"}, [], False),
        ({"email_verified": False}, ["example.com"], False),
        ({"email_verified": None}, [], False),
        ({"email_verified": None}, ["example.com"], True),
        ({"email_verified": None}, ["ample.com"], False),
        ({"email_verified": None, "xms_edov": True}, [], True),
        ({"email_verified": None, "xms_edov": False}, ["example.com"], False),
    ],
)
def test_the_provider_must_vouch_for_the_address(
    provider, client, settings, claims, trusted, is_let_in
):
    provider.id_token = provider.userinfo = claims
    settings.WAYPOST_OIDC_TRUSTED_DOMAINS = trusted

    page = sign_in(client)

    assert (who(client) == "reviewer-1") == is_let_in
    assert ("This address is not verified" in words(page)) != is_let_in


def test_a_provider_that_verifies_nobody_is_told_what_to_change(provider, client):
    provider.id_token = provider.userinfo = {"email_verified": False}

    assert "In authentik, that takes a scope mapping" in words(sign_in(client))


def test_google_vouches_only_for_addresses_that_it_hosts():
    claims = {"iss": vouching.GOOGLE, "email": EMAIL, "email_verified": True}

    assert vouching.vouched_email({**claims, "hd": "example.com"}, []) == EMAIL
    assert vouching.vouched_email({**claims, "email": "r@gmail.com"}, []) == "r@gmail.com"
    with pytest.raises(Refused, match="personal Google account"):
        vouching.vouched_email(claims, [])


@pytest.mark.parametrize("missing", ["email", "email_verified"])
def test_user_info_makes_up_for_a_thin_id_token(provider, missing):
    provider.id_token[missing] = None

    assert reached() == "reviewer-1"


@pytest.mark.parametrize("other", [{"sub": "someone-else"}, {"email": "other@example.com"}])
def test_user_info_about_another_account_or_address_vouches_for_nothing(provider, other):
    provider.id_token["email_verified"] = None
    provider.userinfo = other

    assert reached() is None


def test_a_deactivated_person_is_signed_out_and_told_why(client, reviewer_1):
    sign_in(client)
    people.deactivate(reviewer_1)

    assert client.get("/").status_code == 302
    assert "This account is deactivated" in words(sign_in(client))
    people.reactivate(reviewer_1)
    assert reached() == "reviewer-1"


def test_a_new_account_with_an_old_address_waits_for_an_admin(client, admin, reviewer_1):
    sign_in(client, sub="first")
    assert "Linked since" in admin.get(url_of(reviewer_1)).text

    assert "A different company account" in words(sign_in(Client(), sub="second"))
    admin.confirm("unlink_company_account", reviewer_1)

    assert client.get("/").status_code == 302
    assert (reached(sub="second"), reached(sub="first")) == ("reviewer-1", None)
    assert history(reviewer_1) == [("admin-1", "Unlinked their company account.")]


def test_one_account_cannot_be_two_people(client):
    cast.person("reviewer-2")
    sign_in(Client(), sub="first")

    page = sign_in(client, "reviewer-2@example.com", sub="first")

    assert (who(client), "has signed in as reviewer-1" in words(page)) == (None, True)


@pytest.mark.parametrize("subject", ["first", "second" * 42])
def test_a_changed_email_ends_the_sign_in_and_starts_afresh(client, admin, reviewer_1, subject):
    sign_in(client, sub="first")

    admin.edit(reviewer_1, email="moved@example.com")

    assert client.get("/").status_code == 302
    assert reached(sub="first") is None
    assert reached("moved@example.com", sub=subject) == "reviewer-1"


def test_an_idle_sign_in_stays_ended_when_the_email_is_changed_back(client, admin, reviewer_1):
    sign_in(client)

    admin.edit(reviewer_1, email="moved@example.com")
    admin.edit(reviewer_1, email=EMAIL)

    assert client.get("/").status_code == 302
    assert reached() == "reviewer-1"


@pytest.mark.parametrize("passwords", ["off", "on, but they have none"])
def test_the_last_admin_cannot_change_the_address_that_lets_them_in(admin, settings, passwords):
    settings.WAYPOST_PASSWORD_SIGN_IN = passwords != "off"
    if passwords != "off":
        admin.person.set_unusable_password()
        admin.person.save()
    sign_in(admin, "admin-1@example.com")

    refused = admin.edit(admin.person, email="admin-1@exmaple.com")

    assert "Make someone else an admin first" in refused.text
    assert admin.get("/admin/").status_code == 200
    cast.person("admin-2", role="admin")
    admin.edit(admin.person, email="moved@example.com")
    assert reached("moved@example.com") == "admin-1"


def test_an_address_given_to_someone_else_reaches_only_them(admin, reviewer_1):
    assert reached() == "reviewer-1"

    admin.edit(reviewer_1, email="moved@example.com")
    people.add_person("reviewer-2", EMAIL)

    assert reached() == "reviewer-2"


def test_signing_in_as_someone_else_replaces_the_session(client):
    cast.person("reviewer-2")
    sign_in(client)
    sign_in(client, "reviewer-2@example.com")

    assert (client.get("/").status_code, who(client)) == (200, "reviewer-2")


def test_a_change_of_provider_ends_its_sign_ins(client, settings):
    sign_in(client)
    settings.WAYPOST_OIDC_ISSUER = ""

    assert client.get("/").status_code == 302
