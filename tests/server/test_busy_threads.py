"""A server whose request threads are all held."""

import asyncio
from datetime import timedelta

import pytest
import requests

from approvals.models import Approval, FailedVote, Uptime
from approvals.uptime import failed_votes
from tests.support.api import refusal
from tests.support.waiting import until
from waypost import heartbeat, pool


@pytest.fixture
def server(serve, shop, reviewer, monkeypatch):
    server = serve()
    shop.base_url = reviewer.base_url = server.url
    return server


@pytest.fixture
def hold_threads(server, monkeypatch):
    def hold():
        monkeypatch.setattr(pool, "WAIT_SECONDS", 0.1)
        return server.hold_threads()

    return hold


def test_it_is_alive_but_not_ready(server, hold_threads, caplog):
    hold_threads()
    assert requests.get(f"{server.url}/health", timeout=5).json() == {"status": "ok"}
    assert refusal(requests.get(f"{server.url}/ready", timeout=5)) == (503, "unavailable")
    assert "no request thread came free" in caplog.text


def test_a_vote_that_was_told_503_never_runs_and_is_remembered(
    server, shop, reviewer, hold_threads, monkeypatch
):
    approval = shop.register()
    release = hold_threads()

    refused = reviewer.vote(approval, "reject")
    release()
    # Every thread has been through the queue once all can be held again.
    server.hold_threads()

    assert (refusal(refused), refused.headers["Retry-After"]) == ((503, "unavailable"), "5")
    assert Approval.objects.get().is_pending
    assert failed_votes.among([Approval.objects.get()])


def test_a_reviewer_gets_a_page_with_the_comment_that_they_typed(server, shop, hold_threads):
    approval = shop.register()
    hold_threads()
    form = {"action": "reject", "comment": "Wrong <order>"}

    page = requests.post(f"{server.url}/approvals/{approval['id']}", form)

    assert (page.status_code, "Wrong &lt;order&gt;" in page.text) == (503, True)
    assert failed_votes.among([Approval.objects.get()])


def test_the_heartbeat_stops_but_failed_votes_are_still_reported(
    server, shop, reviewer, hold_threads, monkeypatch
):
    monkeypatch.setattr(heartbeat, "INTERVAL", timedelta(seconds=0.05))
    approval = shop.register()

    def span():
        return Uptime.objects.latest("since")

    def while_it_beats():
        release = hold_threads()
        monkeypatch.setattr(heartbeat, "LONGEST_PAUSE", timedelta(seconds=0.05))
        last_beat = span().until
        reviewer.vote(approval, "reject")
        failed = until(FailedVote.objects.first)
        until(lambda: span().reported_until > failed.arrived_at)
        assert span().until == last_beat
        release()
        until(lambda: span().until > last_beat)

    async def live():
        beating = heartbeat.Heartbeat(server.application._pool)
        await beating.start()
        try:
            await asyncio.to_thread(while_it_beats)
        finally:
            await beating.stop()

    asyncio.run(live())
    assert span().reported_until is None
