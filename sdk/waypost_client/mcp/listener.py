"""The gateway for clients that speak HTTP to it. The server keeps the sessions."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import nullcontext
from typing import Any

import httpx
import uvicorn

from waypost_client.mcp import credentials, headers, jsonrpc, remote
from waypost_client.mcp.gate import Gate
from waypost_client.mcp.jsonrpc import Malformed, Message, NoAnswer
from waypost_client.mcp.remote import Remote

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

_LOOPBACK = re.compile(r"(https?://)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_JSON_IN_UTF_8 = re.compile(r'application/json\s*(;\s*charset="?utf-?8"?\s*)?', re.IGNORECASE)
# These describe one connection, or the bytes on it.
_NOT_RELAYED = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
    *("host", "origin", "content-length", "accept-encoding", "content-encoding"),
    "proxy-authorization",
}
_JSON, _STREAM = [("content-type", "application/json")], [("content-type", remote.EVENT_STREAM)]
_STOP_SECONDS = 1


async def serve(gate: Gate, server: Remote, port: socket.socket, stop: asyncio.Event) -> int:
    stopped = asyncio.create_task(stop.wait())

    async def application(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        await _Exchange(gate, server, scope, send).run(receive, stopped)

    config = uvicorn.Config(
        application,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    web = _Web(config)
    serving = asyncio.create_task(web.serve([port]))
    await stopped
    gate.stop_holding("The gateway was told to stop.")
    web.should_exit = True
    await serving
    await asyncio.gather(gate.close(), server.close())
    return 0


class _Web(uvicorn.Server):
    def capture_signals(self) -> Any:
        """They are the command's."""
        return nullcontext()


