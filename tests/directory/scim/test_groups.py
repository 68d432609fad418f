import pytest

from approvals.models import Group
from tests.support import cast
from tests.support.scim import entries, group_of, members_of, op, person_of, refusal


@pytest.fixture
def one(scim):
    return scim.user("finance-1@example.com")


@pytest.fixture
def two(scim):
    return scim.user("finance-2@example.com")


@pytest.mark.parametrize(
    ("display_name", "name"),
    [
        (" Support  Leads ", "support leads"),
        ("R&D (Zürich)", "r d zürich"),
        ("経理部", "経理部"),
        ("💸", "group"),
    ],
)
def test_a_name_is_made_from_the_directorys_name(scim, display_name, name):
    assert group_of(scim.group(display_name)).name == name


def test_a_policy_may_be_written_first_and_outlasts_a_rename(scim, shop, named_policy, one):
    named_policy("default", cast.policy("group:finance"))
    group = scim.group("Finance", one)

    scim.patch(group, op("replace", "displayName", "Treasury"))

    cast.api_of(person_of(one)).vote(approval := shop.register())
    assert shop.read(approval)["status"] == "approved"


def test_an_adopted_group_keeps_members_whom_the_directory_cannot_see(scim, one, two):
    here = cast.person("local-1", "finance").groups.get()
    here.members.add(person_of(one))
    assert scim.find("Groups", 'displayName eq "finance"') == []

    group = scim.group("FINANCE", two)

    assert (group_of(group), members_of(group)) == (here, ["finance-1", "finance-2", "local-1"])
    assert [each["value"] for each in group["members"]] == [one["id"], two["id"]]
    scim.put(group, members=[])
    assert members_of(group) == ["local-1"]


def test_a_group_whose_name_only_looks_alike_is_not_adopted(scim):
    Group.objects.create(name="finance eu")

    assert group_of(scim.group("Finance (EU)")).name == "finance eu-2"


@pytest.mark.parametrize("how", ["renamed", "deleted"])
def test_a_new_group_with_an_old_name_gets_no_name_that_anything_asks(
    scim, shop, named_policy, how
):
    old = scim.group("Finance", externalId="1")
    named_policy("refunds", cast.policy(owners=["group:finance-2"]))
    shop.register(policy=cast.policy("group:reviewers", "group:finance-3"))
    scim.put(old, displayName="Treasury") if how == "renamed" else scim.delete(old)

    new = scim.group("Finance", externalId="2")

    assert (group_of(old).name, group_of(new).name) == ("finance", "finance-4")


def test_a_deleted_group_is_kept_empty_until_it_returns_with_its_external_id(scim, one):
    cast.person("local-1", "finance")
    old = scim.group("Finance", one, externalId="8aa1")

    scim.delete(old)

    assert members_of(old) == []
    assert group_of(scim.group("Treasury", externalId="8aa1")).name == "finance"


def test_two_groups_cannot_have_one_name(scim):
    finance, legal = scim.group("Finance"), scim.group("Legal")

    assert finance["id"] in refusal(scim.try_group(" finance"), 409)
    assert finance["id"] in refusal(scim.put(legal, displayName="FINANCE"), 409)


def test_operations_on_members_apply_in_order_and_may_be_repeated(scim, one, two):
    group = scim.group("Finance", one)
    add_two, remove_two = op("add", "members", entries(two)), op("remove", "members", entries(two))
    either = f'Members[value eq "{one["id"]}" or value eq "{two["id"]}"]'

    for operations, members in [
        ([add_two, remove_two], ["finance-1"]),
        ([remove_two, add_two], ["finance-1", "finance-2"]),
        ([op("remove", "members", []), add_two], ["finance-1", "finance-2"]),
        ([op("remove", either), op("remove", "members", [{"value": "unknown"}])], []),
        ([op("add", value={"members": entries(one), "externalId": "7"})], ["finance-1"]),
        ([op("remove", "members"), add_two], ["finance-2"]),
    ]:
        for _ in range(2):
            scim.patch(group, *operations)
            assert members_of(group) == members
    assert scim.read(group).json()["externalId"] == "7"


def test_a_refused_part_does_not_stop_a_removal(scim, one, two):
    group, inner = scim.group("Finance", one), scim.group("Inner")

    response = scim.put(group, displayName="Treasury", members=entries(two, inner))

    assert f"no user has the id '{inner['id']}'" in refusal(response, 400)
    assert (members_of(group), scim.read(group).json()["displayName"]) == ([], "Finance")


@pytest.mark.parametrize(
    "bad",
    [
        op("replace", "members"),
        op("add", "members", ["an id"]),
        op("remove", 'members[value ne "x"]'),
        op("remove", "members[value eq]"),
        op("remove", "members.value"),
        op("replace", 'members[value eq "x"]', {"value": "y"}),
    ],
    ids=str,
)
def test_an_operation_that_is_not_understood_changes_no_member(scim, one, bad):
    group = scim.group("Finance", one)

    assert refusal(scim.try_patch(group, bad), 400)
    assert members_of(group) == ["finance-1"]
