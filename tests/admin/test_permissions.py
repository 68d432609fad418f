import re
from datetime import timedelta

import pytest
from django.contrib.admin import site
from django.contrib.admin.models import LogEntry

from approvals import clock
from approvals.models import (
    Approval,
    Channel,
    Delegation,
    Delivery,
    Group,
    Mailbox,
    NamedPolicy,
    Person,
    Service,
    SlackAccount,
    Token,
)
from runs.engine import catalog, starting
from runs.models import EndpointTally, Run
from tests.admin.staff import Staff, list_of, url_of
from tests.support import cast
from waypost.flow import Flow, Signal

READ_ONLY = [Approval, Delivery, Mailbox, SlackAccount, Token, Run, EndpointTally]
FOR_ADMINS = [NamedPolicy, Group, Person, Service, Delegation]
MODELS = [*READ_ONLY, *FOR_ADMINS, Channel]


@pytest.fixture
def dead(dead, service, reviewer_1):
    """With a run and an endpoint, so that there is one of every record."""
    catalog.install([Flow("order", [Signal("go")])])
    service.grants.create(kind="flow", value="order")
    starting.start(service, {"flow": "order", "key": "k"})
    catalog.install([])
    EndpointTally.objects.create(endpoint="draft")
    now, deputy = clock.now(), cast.person("deputy-1")
    reviewer_1.absences.create(delegate=deputy, starts_at=now, ends_at=now + timedelta(days=1))
    Mailbox.objects.create(person=reviewer_1)
    SlackAccount.objects.create(person=reviewer_1, user_id="U0123ABCD")
    Channel.objects.create(group=reviewer_1.groups.get(), url="not a URL", label="JSON")
    return dead


def everything():
    return [list(model.objects.order_by("pk").values()) for model in MODELS]


def pages_of(model):
    record = model.objects.first()
    return [list_of(model), url_of(record), url_of(record, "history")]


def test_the_admin_holds_only_waypost_s_own_records():
    assert set(site._registry) == set(MODELS)


@pytest.mark.parametrize("role", ["admin", "operator", "auditor"])
def test_every_role_reads_every_page_and_none_needs_inline_script_or_style(dead, role):
    staff = Staff(f"{role}-1", role)

    for url in ["/admin/", *(url for model in MODELS for url in pages_of(model))]:
        page = staff.get(url)
        assert page.status_code == 200, url
        assert "· Waypost</title>" in page.text
        assert "script-src 'self'" in page.headers["Content-Security-Policy"]
        assert not re.search(r"<style|<script(?![^>]*\ssrc=)|\s(style|on[a-z]+)=", page.text), url


def test_a_reviewer_without_a_role_reads_nothing(client, dead, reviewer_1):
    client.force_login(reviewer_1)

    assert {client.get(url).status_code for model in MODELS for url in pages_of(model)} == {302}


@pytest.mark.parametrize(
    ("role", "models"),
    [("admin", READ_ONLY), ("operator", [*READ_ONLY, *FOR_ADMINS]), ("auditor", MODELS)],
)
def test_what_a_role_may_not_add_or_change_is_refused(dead, role, models):
    staff = Staff(f"{role}-1", role)
    fields = {"name": "x", "status": "approved", "role": "admin"}

    for model in models:
        record = model.objects.first()
        assert staff.post(f"{list_of(model)}add/", fields).status_code == 403
        assert staff.post(url_of(record), fields).status_code == 403
        assert staff.post(url_of(record), {**fields, "_saveasnew": "1"}).status_code == 403


def test_not_even_an_admin_deletes_anything(admin, dead):
    before = everything()

    for model in MODELS:
        record = model.objects.first()
        assert admin.post(url_of(record, "delete"), {"post": "yes"}).status_code == 403
        admin.act("delete_selected", record, post="yes")

    assert everything() == before


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("operator", ["retry", "cancel", "send_test", "pause", "resume", "cancel_pending"]),
        ("auditor", []),
    ],
)
def test_operators_only_retry_cancel_pause_and_test_and_auditors_do_nothing(dead, role, allowed):
    staff = Staff(f"{role}-1", role)
    before = everything()

    for model, model_admin in site._registry.items():
        for action in set(model_admin.actions) - set(allowed):
            page = staff.act(action, model.objects.first(), confirmed="yes")
            assert "cl" in page.context, action

    assert everything() == before
    assert not LogEntry.objects.exists()


def test_an_approval_offers_an_admin_no_action(admin, shop):
    shop.register()

    assert admin.get(list_of(Approval)).context["action_form"] is None
    assert admin.get(url_of(Approval.objects.get())).context["record_actions"] == []


@pytest.mark.parametrize(
    ("model", "lookup"),
    [(Person, "password__startswith"), (Service, "webhook_secret__gt"), (Token, "digest__exact")],
)
def test_a_secret_cannot_be_guessed_through_a_filter(auditor, model, lookup):
    assert auditor.get(list_of(model), {lookup: "a"}).status_code == 400
