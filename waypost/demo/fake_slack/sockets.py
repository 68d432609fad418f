"""Socket Mode: the WebSocket connections over which clicks reach an app."""

import json
import secrets
import threading
from contextlib import suppress
from uuid import uuid4

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from waypost.demo.fake_slack.blocks import Json
from waypost.demo.fake_slack.workspace import Workspace

MOST_CONNECTIONS = 10


class Sockets:
    def __init__(self, slack: Workspace) -> None:
        # How many connections were ever accepted.
        self.opened = 0
        self._slack = slack
        self._server: Server | None = None
        self._tickets: set[str] = set()
        self._open: list[ServerConnection] = []
        # The connections that still get payloads. The first has the next turn.
        self._turns: list[ServerConnection] = []
        self._acks: dict[str, Json] = {}

    @property
    def count(self) -> int:
        return len(self._turns)

    def new_url(self) -> str:
        """An address that works once."""
        if self._server is None:
            self._server = serve(
                self._serve,
                "127.0.0.1",
                0,
                process_request=self._admit,
                close_timeout=0,
                # The SDK cannot close a silent connection until its read ends, after 3 seconds.
                ping_interval=0.1,
                ping_timeout=None,
            )
            threading.Thread(target=self._server.serve_forever, daemon=True).start()
        path = f"/link/?ticket={secrets.token_hex(16)}"
        self._tickets.add(path)
        return f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}{path}"

    def deliver(self, payload: Json, patience: float) -> Json | None:
        """Gives the app's acknowledgement, or None if none came."""
        id = str(uuid4())
        envelope = {
            "envelope_id": id,
            "type": "interactive",
            "payload": payload,
            "accepts_response_payload": payload["type"] == "view_submission",
        }
        with self._slack.changed:
            if not self._turns:
                return None
            connection = self._turns.pop(0)
            self._turns.append(connection)
        with suppress(ConnectionClosed):
            connection.send(json.dumps(envelope))
        with self._slack.changed:
            self._slack.changed.wait_for(
                lambda: id in self._acks or not self._open,
                patience,
            )
            return self._acks.pop(id, None)

    def refresh(self) -> None:
        """Asks the app to replace its connections, as Slack does every few hours."""
        with self._slack.changed:
            old, self._turns = self._turns, []
        for connection in old:
            with suppress(ConnectionClosed):
                connection.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))

    def cut(self) -> None:
        """Closes every connection without a warning."""
        with self._slack.changed:
            old, self._turns = list(self._open), []
        for connection in old:
            connection.close()

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
        self.cut()

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        with self._slack.changed:
            if request.path not in self._tickets:
                return connection.respond(401, "invalid_ticket")
            self._tickets.remove(request.path)
        return None

    def _serve(self, connection: ServerConnection) -> None:
        changed = self._slack.changed
        try:
            with changed:
                if len(self._open) >= MOST_CONNECTIONS:
                    refusal = {"type": "disconnect", "reason": "too_many_websockets"}
                    connection.send(json.dumps(refusal))
                    return
                self._open.append(connection)
                hello = {
                    "type": "hello",
                    "num_connections": len(self._open),
                    "connection_info": {"app_id": self._slack.app_id},
                }
                connection.send(json.dumps(hello))
                self._turns.append(connection)
                self.opened += 1
                changed.notify_all()
            for text in connection:
                ack = json.loads(text)
                with changed:
                    self._acks.setdefault(ack["envelope_id"], ack)
                    changed.notify_all()
        except ConnectionClosed:
            pass
        finally:
            with changed:
                self._open = [other for other in self._open if other is not connection]
                self._turns = [other for other in self._turns if other is not connection]
                changed.notify_all()
