"""Calling the API on a bare socket, which takes little of the machine from the server."""

import json
import socket
import time
from typing import Any

from approvals.delivery.connections import Response

PATIENCE_SECONDS = 90
_LONGEST_ANSWER = 1024**3


class Api:
    def __init__(self, port: int) -> None:
        self._port = port
        self._socket: socket.socket | None = None

    def call(
        self, token: str, path: str, body: dict[str, Any] | None = None, *, method: str = ""
    ) -> Any:
        self.send(token, path, body, method=method)
        return self.answer()

    def send(
        self, token: str, path: str, body: dict[str, Any] | None = None, *, method: str = ""
    ) -> None:
        content = json.dumps(body) if body else ""
        request = (
            f"{method or ('POST' if body else 'GET')} /api/v1{path} HTTP/1.1\r\n"
            f"Host: 127.0.0.1:{self._port}\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}"
        )
        if self._socket is None:
            self._socket = socket.create_connection(("127.0.0.1", self._port), PATIENCE_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._socket.sendall(request.encode())

    def answer(self) -> Any:
        assert self._socket is not None
        response = Response()
        response.read(self._socket, time.monotonic() + PATIENCE_SECONDS, _LONGEST_ANSWER)
        if not response.is_reusable:
            self.close()
        if not response.is_complete:
            raise RuntimeError(f"The server's answer, a {response.status}, broke off.")
        answer = json.loads(response.body or "null")
        if response.status >= 300:
            raise RuntimeError(f"The server answered {response.status}: {answer}")
        return answer

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None
