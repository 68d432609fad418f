import pytest

from approvals import clock
from approvals.models import Group, NamedPolicy, Person
from tests.admin.staff import history
from tests.pages.reading import words
from tests.support import cast
from waypost.operations.diagnosis import CAUSES


def named(admin, name, stage):
    admin.add(NamedPolicy, name=name, text=f"stages: [{stage}]")


def test_changing_an_address_that_a_policy_names_takes_a_second_look(admin, reviewer_1):
    late = "escalation: [{after: 1h, to: ['user:Reviewer-1@example.com']}]"
    named(admin, "refunds", f"{{reviewers: ['group:reviewers'], {late}}}")
    named(admin, "payments", "{reviewers: ['user:cfo@example.com', 'group:reviewers']}")

    warned = admin.edit(reviewer_1, email="cfo@example.com", name="Finance")

    assert "The policy refunds asks reviewer-1@example.com" in words(warned)
    assert "payments asks cfo@example.com, so reviewer-1 will be asked" in words(warned)
    assert "Change the address anyway" in words(warned)
    assert Person.objects.get(pk=reviewer_1.pk).email == "reviewer-1@example.com"
    admin.submit(warned, is_address_meant="on")
    assert Person.objects.get(email="cfo@example.com").name == "Finance"
    assert "anyway" not in str(history(reviewer_1))


def test_changing_an_owners_address_takes_a_second_look(admin, reviewer_1, named_policy):
    named_policy("refunds", cast.policy(owners=["user:reviewer-1@example.com"]))
    named_policy("payments", cast.policy(owners=["user:cfo@example.com"]))

    warned = words(admin.edit(reviewer_1, email="cfo@example.com"))

    assert "reviewer-1@example.com owns the policy refunds. Whoever has that address" in warned
    assert "cfo@example.com owns the policy payments, so reviewer-1 can read" in warned
    assert Person.objects.get(pk=reviewer_1.pk).email == "reviewer-1@example.com"


def test_a_requester_who_is_known_only_by_an_address_keeps_it_while_that_waits(admin, shop):
    approval = shop.register(requested_by="finance-1@example.com")
    requester = cast.person("finance-1", "reviewers")

    assert approval["id"] in words(admin.edit(requester, email="moved@example.com"))
    assert cast.api_of(requester).vote(approval).status_code == 403


def test_an_address_that_no_policy_names_is_changed_at_once(admin, reviewer_1):
    named(admin, "refunds", "{reviewers: ['user:reviewer-1']}")

    admin.edit(reviewer_1, email="moved@example.com")

    assert Person.objects.get(email="moved@example.com") == reviewer_1


def test_deactivating_names_the_approvals_that_will_be_stuck(admin, shop, reviewer_1):
    cast.person("reviewer-2", "reviewers")
    leaver = cast.person("leaver-1")
    shop.register(title="Only theirs", policy=cast.policy("user:reviewer-1"))
    shop.register(title="Shared", policy=cast.policy("group:reviewers"))
    shop.register(title="Stuck already", policy=cast.policy("user:leaver-1"))
    admin.confirm("deactivate", leaver)

    question = admin.act("deactivate", reviewer_1)

    said = "1 pending approval will be left with too few people to vote: “Only theirs”."
    assert said in words(question)
    assert Person.objects.get(pk=reviewer_1.pk).is_active
    admin.submit(question)
    stuck = CAUSES["too_few_reviewers"].find(clock.now())
    assert {each.title for each in stuck} == {"Only theirs", "Stuck already"}


def test_deactivating_someone_whom_nothing_needs_brings_no_warning(admin, shop, reviewer_1):
    shop.register()

    assert "too few people" not in words(admin.act("deactivate", cast.person("leaver-1")))


@pytest.mark.parametrize("page", ["person", "group"])
def test_leaving_a_group_names_the_approvals_that_are_now_stuck(admin, shop, reviewer_1, page):
    shop.register(title="Only the group")
    shop.register(title="By name too", policy=cast.policy("group:reviewers", "user:reviewer-1"))

    if page == "person":
        saved = admin.edit(reviewer_1, groups=[])
    else:
        saved = admin.edit(Group.objects.get(name="reviewers"), members=[])

    assert "1 pending approval is left with too few people to vote: “Only the group”." in words(
        saved
    )
    assert [each.title for each in CAUSES["too_few_reviewers"].find(clock.now())] == [
        "Only the group"
    ]


@pytest.mark.parametrize("is_active", [True, False])
def test_replacing_a_member_brings_a_warning_only_if_the_newcomer_cannot_vote(
    admin, shop, reviewer_1, is_active
):
    shop.register()
    newcomer = cast.person("reviewer-2")
    Person.objects.filter(pk=newcomer.pk).update(is_active=is_active)

    saved = admin.edit(Group.objects.get(name="reviewers"), members=[newcomer.pk])

    assert ("too few people" in words(saved)) != is_active
