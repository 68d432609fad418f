"""A server at a URL, for a client on stdio. The gateway does what an HTTP client would do."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from waypost_client.mcp import headers, jsonrpc, remote
from waypost_client.mcp.gate import Gate, Link
from waypost_client.mcp.jsonrpc import Id, Message, NoAnswer, member
from waypost_client.mcp.remote import Remote

_MOST_FAILED_RESUMES = 3
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 30
_GOODBYE_SECONDS = 1


@dataclass
class _Stream:
    """Where to go on if the server closes a stream early, and after how many seconds."""

    last_event: str | None = None
    pause: float = 1


class Bridge:
    def __init__(
        self, server: Remote, gate: Gate, link: Link, take: Callable[[bytes], Awaitable[None]]
    ) -> None:
        self._server, self._gate, self._link, self._take = server, gate, link, take
        # The session's id and the protocol version, where `initialize` agrees on them.
        self._session: dict[str, str] = {}
        self._in_order = asyncio.Lock()
        self._requests: dict[Id, tuple[Message, asyncio.Task[Any]]] = {}
        self._listener: asyncio.Task[None] | None = None
        self._ended: asyncio.Future[NoAnswer] = asyncio.Future()

    async def send(self, message: Message) -> None:
        if message.method is None:
            await self._post(message)
        elif message.id is None:
            await self._notify(message)
        elif message.is_own:
            await self._ask(message)
        else:
            task = asyncio.current_task()
            assert task is not None
            self._requests[message.id] = message, task
            try:
                await self._ask(message)
            finally:
                if self._requests.get(message.id) == (message, task):
                    del self._requests[message.id]

    async def ended(self) -> NoAnswer:
        return await asyncio.shield(self._ended)

    async def finish(self) -> None:
        """Lets it answer what it has been sent."""
        async with self._in_order:
            tasks = [task for _, task in self._requests.values()]
        if tasks:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
        if headers.SESSION in self._session:
            with suppress(NoAnswer, TimeoutError):
                async with (
                    asyncio.timeout(_GOODBYE_SECONDS),
                    self._server.open("DELETE", self._session),
                ):
                    pass
        await self._server.close()

    async def _notify(self, message: Message) -> None:
        id = jsonrpc.as_id(message.params.get("requestId"))
        if message.method == jsonrpc.CANCELLED and id is not None and id in self._requests:
            request, task = self._requests[id]
            task.cancel()
            self._gate.give_up(self._link, id, NoAnswer("The client cancelled it while it ran."))
            # From 2026-07-28, closing the stream is all that it takes.
            if request.version:
                return
        async with self._in_order:
            await self._post(message)
        if message.method == "notifications/initialized" and not self._listener:
            self._listener = asyncio.create_task(self._listen())

    async def _ask(self, request: Message) -> None:
        # Requests run side by side, but none overtakes the handshake or a notification.
        async with self._in_order:
            if request.method == "initialize":
                self._session.clear()
                stream = await self._post(request)
        if request.method != "initialize":
            stream = await self._post(request)
        failures = 0
        while self._gate.is_open(self._link, request.id):
            if stream.last_event is None or failures == _MOST_FAILED_RESUMES:
                raise NoAnswer("The MCP server closed the connection before it answered.")
            await asyncio.sleep(stream.pause)
            failures = 0 if await self._get(stream, request) == httpx.codes.OK else failures + 1

    async def _post(self, message: Message) -> _Stream:
        sent = {**remote.POSTED, **self._session}
        if message.version:
            sent |= headers.mirrored(message)
            if message.method == jsonrpc.CALL:
                sent |= headers.of_arguments(message, await self._gate.tool_of(message, self._link))
        async with self._server.open("POST", sent, message.raw) as response:
            if response.is_error:
                self._check_session(response)
                raise remote.refusal(response.status_code, await remote.body_of(response))
            if message.method == "initialize" and headers.SESSION in response.headers:
                self._session[headers.SESSION] = response.headers[headers.SESSION]
            stream = _Stream()
            if message.id is not None:
                await self._read(response, stream, message)
            return stream

    async def _listen(self) -> None:
        """For what the server sends of its own accord. It may offer no such stream."""
        stream, pause = _Stream(), 0.0
        while not httpx.codes.is_client_error(status := await self._get(stream)):
            is_well = status == httpx.codes.OK
            pause = stream.pause if is_well else min(2 * pause + 1, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)

    async def _get(self, stream: _Stream, request: Message | None = None) -> int:
        """Reads a stream to its end, and gives the status."""
        sent = {"accept": remote.EVENT_STREAM, **self._session}
        if stream.last_event:
            sent[headers.LAST_EVENT] = stream.last_event
        try:
            async with self._server.open("GET", sent) as response:
                if not remote.is_stream(response):
                    return response.status_code if response.is_error else httpx.codes.BAD_REQUEST
                await self._read(response, stream, request)
                return response.status_code
        except NoAnswer:
            return httpx.codes.BAD_GATEWAY

    async def _read(
        self, response: httpx.Response, stream: _Stream, request: Message | None
    ) -> None:
        is_handshake = request is not None and request.method == "initialize"
        # A stream may stay open after its answer. A resumed one often does, and every message waits
        # for the handshake. Others are read to their end, so that the connection can be used again.
        ends_at_answer = is_handshake or response.request.method == "GET"
        async for event in remote.events(response):
            stream.last_event = event.id or stream.last_event
            if event.retry.isdecimal():
                asked_for = float(event.retry) / 1000
                stream.pause = min(max(_SHORTEST_PAUSE_SECONDS, asked_for), _LONGEST_PAUSE_SECONDS)
            if not event.data.lstrip().startswith(b"{"):
                continue
            if is_handshake:
                version = member(jsonrpc.skim(event.data), "result").get("protocolVersion")
                self._session |= {headers.VERSION: version} if isinstance(version, str) else {}
            await self._take(remote.on_one_line(event.data))
            if request and ends_at_answer and not self._gate.is_open(self._link, request.id):
                return

    def _check_session(self, response: httpx.Response) -> None:
        """Only the client can begin a new one, and on stdio it does that by starting us again."""
        is_lost = response.status_code == httpx.codes.NOT_FOUND and headers.SESSION in self._session
        if is_lost and not self._ended.done():
            self._ended.set_result(NoAnswer("The MCP server has ended the session. Connect again."))
