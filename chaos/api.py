"""Calling the API as a careful client does: the same request again, until it is answered."""

import json
import random
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException

from chaos.cast import SERVICE
from chaos.evidence import Json
from chaos.waiting import Stalled, until


@dataclass(frozen=True)
class Answer:
    status: int
    # Empty unless the content is JSON.
    body: Json
    content: bytes
    # When an earlier attempt first got a 5xx.
    failed_at: float | None = None


class Api:
    def __init__(self, ports: Sequence[int], tokens: Mapping[str, str]) -> None:
        self._ports, self._tokens = ports, tokens
        self._closed = threading.Event()
        # Of each request that had to be repeated: its status, or None if no answer came.
        self.setbacks: list[int | None] = []

    def close(self) -> None:
        """End the calls that are still trying."""
        self._closed.set()

    def call(
        self, method: str, path: str, body: Json | bytes | None = None, by: str = SERVICE
    ) -> Answer:
        failures: list[float] = []

        def answered() -> Answer | None:
            answer = self.attempt(method, path, body, by)
            if answer and answer.status < 500:
                return replace(answer, failed_at=min(failures, default=None))
            self.setbacks.append(answer.status if answer else None)
            if answer:
                failures.append(time.monotonic())
            return None

        return until(f"an answer to {path}", answered, pause=0.2)

    def expect(self, method: str, path: str, body: Json | bytes | None = None) -> Json:
        answer = self.call(method, path, body)
        if answer.status >= 300:
            raise Stalled(f"{method} {path} was refused: {answer.content!r}")
        return answer.body

    def attempt(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        by: str = SERVICE,
        port: int | None = None,
    ) -> Answer | None:
        """One request, and None if no answer came."""
        if self._closed.is_set():
            raise Stalled("The trial is over.")
        headers = {"Authorization": f"Bearer {self._tokens[by]}"}
        sent = json.dumps(body).encode() if isinstance(body, Mapping) else body
        port = port or random.choice(self._ports)
        try:
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as server:
                server.request(method, f"/api/v1{path}", sent, headers)
                response = server.getresponse()
                content = response.read()
        except (OSError, HTTPException):
            return None
        is_json = content and "json" in response.getheader("Content-Type", "")
        return Answer(response.status, json.loads(content) if is_json else {}, content)
