"""Who owns a policy, and what that lets them read and do."""

import random
from datetime import timedelta

import pytest

from approvals import clock
from approvals.access import grants, owners, shortlists
from approvals.access.visibility import Reach
from approvals.lifecycle import voting
from approvals.models import Approval, Event, GrantKind
from approvals.notices.announcing import Occasions
from approvals.notices.mail import Mail
from approvals.problems import NotFound
from approvals.work.drainer import Drainer
from tests.pages.reading import can_vote, elements, listed, path, signed_in, submit, words
from tests.support import cast
from tests.support.api import refusal
from tests.support.rules import small
from tests.support.samples import some

ONLY_READS = "You can read this because you own the policy refunds."


@pytest.fixture
def owner_1(refunds):
    refunds.save(owners=["group:leads"])
    return cast.person("owner-1", "leads")


@pytest.mark.parametrize("named", ["group:Leads", "user:owner-1", "user:Owner-1@example.com"])
def test_an_owner_is_named_by_group_username_or_email(refunds, owner_1, reviewer_1, named):
    refunds.save(owners=["group:others", named])

    assert owners.policies_of(owner_1) == ["refunds"]
    assert owners.policies_of(reviewer_1) == []


def test_a_deactivated_person_owns_nothing(owner_1):
    owner_1.is_active = False

    assert owners.policies_of(owner_1) == []


def test_owned_policies_take_one_query(owner_1, named_policy, django_assert_num_queries):
    for name in ("payouts", "credits"):
        named_policy(name, cast.policy(owners=["user:owner-1"]))
    named_policy("reviewed", cast.policy("group:leads"))

    with django_assert_num_queries(1):
        assert owners.policies_of(owner_1) == ["credits", "payouts", "refunds"]


def api_list(person, limit=50):
    api, found = cast.api_of(person), []
    url = f"/approvals?limit={limit}"
    while url:
        page = api.get(url).json()
        found += [each["id"] for each in page["results"]]
        url = page["next"] and page["next"].partition("/api/v1")[2]
    return found


def test_a_new_owner_reads_earlier_approvals_in_every_tab_but_their_own(
    refunds, reviewer, drain, time_machine
):
    refunds.save(**cast.policy(escalation=[("1m", "group:others")]))
    pending, ended = refunds.register(title="Kettle"), refunds.register(title="Toaster")
    reviewer.vote(ended, comment="It was broken.")
    time_machine.move_to(clock.now() + timedelta(minutes=2))
    drain()
    refunds.save(owners=["group:leads"])
    tab = signed_in(cast.person("owner-1", "leads"))

    assert listed(tab.get("/")) == []
    assert listed(tab.get("/?tab=escalated")) == [pending["id"]]
    assert listed(tab.get("/?tab=decided")) == [ended["id"]]
    assert listed(tab.get("/?tab=all&q=kettle&policy=refunds")) == [pending["id"]]
    assert "It was broken." in words(tab.get(path(ended)))


@pytest.mark.parametrize("change", ["the policy", "the group"])
def test_access_ends_at_once(refunds, owner_1, change):
    approval, api, tab = refunds.register(), cast.api_of(owner_1), signed_in(owner_1)
    urls = [path(approval), f"{path(approval)}/events"]
    assert [api.get(url).status_code for url in urls] == [200, 200]

    refunds.save() if change == "the policy" else owner_1.groups.clear()

    assert [api.get(url).status_code for url in urls] == [404, 404]
    assert refusal(api.vote(approval)) == (404, "not_found")
    assert (tab.get(path(approval)).status_code, api_list(owner_1)) == (404, [])


