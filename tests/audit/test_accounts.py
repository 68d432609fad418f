"""Changes to people, groups, tokens, absences and channels are events, however they are made."""

import io
import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client

from approvals import audit, clock
from approvals.access import company_accounts, people, tokens
from approvals.access.company_accounts import Identity
from approvals.audit import Entry
from approvals.models import Channel, Delegation, Event, EventType, Group, Person, Token
from approvals.models.events import SYSTEM
from tests.admin.staff import Staff, secrets_in
from tests.pages.reading import signed_in, words
from tests.support import cast
from waypost.operations.audit.sentences import sentence

PASSWORD = "a long and unusual phrase"


@pytest.fixture
def admin(reviewer_1):
    return Staff("admin-1", "admin")


@pytest.fixture
def news(admin):
    """The sentences of the events since the last call."""
    seen = set(Event.objects.all())

    def since():
        new = [event for event in Event.objects.all() if event not in seen]
        seen.update(new)
        return [sentence(event) for event in new]

    return since


def command(*arguments, **options):
    out = io.StringIO()
    call_command(*arguments, stdout=out, **options)
    return out.getvalue()


def test_an_admin_adds_and_changes_a_person(admin, news):
    reviewers = Group.objects.get(name="reviewers")
    admin.add(Person, username="finance-1", email="finance-1@example.com", groups=[reviewers.pk])
    assert news() == [
        "admin-1 added the person finance-1",
        "admin-1 put finance-1 in the group reviewers",
        "admin-1 made a password link for finance-1",
    ]
    person = Person.objects.get(username="finance-1")

    admin.edit(person)
    assert news() == []

    admin.edit(person, role="operator", email="Money@example.com", groups=[])
    assert news() == [
        "admin-1 took finance-1 out of the group reviewers",
        "admin-1 changed the person finance-1",
    ]
    assert Event.objects.get(type="person.changed").data["changes"] == {
        "email": {"from": "finance-1@example.com", "to": "money@example.com"},
        "role": {"from": "", "to": "operator"},
    }
    assert "Role: from none to operator." in words(admin.get("/admin/audit/"))


def test_a_change_on_a_groups_page_names_each_member(admin, news, reviewer_1):
    admin.add(Group, name="finance", members=[reviewer_1.pk])
    admin.edit(Group.objects.get(name="finance"), members=[admin.person.pk])

    assert news() == [
        "admin-1 added the group finance",
        "admin-1 put reviewer-1 in the group finance",
        "admin-1 took reviewer-1 out of the group finance",
        "admin-1 put admin-1 in the group finance",
    ]


def test_deactivating_records_all_that_it_ends_once(admin, news, reviewer_1):
    token = tokens.issue(reviewer_1)
    cast.away(reviewer_1, cast.person("deputy-1"))
    news()

    admin.confirm("deactivate", reviewer_1)
    people.deactivate(reviewer_1)
    admin.act("reactivate", reviewer_1)
    people.reactivate(reviewer_1)

    assert news() == [
        "admin-1 deactivated reviewer-1",
        f"admin-1 revoked token {token.id} of reviewer-1",
        "admin-1 ended the absence in which deputy-1 stands in for reviewer-1",
        "admin-1 reactivated reviewer-1",
    ]


def test_a_refused_change_leaves_no_event(admin, news, reviewer_1):
    admin.confirm("deactivate", reviewer_1, admin.person)
    admin.edit(admin.person, role="")
    assert news() == []


def test_a_person_makes_and_revokes_a_token(news, reviewer_1):
    tab = signed_in(reviewer_1)
    tab.post("/settings", {"do": "add_token", "name": "laptop"})
    token = Token.objects.get()
    for _ in range(2):
        tab.post("/settings", {"do": "revoke_token", "id": token.pk})

    assert news() == [
        f"reviewer-1 issued token {token.pk} to reviewer-1",
        f"reviewer-1 revoked token {token.pk} of reviewer-1",
    ]


def test_an_absence_that_never_began_stays_in_the_trail(admin, news, reviewer_1):
    deputy, start = cast.person("deputy-1"), clock.now() + timedelta(days=1)
    span = {"starts_at": f"{start:%Y-%m-%d} 08:00", "ends_at": f"{start:%Y-%m-%d} 17:00"}
    news()

    admin.add(Delegation, person=reviewer_1.pk, delegate=deputy.pk, **span)
    signed_in(reviewer_1).post(
        "/settings", {"do": "end_absence", "id": Delegation.objects.get().pk}
    )

    assert not Delegation.objects.exists()
    assert news() == [
        "admin-1 named deputy-1 to stand in for reviewer-1",
        "reviewer-1 ended the absence in which deputy-1 stands in for reviewer-1",
    ]
    assert f"From {span['starts_at']} UTC to {span['ends_at']} UTC" in words(
        admin.get("/admin/audit/")
    )


