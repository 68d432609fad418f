"""Following the groups claim at each company sign-in."""

import pytest

from approvals import clock
from approvals.models import DirectoryGroup, Event, Group
from tests.admin.staff import url_of
from tests.pages.reading import words
from tests.signing_in.trips import asked, leave, sign_in, who
from tests.support import cast
from waypost.demo.loopback import Reply
from waypost.operations.audit.sentences import sentence

OBJECT_ID = "0a1b2c3d-0000-4000-8000-00000000abcd"
BEFORE, ADDED, MOVED = (
    {"reviewers", "finance"},
    {"reviewers", "finance", "leads"},
    {"reviewers", "leads"},
)


@pytest.fixture(autouse=True)
def following(provider, settings, reviewer_1):
    settings.WAYPOST_OIDC_GROUPS_CLAIM = "groups"
    reviewer_1.groups.create(name="finance", provider_groups="Finance, EU")
    Group.objects.create(name="leads", provider_groups=f"Team Leads\n{OBJECT_ID.upper()}")


def groups_after_sign_in(client):
    sign_in(client)
    assert who(client) == "reviewer-1"
    return set(Group.objects.filter(members__username="reviewer-1").values_list("name", flat=True))


def others(count):
    return [f"Other {number}" for number in range(count)]


@pytest.mark.parametrize(
    ("claim", "after"),
    [
        (["Team Leads", "Everyone"], MOVED),
        ([OBJECT_ID], MOVED),
        (" team leads", MOVED),
        ("Finance, EU", BEFORE),
        (["leads", "finance", "Team", "a\0", "\ud800"], {"reviewers"}),
        ([], {"reviewers"}),
        (["Team Leads", *others(98)], MOVED),
        (["Team Leads", *others(300)], MOVED),
    ],
)
def test_only_mapped_groups_follow_the_claim(provider, client, claim, after):
    provider.id_token["groups"] = claim

    assert groups_after_sign_in(client) == after
    assert Group.objects.count() == 3


@pytest.mark.parametrize(
    ("claims", "after", "reason"),
    [
        ({}, BEFORE, "sent no claim groups"),
        ({"groups": ""}, BEFORE, "neither a name nor a list"),
        ({"groups": {"Team Leads": True}}, BEFORE, "neither a name nor a list"),
        ({"groups": ["Team Leads", None]}, BEFORE, "neither a name nor a list"),
        ({"_claim_names": {"groups": "src1"}}, BEFORE, "more groups than"),
        ({"hasgroups": True}, BEFORE, "more groups than"),
        ({"hasgroups": "true", "groups": ["Team Leads"]}, ADDED, "more groups than"),
        ({"groups": ["Team Leads", *others(99)]}, ADDED, "exactly 100 groups"),
    ],
)
def test_a_claim_in_doubt_removes_nobody_and_says_why(
    provider, client, admin, reviewer_1, caplog, claims, after, reason
):
    provider.id_token = claims

    assert groups_after_sign_in(client) == after
    assert reason in caplog.text
    assert reason in words(admin.get(url_of(reviewer_1)))


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("https://example.com/groups", {"https://example.com/groups": ["Team Leads"]}),
        ("realm_access.roles", {"realm_access": {"roles": ["Team Leads"]}}),
        ("roles", {"roles": ["Team Leads"], "_claim_names": {"groups": "src1"}}),
    ],
)
def test_the_claim_may_have_any_name(provider, client, settings, name, claims):
    settings.WAYPOST_OIDC_GROUPS_CLAIM = name
    provider.id_token = claims

    assert groups_after_sign_in(client) == MOVED


