"""A process keeps its connection to Slack, whatever Slack does, and lets go of it cleanly."""

import logging
from datetime import timedelta

import pytest

from approvals.models import Heartbeat
from approvals.slack import socket_mode
from approvals.slack.socket_mode import HEARTBEAT, LAST_FAILURE, Socket
from approvals.work.threads import in_thread
from tests.support.waiting import until
from waypost.demo.fake_slack import Down, Dropped, Hang, RateLimited, sockets

OPEN = "apps.connections.open"


@pytest.fixture
def start(slack, settings, monkeypatch, caplog):
    settings.WAYPOST_SLACK_APP_TOKEN, slack.request_url = slack.app_token, None
    monkeypatch.setattr(socket_mode, "_FIRST_PAUSE", timedelta(seconds=0.02))
    caplog.set_level(logging.INFO, socket_mode.__name__)
    started = []

    def start():
        started.append(Socket().start())
        return started[-1]

    yield start
    for socket in started:
        socket.stop()
        socket._thread.join(30)
    slack.wait_for_the_app()
    logged = " ".join(record.getMessage() for record in caplog.get_records("call"))
    assert not [secret for secret in ("xapp-", "xoxb-", "ticket", "ws://") if secret in logged]


def last_failure():
    return until(lambda: Heartbeat.objects.filter(queue=LAST_FAILURE).first()).error


def connected(slack, *, times=1):
    slack.wait_for(lambda: (slack.sockets.opened, slack.sockets.count) == (times, 1))
    until(Heartbeat.objects.filter(queue=HEARTBEAT).exists)


def click_that_hangs(slack, user):
    """It is in progress until the `Hang` is released."""
    message = slack.latest(user)
    hang = slack.faults["users.info"] = Hang()
    ack = in_thread(lambda: slack.click(user, message, "Approve"))
    assert hang.reached.wait(30)
    return ack, hang


def test_a_dialog_gets_its_answer_over_the_socket(slack, start, user, ask, shop):
    approval = ask()
    start()
    connected(slack)
    assert slack.click(user, slack.latest(user), "Decide with a comment").ok
    slack.wait_for(lambda: slack.dialog(user))

    assert slack.submit(user, slack.dialog(user), {"Decision": "Reject"}).ok

    assert "You rejected this." in slack.dialog(user).shown
    assert shop.read(approval)["status"] == "rejected"


@pytest.mark.parametrize("ending", ["refresh", "cut"])
def test_a_connection_that_ends_is_replaced(slack, start, user, ask, shop, ending):
    approval = ask()
    start()
    for times in (1, 2):
        connected(slack, times=times)
        getattr(slack.sockets, ending)()
    connected(slack, times=3)

    assert slack.click(user, slack.latest(user), "Approve").ok
    assert shop.read(approval)["status"] == "approved"
    slack.wait_for(lambda: len(slack.sockets._open) == 1)


def test_a_click_in_progress_outlasts_a_refresh(slack, start, user, ask):
    ask()
    start()
    connected(slack)
    ack, hang = click_that_hangs(slack, user)
    slack.sockets.refresh()
    connected(slack, times=2)
    hang.release()
    assert ack.result(30).ok


def test_a_click_in_progress_is_acknowledged_before_the_stop(slack, start, user, ask, shop):
    approval, socket = ask(), start()
    connected(slack)
    ack, hang = click_that_hangs(slack, user)
    stopped = in_thread(socket.stop)
    until(socket._stopping.is_set)
    hang.release()

    assert ack.result(30).ok
    stopped.result(30)
    slack.wait_for(lambda: slack.sockets.count == 0)
    assert shop.read(approval)["status"] == "approved"


def test_a_stop_does_not_wait_for_a_slack_that_hangs(slack, start):
    hang = slack.faults[OPEN] = Hang()
    socket = start()
    assert hang.reached.wait(30)
    socket.stop()
    assert socket._thread.is_alive()

    hang.release()
    slack.wait_for(lambda: (slack.sockets.opened, slack.sockets.count) == (1, 0))


@pytest.mark.parametrize(
    ("fault", "said"),
    [(Down(), "HTTP 503"), (Dropped(), "did not answer"), (RateLimited(0), "HTTP 429")],
)
def test_it_connects_when_slack_is_back(slack, start, fault, said):
    slack.faults[OPEN] = fault
    start()
    assert said in last_failure()
    slack.faults.clear()
    connected(slack)

    Heartbeat.objects.filter(queue=LAST_FAILURE).delete()
    slack.faults[OPEN] = fault
    slack.sockets.cut()
    assert said in last_failure()
    slack.faults.clear()
    connected(slack, times=2)


def test_a_wrong_token_is_logged_once_and_is_no_connection(slack, start, settings, caplog):
    settings.WAYPOST_SLACK_APP_TOKEN = "xapp-wrong"
    start()
    slack.wait_for(lambda: len(slack.called(OPEN)) >= 3)
    assert "invalid_auth. Check WAYPOST_SLACK_APP_TOKEN" in last_failure()
    assert caplog.text.count("invalid_auth") == 1
    assert not Heartbeat.objects.filter(queue=HEARTBEAT).exists()


def test_a_connection_too_many_is_no_connection(slack, start, monkeypatch):
    monkeypatch.setattr(sockets, "MOST_CONNECTIONS", 0)
    start()
    assert "too_many_websockets" in last_failure()
    assert not Heartbeat.objects.filter(queue=HEARTBEAT).exists()


def test_an_address_that_cannot_be_used_is_not_repeated(slack, start, monkeypatch):
    monkeypatch.setattr(slack.sockets, "new_url", lambda: "ftp://127.0.0.1/?ticket=1")
    start()
    assert "InvalidURI" in last_failure()
    assert "ticket" not in last_failure()
