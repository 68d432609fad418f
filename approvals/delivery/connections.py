"""HTTP exchanges that tell whether a request can have left, and that wait only so long in all.

urllib3 connects, and httptools reads the answer. urllib3's own requests cost several times the CPU,
and their timeout is for each read, which an answer that trickles never runs into.
"""

import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from httptools import (
    HttpParserError,
    HttpParserInvalidStatusError,
    HttpParserUpgrade,
    HttpResponseParser,
)
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import Url, wait_for_read

from approvals import origins

_MOST_ORIGINS = 50
_MOST_HEADERS = 100
_LONGEST_HEAD = 1024 * 1024
_READ_BYTES = 64 * 1024


class NeverConnected(Exception):
    """Looking up the host, connecting or the TLS handshake failed, so nothing was sent."""


class Response:
    """As much of one as has been read. The parser calls the `on_` methods."""

    def __init__(self) -> None:
        # Both are set once the headers are complete. The names are in lower case.
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        self.body = bytearray()
        self.is_complete = self.is_reusable = False
        self._bytes = 0
        self._parser = HttpResponseParser(self)
        # What this allows is a danger only to a proxy, which passes a message on.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_chunked_length=True, lenient_optional_cr_before_lf=True
        )

    def read(self, connected: socket.socket, deadline: float, wanted: int) -> None:
        """The status, and up to `wanted` bytes of the body. Only a missing status is an error."""
        try:
            while not (self.is_complete or (self.status and len(self.body) >= wanted)):
                connected.settimeout(_seconds_until(deadline))
                self._take(connected.recv(_READ_BYTES), wanted)
        except OSError:
            self.is_reusable = False
            if not self.status:
                raise
        except (HttpParserError, HttpParserUpgrade) as error:
            self.is_reusable = False
            # A malformed header does not take back the status before it. But "2000" is no 200.
            if not isinstance(error, HttpParserInvalidStatusError):
                self.status = self.status or self._final_status()
            if not self.status:
                raise OSError("It is not HTTP") from None
        finally:
            # The two refer to each other.
            del self._parser

    def _take(self, data: bytes, wanted: int) -> None:
        self._bytes += len(data)
        if self._bytes > _LONGEST_HEAD + wanted:
            raise OSError("The answer is too long")
        if not data:
            # A body with no stated length ends with the connection.
            lengths = {b"content-length", b"transfer-encoding"} & self.headers.keys()
            self.is_complete = bool(self.status) and not lengths
            raise ConnectionError("The target closed the connection")
        self._parser.feed_data(data)

    def _final_status(self) -> int:
        """One that is below 200 only says that another follows."""
        status = self._parser.get_status_code()
        return status if status >= 200 else 0

    def on_message_begin(self) -> None:
        if self.status:
            raise ValueError("A second answer to one request.")
        self.headers.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) == _MOST_HEADERS:
            raise ValueError("Too many headers.")
        self.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        self.status = self._final_status()

    def on_body(self, body: bytes) -> None:
        self.body += body

    def on_message_complete(self) -> None:
        self.is_complete = bool(self.status)
        self.is_reusable = self.is_complete and self._parser.should_keep_alive()


class Connections:
    """Keeps `size` idle ones for each of the origins that were used last."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._idle: dict[str, list[socket.socket]] = {}

    def exchange(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes,
        *,
        seconds: float,
        wanted: int,
    ) -> Response:
        """Raises `NeverConnected`, or else `OSError` if no status came."""
        parts, origin = origins.split(url), origins.origin_of(url)
        length = {"Content-Length": str(len(body))} if body else {}
        head = _head(method, parts, {"Host": _host_header(origin), **length, **headers})
        connected, response = self._reuse(origin) or _connect(parts, seconds), Response()
        try:
            connected.settimeout(seconds)
            # A target may answer, and hang up, before it has read everything.
            with suppress(BrokenPipeError, ConnectionResetError):
                connected.sendall(head + body)
            response.read(connected, time.monotonic() + seconds, wanted)
        finally:
            if response.is_reusable:
                self._keep(origin, connected)
            else:
                connected.close()
        return response

    def _reuse(self, origin: str) -> socket.socket | None:
        while True:
            with self._lock:
                if not (idle := self._idle.get(origin)):
                    return None
                connected = idle.pop()
            # An idle connection has something to read only if the target has ended it.
            if not wait_for_read(connected, timeout=0):
                return connected
            connected.close()

    def _keep(self, origin: str, connected: socket.socket) -> None:
        with self._lock:
            idle = self._idle[origin] = [*self._idle.pop(origin, ()), connected]
            spare = [idle.pop(0)] if len(idle) > self._size else []
            if len(self._idle) > _MOST_ORIGINS:
                spare += self._idle.pop(next(iter(self._idle)))
        for each in spare:
            each.close()


def _host_header(origin: str) -> str:
    """Without the dot that may end a name. TLS leaves it out, and servers compare the two."""
    return origin.partition("//")[2].replace(".:", ":").removesuffix(".")


def _head(method: str, url: Url, headers: Mapping[str, str]) -> bytes:
    lines = [f"{method} {url.request_uri} HTTP/1.1", *map(": ".join, headers.items())]
    if not "".join(lines).isprintable():
        raise ValueError("A header has a control character in it.")
    return "\r\n".join([*lines, "\r\n"]).encode("latin-1")


def _connect(url: Url, seconds: float) -> socket.socket:
    kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
    connection = kind(str(url.host).strip("[]"), url.port or kind.default_port, timeout=seconds)
    try:
        connection.connect()
    except Exception as error:
        connection.close()
        raise NeverConnected(str(error.__cause__ or error)[:200]) from None
    connected: socket.socket = connection.sock
    return connected


def _seconds_until(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left
