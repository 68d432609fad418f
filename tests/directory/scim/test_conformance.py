"""scim2-tester, and the requests of Okta and Entra."""

import pytest
from django.core.handlers.wsgi import WSGIHandler
from scim2_client.engines.wsgi import WSGISCIMClient
from scim2_tester import Status, check_server

from approvals.models import Person
from tests.support.scim import GROUP, USER, emails, entries, members_of, op, person_of
from waypost.demo.fake_directory import FakeDirectory

ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"


@pytest.mark.django_db(transaction=True)
def test_every_check_of_scim2_tester_passes(scim, settings):
    headers = {"Authorization": f"Bearer {scim.token}"}
    client = WSGISCIMClient(WSGIHandler(), f"{settings.WAYPOST_URL}/scim/v2", headers)

    results = check_server(client, seed=1)

    failed = [each for each in results if each.status not in (Status.SUCCESS, Status.COMPLIANT)]
    assert [(each.title, each.status, each.reason) for each in failed] == []
    ran = {(each.resource_type, each.title) for each in results}
    assert {("User", "check_replace_attribute"), ("Group", "check_remove_attribute")} <= ran


def test_oktas_requests_for_a_user(scim):
    empty = scim.get("Users", startIndex=1, count=2).json()
    assert (empty["totalResults"], empty["startIndex"], empty["Resources"]) == (0, 1, [])
    assert scim.find("Users", 'userName eq "finance-1@corp.local"', startIndex=1, count=100) == []

    user = scim.user(
        "finance-1@corp.local",
        name={"givenName": "Finance", "familyName": "One"},
        emails=emails("finance-1@corp.local"),
        locale="en-US",
        externalId="00u1",
        groups=[],
        password="a placeholder",
        active=True,
    )
    person = person_of(user)
    assert (person.name, person.has_usable_password()) == ("Finance One", False)
    assert "password" not in user

    renamed = scim.put(user, name={"givenName": "Finance", "middleName": "A", "familyName": "Lead"})
    assert renamed.json()["name"] == {"givenName": "Finance", "familyName": "Lead"}
    assert person_of(user).name == "Finance Lead"
    assert scim.put(user, active=False).json()["active"] is False
    scim.patch(user, op("replace", value={"active": True}))
    assert person_of(user).is_active
    scim.patch(user, op("replace", value={"password": "another placeholder"}))
    assert not person_of(user).has_usable_password()


def test_oktas_requests_for_a_group(scim):
    one, two = scim.user("finance-1@example.com"), scim.user("finance-2@example.com")
    group = scim.group("Finance")

    scim.patch(group, op("replace", value={"id": group["id"], "displayName": "Treasury"}))
    scim.patch(group, op("add", "members", [{"value": one["id"], "display": one["userName"]}]))
    assert scim.find("Groups", 'displayName eq "Treasury"') == [group["id"]]
    scim.patch(
        group, op("remove", f'members[value eq "{one["id"]}"]'), op("add", "members", entries(two))
    )
    assert members_of(group) == ["finance-2"]
    scim.patch(group, op("replace", "members", entries(one)))
    assert members_of(group) == ["finance-1"]
    replaced = scim.put(group, members=entries(two)).json()
    assert [each["value"] for each in replaced["members"]] == [two["id"]]
    assert (replaced["displayName"], members_of(group)) == ("Finance", ["finance-2"])


def test_entras_requests_for_a_user(scim):
    user = scim.user(
        "Finance-1@example.onmicrosoft.com",
        schemas=[USER, ENTERPRISE],
        externalId="0a21f0f2",
        active=True,
        emails=emails("Finance-1@example.com"),
        meta={"resourceType": "User"},
        name={"formatted": "Finance One", "familyName": "One", "givenName": "Finance"},
        roles=[{"value": "admin"}],
        **{ENTERPRISE: {"department": "Finance", "manager": "26118915"}},
    )
    assert person_of(user).role == ""
    for filter in (
        'userName eq "finance-1@EXAMPLE.onmicrosoft.com"',
        'externalId eq "0a21f0f2"',
        'emails[type eq "work"].value eq "finance-1@example.com"',
        'emails[type eq "work" and value eq "FINANCE-1@example.com"]',
    ):
        assert scim.find("Users", filter, aadOptscim062020="") == [user["id"]]
        assert scim.find("Users", filter.replace("1", "2")) == []

    scim.patch(
        user,
        op("Replace", 'emails[type eq "work"].value', "lead-1@example.com"),
        op("Add", 'emails[type eq "other"].value', "private@example.org"),
        op("Add", 'phoneNumbers[type eq "work"].value', "555"),
        op("Replace", "userName", "lead-1@example.onmicrosoft.com"),
        op("replace", value={"name.formatted": "Lead One", f"{ENTERPRISE}:employeeNumber": "7"}),
    )
    person = person_of(user)
    assert (person.username, person.email) == ("finance-1", "lead-1@example.com")
    assert person.name == "Lead One"

    scim.patch(
        user, op("Add", f"{ENTERPRISE}:manager", "26118915"), op("Replace", "active", "False")
    )
    assert not person_of(user).is_active
    assert scim.find("Users", 'userName eq "lead-1@example.onmicrosoft.com"') == [user["id"]]
    assert (scim.delete(user).status_code, scim.read(user).status_code) == (204, 404)


def test_entras_requests_for_a_group(scim):
    user = scim.user()
    own_schema = "http://schemas.microsoft.com/2006/11/ResourceManagement/ADSCIM/2.0/Group"
    group = scim.group("Finance", schemas=[GROUP, own_schema], externalId="8aa1a0c0")
    is_member = f'id eq "{group["id"]}" and members[value eq "{user["id"]}"]'
    member = [{"$ref": None, "value": user["id"]}]

    scim.patch(group, op("Replace", "displayName", "Treasury"), op("Add", "members", member))
    assert scim.find("Groups", is_member, excludedAttributes="members") == [group["id"]]
    assert "members" not in scim.read(group, excludedAttributes="members").json()
    assert scim.read(group, attributes="members.value").json()["members"] == entries(user)

    scim.patch(group, op("Remove", "members", member))
    assert scim.find("Groups", is_member) == []
    assert (scim.delete(group).status_code, scim.read(group).status_code) == (204, 404)


@pytest.mark.parametrize("like", ["okta", "entra"])
def test_the_fake_directory_provisions_and_deprovisions_over_http(live_server, scim, like):
    fake = FakeDirectory(live_server.url, scim.token, like)
    user, group = fake.provision("finance-1@example.com", "Finance One"), fake.push_group("Finance")
    fake.add_members(group, user)
    assert Person.objects.get(groups__name="finance", is_active=True).name == "Finance One"

    fake.remove_member(group, user)
    fake.deprovision(user)
    assert Person.objects.filter(groups=None, is_active=False).count() == 1

    assert (fake.provision("finance-1@example.com"), fake.push_group("Finance")) == (user, group)
    assert Person.objects.get().is_active
    fake.close()
