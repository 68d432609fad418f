"""Requests through the standard library, since importing httpx would double the hook's time."""

import os
import ssl
import time
from dataclasses import dataclass
from http.client import HTTPException
from typing import TypeVar
from urllib import request as urllib
from urllib.parse import urlencode

from waypost_client import addressing
from waypost_client.exchanging import Call, Outcome, Request, carry_out, complete

T = TypeVar("T")


@dataclass(frozen=True)
class _Response:
    status_code: int
    headers: dict[str, str]
    content: bytes
    url: str


class Connection:
    """Like `Client.perform`, with the address and the token from the environment."""

    def __init__(self, patience: float) -> None:
        self._url, self._patience = addressing.base_url(None), patience
        token = addressing.token_source(None)()
        # Some proxies refuse urllib's own name.
        self._headers = {**addressing.headers(token), "User-Agent": "waypost-hook"}
        # It has no handler for redirects, which would take the token elsewhere.
        self._opener = urllib.OpenerDirector()
        for handler in (urllib.ProxyHandler(), urllib.HTTPHandler(), urllib.UnknownHandler()):
            self._opener.add_handler(handler)
        if self._url.lower().startswith("https:"):
            self._opener.add_handler(urllib.HTTPSHandler(context=_trusted()))

    def perform(self, call: Call[T]) -> T:
        return complete(carry_out(call, self._patience), self._send, time.sleep)

    def _send(self, request: Request) -> Outcome:
        parts = request.as_arguments()
        url = f"{self._url}/api/v1/{request.path}?{urlencode(parts['params'])}".removesuffix("?")
        sent = urllib.Request(url, parts["content"], self._headers, method=request.method)
        try:
            with self._opener.open(sent, timeout=parts["timeout"]) as answer:
                headers = {name.lower(): value for name, value in answer.headers.items()}
                return _Response(answer.status, headers, answer.read(), url)
        except (OSError, HTTPException) as error:
            return error


def _trusted() -> ssl.SSLContext:
    """The same authorities as httpx trusts."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import certifi

    return ssl.create_default_context(cafile=certifi.where())
