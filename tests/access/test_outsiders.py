"""Someone who was not asked learns nothing of an approval, from any page, route or message."""

import re
from collections import defaultdict
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.test import Client

from approvals import clock
from approvals.access import delegating, grants, people, tokens
from approvals.lifecycle.timers import Timers
from approvals.models import Channel, Group, Person, Service
from approvals.models.events import SYSTEM
from approvals.notices.announcing import Occasions
from approvals.notices.chat import Chat
from approvals.notices.mail import Mail
from approvals.work.drainer import Drainer
from tests.access.routes import ROUTES, filled
from tests.pages.reading import signed_in, words
from tests.support import cast

MARK = re.compile(r"marked(\w+)")
STAGES = [cast.stage("group:reviewers", "user:cfo@example.com"), cast.stage("group:finance")]
POLICY = {"stages": STAGES, "remind_every": "1h", "bulk_approve": True}
# What a page or a list can be told to look for.
QUERIES = [
    "tab=all",
    "tab=all&policy=contracts",
    "tab=decided",
    "tab=all&q=marked",
    "decided={approval}",
]
API_QUERIES = ["cursor={approval}", "run={of_run}"]
OF_RUN = "markedrun"


def register_marked(shop):
    return shop.register(
        key=f"markedkey-{uuid4().hex}",
        run=OF_RUN,
        title="markedtitle",
        context="markedcontext",
        draft="markeddraft",
        metadata={"note": "markedmetadata"},
        requested_by="markedrequester",
        revisable=True,
        policy="contracts",
    )


def send():
    for queue in (Timers(), Occasions(), Mail(), Chat()):
        Drainer(queue).drain()


@pytest.fixture
def story(
    shop, service, reviewer, reviewer_1, named_policy, receiver, settings, mailoutbox, time_machine
):
    """Two marked approvals, a revision without marks, and the people who may not read the two."""
    settings.WAYPOST_SENDS_MAIL = True
    cfo, leaver = (
        people.add_person("cfo-1", "cfo@example.com"),
        cast.person("leaver-1", "reviewers"),
    )
    outsiders = [cast.person("stranger-1", "strangers"), cast.person("finance-1", "finance")]
    outsiders.append(deputy := cast.person("deputy-1"))
    tomorrow = clock.now() + timedelta(days=1)
    delegating.delegate(reviewer_1, deputy, tomorrow, tomorrow + timedelta(days=1))
    # The owner of another policy, and the stand-in of the owner of the marked ones.
    outsiders += [cast.person("owner-2"), stand_in := cast.person("deputy-2")]
    cast.away(cast.person("owner-1"), stand_in)
    for name, owner in (("contracts", "user:owner-1"), ("payouts", "user:owner-2")):
        named_policy(name, POLICY | {"owners": [owner]})
        service.grants.create(kind="policy", value=name)
    url = receiver.origin.replace("http", "json")
    Channel.objects.create(group=Group.objects.get(name="finance"), url=url, label="json")
    shop.register(policy=cast.policy("group:strangers"))
    shop.cancel(shop.register(policy="payouts"))

    ended, pending = register_marked(shop), register_marked(shop)
    # Before the mail goes, as the checks at that time must notice.
    leaver.groups.clear()
    cfo.email = "cfo-1@example.com"
    people.save_details(cfo, ["email"], by=SYSTEM)
    outsiders += [leaver, people.add_person("cfo-2", "cfo@example.com")]
    for approval in (ended, pending):
        path = f"/approvals/{approval['id']}"
        reviewer.post(f"{path}/reassign", {"to": "cfo-1", "comment": "markedmessage"})
        reviewer.post(f"{path}/comments", {"comment": "markedcomment"})
    send()
    reviewer.vote(ended, "request_changes", comment="markedverdict")
    revision = shop.register(draft="Without the details", policy="contracts", revises=ended["id"])
    send()
    reviewer.vote(revision)
    send()
    time_machine.move_to(clock.now() + timedelta(minutes=61))
    send()
    return [ended, pending], revision, outsiders


def headers_of(caller):
    headers = {"Authorization": f"Bearer {tokens.issue(caller).secret}"}
    if not isinstance(caller, Service):
        headers["Cookie"] = f"sessionid={signed_in(caller).session.session_key}"
    return headers