@pytest.mark.parametrize(
    ("id_token", "userinfo", "after"),
    [
        ({}, {"groups": ["Team Leads"]}, MOVED),
        ({"email_verified": None}, {"groups": ["Team Leads"]}, MOVED),
        ({"groups": ["Finance, EU"]}, {"groups": []}, BEFORE),
        ({"hasgroups": True}, {"groups": []}, BEFORE),
        ({}, {"groups": ["Team Leads"], "sub": "someone-else"}, BEFORE),
    ],
)
def test_their_user_info_counts_when_the_id_token_says_nothing(
    provider, client, id_token, userinfo, after
):
    provider.id_token, provider.userinfo = id_token, userinfo

    assert groups_after_sign_in(client) == after


def test_failing_user_info_keeps_nobody_out(provider, client, caplog):
    provider.faults["/userinfo"] = lambda handle: Reply(500)

    assert groups_after_sign_in(client) == BEFORE
    assert "user info failed: HTTPError" in caplog.text


@pytest.mark.parametrize(
    ("claim", "offered", "is_asked"),
    [("groups", ["groups"], True), ("groups", ["openid"], False), ("", ["groups"], False)],
)
def test_the_groups_scope_is_asked_only_where_it_is_offered_and_needed(
    provider, client, settings, claim, offered, is_asked
):
    settings.WAYPOST_OIDC_GROUPS_CLAIM = claim
    provider.discovery["scopes_supported"] = offered

    assert ("groups" in asked(leave(client))["scope"].split()) == is_asked


def test_without_the_setting_a_mapping_does_nothing(provider, client, settings):
    settings.WAYPOST_OIDC_GROUPS_CLAIM = ""
    provider.id_token["groups"] = ["Team Leads"]

    assert groups_after_sign_in(client) == BEFORE


def test_a_group_ignores_the_claim_while_scim_manages_it(provider, client):
    for group in Group.objects.all():
        DirectoryGroup.objects.create(group=group, name=group.name, name_key=group.name)
    provider.id_token["groups"] = ["Team Leads"]

    assert groups_after_sign_in(client) == BEFORE
    DirectoryGroup.objects.update(deleted_at=clock.now())
    assert groups_after_sign_in(client) == MOVED


def test_each_change_is_one_event_from_the_provider_and_touches_nobody_else(provider, client):
    colleague = cast.person("finance-2", "finance")
    provider.id_token["groups"] = ["Team Leads"]
    last = Event.objects.last().pk

    sign_in(client)
    sign_in(client)

    assert list(map(sentence, Event.objects.filter(pk__gt=last, type__startswith="group."))) == [
        "The sign-in provider took reviewer-1 out of the group finance",
        "The sign-in provider put reviewer-1 in the group leads",
    ]
    assert colleague.groups.get().name == "finance"


def test_a_refused_sign_in_changes_no_group(provider, client, reviewer_1):
    sign_in(client, sub="first")
    provider.id_token["groups"] = ["Team Leads"]

    assert sign_in(client, sub="second").status_code == 403
    assert {group.name for group in reviewer_1.groups.all()} == BEFORE


def test_a_newcomer_can_vote_at_once_and_not_after_leaving_the_group(
    provider, client, settings, shop
):
    settings.WAYPOST_OIDC_CREATE_PEOPLE = ["example.com"]
    Group.objects.filter(name="reviewers").update(provider_groups="Support")
    first, second = shop.register(key="first"), shop.register(key="second")
    provider.id_token["groups"] = ["Support"]

    sign_in(client, "support-9@example.com")
    newcomer = cast.api_of(Group.objects.get(name="reviewers").members.get(username=who(client)))
    assert newcomer.vote(first).status_code == 200

    provider.id_token["groups"] = []
    sign_in(client, "support-9@example.com")
    assert newcomer.vote(second).status_code == 404


def test_an_admin_sees_what_the_provider_listed_as_text(provider, client, admin, reviewer_1):
    assert "Not read yet" in words(admin.get(url_of(reviewer_1)))
    provider.id_token["groups"] = ["<b>Leads</b>", *others(204)]

    sign_in(client)

    page = admin.get(url_of(reviewer_1)).text
    assert "&lt;b&gt;Leads" in page
    assert "Other 198\nand 5 more" in page
