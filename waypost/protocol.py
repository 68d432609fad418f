"""uvicorn's HTTP connection, with the limits that it lacks: on time, on headers and on memory.

An ASGI application cannot set these. It hears of a request only once the headers are complete, and
cannot close a connection whose caller does not read.
"""

import asyncio
import logging
from http import HTTPStatus
from time import monotonic
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from waypost.buffers import Buffers

logger = logging.getLogger(__name__)

# For all of a request's headers, and then between two pieces of its body.
READ_SECONDS = 20.0
# In which a caller must read some of its answer.
WRITE_SECONDS = 30.0
# Longer than a load balancer's, which would otherwise send into a closing connection.
IDLE_SECONDS = 620
LARGEST_HEADERS = 64 * 1024
MOST_HEADERS = 200
MOST_PIPELINED = 32

# The headers of requests that have not arrived in full.
unfinished_headers = Buffers(16 * 1024 * 1024)
unread_answers = Buffers(64 * 1024 * 1024)


class _Refused(Exception):
    """Stops the parser, which would otherwise go through all that has arrived."""


class _HeadWithBody:
    """uvicorn writes an answer's head and its body apart, so the caller would be woken twice."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.writelines([self._head, data])
            self._head = b""


class Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._is_in_headers = self._is_in_body = False
        # Requests whose headers have arrived, and whose answers have not all been written.
        self._unanswered = 0
        self._header_count = self._header_bytes = 0
        # Since the last byte of a body. The parser keeps an unfinished header to itself.
        self._bytes_of_no_body = 0
        self._unread = self._largest_unread = 0
        self._heard_at = self._read_at = monotonic()
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        unfinished_headers.release(self._drop)
        unread_answers.release(self._drop)
        super().connection_lost(exc)

    # What the caller sends

    def data_received(self, data: bytes) -> None:
        self._bytes_of_no_body += len(data)
        super().data_received(data)
        if self._bytes_of_no_body > LARGEST_HEADERS:
            self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)
        elif self._is_in_headers:
            # A new socket and its parsed headers take more than the bytes that were sent.
            unfinished_headers.hold(self._drop, self._bytes_of_no_body + 200 * self._header_count)
        elif self._is_in_body:
            unfinished_headers.hold(self._drop, self._header_bytes + 200 * self._header_count)

    def on_message_begin(self) -> None:
        if self._unanswered >= MOST_PIPELINED:
            self._drop()
            raise _Refused
        self._is_in_headers, self._heard_at = True, monotonic()
        self._header_count = self._header_bytes = 0
        super().on_message_begin()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._header_count += 1
        self._header_bytes += len(name) + len(value)
        if self._header_count > MOST_HEADERS or self._header_bytes > LARGEST_HEADERS:
            self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)
            raise _Refused
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._is_in_headers, self._is_in_body = False, True
        self._bytes_of_no_body, self._heard_at = 0, monotonic()
        self._unanswered += 1
        super().on_headers_complete()
        # For these two, a head is sent with no body to follow it.
        if not (self.expect_100_continue or self.scope["method"] == "HEAD"):
            self.cycle.transport = _HeadWithBody(self.transport)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._bytes_of_no_body, self._heard_at = 0, monotonic()
        super().on_body(body)

    def on_message_complete(self) -> None:
        unfinished_headers.release(self._drop)
        self._is_in_body, self._bytes_of_no_body = False, 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        # uvicorn takes `_Refused` for a request that cannot be parsed.
        if not self.transport.is_closing():
            super().send_400_response(msg)

    # What the caller is sent

    def on_response_complete(self) -> None:
        self._unanswered -= 1
        self._heard_at = monotonic()
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        # An answer stays in memory whole until its last byte has gone.
        self._unread = self._largest_unread = self.transport.get_write_buffer_size()
        unread_answers.hold(self._drop, self._largest_unread)

    def resume_writing(self) -> None:
        unread_answers.release(self._drop)
        self._largest_unread, self._read_at = 0, monotonic()
        super().resume_writing()

    # Giving up

    def _check_later(self) -> None:
        """One slow timer for the connection costs less than several for each request."""
        self._timer = self.loop.call_later(READ_SECONDS / 5, self._check)

    def _check(self) -> None:
        self._check_later()
        now, unread = monotonic(), self.transport.get_write_buffer_size()
        if unread == 0 or unread < self._unread:
            self._read_at = now
            if self._largest_unread:
                unread_answers.hold(self._drop, self._largest_unread)
        self._unread = unread
        if now - self._read_at > WRITE_SECONDS:
            logger.warning("Dropped a caller who had stopped reading an answer.")
            self._drop()
        elif self._is_in_headers or self._is_in_body:
            # uvicorn reads no further while an earlier request waits for its answer.
            is_its_turn = self._unanswered <= self._is_in_body
            if is_its_turn and now - self._heard_at > READ_SECONDS:
                self._refuse(HTTPStatus.REQUEST_TIMEOUT)
        elif not (self._unanswered or unread) and now - self._heard_at > IDLE_SECONDS:
            self.transport.close()

    def _refuse(self, status: HTTPStatus) -> None:
        if self.transport.is_closing():
            return
        # Unless this request has had its answer, or an earlier one is still owed its own.
        if self._unanswered == self._is_in_body:
            head = f"HTTP/1.1 {status.value} {status.phrase}\r\nconnection: close\r\n"
            self.transport.write(f"{head}content-length: 0\r\n\r\n".encode())
        self.transport.close()

    def _drop(self) -> None:
        self.transport.abort()
