"""A vote that commits between the reading of an approval and of its votes contradicts nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection

from approvals import clock
from approvals.access import people
from approvals.models import Person
from approvals.notices.announcing import Occasions
from approvals.notices.mail import Mail
from approvals.work.drainer import Drainer
from tests.pages.reading import path, signed_in, submit, words
from tests.support import cast
from waypost.operations.diagnosis import CAUSES

pytestmark = pytest.mark.django_db(transaction=True)

ONE_MORE = [{"stage": 1, "approvals": 1}]
POLICY = {"stages": [cast.stage("group:reviewers", quorum=2)], "bulk_approve": True}


@contextmanager
def overtaken_by(action):
    """Commit `action` on another connection, just before votes are first read with no lock held."""
    state = {"is_locked": False, "results": []}

    def elsewhere():
        try:
            return action()
        finally:
            connection.close()

    def intercept(execute, sql, params, many, context):
        if "approvals_approval JOIN approvals_service" in sql:
            state["is_locked"] = True
            connection.on_commit(lambda: state.update(is_locked=False))
        reads_votes = sql.startswith('SELECT "approvals_vote"')
        if reads_votes and not (state["is_locked"] or state["results"]):
            state["results"].append(thread.submit(elsewhere).result(30))
        return execute(sql, params, many, context)

    with ThreadPoolExecutor(1) as thread, connection.execute_wrapper(intercept):
        yield
    assert [response.status_code for response in state["results"]] == [200]


@pytest.fixture
def other(db):
    return cast.api_of(cast.person("reviewer-2", "reviewers"))


@pytest.fixture
def approval(shop, other):
    return shop.register(key="refund", policy=POLICY)


@pytest.mark.parametrize("way", ["read", "list", "repeat", "comment"])
def test_the_api_never_shows_a_pending_approval_that_needs_nothing(
    shop, reviewer, other, approval, way
):
    reviewer.vote(approval)
    ways = {
        "read": lambda: shop.read(approval),
        "list": lambda: shop.get("/approvals").json()["results"][0],
        "repeat": lambda: shop.try_register(key="refund", policy=POLICY).json(),
        "comment": lambda: reviewer.post(f"{path(approval)}/comments", {"comment": "Hi"}).json(),
    }

    with overtaken_by(lambda: other.vote(approval)):
        shown = ways[way]()

    assert (shown["status"], shown["still_needed"], len(shown["votes"])) == ("pending", ONE_MORE, 1)


@pytest.mark.parametrize("way", ["page", "poll", "inbox", "refusal", "comment"])
def test_a_page_shows_the_approval_as_it_was(reviewer_1, reviewer, other, approval, way):
    reviewer.vote(approval)
    tab, decided = signed_in(reviewer_1), f"?decided={approval['id']}"
    ways = {
        "page": lambda: tab.get(path(approval) + decided),
        "poll": lambda: tab.get(f"{path(approval)}/live{decided}"),
        "inbox": lambda: tab.get(f"/{decided}"),
        "refusal": lambda: submit(tab, approval, "reject", query=decided),
        "comment": lambda: tab.post(path(approval) + decided, {"send": "remark", "remark": ""}),
    }

    with overtaken_by(lambda: other.vote(approval)):
        page = ways[way]()

    assert "It needs 1 more approval" in words(page)


def test_two_reviewers_may_approve_the_same_in_bulk(reviewer_1, other, approval):
    form = {"verdict": "approve", "item": f"{approval['id']} {approval['draft_hash']}"}
    tab = signed_in(reviewer_1)

    with overtaken_by(lambda: other.vote(approval)):
        page = tab.post("/bulk", form, follow=True)

    assert "It needs 1 more approval" in words(page)


def test_the_stuck_page_counts_the_votes_that_the_approval_had(reviewer, approval, other):
    people.deactivate(Person.objects.get(username="reviewer-2"))

    with overtaken_by(lambda: reviewer.vote(approval)):
        [finding] = CAUSES["too_few_reviewers"].find(clock.now())

    assert "needs 2 more approvals" in finding.detail


def test_mail_predicts_from_the_votes_that_the_approval_had(
    shop, reviewer, other, named_policy, service, settings, mailoutbox, time_machine
):
    settings.WAYPOST_SENDS_MAIL = True
    stages = [cast.stage("user:reviewer-1"), cast.stage("user:reviewer-2")]
    named_policy("default", {"stages": stages, "on_deadline": "approve"})
    service.grants.create(kind="policy", value="default")
    approval = shop.register()
    Drainer(Occasions()).drain()
    time_machine.move_to(clock.now() + timedelta(minutes=1))

    with overtaken_by(lambda: reviewer.vote(approval) and other.vote(approval)):
        Drainer(Mail()).drain()

    assert "approved automatically" not in mailoutbox[0].body
    assert "expires" in mailoutbox[0].body