def requests(everywhere):
    """Each as a method, an address and a body, with a place for the approval's id."""
    for pattern, route in ROUTES.items():
        if not everywhere and pattern.lstrip("^").startswith(("admin/", "accounts/")):
            continue
        url = "/" + (route.url or pattern).replace("{ended}", "{approval}")
        url = re.sub(r"<(hex:id|path:object_id)>", "{approval}", url)
        yield "get", url, {}
        if route.changes:
            yield "post", url, route.body
    for url in ("/", "/live", "/approvals/{revision}", "/approvals/{revision}/live"):
        yield from (("get", f"{url}?{query}", {}) for query in ["", *QUERIES])
    yield from (("get", f"/api/v1/approvals?{query}", {}) for query in API_QUERIES)
    yield "get", "/api/v1/approvals/{revision}", {}
    yield "get", "/api/v1/approvals/{revision}/events", {}
    yield "post", "/api/v1/approvals", {"key": "new", "title": "New", "revises": "{approval}"}
    yield "post", "/approvals/{approval}", {"send": "remark", "remark": "Hello"}
    yield "post", "/approvals/{approval}", {"send": "hand-over", "hand_to": "reviewer-1"}


def answer(client, headers, request, **values):
    """Its status and text. Whatever it wrote is undone."""
    method, url, body = request
    names = defaultdict(lambda: "1", of_run=OF_RUN, **values)
    body = filled(body, names)
    is_json = method == "post" and url.startswith(("/api/", "/steps/"))
    options = {"content_type": "application/json"} if is_json else {}
    client.cookies.clear()
    with transaction.atomic():
        send = getattr(client, method)
        response = send(url.format_map(names), body or None, headers=headers, **options)
        transaction.set_rollback(True)
    assert response.status_code < 500, url
    return response.status_code, response.getvalue().decode()


def walk(caller, hidden, revision, *, everywhere=False):
    """The marks that the caller finds, and the requests that tell a hidden id from an unknown."""
    client, headers, found, telling = Client(), headers_of(caller), defaultdict(set), []
    ids = [*(each["id"] for each in hidden), uuid4().hex]
    given = {"revision": revision["id"], "draft_hash": hidden[0]["draft_hash"]}
    for request in requests(everywhere):
        # Without a role, the admin sends everyone away before it reads an id.
        is_about_one = "{approval}" in str(request) and not request[1].startswith("/admin/")
        answers = set()
        for id in ids if is_about_one else ids[:1]:
            status, text = answer(client, headers, request, approval=id, **given)
            for mark in MARK.findall(text):
                found[mark].add(request[1])
            answers.add((status, words(text).replace(id, "ID")))
        if len(answers) > 1:
            telling.append(request)
    return dict(found), telling


def test_nothing_of_an_approval_reaches_anyone_who_was_not_asked_in_it(
    story, reviewer_1, mailoutbox, receiver
):
    hidden, revision, outsiders = story

    for caller in [*outsiders, grants.add_service("another", [])]:
        # The admin and the sign-in pages are the same for everyone without a role.
        is_first = caller == outsiders[0]
        assert walk(caller, hidden, revision, everywhere=is_first) == ({}, []), caller

    mailed = defaultdict(set)
    for mail in mailoutbox:
        mailed[mail.to[0]].update(MARK.findall(f"{mail.subject} {mail.body} {mail.alternatives}"))
    assert {each.email: mailed[each.email] for each in outsiders if mailed[each.email]} == {}
    assert [MARK.findall(each.body.decode()) for each in receiver.requests] == [[], []]

    # The same searches do find the marks for those who were asked.
    said = {"title", "requester", "message", "comment", "verdict"}
    assert mailed["cfo-1@example.com"] == said
    found, telling = walk(reviewer_1, hidden, revision)
    assert set(found) >= {*said, "context", "draft", "key", "run", "metadata"}
    assert "/approvals/{revision}?" in found["verdict"]
    assert telling


def test_an_owner_finds_what_a_reviewer_does_and_is_mailed_nothing(story, reviewer_1, mailoutbox):
    hidden, revision, _ = story
    owner = Person.objects.get(username="owner-1")

    found, _ = walk(owner, hidden, revision)

    assert set(found) == set(walk(reviewer_1, hidden, revision)[0])
    assert "/approvals/{revision}?" in found["verdict"]
    assert not [mail for mail in mailoutbox if owner.email in mail.to]
