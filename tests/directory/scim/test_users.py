import pytest

from approvals.access import people
from approvals.models import Ask, Event, Person
from tests.support import cast
from tests.support.scim import emails, op, person_of, refusal
from waypost.operations.audit.sentences import details, sentence

DEACTIVATE = op("replace", "active", False)


def new_email(address):
    return op("replace", "emails", emails(address))


@pytest.mark.parametrize(
    ("user_name", "username"),
    [
        (" Finance-1@Example.com ", "finance-1"),
        ("Finance One", "finance one"),
        ("Tre\u0301sorerie+EU@example.com", "trésorerie+eu"),
        ("财务@example.com", "财务"),
        ("finance_partner.com#EXT#@example.onmicrosoft.com", "finance_partner.com"),
        ("CORP\\finance", "corp-finance"),
        ("!!!", "person"),
        ("x" * 256, "x" * 60),
    ],
)
def test_a_username_is_made_from_the_directorys_name(scim, user_name, username):
    user = scim.user(user_name, emails=emails("finance-1@example.com"))

    assert (person_of(user).username, user["userName"]) == (username, user_name.strip())


def test_namesakes_get_different_usernames(scim):
    names = [person_of(scim.user(f"finance@{n}.example.com")).username for n in range(11)]

    assert names[:3] == ["finance", "finance-2", "finance-3"]
    assert len(set(names)) == 11


def test_a_made_up_username_is_never_one_that_a_policy_asks(scim, named_policy):
    named_policy("refunds", cast.policy("user:trésorier"))

    user = scim.user("trésorier@example.com", emails=emails("finance-1@example.com"))

    assert person_of(user).username == "trésorier-2"


@pytest.mark.parametrize(
    "sent",
    [
        {"name": "Boss@Example.com"},
        {"name": "b1", "emails": emails(" BOSS@example.com")},
    ],
)
def test_someone_who_is_here_is_adopted_and_keeps_what_they_have(scim, sent):
    boss = cast.person("boss", "leads", role="auditor", name="The Boss")
    api = cast.api_of(boss)
    assert scim.get("Users").json()["totalResults"] == 0

    person = person_of(scim.user(sent["name"], emails=sent.get("emails")))

    assert (person, person.name, person.role) == (boss, "The Boss", "auditor")
    assert (person.groups.get().name, person.password) == ("leads", boss.password)
    assert api.get("/approvals").status_code == 200


def test_someone_who_is_here_under_their_sign_in_name_is_not_doubled(scim):
    here = cast.person("finance-1")

    user = scim.user("finance-1@example.com", emails=emails("mailbox@example.com"))

    assert (person_of(user), Person.objects.get().email) == (here, "mailbox@example.com")


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("FINANCE-1@example.com", {"emails": emails("other@example.com")}),
        ("other", {"emails": emails("Finance-1@example.com")}),
        ("other@example.com", {"externalId": "00u1"}),
    ],
)
def test_one_person_cannot_be_two_users(scim, name, more):
    user = scim.user(externalId="00u1")

    response = scim.try_user(name, **more)

    assert user["id"] in refusal(response, 409)
    assert (response.json()["scimType"], Person.objects.count()) == ("uniqueness", 1)


def test_a_mail_nickname_as_external_id_identifies_nobody(scim):
    first = scim.user("finance@example.com", externalId="finance")
    scim.delete(first)

    assert person_of(scim.user("finance@example.org", externalId="finance")) != person_of(first)


def test_a_late_deletion_of_the_old_account_leaves_a_rehire_alone(scim):
    old = scim.user()
    person = person_of(old)
    scim.patch(old, DEACTIVATE, op("replace", "userName", "0a21finance-1@example.com"))

    rehire = scim.user()

    assert scim.delete(old).status_code == 404
    assert (person_of(rehire), person_of(rehire).is_active) == (person, True)


def test_a_request_that_does_not_mention_active_reactivates_nobody(scim):
    user = scim.user()
    people.deactivate(person_of(user))

    scim.patch(user, op("replace", "displayName", "Finance One"))
    scim.patch(user, op("remove", "active"))
    assert scim.put(user, active=None).json()["active"] is False

    assert not person_of(user).is_active


def test_an_approval_stays_with_someone_whose_address_changes_and_passes_on(scim, shop):
    user = scim.user()
    approval = shop.register(policy=cast.policy("user:finance-1@example.com"))

    scim.put(user, userName="lead-1@example.com", emails=emails("lead-1@example.com"))
    successor = person_of(scim.user())

    assert (successor.username, Ask.objects.get().reviewer) == ("finance-1-2", "user:finance-1")
    assert cast.api_of(successor).get(f"/approvals/{approval['id']}").status_code == 404


