"""Clicks over Socket Mode. Each server process keeps one connection, and Slack picks any.

slack-sdk asks for the address, and `websockets` keeps the connection. The SDK's own client can
take seconds to close or replace one, and acknowledges no click meanwhile.
"""

import json
import logging
import threading
import time
from concurrent.futures import wait
from contextlib import suppress
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from typing import TYPE_CHECKING, Self

from django.conf import settings
from django.db import connection

from approvals import clock, origins
from approvals.models import Heartbeat
from approvals.notices import inert
from approvals.slack import api, interactions
from approvals.slack.api import Json, Trouble
from approvals.slack.clicks import Click
from approvals.work import backoff, heartbeats
from approvals.work.threads import in_thread

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

logger = logging.getLogger(__name__)

# It has a heartbeat like a queue, for as long as any process is connected.
HEARTBEAT = "slack_socket"
# The row that says when a process last failed to connect, and why.
LAST_FAILURE = "slack_socket_failure"

_FIRST_PAUSE = timedelta(seconds=1)
_LONGEST_PAUSE = timedelta(seconds=30)
# A connection that has died in silence is noticed within twice this.
_PING_SECONDS = 10
_CLOSE_SECONDS = 0.5
# A click carries the whole message that was clicked.
_LARGEST_ENVELOPE = 4 * 2**20
_LONGEST_ERROR = 200
_CHECK_TOKEN = "Check WAYPOST_SLACK_APP_TOKEN. It needs the scope connections:write."
_ADVICE = {
    **dict.fromkeys(("invalid_auth", "token_revoked", "token_expired"), _CHECK_TOKEN),
    **dict.fromkeys(("not_allowed_token_type", "missing_scope"), _CHECK_TOKEN),
    "link_disabled": "Turn Socket Mode on in the app's settings at Slack.",
    "too_many_websockets": "Slack allows an app ten connections, and each process takes one.",
}


class Socket:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=HEARTBEAT, daemon=True)
        # More than one only while an old one is being replaced.
        self._sessions: list[_Session] = []

    def start(self) -> Self:
        self._thread.start()
        return self

    def stop(self) -> None:
        """It waits only for the clicks in progress. Slack sends the next to other processes."""
        self._stopping.set()
        closing = [in_thread(session.close) for session in self._sessions]
        wait(closing, interactions.ANSWER_SECONDS + 2 * _CLOSE_SECONDS)

    def _run(self) -> None:
        failures, last_error, pause = 0, "", 0.0
        while not self._stopping.wait(pause):
            began = time.monotonic()
            try:
                session = _Session(_connect())
            except Exception as error:
                trouble, failures = _as_trouble(error), failures + 1
                if str(trouble) != last_error:
                    logger.warning("Socket Mode cannot connect, and keeps trying. %s", trouble)
                _record(last_error := str(trouble))
                delay = backoff.delay(failures, first=_FIRST_PAUSE, longest=_LONGEST_PAUSE)
                pause = max(delay, trouble.failure.wait).total_seconds()
            else:
                logger.info("Socket Mode is connected.")
                self._use(session)
                failures, last_error = 0, ""
                # No pause, unless Slack ends each connection as soon as it is made.
                pause = max(0, began + _FIRST_PAUSE.total_seconds() - time.monotonic())

    def _use(self, session: "_Session") -> None:
        """Until it needs replacing. The one before it has taken clicks up to now."""
        older = [each for each in self._sessions if not each.has_ended]
        self._sessions = [*older, session]
        for each in self._sessions if self._stopping.is_set() else older:
            in_thread(each.close)
        while not self._stopping.is_set():
            _record()
            if session.needs_replacing.wait(heartbeats.interval().total_seconds()):
                return


