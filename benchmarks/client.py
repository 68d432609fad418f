"""Calling the API with `http.client`, which takes little of the machine from the server."""

import json
from http.client import HTTPConnection
from typing import Any

PATIENCE_SECONDS = 90


class Api:
    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)

    def call(
        self, token: str, path: str, body: dict[str, Any] | None = None, *, method: str = ""
    ) -> Any:
        self.send(token, path, body, method=method)
        return self.answer()

    def send(
        self, token: str, path: str, body: dict[str, Any] | None = None, *, method: str = ""
    ) -> None:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        content = json.dumps(body).encode() if body else None
        method = method or ("POST" if body else "GET")
        self._connection.request(method, f"/api/v1{path}", content, headers)

    def answer(self) -> Any:
        response = self._connection.getresponse()
        answer = json.loads(response.read() or "null")
        if response.status >= 300:
            raise RuntimeError(f"The server answered {response.status}: {answer}")
        return answer

    def close(self) -> None:
        self._connection.close()
