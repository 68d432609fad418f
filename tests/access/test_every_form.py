"""Every form is sent twice, as by a double click. It must act once, and answer alike."""

from copy import deepcopy

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import transaction
from django.test import Client
from django.utils import timezone

from approvals.access import grants, people
from approvals.models import Channel, Mailbox, Person, RuleState, SlackAccount, Token
from tests.access.routes import API, ROUTES
from tests.access.test_every_route import address, callers, names  # noqa: F401
from tests.admin.staff import fields_of, list_of
from tests.pages.reading import signed_in
from tests.support import cast
from tests.support.samples import some

NEW_PASSWORD = dict.fromkeys(["password1", "password2"], "another long password")
# Votes count once by their own rule, and so answer a repeat in their own way.
VOTES = {"bulk", "approvals/<hex:id>"}
# An admin is not asked, and so has nothing to take.
OF_A_REVIEWER = {"take"}
# These need a company's provider and a stuck step. They share the path of the other actions.
NOT_SET_UP = {"person.unlink_company_account", "run.retry"}


def everything_stored():
    models = [
        *apps.get_app_config("approvals").get_models(),
        *apps.get_app_config("runs").get_models(),
        admin.models.LogEntry,
    ]
    kept = [model for model in models if model._meta.model_name != "submission"]
    return {model: list(model.objects.order_by("pk").values_list()) for model in kept}


def acts_once(browser, url, form):
    """False if it does not act at all. It leaves the database as it was."""
    twin = Client()
    twin.cookies = deepcopy(browser.cookies)
    with transaction.atomic():
        before = everything_stored()
        first = deepcopy(twin).post(url, form)
        if has_acted := (after := everything_stored()) != before:
            second = twin.post(url, form)
            assert everything_stored() == after, (url, form)
            answers = [
                (each.status_code, each.get("Location"), each.text, str(each.cookies))
                for each in (first, second)
            ]
            assert answers[0] == answers[1], (url, form)
        transaction.set_rollback(True)
    return has_acted


def token_of(browser, page="/settings"):
    return {"csrfmiddlewaretoken": fields_of(browser.get(page))["csrfmiddlewaretoken"]}


@pytest.fixture
def staff(names):  # noqa: F811
    return signed_in(Person.objects.get(username="admin-1"))


def test_every_route_that_changes_something(staff, names):  # noqa: F811
    token = token_of(staff)
    forms = {pattern: route for pattern, route in ROUTES.items() if route.changes}

    for pattern in some(sorted(forms.keys() - API.keys() - VOTES - OF_A_REVIEWER)):
        body = {name: value.format(**names) for name, value in forms[pattern].body.items()}
        assert acts_once(staff, address(pattern, names), token | body), pattern


def test_every_action_in_the_admin(staff, service, receiver):
    grants.set_paused(grants.add_service("paused"), True, "It loops.", by=service.actor)
    Channel.objects.update(url=receiver.origin.replace("http", "json"), is_active=True)
    for recipients in (Channel, Mailbox, SlackAccount):
        recipients.objects.update(failing_since=timezone.now())
    RuleState.objects.create(policy_name="refunds", rule="small", paused_at=timezone.now())
    token, idle = token_of(staff), set()

    def acts_on(record, action):
        form = token | {"action": action, "_selected_action": record.pk}
        with transaction.atomic():
            question = staff.post(list_of(record), form)
            transaction.set_rollback(True)
        if 'name="confirmed"' in question.text:
            form = fields_of(question) | {"reason": "It is mended."}
        return acts_once(staff, list_of(record), form)

    for model, pages in admin.site._registry.items():
        for action in pages.actions:
            if not any(acts_on(record, action) for record in model.objects.all()):
                idle.add(f"{model._meta.model_name}.{action}")

    assert idle == NOT_SET_UP


def test_every_form_of_a_reviewer(names):  # noqa: F811
    person = Person.objects.get(username="reviewer-2")
    browser, page = signed_in(person), f"/approvals/{names['approval']}"
    cast.api_of(person)
    absence = {"delegate": "deputy-1", "first_day": names["next_week"][:10]}
    forms = [
        ("/settings", {"do": "save_preferences", "time_zone": "Asia/Tokyo"}),
        ("/settings", {"do": "add_absence", **absence, "last_day": absence["first_day"]}),
        ("/settings", {"do": "end_absence", "id": person.absences.get().pk}),
        ("/settings", {"do": "add_token", "name": "laptop"}),
        ("/settings", {"do": "revoke_token", "id": Token.objects.get(person=person).pk}),
        (page, {"send": "remark", "remark": "Is this the right order?"}),
        (page, {"send": "hand-over", "hand_to": "reviewer-1", "hand_note": "Yours."}),
        (page, {"claim": "take-over", "comment": "Mine."}),
        ("/take", {}),
        ("/accounts/password/change/", {"oldpassword": cast.PASSWORD, **NEW_PASSWORD}),
    ]

    token = token_of(browser)
    for url, form in forms:
        assert acts_once(browser, url, token | form), form


def test_every_form_of_someone_who_is_signed_out(reviewer_1, settings):
    settings.WAYPOST_SENDS_MAIL = True
    browser = Client()
    token = token_of(browser, "/accounts/login/")
    link = browser.get(people.make_password_link(reviewer_1, by=reviewer_1.actor))
    forms = [
        ("/accounts/login/", {"login": "reviewer-1", "password": cast.PASSWORD}),
        ("/accounts/password/reset/", {"email": reviewer_1.email}),
        (link["Location"], NEW_PASSWORD),
    ]

    for url, form in forms:
        assert acts_once(browser, url, token | form), url
