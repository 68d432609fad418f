"""Real processes, killed at the worst moments."""

import json
import signal

import pytest

from tests.support.cast import policy
from tests.support.installation import free_port
from tests.support.peers import Gate
from tests.support.waiting import until


def delivery_once(site, approval, status):
    until(lambda: site.shop.read(approval)["delivery"]["status"] == status)
    return site.shop.read(approval)["delivery"]


def test_a_decision_survives_sigkill_before_its_send(stopped_site, google):
    site, callback, gate = stopped_site, google.create_callback(), Gate()
    google.token_faults.append(gate.before)
    site.installation.start()
    approval = site.shop.register(target={"type": "cloud_workflows", "url": callback.url})
    decision = site.reviewer.vote(approval).json()["decision"]
    assert gate.reached.wait(30)

    site.installation.kill()
    assert google.requests_to("/callbacks/") == []
    site.installation.start()

    assert google.decision_at(callback) == decision
    delivery_once(site, approval, "delivered")
    assert len(callback.accepted) == 1


def test_a_decision_is_sent_again_with_the_same_bytes_after_sigkill_before_its_record(
    stopped_site, receiver
):
    site, gate = stopped_site, Gate()
    receiver.faults.append(gate.after)
    site.installation.start()
    approval = site.shop.register(target=receiver.target, draft="Grüße 👋")
    decision = site.reviewer.vote(approval).json()["decision"]
    assert gate.reached.wait(30)

    site.installation.kill()
    site.installation.start()

    assert delivery_once(site, approval, "delivered")["attempts"] == 2
    first, second = receiver.requests
    assert first.body == second.body
    assert json.loads(second.body) == decision
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == decision["decision_id"]


def test_a_send_cut_off_by_sigkill_is_unconfirmed_if_the_execution_then_ends(stopped_site, google):
    site, callback, gate = stopped_site, google.create_callback(), Gate()
    google.faults.append(gate.after)
    site.installation.start()
    approval = site.shop.register(target={"type": "cloud_workflows", "url": callback.url})
    site.reviewer.vote(approval)
    assert gate.reached.wait(30)

    site.installation.kill()
    callback.execution_has_ended = True
    site.installation.start()

    assert "404" in delivery_once(site, approval, "unconfirmed")["last_error"]


def test_sigterm_answers_long_polls_and_settles_the_send_in_flight(stopped_site, receiver):
    site, gate = stopped_site, Gate()
    receiver.faults.append(gate.before)
    site.installation.start()
    decided, pending = site.shop.register(target=receiver.target), site.shop.register()
    with site.shop.begin_long_poll(pending) as poll:
        site.reviewer.vote(decided)
        assert gate.reached.wait(30)

        for process in site.installation.processes.values():
            process.send_signal(signal.SIGTERM)
        assert json.load(poll.getresponse())["status"] == "pending"
    gate.opened.set()
    for process in site.installation.processes.values():
        process.wait(30)

    site.installation.start()
    assert delivery_once(site, decided, "delivered")["attempts"] == 1


@pytest.mark.postgres
@pytest.mark.parametrize("stack", ["celery"], indirect=True)
@pytest.mark.parametrize("pool", ["prefork", "threads"])
def test_a_broker_that_is_down_costs_only_time(stopped_site, receiver, pool):
    site, installation = stopped_site, stopped_site.installation
    installation.environment["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{free_port()}/0"
    installation.start(with_celery=False)
    voted = site.shop.register(target=receiver.target)
    assert site.reviewer.vote(voted).json()["delivery"]["status"] == "pending"
    overdue = site.shop.register(target=receiver.target, policy=policy(deadline=0.1))
    until(lambda: "The broker is unavailable" in installation.log("web"))
    assert receiver.requests == []

    installation.start_celery("worker", "--pool", pool)

    delivery_once(site, voted, "delivered")
    delivery_once(site, overdue, "delivered")
    assert len(receiver.requests) == 2


@pytest.mark.postgres
@pytest.mark.parametrize("stack", ["celery"], indirect=True)
def test_a_vote_and_beat_each_wake_a_worker_through_the_broker(stopped_site, receiver):
    site, installation = stopped_site, stopped_site.installation
    installation.start(with_celery=False)
    installation.start_celery("worker", "--loglevel=info")
    # A wake-up expires in ten seconds, and a worker can take longer to start.
    until(lambda: " ready." in installation.log("worker"), 60)

    site.reviewer.vote(site.shop.register(target=receiver.target))
    until(lambda: installation.log("worker").count(" succeeded in ") >= 1)
    installation.start_celery("beat")
    until(lambda: installation.log("worker").count(" succeeded in ") >= 5)

    # A task only wakes a drainer, so it ends before the delivery is made.
    assert len(until(lambda: receiver.requests)) == 1


STOP_THE_WORKER_AFTER_A_TASK = """
import os, pathlib, signal
from celery import signals

@signals.task_postrun.connect
def stop_the_worker(**_):
    os.kill(os.getppid(), signal.SIGSTOP)
    pathlib.Path("stopped").touch()

@signals.worker_process_shutdown.connect
def note_the_exit(**_):
    pathlib.Path("exited").touch()
"""


@pytest.mark.postgres
@pytest.mark.parametrize("stack", ["celery"], indirect=True)
def test_a_pools_process_exits_though_the_worker_never_reads_its_result(stopped_site, tmp_path):
    (tmp_path / "stops.py").write_text(STOP_THE_WORKER_AFTER_A_TASK)
    installation = stopped_site.installation
    installation.start_celery("worker", "--include=stops", "--max-tasks-per-child=1")
    installation.start_celery("beat")
    until((tmp_path / "stopped").exists, 120)

    # Celery's own wait is longer than this.
    assert until((tmp_path / "exited").exists, 25)


@pytest.mark.postgres
def test_work_goes_on_after_postgres_drops_every_connection(stopped_site, receiver):
    site, gate = stopped_site, Gate()
    receiver.faults.append(gate.before)
    site.installation.environment["WAYPOST_LEASE_SECONDS"] = "60"
    site.installation.start()
    approval = site.shop.register(target=receiver.target)
    site.reviewer.vote(approval)
    assert gate.reached.wait(30)

    site.installation.drop_database_connections()
    gate.opened.set()

    assert delivery_once(site, approval, "delivered")["attempts"] == 1
