import pytest
from allauth.account.utils import filter_users_by_email
from django.core.exceptions import ValidationError
from django.test import Client

from approvals.access import people
from approvals.admin.people import PersonAdmin
from approvals.models import Group, Person
from tests.admin.staff import Staff, history, list_of, secrets_in, url_of
from tests.support import cast


def stored(person):
    return Person.objects.get(pk=person.pk)


def test_adding_a_person_shows_a_link_that_sets_their_password_once(admin):
    finance = Group.objects.create(name="finance")

    page = admin.add(Person, username=" Finance-1", email="F1@Example.com", groups=[finance.pk])

    person = finance.members.get()
    assert (person.username, person.email) == ("finance-1", "f1@example.com")
    assert not person.has_usable_password()
    [link] = secrets_in(page)
    browser = Client()
    typed = {"password1": cast.PASSWORD, "password2": cast.PASSWORD}
    browser.post(browser.get(link).url, typed)
    assert stored(person).check_password(cast.PASSWORD)
    assert Client().get(link).context["token_fail"]


@pytest.mark.parametrize(
    ("username", "email", "reason"),
    [
        ("REVIEWER-1", "new@example.com", "already exists"),
        ("new", "Reviewer-1@example.com", "already the email of reviewer-1"),
        ("reviewer-1@example.com", "new@example.com", "cannot be another"),
        ("a/b", "new@example.com", "is not a name"),
        ("a\0b", "a\0b@example.com", "Null characters"),
        ("", "", "required"),
    ],
)
def test_a_person_who_cannot_be_added_is_refused_with_the_reason(
    admin, reviewer_1, username, email, reason
):
    assert reason in admin.add(Person, username=username, email=email).text
    assert Person.objects.count() == 2


def test_the_form_changes_details_but_never_the_username_or_whether_they_are_active(
    admin, reviewer_1
):
    finance = Group.objects.create(name="finance")

    admin.edit(reviewer_1, username="other", is_active=[], role="auditor", groups=[finance.pk])

    person = stored(reviewer_1)
    assert (person.username, person.is_active, person.role) == ("reviewer-1", True, "auditor")
    assert list(person.groups.all()) == [finance]
    change = "Changed Role (from none to 'auditor') and Groups (added finance, removed reviewers)."
    assert history(person) == [("admin-1", change)]


def test_an_old_email_no_longer_finds_the_person(admin, reviewer_1):
    admin.act("make_password_link", reviewer_1)
    assert (
        Client()
        .post("/accounts/login/", {"login": reviewer_1.email, "password": cast.PASSWORD})
        .url
        == "/"
    )

    admin.edit(reviewer_1, email="new@example.com")

    assert filter_users_by_email("reviewer-1@example.com") == []
    assert filter_users_by_email("new@example.com") == [reviewer_1]


def test_no_page_shows_a_password_hash(admin, reviewer_1):
    for url in (list_of(Person), url_of(reviewer_1), url_of(reviewer_1, "history")):
        assert reviewer_1.password[-20:] not in admin.get(url).text


def test_deactivating_asks_first(admin, reviewer_1):
    assert "revoked for good" in admin.act("deactivate", reviewer_1).text
    assert stored(reviewer_1).is_active


def test_reactivating_revives_neither_sign_ins_nor_tokens(admin, auditor):
    api = cast.api_of(auditor.person)

    admin.confirm("deactivate", auditor.person)
    assert not stored(auditor.person).is_active
    admin.act("reactivate", auditor.person)

    assert stored(auditor.person).is_active
    assert auditor.get("/admin/").status_code == 302
    assert api.get("/approvals").status_code == 401
    assert history(auditor.person) == [("admin-1", "Deactivated."), ("admin-1", "Reactivated.")]


def test_selecting_oneself_with_others_deactivates_nobody(admin):
    page = admin.confirm("deactivate", cast.person("a-1"), admin.person)

    assert "Ask another admin" in page.text
    assert not Person.objects.filter(is_active=False).exists()


def test_an_admin_loses_the_role_only_through_another(admin):
    assert "Ask another admin" in admin.edit(admin.person, role="operator").text
    assert stored(admin.person).role == "admin"

    Staff("admin-2", "admin").edit(admin.person, role="operator")
    assert stored(admin.person).role == "operator"


def test_two_admins_cannot_remove_each_other_at_once(admin):
    second = cast.person("admin-2", role="admin")
    people.deactivate(second)

    with pytest.raises(ValidationError, match="admin-1 is the last active admin"):
        people.refuse_lockout(admin.person, by=second)


def test_a_form_opened_before_a_deactivation_does_not_undo_it(admin, reviewer_1):
    page = admin.get(url_of(reviewer_1))
    people.deactivate(reviewer_1)

    admin.submit(page, name="First reviewer")

    assert (stored(reviewer_1).name, stored(reviewer_1).is_active) == ("First reviewer", False)


def test_a_deactivation_during_the_save_itself_stands(admin, reviewer_1, monkeypatch):
    def save_form(self, request, form, change):
        people.deactivate(reviewer_1)
        return form.save(commit=False)

    monkeypatch.setattr(PersonAdmin, "save_form", save_form)
    admin.edit(reviewer_1, name="First reviewer")

    assert (stored(reviewer_1).name, stored(reviewer_1).is_active) == ("First reviewer", False)


def test_an_old_form_does_not_put_a_person_back_in_a_group(admin, reviewer_1):
    page = admin.get(url_of(reviewer_1))
    reviewer_1.groups.clear()

    refused = admin.submit(page, name="First reviewer")

    assert "while this page was open" in refused.text
    assert "while this page was open" in admin.submit(refused).text
    assert not reviewer_1.groups.exists()


def test_a_password_link_is_for_one_active_person(admin, reviewer_1):
    assert "Select one person" in admin.act("make_password_link", reviewer_1, admin.person).text
    people.deactivate(reviewer_1)
    assert "Reactivate reviewer-1 first" in admin.act("make_password_link", reviewer_1).text
    assert history(reviewer_1) == []
