"""The gateway for a client that starts it, and speaks to it over stdin and stdout."""

import asyncio
import sys
from collections.abc import Coroutine, Sequence
from typing import IO, Any

from waypost_client.exchanging import logger
from waypost_client.mcp import jsonrpc, pipes
from waypost_client.mcp.bridge import Bridge
from waypost_client.mcp.child import Child
from waypost_client.mcp.gate import Gate
from waypost_client.mcp.jsonrpc import Malformed, Message, NoAnswer
from waypost_client.mcp.remote import Remote

# How long the server has for its last answers, after the client's input has ended.
_FINISH_SECONDS = 5
# How long requests are still told why, after the server has ended.
_LINGER_SECONDS = 1


class Stdio:
    def __init__(self, gate: Gate, stdout: IO[bytes], stop: asyncio.Event) -> None:
        self.session: str | None = "stdio"
        self._gate, self._stdout, self._stop = gate, pipes.Writer(stdout), stop
        self._server: Child | Bridge | None = None
        self._failure: NoAnswer | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self, stdin: IO[bytes], server: Sequence[str] | Remote) -> int:
        """Until the client or the server ends, or `stop` is set. Gives the exit status."""
        try:
            if isinstance(server, Remote):
                self._server = Bridge(server, self._gate, self, self._from_server)
            else:
                self._server = Child(server, self._from_server)
        except NoAnswer as failure:
            self._failure = failure
        input_end = pipes.read_lines(stdin, self._from_client)
        if self._server:
            await self._relay(self._server, input_end)
        cause = self._failure or NoAnswer("The gateway stopped before the server answered.")
        self._answer(self._gate.give_up_all(cause))
        if self._failure:
            print(f"waypost-mcp: {self._failure}", file=sys.stderr)
            await self._first_of(input_end, timeout=_LINGER_SECONDS)
        await asyncio.gather(self._gate.close(), *([self._server.close()] if self._server else []))
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_LINGER_SECONDS)
        return 1 if self._failure else 0

    async def to_server(self, message: Message) -> None:
        assert self._server is not None
        await self._server.send(message)

    async def to_client(self, raw: bytes) -> None:
        try:
            await self._stdout.write(raw)
        except OSError:
            self._stop.set()

    async def keep_alive(self) -> None:
        """A pipe needs nothing."""

    async def _relay(self, server: Child | Bridge, input_end: asyncio.Future[None]) -> None:
        ended = asyncio.create_task(server.ended())
        await self._first_of(input_end, ended)
        if ended.done():
            self._failure = ended.result()
            return
        self._answer(self._gate.stop_holding("The gateway was told to stop."))
        await self._first_of(asyncio.create_task(server.finish()), timeout=_FINISH_SECONDS)

    async def _first_of(self, *ends: asyncio.Future[Any], timeout: float | None = None) -> None:
        stop = asyncio.create_task(self._stop.wait())
        await asyncio.wait([stop, *ends], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        stop.cancel()

    async def _from_client(self, line: bytes | pipes.TooLong) -> None:
        self._start(self._handle(line))

    async def _handle(self, line: bytes | pipes.TooLong) -> None:
        try:
            if isinstance(line, pipes.TooLong):
                raise Malformed(jsonrpc.TOO_LONG, line.id)
            message = jsonrpc.read(line)
            if b"\r" in line:
                raise Malformed("A server could take its carriage return for its end.", message.id)
            if not (self._failure or self._stop.is_set()):
                await self._gate.from_client(message, self)
            elif message.id is not None:
                why = str(self._failure or "The gateway is stopping.")
                await self.to_client(jsonrpc.error(message.id, why))
        except Malformed as fault:
            await self.to_client(fault.answer)
        except NoAnswer as cause:
            logger.warning("A message did not reach the server. %s", cause)

    async def _from_server(self, line: bytes | pipes.TooLong) -> None:
        if isinstance(line, pipes.TooLong):
            logger.warning(jsonrpc.TOO_LONG)
            raw = self._gate.give_up(self, line.id, NoAnswer(jsonrpc.TOO_LONG))
        else:
            raw = self._gate.from_server(line, self)
        if raw:
            await self.to_client(raw)

    def _answer(self, answers: list[bytes]) -> None:
        for answer in answers:
            self._start(self.to_client(answer))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
