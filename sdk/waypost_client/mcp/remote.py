"""A server at a URL, and the messages in its responses."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx

from waypost_client.mcp import jsonrpc
from waypost_client.mcp.jsonrpc import NoAnswer

EVENT_STREAM = "text/event-stream"
POSTED = {"content-type": "application/json", "accept": f"application/json, {EVENT_STREAM}"}

# A tool may take any time. Its client decides how long to wait.
_TIMEOUT = httpx.Timeout(None, connect=10)
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)
_BLANK_LINE = re.compile(rb"\n\r?\n|[\r\n]\r")


@dataclass(frozen=True)
class Event:
    """A server-sent event, or a whole body. `raw` is as it came, with any comments."""

    raw: bytes
    data: bytes
    id: str | None = None
    retry: str = ""

    @classmethod
    def read(cls, raw: bytes) -> "Event":
        fields = [line.partition(b":") for line in raw.removeprefix(jsonrpc.BOM).splitlines()]
        values = [(name, value.removeprefix(b" ")) for name, _, value in fields]
        data = b"\n".join(value for name, value in values if name == b"data")
        last = {name: it.decode(errors="replace") for name, it in values if name != b"data"}
        return cls(raw, data, last.get(b"id"), last.get(b"retry", ""))

    def carrying(self, data: bytes) -> bytes:
        """The event with another message in it."""
        if data is self.data:
            return self.raw
        kept = [line for line in self.raw.splitlines() if line and not line.startswith(b"data")]
        return b"".join(line + b"\n" for line in kept) + as_event(data)


def as_event(data: bytes) -> bytes:
    return b"data: %b\n\n" % on_one_line(data)


def on_one_line(raw: bytes) -> bytes:
    """In JSON, a line can end only between values."""
    return raw.replace(b"\r", b"").replace(b"\n", b"")


class Remote:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url, self._headers = url, headers
        self._http = httpx.AsyncClient(limits=_LIMITS)

    @asynccontextmanager
    async def open(
        self, method: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx.Response]:
        """Raises `NoAnswer`, whose text never has the URL: that may hold a secret."""
        merged = httpx.Headers(headers)
        merged.update(self._headers)
        # Some firewalls refuse a request without one.
        merged.setdefault("user-agent", "waypost-mcp")
        # Made without the client, which would send one caller's cookies for another.
        timeout = {"timeout": _TIMEOUT.as_dict()}
        request = httpx.Request(method, self._url, headers=merged, content=body, extensions=timeout)
        try:
            response = await self._http.send(request, stream=True)
            try:
                # A client that followed it would go around the gate.
                if response.has_redirect_location:
                    raise NoAnswer("The MCP server redirects. Give its final address as --url.")
                yield response
            finally:
                await response.aclose()
        except httpx.HTTPError as error:
            cause = type(error).__name__
            raise NoAnswer(f"The connection to the MCP server failed ({cause}).") from None

    async def close(self) -> None:
        await self._http.aclose()


def is_stream(response: httpx.Response) -> bool:
    return str(response.headers.get("content-type", "")).lower().startswith(EVENT_STREAM)


async def events(response: httpx.Response) -> AsyncIterator[Event]:
    """A body that is no stream is one event. Raises `NoAnswer` at one that is too long."""
    buffer, in_stream = bytearray(), is_stream(response)
    async for chunk in response.aiter_bytes():
        # A long event is searched only once, and only where it has the end of a line.
        start = max(0, len(buffer) - 2)
        buffer += chunk
        may_end = in_stream and (b"\n" in chunk or b"\r" in chunk)
        while may_end and (blank := _BLANK_LINE.search(buffer, start)):
            end = blank.end() + (buffer[blank.end() - 1 : blank.end() + 1] == b"\r\n")
            yield Event.read(bytes(buffer[:end]))
            del buffer[:end]
            start = 0
        if len(buffer) > jsonrpc.LONGEST_MESSAGE:
            raise NoAnswer(jsonrpc.TOO_LONG)
    if not in_stream:
        yield Event(body := bytes(buffer), body)
    elif buffer:
        # An event without its end does not count, and clients drop it.
        yield Event(bytes(buffer), b"")


async def body_of(response: httpx.Response) -> bytes:
    return b"".join([event.data async for event in events(response)])


def refusal(status: int, body: bytes) -> NoAnswer:
    """For a response that is no answer. The server's error may lack the request's id."""
    error = jsonrpc.member(jsonrpc.skim(body), "error")
    why = f"The MCP server gave HTTP {status} and no result. {error.get('message', '')}".strip()
    return NoAnswer(why, error if {"code", "message"} <= error.keys() else None)
