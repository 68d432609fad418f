"""Calling the API as a careful client does: the same request again, until it is answered."""

import json
import random
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from chaos.cast import SERVICE
from chaos.evidence import Json
from chaos.waiting import Stalled, until


@dataclass(frozen=True)
class Answer:
    status: int
    body: Json


class Api:
    def __init__(self, ports: Sequence[int], tokens: Mapping[str, str]) -> None:
        self._ports, self._tokens = ports, tokens
        self._closed = threading.Event()
        # Of each request that had to be repeated: its status, or None if no answer came.
        self.setbacks: list[int | None] = []

    def close(self) -> None:
        """End the calls that are still trying."""
        self._closed.set()

    def call(self, method: str, path: str, body: Json | None = None, by: str = SERVICE) -> Answer:
        return until(f"an answer to {path}", lambda: self._try(method, path, body, by), pause=0.2)

    def expect(self, method: str, path: str, body: Json | None = None) -> Json:
        answer = self.call(method, path, body)
        if answer.status >= 300:
            raise Stalled(f"{method} {path} was refused: {answer.body}")
        return answer.body

    def _try(self, method: str, path: str, body: Json | None, by: str) -> Answer | None:
        if self._closed.is_set():
            raise Stalled("The trial is over.")
        headers = {"Authorization": f"Bearer {self._tokens[by]}"}
        content = json.dumps(body).encode() if body else None
        port = random.choice(self._ports)
        try:
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as server:
                server.request(method, f"/api/v1{path}", content, headers)
                response = server.getresponse()
                text = response.read()
        except (OSError, HTTPException):
            self.setbacks.append(None)
            return None
        if response.status >= 500:
            self.setbacks.append(response.status)
            return None
        is_json = "json" in response.getheader("Content-Type", "")
        return Answer(response.status, json.loads(text) if is_json else {"text": text.decode()})
