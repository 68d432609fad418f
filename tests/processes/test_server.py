"""What only the real server does: long-polls, body limits and probes."""

import json
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from tests.support import databases
from tests.support.api import refusal
from tests.support.installation import Installation
from tests.support.waiting import until
from waypost.pool import THREADS


def test_long_polls_hold_no_thread_and_all_hear_the_decision(site):
    approval = site.shop.register()
    with ExitStack() as stack:
        polls = [
            stack.enter_context(site.shop.begin_long_poll(approval)) for _ in range(THREADS * 8)
        ]

        decision = site.reviewer.vote(approval).json()["decision"]

        assert all(json.load(poll.getresponse())["decision"] == decision for poll in polls)


def test_a_long_poll_hears_a_deadline(site):
    with site.shop.begin_long_poll(site.shop.register(deadline=0.5)) as poll:
        assert json.load(poll.getresponse())["status"] == "expired"


def test_a_long_poll_that_runs_out_gives_the_pending_approval(site):
    approval = site.shop.register()
    assert site.shop.get(f"/approvals/{approval['id']}?wait=0.2").json() == approval


def test_a_decision_made_before_the_wait_begins_is_received(site):
    site.reviewer.vote(approval := site.shop.register())
    with site.shop.begin_long_poll(approval) as poll:
        assert json.load(poll.getresponse())["status"] == "approved"


def test_a_chunked_body_is_read_and_held_to_the_limit(site):
    def post(*chunks):
        headers = {"Authorization": f"Bearer {site.shop.token}"}
        return requests.post(f"{site.url}/api/v1/approvals", iter(chunks), headers=headers)

    assert post(b'{"key": "chunked", ', b'"title": "In pieces"}').json()["title"] == "In pieces"
    assert refusal(post(*[b" " * 65536] * 80)) == (413, "too_large")


def test_probes_answer_under_any_host_name_and_nothing_else_does(site):
    def status_of(path):
        return requests.get(site.url + path, headers={"Host": "10-0-0-7.pod"}).status_code

    assert [status_of(path) for path in ("/health", "/ready", "/")] == [200, 200, 400]


def test_two_workers_share_the_work(stopped_site, receiver):
    stopped_site.installation.start("--workers", "2")
    approvals = [stopped_site.shop.register(target=receiver.target) for _ in range(20)]
    with ExitStack() as stack:
        polls = [stack.enter_context(stopped_site.shop.begin_long_poll(each)) for each in approvals]
        for approval in approvals:
            stopped_site.reviewer.vote(approval).raise_for_status()
        assert {json.load(poll.getresponse())["status"] for poll in polls} == {"approved"}

    until(lambda: len(receiver.requests) >= 20)
    delivered = [json.loads(request.body)["approval_id"] for request in receiver.requests]
    assert sorted(delivered) == sorted(approval["id"] for approval in approvals)


@pytest.mark.postgres
def test_a_worker_that_dies_during_an_outage_is_logged_and_replaced(tmp_path):
    with Installation(tmp_path, "postgres", {"WAYPOST_FLOWS": "tests.upgrade.flows"}) as server:
        server.start("--workers", "2")
        name = urlsplit(server.environment["DATABASE_URL"]).path.strip("/")
        children = psutil.Process(server.processes["web"].pid).children()
        workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]

        databases.administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        for worker in workers:
            worker.kill()
        until(lambda: "This process waits to start" in server.log("web"), 60)
        databases.administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

        server.wait_until_ready()
        assert f"Child process [{workers[0].pid}] died" in server.log("web")