class _Exchange:
    """One HTTP request and its response. It is the gate's `Link`."""

    def __init__(self, gate: Gate, server: Remote, scope: Mapping[str, Any], send: Send) -> None:
        self._gate, self._server, self._send = gate, server, send
        self._method, self._path = scope["method"], scope["path"]
        self._headers = httpx.Headers(scope["headers"], encoding="latin-1")
        self.session: str | None = self._headers.get(headers.SESSION) or None
        self._message: Message | None = None
        self._has_sent = self._has_begun = self._is_stream = self._is_resumable = False

    async def run(self, receive: Receive, stopped: asyncio.Future[Any]) -> None:
        if refusal := self._refusal():
            status, why = refusal
            await self._respond(status, Malformed(why).answer)
        elif (body := await _body(receive)) is None:
            await self._respond(413, Malformed(jsonrpc.TOO_LONG).answer)
        else:
            work, closed = asyncio.create_task(self._handle(body)), asyncio.ensure_future(receive())
            await asyncio.wait([work, closed, stopped], return_when=asyncio.FIRST_COMPLETED)
            closed.cancel()
            await self._end(work)
        await self._send({"type": "http.response.body"})

    async def to_server(self, message: Message) -> None:
        self._has_sent |= not message.is_own
        sent = await self._headers_for(message)
        async with self._server.open("POST", sent, message.raw) as response:
            if not message.is_own:
                return await self._relay(response)
            async for event in remote.events(response):
                self._gate.from_server(event.data, self)
                if not self._gate.is_open(self, message.id):
                    return
        raise NoAnswer("The MCP server did not list its tools.")

    async def to_client(self, raw: bytes) -> None:
        if self._is_stream or "id" not in jsonrpc.skim(raw):
            await self._stream(remote.as_event(raw))
        else:
            await self._respond(200, raw)

    async def keep_alive(self) -> None:
        await self._stream(b": waiting for approval\n\n")

    def _refusal(self) -> tuple[int, str] | None:
        host, origin = self._headers.get("host", ""), self._headers.get("origin", "localhost")
        if not (_LOOPBACK.fullmatch(host) and _LOOPBACK.fullmatch(origin)):
            return 403, "Its Host and Origin must be localhost or 127.0.0.1."
        if self._path.startswith("/.well-known/"):
            return 404, "The gateway has no sign-in. Give the server's credentials with --header."
        if self._method not in ("GET", "POST", "DELETE"):
            return 405, "Its HTTP method must be GET, POST or DELETE."
        # The server would decode any other body in a way that the gate did not.
        is_json = _JSON_IN_UTF_8.fullmatch(self._headers.get("content-type", ""))
        if self._method == "POST" and (not is_json or "content-encoding" in self._headers):
            return 415, "Send application/json, in UTF-8 and not compressed."
        return None

    async def _end(self, work: asyncio.Task[None]) -> None:
        if not work.done():
            work.cancel()
            await asyncio.wait([work])
        id, answer = self._message.id if self._message else None, None
        if not self._has_sent:
            answer = jsonrpc.error(id, "This call was cancelled, and was not run.")
        # An approved call's answer may yet come on a stream that the client resumes.
        elif not (self._is_resumable and self._gate.is_running(self, id)):
            answer = self._gate.give_up(self, id, NoAnswer("The connection closed too early."))
        if not work.cancelled():
            work.result()
        elif answer and id is not None:
            await self.to_client(answer)
        if not self._has_begun:
            await self._begin(503, [])

    async def _handle(self, body: bytes) -> None:
        try:
            if self._method == "POST":
                self._message = message = jsonrpc.read(body)
                if header := headers.mismatch(message, self._headers):
                    why = f"Its {header} header does not match its body."
                    raise Malformed(why, message.id, jsonrpc.HEADER_MISMATCH)
                return await self._gate.from_client(message, self)
            if self._method == "DELETE" and self.session:
                self._gate.stop_holding("Its session has ended.", self.session)
            async with self._server.open(self._method, await self._headers_for(None)) as response:
                await self._relay(response)
        except Malformed as fault:
            await self._respond(400, fault.answer)
        except NoAnswer as cause:
            if not self._has_begun:
                await self._respond(502, jsonrpc.error(None, str(cause)))

    async def _headers_for(self, message: Message | None) -> httpx.Headers:
        is_rewritten = message is not None and (message.is_own or message.is_edited)
        kept = [
            (name, value)
            for name, value in _relayed(self._headers)
            if not credentials.has_token(value)
            and not (is_rewritten and name.startswith(headers.PARAM))
        ]
        sent = httpx.Headers(kept, encoding="latin-1")
        if message and is_rewritten and message.version:
            sent.pop(headers.NAME, None)
            sent.update(headers.mirrored(message))
            if message.is_edited:
                sent.update(headers.of_arguments(message, await self._gate.tool_of(message, self)))
        return sent

    async def _relay(self, response: httpx.Response) -> None:
        if remote.is_stream(response):
            if not self._has_begun:
                await self._begin(response.status_code, _relayed(response.headers))
            self._is_stream = True
            async for event in remote.events(response):
                self._is_resumable |= bool(event.id and self.session)
                if (data := self._gate.from_server(event.data, self)) is not None:
                    await self._write(event.carrying(data))
            return
        body = await remote.body_of(response)
        body = self._gate.from_server(body, self) or body
        id = self._message.id if self._message else None
        failure = None
        if self._gate.is_open(self, id):
            failure = self._gate.give_up(self, id, remote.refusal(response.status_code, body))
        if self._has_begun:
            # The wait has begun a stream, so the server's status can no longer be passed on.
            await self._write(remote.as_event(failure or body))
        else:
            await self._begin(response.status_code, _relayed(response.headers))
            await self._write(body)

    async def _stream(self, event: bytes) -> None:
        if not self._has_begun and remote.EVENT_STREAM in self._headers.get("accept", ""):
            self._is_stream = True
            await self._begin(200, [*_STREAM, ("cache-control", "no-cache")])
        if self._is_stream:
            await self._write(event)

    async def _respond(self, status: int, body: bytes) -> None:
        await self._begin(status, _JSON)
        await self._write(body)

    async def _begin(self, status: int, fields: Iterable[tuple[str, str]]) -> None:
        self._has_begun = True
        encoded = [(name.encode(), value.encode("latin-1", "replace")) for name, value in fields]
        await self._send({"type": "http.response.start", "status": status, "headers": encoded})

    async def _write(self, body: bytes) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": True})


def _relayed(fields: httpx.Headers) -> list[tuple[str, str]]:
    return [(name, value) for name, value in fields.multi_items() if name not in _NOT_RELAYED]


async def _body(receive: Receive) -> bytes | None:
    """None if it is too long, or the client left before its end."""
    body = bytearray()
    while (part := await receive())["type"] == "http.request":
        body += part.get("body", b"")
        if len(body) > jsonrpc.LONGEST_MESSAGE:
            break
        if not part.get("more_body"):
            return bytes(body)
    return None
