import re
from datetime import timedelta
from urllib.parse import urljoin, urlsplit

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver, reverse
from google.adk.agents import LlmAgent

from approvals import clock
from approvals.access import grants, people, tokens
from approvals.audit import sealer
from approvals.models import Channel, Delivery, Mailbox, SlackAccount
from runs.api import views as run_views
from runs.engine import catalog
from runs.engine.turns import taking_turn
from runs.models import EndpointTally, StoredCheckpoint
from runs.planner import events
from tests.access.routes import EVERYONE, ROLES, ROUTES, filled
from tests.support import cast
from tests.support.files import photo
from tests.support.rules import Refunds, small
from tests.support.samples import some
from tests.support.storage import make_previews
from waypost.flow import Endpoint, Flow, Signal
from waypost.operations.erasure import Selection, preview
from waypost.operations.erasure.page import fingerprint_of

# A visit may begin or end a sign-in, count towards a rate limit, and test whether the disk is full.
_WRITE = re.compile(
    r"(WITH \w+ AS \()?(INSERT|UPDATE|DELETE)\b"
    r'(?!.*"(django_session|waypost_cache|approvals_ballast)")',
    re.DOTALL,
)


def patterns(routes, prefix=""):
    for route in routes:
        if hasattr(route, "url_patterns"):
            yield from patterns(route.url_patterns, f"{prefix}{route.pattern}")
        else:
            yield f"{prefix}{route.pattern}"


def with_token(holder):
    return {"Authorization": f"Bearer {tokens.issue(holder).secret}"}


def with_cookie(person):
    browser = Client()
    browser.force_login(person)
    return {"Cookie": f"sessionid={browser.session.session_key}"}


@pytest.fixture
def callers(service, reviewer_1):
    """The headers that each kind of caller sends."""
    humans = {
        "reviewer": reviewer_1,
        "requester": cast.person("requester-1", "reviewers"),
        "stranger": cast.person("stranger-1", "strangers"),
        "leaver": cast.person("leaver-1", "reviewers", role="admin"),
        **{role: cast.person(f"{role}-1", role=role) for role in ROLES},
    }
    retired = grants.add_service("retired", [])
    callers = {
        "nobody": {},
        "owner": with_token(service),
        "another service": with_token(grants.add_service("another", [])),
        "retired service": with_token(retired),
        **{kind: with_cookie(person) for kind, person in humans.items()},
        **{f"{kind}'s token": with_token(person) for kind, person in humans.items()},
    }
    people.deactivate(humans["leaver"])
    retired.is_active = False
    retired.save()
    assert set(callers) == EVERYONE
    return callers


@pytest.fixture
def names(callers, shop, service, reviewer, reviewer_1, receiver, settings, tmp_path, monkeypatch):
    """One of every record, and the values that stand for them in the table."""
    settings.MEDIA_ROOT = tmp_path
    # No worker runs here, so a step call has nothing to wait for.
    monkeypatch.setattr(run_views.long_polls, "hold", lambda *_: True)
    catalog.install([Flow("order", [Signal("go")]), Endpoint("draft", LlmAgent(name="writer"))])
    service.grants.create(kind="flow", value="order")
    service.grants.create(kind="endpoint", value="draft")
    EndpointTally.objects.create(endpoint="draft")
    run = shop.post("/runs", {"flow": "order", "key": "k"}).json()
    failed = shop.post("/runs", {"flow": "order", "key": "failed"}).json()
    with taking_turn(failed["id"]) as turn:
        events.timer_fired(turn, turn.ledger.get("go"))
    default_storage.save(f"{run['id']}/report", ContentFile(b"report"))
    now, away, deputy = clock.now(), cast.person("reviewer-2", "reviewers"), cast.person("deputy-1")
    away.absences.create(delegate=deputy, starts_at=now, ends_at=now + timedelta(days=1))
    ended = shop.register(target=receiver.target)
    reviewer.vote(ended)
    Delivery.objects.update(status="dead", due_at=None, last_error="HTTP 410")
    Mailbox.objects.create(person=reviewer_1)
    SlackAccount.objects.create(person=reviewer_1, user_id="U0123ABCD")
    channel = Channel.objects.create(group=reviewer_1.groups.get(), is_active=False)
    policy = cast.policy(bulk_approve=True, claim_for="10m")
    approval = shop.register_with({"a.jpg": photo()}, requested_by="requester-1", policy=policy)
    make_previews()
    refunds = Refunds(service)
    refunds.save(small(sample="100%"))
    shop.cancel(shop.register(subjects=["customer:4711"]))
    names = {
        "previewed": fingerprint_of(preview(Selection("customer:4711"))),
        "sampled": refunds.register(requested_by="requester-1")["id"],
        "approval": approval["id"],
        "draft_hash": approval["draft_hash"],
        "file": approval["attachments"][0]["id"],
        "ended": ended["id"],
        "gave_up": Delivery.objects.get(pk=ended["id"]).started_at.timestamp(),
        "run": run["id"],
        "step": StoredCheckpoint.objects.get(run=run["id"]).pk,
        "failed": failed["id"],
        "reviewer": reviewer_1.pk,
        "group": channel.group_id,
        "deputy": deputy.pk,
        "next_week": f"{now + timedelta(days=7):%Y-%m-%d %H:%M}",
    }
    # Otherwise a request for evidence would do the sealer's work, which is a write.
    sealer.catch_up()
    yield names
    catalog.install([])


def address(pattern, names):
    url = ROUTES[pattern].url or pattern
    url = url.replace("runs/<hex:id>", "runs/{run}").replace("<hex:id>", "{approval}")
    if "<path:object_id>" in url:
        record = apps.get_model(*url.split("/")[1:3]).objects.first()
        url = url.replace("<path:object_id>", str(record.pk))
    return "/" + url.format(**names)


def visit(client, method, url, headers, body=None):
    """Whether the caller got a page or an answer, and whether anything was written."""
    client.cookies.clear()
    writes = []

    def note(execute, sql, *rest):
        if _WRITE.match(sql):
            writes.append(sql)
        return execute(sql, *rest)

    is_json = body and url.startswith(("/api/", "/steps/"))
    options = {"content_type": "application/json"} if is_json else {}
    with transaction.atomic(), connection.execute_wrapper(note):
        response = getattr(client, method)(url, body, headers=headers, **options)
        # The sign-in page, and whatever a POST leads to, are visited under their own entries.
        while method == "get" and response.status_code in (301, 302):
            onward = response["Location"]
            if urlsplit(onward).path == reverse("account_login"):
                break
            response = client.get(urljoin(url, onward), headers=headers)
        transaction.set_rollback(True)
    assert response.status_code < 500, (url, response.content)
    return response.status_code < 300, bool(writes)


def test_every_route_has_an_entry():
    assert set(patterns(get_resolver().url_patterns)) == set(ROUTES)


def test_every_route_lets_in_only_the_callers_that_its_entry_names(client, callers, names):
    wrong = []
    for pattern, route in some(ROUTES.items()):
        url = address(pattern, names)
        body = filled(route.body, names)
        got = {who: visit(client, "get", url, callers[who]) for who in callers}
        posted = {who: visit(client, "post", url, callers[who], body) for who in callers}
        differences = {
            "read": route.reads ^ {caller for caller, (read, _) in got.items() if read},
            "changed by GET": {caller for caller, (_, wrote) in got.items() if wrote},
            "changed": route.changes ^ {caller for caller, (_, wrote) in posted.items() if wrote},
        }
        wrong += [f"/{pattern}, {what}: {sorted(who)}" for what, who in differences.items() if who]

    assert not wrong, "\n".join(wrong)
