"""Clicks over Socket Mode. Each server process keeps one connection, and Slack picks any."""

import logging
import threading
from datetime import datetime
from typing import Any, Self

from django.conf import settings
from django.db import connection

from approvals import clock
from approvals.notices.sending import FIRST_RETRY
from approvals.slack import api, interactions
from approvals.slack.clicks import Click
from approvals.work import backoff, heartbeats

logger = logging.getLogger(__name__)

# It has a heartbeat like a queue, for as long as any process is connected.
HEARTBEAT = "slack_socket"
_CHECK_SECONDS = 0.5
_LONGEST_PAUSE = 15 * FIRST_RETRY


class Socket:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=HEARTBEAT, daemon=True)
        self._beat_at: datetime | None = None

    def start(self) -> Self:
        self._thread.start()
        return self

    def stop(self) -> None:
        """Slack then sends its clicks to the other processes."""
        self._stopping.set()
        self._thread.join(interactions.ANSWER_SECONDS)

    def _run(self) -> None:
        from slack_sdk.socket_mode import SocketModeClient

        # The SDK would reconnect only once it had been connected, and without a growing pause.
        client = SocketModeClient(
            settings.WAYPOST_SLACK_APP_TOKEN,
            web_client=api.client(),
            auto_reconnect_enabled=False,
            concurrency=interactions.CLICKS_AT_ONCE,
        )
        client.socket_mode_request_listeners.append(_acknowledge)
        failures, pause = 0, 0.0
        while not self._stopping.wait(pause):
            if self._connect(client):
                failures, pause = 0, _CHECK_SECONDS
                self._beat()
            else:
                failures += 1
                delay = backoff.delay(failures, first=FIRST_RETRY, longest=_LONGEST_PAUSE)
                pause = delay.total_seconds()
        client.close()

    def _connect(self, client: Any) -> bool:
        try:
            client.connect_to_new_endpoint()
        except Exception as error:
            logger.warning("Socket Mode cannot connect to Slack, and will try again: %s", error)
        return bool(client.is_connected())

    def _beat(self) -> None:
        now = clock.now()
        if self._beat_at and abs(now - self._beat_at) < heartbeats.interval():
            return
        self._beat_at = now
        try:
            heartbeats.beat(HEARTBEAT, now)
        except Exception as error:
            logger.warning("Socket Mode could not record that it is connected: %s", error)
        finally:
            connection.close()


def _acknowledge(client: Any, request: Any) -> None:
    click = Click.read(request.payload) if request.type == "interactive" else None
    body = interactions.acknowledge(click)
    payload = {"payload": body} if body else {}
    client.send_socket_mode_response({"envelope_id": request.envelope_id, **payload})
