"""When silence approves. A `Recorder` stands for a server process, and the clock is the test's."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
from django.db import OperationalError, connection
from django.test import Client

from approvals.models import Ballast, FailedVote, GrantKind, Heartbeat, Uptime
from approvals.uptime import disk, failed_votes
from approvals.uptime.spans import Recorder
from tests.support.api import refusal
from tests.support.cast import api_of, person, policy, stage

START = datetime(2030, 1, 1, tzinfo=UTC)
DEADLINE = 400
GAP, FAILED = "could not take votes", "a vote that Waypost failed to record"


@pytest.fixture
def at(time_machine):
    def move(second):
        time_machine.move_to(START + timedelta(seconds=second), tick=False)

    move(0)
    return move


@pytest.fixture
def serve(at):
    def beat(first, last, *servers):
        servers = servers or [Recorder()]
        for second in [*range(first, last, 5), last]:
            at(second)
            for server in servers:
                server.beat()

    return beat


@pytest.fixture
def register(at, shop, service, named_policy):
    service.grants.create(kind=GrantKind.POLICY, value="quiet")

    def register(deadline=DEADLINE, **rules):
        rules = policy(deadline=deadline, on_deadline="approve", bulk_approve=True) | rules
        named_policy("quiet", rules)
        return shop.register(policy="quiet")

    return register


@pytest.fixture
def approval(register):
    return register()


@pytest.fixture
def verdict(shop, drain):
    """The status once the timers have run, or the reason why it expired."""

    def judge(approval):
        # The workers have been up all along.
        Heartbeat.objects.all().delete()
        drain()
        seen = shop.read(approval)
        return seen["decision"]["comment"] if seen["status"] == "expired" else seen["status"]

    return judge


@contextmanager
def failing(*words):
    """The database fails each statement that has all these words, or every statement."""

    def fail(execute, sql, *rest):
        if all(word in sql for word in words):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    with connection.execute_wrapper(fail):
        yield


@contextmanager
def another_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(failed_votes, "_unstored", {})
        patch.setattr(failed_votes, "_under_way", [])
        yield


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        pytest.param([(0, 401)], "approved", id="no gap"),
        pytest.param([(0, 200), (215, 401)], "approved", id="15 seconds"),
        pytest.param([(0, 200), (216, 401)], "16 seconds", id="16 seconds"),
        pytest.param([(0, 105), (125, 401)], "20 seconds", id="early, then recovered"),
        pytest.param([(0, 10), (110, 401)], "approved", id="mostly before the five minutes"),
        pytest.param([(0, 200), (210, 300), (310, 401)], "20 seconds", id="two short gaps"),
        pytest.param([(0, 395), (430, 431)], "35 seconds", id="across the deadline"),
        pytest.param([(0, 401), (460, 461)], "approved", id="after the deadline"),
        pytest.param([(380, 401)], "approved", id="an older version served until then"),
    ],
)
def test_over_15_seconds_without_a_server_approve_nothing(
    approval, serve, verdict, spans, expected
):
    server = Recorder()
    for first, last in spans:
        serve(first, last, server)
    assert expected in verdict(approval)


def test_workers_alone_approve_nothing(approval, serve, at, verdict):
    serve(0, 395)
    at(401)
    assert verdict(approval) == "pending"
    at(411)
    assert GAP in verdict(approval)


def test_a_gap_before_the_approval_existed_does_not_count(register, serve, verdict):
    serve(0, 10, server := Recorder())
    serve(100, 100, server)
    approval = register(deadline=30)
    serve(100, 130, server)
    assert verdict(approval) == "approved"


def test_a_rolling_deploy_neither_expires_nor_delays_it(approval, serve, verdict):
    old, new = Recorder(), Recorder()
    serve(0, 390, old)
    serve(392, 398, old, new)
    old.leave()
    serve(400, 400, new)
    assert verdict(approval) == "approved"


@pytest.mark.parametrize(("stopped_at", "expected"), [(375, "approved"), (300, GAP)])
def test_an_upgrade_counts_the_time_since_the_older_version_stopped(
    approval, serve, at, drain, verdict, stopped_at, expected
):
    at(stopped_at)
    drain()
    serve(380, 400)
    assert expected in verdict(approval)


def test_a_killed_server_is_waited_for_only_briefly(approval, serve, verdict):
    killed, other = Recorder(), Recorder()
    serve(0, 398, killed, other)
    serve(400, 410, other)
    assert verdict(approval) == "pending"
    serve(412, 414, other)
    assert verdict(approval) == "approved"


def test_a_clock_that_jumps_over_the_deadline_approves_nothing(approval, serve, verdict):
    serve(0, 300, server := Recorder())
    serve(420, 422, server)
    assert GAP in verdict(approval)


def test_a_clock_that_was_ahead_vouches_for_no_later_time(approval, serve, verdict):
    serve(0, 10, server := Recorder())
    serve(90, 410, server)
    serve(20, 350, server)
    serve(400, 402, server)
    assert "50 seconds" in verdict(approval)


def test_old_spans_are_dropped_but_a_long_outage_is_not_forgotten(register, serve, at, verdict):
    for start in (0, 100, 200):
        serve(start, start)
    at(9000)
    approval = register(deadline=60)
    serve(9050, 9060)
    assert Uptime.objects.count() == 2
    assert "50 seconds" in verdict(approval)


@pytest.mark.django_db(transaction=True)
def test_a_disk_that_takes_only_small_updates_stops_the_heartbeat(approval, serve, verdict):
    serve(0, 300, server := Recorder())
    disk.doubt()
    for second in range(305, 330, 5):
        with failing("INSERT"), pytest.raises(OperationalError):
            serve(second, second, server)
    serve(330, 400, server)
    assert GAP in verdict(approval)
    assert not Ballast.objects.exists()


def test_a_heartbeat_is_one_statement(db, serve, django_assert_num_queries):
    serve(0, 0, server := Recorder())
    with django_assert_num_queries(1):
        serve(2, 2, server)


def by_api(approval, reviewer_1):
    api = api_of(reviewer_1)
    return lambda: api.vote(approval, "reject")


def posting(path, form, reviewer_1):
    client = Client(raise_request_exception=False)
    client.force_login(reviewer_1)
    return lambda: client.post(path, form)


def by_page(approval, reviewer_1, **more):
    form = {"action": "reject", "draft_hash": approval["draft_hash"], **more}
    return posting(f"/approvals/{approval['id']}", form, reviewer_1)


def in_bulk(approval, reviewer_1):
    items = ["", "no id", f"{approval['id']} {approval['draft_hash']}"]
    return posting("/bulk", {"verdict": "reject", "item": items}, reviewer_1)


@pytest.mark.parametrize("way", [by_api, by_page, in_bulk])
def test_a_vote_that_failed_before_its_sender_was_known_expires_only_that_approval(
    register, reviewer_1, at, verdict, way
):
    approval, other = register(), register()
    reject = way(approval, reviewer_1)
    with failing():
        assert reject().status_code >= 500
    at(DEADLINE)
    assert FAILED in verdict(approval)
    at(DEADLINE + 1)
    assert verdict(other) == "approved"


@pytest.mark.parametrize("button", [{"send": "comment"}, {"claim": "claim"}, {"claim": "renew"}])
def test_neither_a_refused_vote_nor_a_failed_comment_or_claim_counts(
    approval, reviewer, reviewer_1, at, verdict, button
):
    press = by_page(approval, reviewer_1, **button)
    with failing():
        assert press().status_code >= 500
    assert reviewer.vote(approval, draft_hash="another").status_code == 409
    at(DEADLINE)
    assert verdict(approval) == "approved"


def test_another_process_hears_of_a_failed_rejection_whatever_was_voted_since(
    register, reviewer, at, verdict
):
    second = api_of(person("reviewer-2", "reviewers"))
    approval = register(stages=[stage("group:reviewers", quorum=2)])
    with failing():
        reviewer.vote(approval, "reject")
    assert second.vote(approval).status_code == 200
    at(DEADLINE)
    with another_process():
        assert FAILED in verdict(approval)


@pytest.mark.django_db(transaction=True)
def test_the_verdict_waits_for_a_server_that_cannot_store_its_failed_vote(
    approval, serve, at, verdict
):
    troubled, other = Recorder(), Recorder()
    serve(0, 300, troubled, other)
    failed_votes.note([UUID(approval["id"])])
    for second in range(305, 430, 5):
        with another_process():
            serve(second, second, other)
        with failing("INSERT", "failedvote"), pytest.raises(OperationalError):
            troubled.report()
    with another_process():
        assert verdict(approval) == "pending"
    serve(430, 430, troubled)
    with another_process():
        assert FAILED in verdict(approval)


def test_a_server_is_not_given_up_for_an_outage_that_all_shared(approval, serve, verdict):
    slow, quick = Recorder(), Recorder()
    serve(0, 399, slow, quick)
    serve(400, 400, quick)
    serve(500, 502, quick)
    assert verdict(approval) == "pending"


@pytest.mark.parametrize(("arrived_at", "expected"), [(399, FAILED), (400, "approved")])
def test_a_late_vote_loses_and_expires_it_only_if_it_had_arrived_in_time(
    approval, reviewer, serve, at, verdict, arrived_at, expected
):
    serve(0, 398, server := Recorder())
    at(arrived_at)

    def wait_a_second(execute, *statement):
        at(arrived_at + 1)
        return execute(*statement)

    with connection.execute_wrapper(wait_a_second):
        assert refusal(reviewer.vote(approval, "reject")) == (409, "already_ended")
    serve(402, 402, server)
    assert expected in verdict(approval)


def test_more_failures_than_can_be_remembered_expire_all_that_was_pending(
    register, at, verdict, monkeypatch
):
    monkeypatch.setattr(failed_votes, "MOST_REMEMBERED", 3)
    earlier = register()
    failed_votes.note(uuid4() for _ in range(50))
    assert len(failed_votes._unstored) == 4
    failed_votes.store()
    at(1)
    later = register()
    at(DEADLINE + 1)
    assert FAILED in verdict(earlier)
    assert verdict(later) == "approved"


def test_failed_votes_are_kept_only_for_pending_approvals(register, shop):
    ended, pending = register(), register()
    failed_votes.note([UUID(ended["id"])])
    failed_votes.store()
    shop.cancel(ended)
    failed_votes.note([UUID(pending["id"]), uuid4()])
    failed_votes.store()
    assert [row.approval_id.hex for row in FailedVote.objects.all()] == [pending["id"]]
