"""What the admin shows of people and groups that are managed from outside."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from approvals import clock
from approvals.models import DirectoryGroup, DirectoryUser, Event, Group, Person
from tests.admin.staff import history, list_of, url_of
from tests.pages.reading import words
from tests.support import cast
from waypost.operations.audit.sentences import details


@pytest.fixture
def claim(settings):
    settings.WAYPOST_OIDC_GROUPS_CLAIM = "groups"


def provisioned(number=1):
    person = cast.person(f"finance-{number}", f"finance-{number}")
    group = person.groups.get()
    DirectoryUser.objects.create(person=person, name=f"E{number}@corp.example", name_key=number)
    DirectoryGroup.objects.create(group=group, name=f"Trésorerie {number}", name_key=number)
    return person, group


def test_nothing_is_said_where_nothing_is_managed(admin, reviewer_1):
    for url in (list_of(Person), list_of(Group), url_of(reviewer_1), url_of(Group.objects.get())):
        said = words(admin.get(url)).lower()
        assert not any(word in said for word in ("managed by", "scim", "at the provider"))


def test_lists_show_who_manages_what_and_find_it_by_the_directorys_name(admin, claim, reviewer_1):
    person, _ = provisioned()
    person.groups.create(name="leads", provider_groups="Team Captains")

    def found(model, typed):
        page = admin.get(list_of(model), {"q": typed})
        assert page.context["cl"].result_count == 1
        return " ".join(strip_tags(page.text.replace("<", " <")).split())

    assert "finance-1 Trésorerie 1 SCIM" in found(Group, "tresorerie")
    assert "leads Team Captains Sign-in claim" in found(Group, "captains")
    row = "In the directory: E1@corp.example - finance-1 (SCIM), leads (sign-in claim) SCIM"
    assert row in found(Person, "e1@corp")


def test_pages_warn_before_and_after_an_edit_that_the_directory_may_undo(admin):
    person, group = provisioned()

    assert "directory manages this person" in words(admin.get(url_of(person)))
    assert "directory manages these members" in words(admin.get(url_of(group)))
    assert "manages finance-1 over SCIM" in words(admin.edit(person, name="Finance One"))
    assert "manages finance-1 over SCIM" in words(admin.edit(group, members=[]))
    assert not group.members.exists()


def test_pages_warn_of_an_edit_that_a_sign_in_may_undo(admin, claim, reviewer_1):
    group = Group.objects.create(name="leads", provider_groups="Team Leads")

    assert "follow the groups claim" in words(admin.get(url_of(group)))
    assert "leads (sign-in claim)" in admin.get(url_of(reviewer_1)).text
    assert "managed from outside" in words(admin.get(url_of(reviewer_1)))
    assert "groups claim manages leads," in words(admin.edit(reviewer_1, groups=[group.pk]))


def test_an_admin_can_always_set_a_role_and_deactivate(admin):
    person, _ = provisioned()

    assert "may undo" not in words(admin.edit(person, role="operator"))
    question = admin.act("deactivate", person)
    assert "may undo" in words(question)
    admin.submit(question)

    person.refresh_from_db()
    assert (person.role, person.is_active) == ("operator", False)
    assert "may undo" in words(admin.act("reactivate", person))


def test_what_the_directory_has_deleted_is_no_longer_managed(admin):
    records = provisioned()
    for model in (DirectoryUser, DirectoryGroup):
        model.objects.update(deleted_at=clock.now())

    for record in records:
        said = words(admin.get(url_of(record)))
        assert "Deleted in the directory" in said
        assert "directory manages" not in said


def test_a_mapping_is_read_as_it_was_pasted_and_each_change_is_an_event(admin, claim):
    admin.add(
        Group, name="leads", provider_groups="\ufeff Leads, EU \r\n\r\nleads, eu\r\nChiefs\r\n"
    )
    group = Group.objects.get(name="leads")
    assert group.provider_groups == "Leads, EU\nChiefs"

    admin.edit(group, provider_groups="Leads, EU\r\nChiefs")
    admin.edit(group, provider_groups="Chiefs")
    admin.edit(group, provider_groups=" ")

    events = Event.objects.filter(type="group.mapped")
    assert [(event.actor["id"], details(event)) for event in events] == [
        ("admin-1", "Provider groups: added Leads, EU, added Chiefs."),
        ("admin-1", "Provider groups: removed Leads, EU."),
        ("admin-1", "Provider groups: removed Chiefs."),
    ]
    assert "Groups at the provider" in history(group)[-1][1]


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ("x" * 257, "longer than 256"),
        ("\n".join(map(str, range(101))), "at most 100"),
        ("a\0", "Null characters"),
    ],
    ids=["long", "many", "null"],
)
def test_a_mapping_has_limits(admin, claim, typed, error):
    assert error in admin.add(Group, name="leads", provider_groups=typed).text
    assert not Group.objects.filter(name="leads").exists()


def test_a_mapping_is_not_offered_where_it_would_do_nothing(admin, claim, settings):
    _, by_scim = provisioned()
    mapped = Group.objects.create(name="leads", provider_groups="Team Leads")

    admin.edit(by_scim, provider_groups="Finance")
    assert Group.objects.get(pk=by_scim.pk).provider_groups == ""
    Group.objects.update(provider_groups="Team Leads")
    assert "no effect, because SCIM" in words(admin.get(url_of(by_scim)))
    settings.WAYPOST_OIDC_GROUPS_CLAIM = ""
    assert "GROUPS_CLAIM is not set" in words(admin.get(url_of(mapped)))


def test_an_auditor_sees_what_is_managed_and_cannot_map(auditor, claim):
    person, _ = provisioned()
    group = Group.objects.create(name="leads", provider_groups="Team Leads")

    assert "E1@corp.example" in words(auditor.get(url_of(person)))
    page = auditor.get(url_of(group))
    assert "Team Leads" in words(page)
    assert "<textarea" not in page.text


def test_queries_do_not_grow_with_what_is_managed(admin, claim):
    person, group = provisioned()

    def counts():
        found = []
        for url in (list_of(Person), list_of(Group), url_of(person), url_of(group)):
            with CaptureQueriesContext(connection) as made:
                assert admin.get(url).status_code == 200
            found.append(len(made))
        return found

    counts()
    few = counts()
    for number in range(2, 6):
        other, theirs = provisioned(number)
        other.groups.add(group)
        person.groups.add(theirs)
        person.groups.create(name=f"leads-{number}", provider_groups="Team Leads")

    assert counts() == few


def test_a_group_of_over_1000_members_can_be_saved(admin, reviewer_1, claim):
    group = reviewer_1.groups.get()
    many = (Person(username=f"finance-{n}", email=f"{n}@example.com") for n in range(1001))
    group.members.add(*Person.objects.bulk_create(many))

    admin.edit(group, provider_groups="Everyone")

    assert Group.objects.get(provider_groups="Everyone").members.count() == 1002
