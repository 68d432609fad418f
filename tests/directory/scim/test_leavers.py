"""What a leaver loses, and what whoever comes back under their name does not get."""

import pytest
from django.test import Client

from approvals.access import company_accounts, grants, people, slack_links
from approvals.models import Event, Person
from tests.support import cast
from tests.support.scim import emails, entries, members_of, op, person_of, refusal
from waypost.operations.audit.sentences import details

DEACTIVATE, REACTIVATE = op("replace", "active", False), op("replace", "active", True)


@pytest.mark.parametrize("how", ["deactivated", "deleted"])
def test_leaving_ends_access_at_once_and_coming_back_revives_none(scim, shop, reviewer_1, how):
    api, browser = cast.api_of(reviewer_1), Client()
    user = scim.user("reviewer-1@example.com")
    browser.force_login(reviewer_1)
    slack_links.link("U1", reviewer_1.email)
    api.vote(shop.register())
    held = shop.register(policy=cast.policy(claim_for="10m"))
    assert api.post(f"/approvals/{held['id']}/claim").status_code == 200
    cast.away(reviewer_1, cast.person("deputy-1"))
    cast.away(cast.person("lead-1"), reviewer_1)

    scim.patch(user, DEACTIVATE) if how == "deactivated" else scim.delete(user)

    assert (api.get("/approvals").status_code, slack_links.person_of("U1")) == (401, None)
    assert (reviewer_1.claims.count(), reviewer_1.votes.count()) == (0, 1)
    assert Event.objects.filter(type="absence.ended").count() == 2

    if how == "deactivated":
        scim.patch(user, REACTIVATE)
    else:
        user = scim.user("reviewer-1@example.com")

    assert (person_of(user), person_of(user).is_active) == (reviewer_1, True)
    assert (api.get("/approvals").status_code, browser.get("/").status_code) == (401, 302)


def test_a_paused_service_still_takes_access_away(scim, directory):
    users = patched, put, deleted, moved = [scim.user(f"finance-{n}@example.com") for n in range(4)]
    group = scim.group("Finance", patched, moved)
    grants.set_paused(directory, True, "A bad sync", by=directory.actor)

    for response in (
        scim.try_patch(patched, DEACTIVATE),
        scim.put(put, active=False),
        scim.delete(deleted),
        scim.put(group, members=entries(patched, put)),
    ):
        assert "nothing else was changed" in refusal(response, 429)
    for response in (scim.try_patch(patched, REACTIVATE), scim.delete(group)):
        assert "nothing else" not in refusal(response, 429)

    assert [person_of(user).is_active for user in users] == [False, False, False, True]
    assert members_of(group) == ["finance-0"]


def test_a_removal_is_done_beside_an_operation_on_members_that_is_not_understood(scim):
    group = scim.group("Finance", user := scim.user())

    response = scim.try_patch(
        group, op("add", "members", ["an id"]), op("remove", "members", entries(user))
    )

    assert "were removed" in refusal(response, 400)
    assert members_of(group) == []


@pytest.fixture
def leaver(scim):
    """An admin with a password, a group of the directory's, and one that is managed by hand."""
    cast.person("admin-1", role="admin")
    cast.person("finance-1", "leads", role="admin")
    user = scim.user(externalId="00u1")
    scim.group("Finance", user)
    scim.patch(user, DEACTIVATE)
    return user


def powers():
    person = Person.objects.get(username="finance-1", is_active=True)
    return person.role, person.has_usable_password(), [each.name for each in person.groups.all()]


def test_the_directory_undoes_its_own_deactivation_in_full(scim, leaver):
    scim.patch(leaver, DEACTIVATE)
    scim.patch(leaver, REACTIVATE)

    assert powers() == ("admin", True, ["finance", "leads"])


def test_someone_whom_an_admin_deactivated_comes_back_with_no_role_and_no_password(scim, leaver):
    scim.patch(leaver, REACTIVATE)
    people.deactivate(person_of(leaver))
    scim.patch(leaver, DEACTIVATE)
    scim.patch(leaver, REACTIVATE)

    assert powers() == ("", False, ["finance", "leads"])
    said = details(Event.objects.get(type="person.changed"))
    assert said == "Role: from admin to none. Has password: from yes to no."


def test_a_rehire_is_known_by_external_id_and_starts_in_none_of_the_directorys_groups(scim, leaver):
    scim.delete(leaver)

    rehire = scim.user("lead-1@example.com", externalId="00u1")

    assert (person_of(rehire).email, powers()) == ("lead-1@example.com", ("", False, ["leads"]))


@pytest.mark.parametrize("how", ["added", "added with no id", "put", "patched"])
def test_another_account_with_a_leavers_address_starts_with_nothing(scim, leaver, how):
    if how == "put":
        scim.put(leaver, externalId="00u2", active=True)
    elif how == "patched":
        scim.patch(leaver, op("replace", "externalId", "00u2"))
        scim.patch(leaver, REACTIVATE)
    else:
        scim.delete(leaver)
        scim.user(externalId="00u2" if how == "added" else None)

    assert powers() == ("", False, [])


def test_the_address_of_someone_whom_an_admin_deactivated_brings_nothing(scim):
    people.deactivate(cast.person("finance-1", "leads", role="auditor"))

    scim.user()

    assert powers() == ("", False, [])


def test_someone_who_signed_in_under_an_earlier_address_is_not_doubled(scim, settings):
    settings.WAYPOST_OIDC_ISSUER = issuer = "https://provider.example.com"
    here = cast.person("finance-1")
    company_accounts.link_of(company_accounts.Identity(issuer, "00u1", here.email))

    user = scim.user("lead-1@example.com", externalId="00u1", emails=emails("lead-1@example.com"))

    assert person_of(user) == here