class _Session:
    """One connection, and the clicks that came over it and must be acknowledged over it."""

    def __init__(self, socket: "ClientConnection") -> None:
        self.needs_replacing = threading.Event()
        self.has_ended = False
        self._socket = socket
        self._in_progress = 0
        self._changed = threading.Condition()
        in_thread(self._read)

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_progress, interactions.ANSWER_SECONDS)
        self._socket.close()

    def _read(self) -> None:
        from websockets.exceptions import ConnectionClosed

        try:
            with suppress(ConnectionClosed):
                for text in self._socket:
                    self._take(_parse(text))
        finally:
            self.has_ended = True
            self.needs_replacing.set()

    def _take(self, envelope: Json) -> None:
        if envelope.get("type") == "disconnect":
            self.needs_replacing.set()
        elif "envelope_id" in envelope:
            with self._changed:
                self._changed.wait_for(lambda: self._in_progress < interactions.CLICKS_AT_ONCE)
                self._in_progress += 1
            in_thread(partial(self._acknowledge, envelope))

    def _acknowledge(self, envelope: Json) -> None:
        from websockets.exceptions import ConnectionClosed

        try:
            is_click = envelope.get("type") == "interactive"
            click = Click.read(envelope.get("payload")) if is_click else None
            payload = {"payload": body} if (body := interactions.acknowledge(click)) else {}
            self._socket.send(json.dumps({"envelope_id": envelope["envelope_id"], **payload}))
        except ConnectionClosed:
            logger.warning("The connection to Slack ended before a click was acknowledged.")
        except Exception:
            logger.exception("Acknowledging a click failed.")
        finally:
            with self._changed:
                self._in_progress -= 1
                self._changed.notify_all()


def _connect() -> "ClientConnection":
    """It counts only once Slack has said hello."""
    from websockets.sync.client import connect

    opened = api.client().apps_connections_open(app_token=settings.WAYPOST_SLACK_APP_TOKEN)
    socket = connect(
        opened["url"],
        proxy=None if origins.is_loopback(settings.WAYPOST_SLACK_API_URL) else True,
        open_timeout=api.PATIENCE_SECONDS,
        ping_interval=_PING_SECONDS,
        ping_timeout=_PING_SECONDS,
        close_timeout=_CLOSE_SECONDS,
        max_size=_LARGEST_ENVELOPE,
    )
    try:
        greeting = _parse(socket.recv(api.PATIENCE_SECONDS))
        if greeting.get("type") != "hello":
            raise _refusal(greeting.get("reason", "no hello"))
    except Exception:
        socket.close()
        raise
    return socket


def _parse(text: str | bytes) -> Json:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return {}


def _as_trouble(error: Exception) -> Trouble:
    """A library's own words are not used where they may hold the address, which is a secret."""
    from slack_sdk.errors import SlackApiError

    match error:
        case Trouble():
            return error
        case SlackApiError(response=answer) if answer.status_code == HTTPStatus.OK:
            return _refusal(answer.get("error"))
        case SlackApiError(response=answer):
            said = f"Slack answered with HTTP {answer.status_code}."
            return Trouble(said, wait=api.retry_after(answer, timedelta()))
        case OSError() | HTTPException():
            cause = inert.line(str(error), _LONGEST_ERROR).rstrip(".")
            return Trouble(f"Slack did not answer: {cause}.")
    advice = "A proxy or a firewall must let WebSockets through."
    return Trouble(f"Opening the connection failed with {type(error).__name__}. {advice}")


def _refusal(code: object) -> Trouble:
    name = inert.line(str(code), _LONGEST_ERROR)
    return Trouble(f"Slack refused the connection: {name}. {_ADVICE.get(name, '')}".rstrip())


def _record(error: str | None = None) -> None:
    """For the stuck page: that this process is connected, or else why not."""
    try:
        if error:
            failure = {"at": clock.now(), "error": error}
            Heartbeat.objects.update_or_create(queue=LAST_FAILURE, defaults=failure)
        else:
            heartbeats.beat(HEARTBEAT, clock.now())
    except Exception as fault:
        logger.warning("Socket Mode could not record whether it is connected: %s", fault)
    finally:
        connection.close()