def test_an_owner_changes_nothing_and_is_told_why(refunds, owner_1):
    refunds.save(small(sample="100%"), owners=["group:leads"])
    pending, ended, api = refunds.register(90), refunds.register(), cast.api_of(owner_1)
    events = Event.objects.count()

    for approval in (pending, ended):
        for response in (
            api.vote(approval),
            api.post(f"{path(approval)}/comments", {"comment": "Hello"}),
            api.post(f"{path(approval)}/reassign", {"to": "reviewer-1"}),
        ):
            assert refusal(response) == (403, "not_eligible")
            assert ONLY_READS in response.json()["detail"]
    assert refusal(api.post(f"{path(ended)}/checks", {"agree": True})) == (403, "not_eligible")
    assert not Reach.of(owner_1, clock.now()).to_check()
    assert Event.objects.count() == events


def test_the_page_says_once_why_an_owner_only_reads(refunds, owner_1, reviewer):
    pending, ended, tab = refunds.register(), refunds.register(), signed_in(owner_1)
    reviewer.vote(ended)

    for approval in (pending, ended):
        page = tab.get(path(approval))
        assert words(page).count(ONLY_READS) == 1
        assert not can_vote(page)
        assert not [each for each in elements(page, "button") if each.get("name") == "send"]
    refused = submit(tab, pending, comment="My words")
    assert (refused.status_code, "My words" in words(refused)) == (403, True)


def test_an_owner_who_is_also_asked_is_a_reviewer_like_any_other(refunds, reviewer_1, reviewer):
    refunds.save(owners=["group:reviewers"])
    approval = refunds.register()

    assert ONLY_READS not in words(signed_in(reviewer_1).get(path(approval)))
    assert reviewer.post(f"{path(approval)}/comments", {"comment": "Hello"}).status_code == 200
    assert reviewer.vote(approval).json()["status"] == "approved"


def test_an_owner_gets_no_mail_about_an_approval(refunds, owner_1, reviewer, settings, mailoutbox):
    settings.WAYPOST_SENDS_MAIL = True
    refunds.register()
    reviewer.vote(refunds.register())

    for queue in (Occasions(), Mail()):
        Drainer(queue).drain()

    assert {mail.to[0] for mail in mailoutbox} == {"reviewer-1@example.com"}


@pytest.mark.parametrize("seed", some(range(6)))
def test_every_way_of_reading_agrees_and_owning_gives_no_vote(
    service, named_policy, monkeypatch, seed
):
    chance = random.Random(seed)
    monkeypatch.setattr(shortlists, "FIRST_BUDGET", [1, 3, 100][seed % 3])
    group_of = {cast.person(f"p{n}", group): group for n, group in enumerate("abcd")}
    absent, deputy = chance.choice(list(group_of)), cast.person("deputy")
    cast.away(absent, deputy)
    shop = cast.api_of(grants.grant(service, [(GrantKind.POLICY, name) for name in "xyz"]))
    made = []
    for _ in range(12):
        name, asked = chance.choice("xyz-"), chance.choice("abcd")
        policy = cast.policy(f"group:{asked}")
        if name != "-":
            named_policy(name, policy | {"owners": [f"group:{chance.choice('abcd')}"]})
        approval = shop.register(policy=policy if name == "-" else name)
        made.append((approval["id"], name, asked))
    owner_of = {name: chance.choice("abcd") for name in "xyz"}
    for name, group in owner_of.items():
        named_policy(name, cast.policy(owners=[f"group:{group}"]))

    for person, group in [*group_of.items(), (deputy, group_of[absent])]:
        votes = {id for id, _, asked in made if asked == group}
        owns = {id for id, name, _ in made if owner_of.get(name) == group and person != deputy}
        tab = signed_in(person)
        obstacles = {a.id.hex: voting.why_not_eligible(person, a) for a in Approval.objects.all()}
        assert sorted(api_list(person, limit=2)) == sorted(votes | owns)
        assert sorted(listed(tab.get("/?tab=all"))) == sorted(votes | owns)
        assert {
            id for id, why in obstacles.items() if not isinstance(why, NotFound)
        } == votes | owns
        assert (
            {id for id, why in obstacles.items() if not why} == set(listed(tab.get("/"))) == votes
        )
