"""The two clients, which differ only in how they send and sleep."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from waypost_client import addressing, attachments, calls
from waypost_client.awaiting import Unawaited
from waypost_client.errors import Unavailable, WaypostError
from waypost_client.exchanging import Call, Outcome, Request, carry_out, complete

P = ParamSpec("P")
T = TypeVar("T")

PATIENCE = 120

# `Unavailable` is how a source of tokens says that it is worth asking again.
_PASSING = (httpx.TransportError, Unavailable)
# Each wait holds a connection, and must not keep another call from getting one.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


def _base_url(given: str | None) -> str:
    try:
        httpx.URL(url := addressing.base_url(given))
    except httpx.InvalidURL as error:
        raise WaypostError(f"Waypost's address cannot be used. {error}") from None
    return url


def _arguments(
    request: Request, token: str, stream: Callable[[Iterator[bytes]], object] = iter
) -> dict[str, Any]:
    """For httpx. Each attempt has its own, so that a file is sent from its start."""
    arguments, headers = request.as_arguments(), addressing.headers(token)
    if file := request.file:
        arguments["content"] = stream(file.chunks())
        headers |= {"Content-Type": "application/octet-stream", "Content-Length": str(file.size)}
    return {**arguments, "headers": headers}


async def _read_in_threads(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(next, chunks, b""):
        yield chunk


def _blocking(call: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return client.perform(call(*args, **kwargs))

    method.__name__, method.__doc__ = call.__name__, call.__doc__
    return method


class Client:
    """`url` and `token` default to WAYPOST_URL and WAYPOST_TOKEN. Threads can share one.

    A call is retried for `patience` seconds, and a wait for as long as it waits.
    """

    def __init__(
        self,
        url: str | None = None,
        token: addressing.Token | None = None,
        *,
        patience: float = PATIENCE,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.url, self._token = _base_url(url), addressing.token_source(token)
        self._patience = patience
        api = f"{self.url}/api/v1/"
        self._http = httpx.Client(base_url=api, transport=transport, limits=_LIMITS)

    ask = _blocking(calls.ask)
    register = _blocking(calls.register)
    get = _blocking(calls.get)
    wait = _blocking(calls.wait)
    approvals = _blocking(calls.approvals)
    events = _blocking(calls.events)
    cancel = _blocking(calls.cancel)
    redeem = _blocking(calls.redeem)
    receipt = _blocking(calls.receipt)
    draft_json = _blocking(calls.draft_json)
    evidence = _blocking(calls.evidence)
    seal = _blocking(calls.seal)
    ack = _blocking(calls.ack)
    upload = _blocking(attachments.upload)
    download = _blocking(calls.download)
    start_run = _blocking(calls.start_run)
    runs = _blocking(calls.runs)
    get_run = _blocking(calls.get_run)
    wait_for_run = _blocking(calls.wait_for_run)
    signal = _blocking(calls.signal)
    cancel_run = _blocking(calls.cancel_run)

    def perform(self, call: Call[T]) -> T:
        return complete(carry_out(call, self._patience), self._send, self._pause)

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def _send(self, request: Request) -> Outcome:
        try:
            return self._http.request(**_arguments(request, self._token()))
        except _PASSING as error:
            return error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _awaited(
    call: Callable[P, Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    def method(client: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> Unawaited[T]:
        return Unawaited(client.perform(call(*args, **kwargs)))

    method.__name__, method.__doc__ = call.__name__, call.__doc__
    return method


class AsyncClient:
    """The same as `Client`, with `await`."""

    def __init__(
        self,
        url: str | None = None,
        token: addressing.Token | None = None,
        *,
        patience: float = PATIENCE,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self.url, self._token = _base_url(url), addressing.token_source(token)
        self._patience, self._token_may_block = patience, callable(token)
        self._transport = transport
        self._pools: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    ask = _awaited(calls.ask)
    register = _awaited(calls.register)
    get = _awaited(calls.get)
    wait = _awaited(calls.wait)
    approvals = _awaited(calls.approvals)
    events = _awaited(calls.events)
    cancel = _awaited(calls.cancel)
    redeem = _awaited(calls.redeem)
    receipt = _awaited(calls.receipt)
    draft_json = _awaited(calls.draft_json)
    evidence = _awaited(calls.evidence)
    seal = _awaited(calls.seal)
    ack = _awaited(calls.ack)
    upload = _awaited(attachments.upload)
    download = _awaited(calls.download)
    start_run = _awaited(calls.start_run)
    runs = _awaited(calls.runs)
    get_run = _awaited(calls.get_run)
    wait_for_run = _awaited(calls.wait_for_run)
    signal = _awaited(calls.signal)
    cancel_run = _awaited(calls.cancel_run)

    async def perform(self, call: Call[T]) -> T:
        exchange, outcome = carry_out(call, self._patience), None
        while True:
            try:
                step = exchange.send(outcome)
            except StopIteration as done:
                result: T = done.value
                return result
            if isinstance(step, Request):
                outcome = await self._send(step)
            elif callable(step):
                outcome = await asyncio.to_thread(step)
            else:
                await asyncio.sleep(step)

    async def _send(self, request: Request) -> Outcome:
        try:
            token = await asyncio.to_thread(self._token) if self._token_may_block else self._token()
            return await self._pool().request(**_arguments(request, token, _read_in_threads))
        except _PASSING as error:
            return error

    def _pool(self) -> httpx.AsyncClient:
        """A connection is of no use outside its event loop, and each `asyncio.run` has its own."""
        loop = asyncio.get_running_loop()
        if (pool := self._pools.get(loop)) is None:
            api = f"{self.url}/api/v1/"
            pool = httpx.AsyncClient(base_url=api, transport=self._transport, limits=_LIMITS)
            alive = {each: its for each, its in self._pools.items() if not each.is_closed()}
            self._pools = {**alive, loop: pool}
        return pool

    async def aclose(self) -> None:
        if pool := self._pools.get(asyncio.get_running_loop()):
            await pool.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