def test_commands_name_themselves(news, monkeypatch):
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)

    command("adduser", "legal-1", "--email=legal-1@example.com", "--group=Legal")
    token = json.loads(command("addtoken", "legal-1"))
    command("createsuperuser", "--username=admin-2", "--email=a@example.com", interactive=False)
    command("changepassword", "admin-2")

    assert news() == [
        "waypost adduser added the person legal-1",
        "waypost adduser added the group legal",
        "waypost adduser put legal-1 in the group legal",
        "waypost adduser made a password link for legal-1",
        f"waypost addtoken issued token {token['id']} to legal-1",
        "waypost createsuperuser added the person admin-2",
        "waypost changepassword set the password of admin-2",
    ]


def test_a_company_account_is_linked_once_and_unlinked(admin, news, reviewer_1):
    for _ in range(2):
        company_accounts.link_of(Identity("https://id.example.com", "7", reviewer_1.email))
    for _ in range(2):
        company_accounts.unlink(reviewer_1, by=admin.person.actor)

    assert news() == [
        "reviewer-1 linked a company account to reviewer-1",
        "admin-1 unlinked the company account of reviewer-1",
    ]


def test_the_export_tells_of_secrets_and_holds_none(admin, news, reviewer_1):
    [link] = secrets_in(admin.act("make_password_link", reviewer_1))
    browser = Client()
    browser.post(browser.get(link).url, {"password1": PASSWORD, "password2": PASSWORD})
    token = tokens.issue(reviewer_1)
    group = Group.objects.get(name="reviewers")
    admin.add(Channel, group=group.pk, address="json://127.0.0.1/first-secret-0001")
    address = "json://127.0.0.1/second-secret-0002"
    admin.edit(Channel.objects.get(), address=address, posts_endings=[])

    exported = command("exportaudit", "--format=jsonl")

    *_, changed = records = [json.loads(line) for line in exported.splitlines()][-5:]
    assert [(record["actor"]["id"], record["type"]) for record in records] == [
        ("admin-1", "password.link_made"),
        ("reviewer-1", "password.set"),
        ("waypost", "token.issued"),
        ("admin-1", "channel.added"),
        ("admin-1", "channel.changed"),
    ]
    assert changed["data"]["has_new_url"]
    assert changed["data"]["changes"]["posts_endings"] == {"from": True, "to": False}
    secrets = [link.split("/")[-2], PASSWORD, token.secret, "first-secret", "second-secret"]
    assert [secret for secret in secrets if secret in exported] == []


@pytest.mark.parametrize("typed", ["reviewer-1", " Reviewer-1@Example.com "])
def test_a_search_finds_the_changes_to_one_person(admin, typed):
    cast.person("reviewer-10", "reviewers")

    rows = admin.get("/admin/audit/", {"about": typed}).context["rows"]

    assert [row.sentence for row in rows] == [
        "Waypost put reviewer-1 in the group reviewers",
        "Waypost added the person reviewer-1",
    ]


def test_a_services_changes_say_what_changed_and_are_exported_under_its_name(admin):
    command("addservice", "billing", "--policy=default", "--rate=3")
    command("grant", "billing", "--flow=order")

    page = words(admin.get("/admin/audit/", {"about": "billing"}))
    exported = command("exportaudit", "--format=jsonl").splitlines()

    assert ("Rate: 3." in page, "Grants: added --flow order." in page) == (True, True)
    assert [json.loads(line)["service"] for line in exported[-3:]] == ["billing"] * 3


def test_a_type_from_a_newer_server_is_listed_by_its_name(admin):
    audit.record(Entry("key.retired", SYSTEM, clock.now(), {}))
    assert "Waypost key.retired" in words(admin.get("/admin/audit/"))


def test_every_type_without_an_approval_has_a_sentence():
    types = [each for each in EventType if not each.startswith(("approval.", "delivery."))]
    events = [Event(type=each, actor=SYSTEM.as_json(), data={}) for each in types]
    assert [event.type for event in events if event.type in sentence(event)] == []
