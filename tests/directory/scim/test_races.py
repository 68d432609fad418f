"""Requests that overlap. The first has not committed when the second arrives."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from approvals.access import people
from approvals.models import DirectoryGroup, Person
from tests.admin.staff import Staff
from tests.support import cast
from tests.support.scim import emails, entries, members_of, op, person_of, refusal
from tests.support.transactions import committing_late, someone_waits_for_a_lock
from tests.support.waiting import until

pytestmark = [pytest.mark.postgres, pytest.mark.django_db(transaction=True)]


def overlapping(first, second):
    def send():
        try:
            return second()
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        with committing_late(first):
            later = pool.submit(send)
            until(someone_waits_for_a_lock)
        return later.result()


def test_two_posts_of_one_user_make_one_person(scim):
    assert "is taken" in refusal(overlapping(scim.user, scim.try_user), 409)
    assert Person.objects.count() == 1


def test_a_user_whom_an_admin_adds_at_that_moment_is_adopted_on_the_next_try(scim):
    response = overlapping(lambda: cast.person("finance-1"), scim.try_user)

    assert "Send this again" in refusal(response, 409)
    assert person_of(scim.user()) == Person.objects.get()


def test_two_patches_of_one_group_both_count(scim):
    one, two, group = scim.user(), scim.user("finance-2@example.com"), scim.group()

    overlapping(
        lambda: scim.patch(group, op("add", "members", entries(one)), op("add", "externalId", "7")),
        lambda: scim.patch(group, op("add", value={"members": entries(two), "displayName": "New"})),
    )

    assert members_of(group) == ["finance-1", "finance-2"]
    assert scim.find("Groups", 'displayName eq "New" and externalId eq "7"') == [group["id"]]


def test_a_patch_of_a_name_does_not_undo_an_admins_deactivation(scim):
    user = scim.user()

    overlapping(
        lambda: people.deactivate(person_of(user)),
        lambda: scim.patch(user, op("replace", "displayName", "Finance One")),
    )

    assert not person_of(user).is_active


def test_an_admin_changes_an_email_and_adds_a_group_while_the_directory_adds_that_group(scim):
    user, group, admin = scim.user(), scim.group(), Staff("admin-1", "admin")
    changes = {"email": "other@example.com", "groups": [DirectoryGroup.objects.get().group_id]}

    overlapping(
        lambda: scim.patch(group, op("add", "members", entries(user))),
        lambda: admin.edit(person_of(user), **changes),
    )

    assert (person_of(user).email, members_of(group)) == ("other@example.com", ["finance-1"])


def test_someone_who_is_just_being_given_a_role_keeps_their_email(scim):
    user = scim.user()

    response = overlapping(
        lambda: Person.objects.update(role="admin"),
        lambda: scim.put(user, emails=emails("other@example.com")),
    )

    assert "has a role" in refusal(response, 403)


def test_the_directory_and_an_admin_cannot_together_remove_the_last_two_admins(scim):
    other, user = cast.person("admin-1", role="admin"), scim.user()
    Person.objects.update(role="admin")

    response = overlapping(lambda: people.deactivate(other), lambda: scim.delete(user))

    assert "last active admin" in refusal(response, 403)
