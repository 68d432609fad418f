"""Creating a person at their first company sign-in."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from approvals.access import people
from approvals.directory import names
from approvals.models import DirectoryUser, Event, Person
from tests.pages.reading import words
from tests.signing_in.trips import EMAIL, sign_in, who
from tests.support.transactions import committing_late, someone_waits_for_a_lock
from tests.support.waiting import until

NEW = "finance-9@example.com"


@pytest.fixture(autouse=True)
def creating(provider, settings):
    settings.WAYPOST_OIDC_CREATE_PEOPLE = ["example.com"]


def test_a_newcomer_is_created_once_with_a_name_and_no_power(provider, client):
    provider.userinfo = {"name": " Finance\n Nine ", "roles": ["admin"], "groups": ["leads"]}

    sign_in(client, " Finance-9@Example.com")
    sign_in(Client(), NEW)

    person = Person.objects.get()
    assert who(client) == person.username == "finance-9"
    assert (person.email, person.name, person.role) == (NEW, "Finance Nine", "")
    assert not person.has_usable_password()
    assert not person.groups.exists()
    assert Event.objects.get(type="person.added").actor["id"] == "sign-in provider"


@pytest.mark.parametrize(("sent", "kept"), [("n" * 200, "n" * 150), ("a\0", ""), (["a"], "")])
def test_an_odd_name_keeps_nobody_out(provider, client, sent, kept):
    provider.id_token["name"] = sent

    sign_in(client, NEW)

    assert Person.objects.get(username=who(client)).name == kept


@pytest.mark.parametrize(
    ("email", "claims", "heading"),
    [
        ("finance-9@eu.example.com", {}, "You have no account here"),
        ("finance-9@notexample.com", {}, "You have no account here"),
        ("finance-9@example.com@example.org", {}, "You have no account here"),
        ("finance 9@example.com", {}, "Enter a valid email address"),
        (NEW, {"email_verified": False}, "not verified"),
        (NEW, {"email_verified": None}, "not verified"),
    ],
)
def test_only_a_vouched_address_in_a_listed_domain_is_created(
    provider, client, email, claims, heading
):
    provider.id_token = provider.userinfo = claims

    assert heading in words(sign_in(client, email))
    assert not Person.objects.exists()
    assert not Event.objects.exists()


def test_a_newcomer_never_takes_someone_elses_username(client):
    other = people.add_person("finance-9", "finance-9@example.org")

    sign_in(client, NEW)

    assert who(client) == Person.objects.get(email=NEW).username != other.username


@pytest.mark.parametrize("email", [EMAIL, NEW])
def test_a_deactivated_person_does_not_come_back_under_any_address(client, reviewer_1, email):
    sign_in(Client(), sub="theirs")
    people.deactivate(reviewer_1)

    assert "This account is deactivated" in words(sign_in(client, email, sub="theirs"))
    assert list(Person.objects.values_list("is_active", flat=True)) == [False]


def test_an_address_that_changed_at_the_provider_waits_for_an_admin(client, admin, reviewer_1):
    sign_in(Client(), sub="theirs")

    assert "company account as reviewer-1" in words(sign_in(client, NEW, sub="theirs"))
    admin.edit(reviewer_1, email=NEW)
    sign_in(client, NEW, sub="theirs")

    assert (who(client), Person.objects.count()) == ("reviewer-1", 2)


def test_an_address_that_changed_here_first_is_not_created_again(client, admin, reviewer_1):
    sign_in(Client(), sub="theirs")
    admin.edit(reviewer_1, email=NEW)

    assert "company account as reviewer-1" in words(sign_in(client, sub="theirs"))
    sign_in(client, sub="a successor")
    assert who(client) not in (None, "reviewer-1")


@pytest.mark.parametrize(
    ("name", "external_id"), [(NEW.upper(), ""), ("other", "the sub"), ("other", "the oid")]
)
def test_someone_whom_scim_knows_by_another_address_is_not_doubled(
    provider, client, reviewer_1, name, external_id
):
    DirectoryUser.objects.create(
        person=reviewer_1, name=name, name_key=names.key(name), external_id=external_id
    )
    provider.id_token["oid"] = "the oid"

    assert "company account as reviewer-1" in words(sign_in(client, NEW, sub="the sub"))
    assert Person.objects.count() == 1


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("email", "sub", "is_let_in", "count"),
    [
        (NEW, "first", True, 1),
        (NEW, "second", False, 1),
        ("moved@example.com", "first", False, 1),
        ("finance-9@example.org", "second", True, 2),
    ],
)
def test_two_first_sign_ins_at_once_make_one_person_for_each_human(
    client, settings, email, sub, is_let_in, count
):
    settings.WAYPOST_OIDC_CREATE_PEOPLE = ["example.com", "example.org"]

    def second():
        try:
            return sign_in(client, email, sub=sub)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        with committing_late(lambda: sign_in(Client(), NEW, sub="first")):
            answer = pool.submit(second)
            until(someone_waits_for_a_lock)

        assert answer.result().status_code == (302 if is_let_in else 403)
    assert Person.objects.count() == Event.objects.filter(type="person.added").count() == count