def test_a_requester_does_not_get_a_vote_by_a_new_address(scim, shop):
    approval = shop.register(requested_by="finance-1@example.com")
    user = scim.user()

    assert approval["id"] in refusal(scim.try_patch(user, new_email("lead-1@example.com")), 409)

    shop.cancel(approval)
    scim.patch(user, new_email("lead-1@example.com"))


def test_an_address_that_names_someone_else_is_refused(scim):
    people.add_person("lead-1@example.com", "lead@example.com")
    user = scim.user()

    for address in ("lead-1@example.com", "LEAD@example.com"):
        assert "lead-1@example.com in" in refusal(scim.try_patch(user, new_email(address)), 409)
    assert "username" in refusal(scim.try_user("lead-1@example.com"), 409)


def test_the_email_of_someone_with_a_role_is_left_to_an_admin(scim):
    operator = cast.person("operator-1", role="operator")
    moved = emails("other@example.com")
    assert "role" in refusal(scim.try_user("operator-1@example.com", emails=moved), 403)
    user = scim.user("operator-1@example.com")
    assert "role" in refusal(scim.put(user, emails=moved), 403)
    assert person_of(user).email == "operator-1@example.com"

    operator.email = "other@example.com"
    people.save_details(operator, ["email"], by=operator.actor)

    assert scim.read(user).json()["emails"] == moved


def test_the_last_admin_is_neither_deactivated_nor_deleted(scim):
    first, last = (scim.user(cast.person(f"admin-{n}", role="admin").email) for n in (1, 2))
    scim.patch(first, DEACTIVATE)

    for response in (scim.try_patch(last, DEACTIVATE), scim.delete(last)):
        assert "admin-2 is the last active admin" in refusal(response, 403)
    assert scim.read(last).json()["active"] is True


@pytest.mark.parametrize(
    "bad",
    [
        new_email("other@example.com"),
        new_email("no address"),
        op("replace", "userName", "taken@example.com"),
        op("replace", "displayName", "half an emoji \ud83d"),
        op("replace", "name", 7),
        op("remove", "userName"),
        op("move", "emails[["),
        "no operation",
    ],
    ids=ascii,
)
def test_a_refused_part_of_a_patch_does_not_stop_a_deactivation(scim, bad):
    scim.user("taken@example.com")
    user = scim.user(cast.person("operator-1", role="operator").email)

    response = scim.try_patch(user, bad, op("Replace", value={"Active": "False"}))

    assert 400 <= response.status_code < 500
    assert "operator-1 was deactivated" in response.json()["detail"]
    assert scim.read(user).json() == {**user, "active": False}


def test_a_refused_part_of_a_put_does_not_stop_a_deactivation(scim):
    user = scim.user()

    assert "not an email" in refusal(scim.put(user, emails=emails("none"), active=False), 400)
    assert not person_of(user).is_active


@pytest.mark.parametrize(
    ("name", "more", "cause"),
    [
        ("finance-1", {}, "needs an email"),
        ("a_b.com#EXT#@example.com", {}, "needs an email"),
        (" ", {"emails": emails("a@example.com")}, "userName must not be blank"),
        ("a", {"emails": emails("\u212a@example.com")}, "not an email"),
        ("a@example.com", {"displayName": "a\0"}, "displayName may have"),
        ("a@example.com", {"externalId": "x" * 257}, "externalId may have 256"),
        ("a", {"emails": [{"value": "a@example.com"}] * 21}, "20 emails"),
    ],
)
def test_a_bad_user_is_refused_with_the_cause(scim, name, more, cause):
    assert cause in refusal(scim.try_user(name, **more), 400)
    assert not Person.objects.exists()


def test_every_change_is_an_event_by_the_service_and_a_repeat_is_none(scim):
    earlier = Event.objects.count()
    user = scim.user()
    group = scim.group("Finance", user)
    for _ in range(2):
        scim.patch(user, op("replace", "userName", "lead-1"))
        scim.patch(group, op("replace", "displayName", "Treasury"))
    scim.delete(user)
    scim.delete(group)

    events = list(Event.objects.all()[earlier:])
    assert [sentence(event).removeprefix("directory ") for event in events] == [
        "added the person finance-1",
        "began to manage finance-1, as the directory's finance-1@example.com",
        "added the group finance",
        "began to manage the group finance, as the directory's Finance",
        "put finance-1 in the group finance",
        "changed what the directory says of finance-1",
        "changed what the directory says of the group finance",
        "deactivated finance-1",
        "took finance-1 out of the group finance",
        "deleted finance-1 from the directory",
        "deleted the group finance from the directory",
    ]
    assert {event.actor["type"] for event in events} == {"service"}
    assert details(events[6]) == "Display name: from Finance to Treasury."
