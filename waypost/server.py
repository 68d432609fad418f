"""Django in a pool of threads, behind an event loop that does all the waiting.

Under Django's own ASGI handler a request that waits keeps a thread and a database connection, and
one that does not pays for crossing between sync and async code. Here a thread is taken only when a
whole request has arrived, and a long-poll gives it back (see `approvals.work.long_polls`).
"""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from functools import partial
from http import HTTPStatus
from io import BytesIO
from typing import Any

from a2wsgi.wsgi import build_environ
from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest

from approvals.problems import Problem, Unavailable
from approvals.slack.interactions import CLICKS_AT_ONCE
from approvals.slack.socket_mode import Socket
from approvals.slack.views import PATH as SLACK_PATH
from approvals.telemetry.subjects import NOBODY, about
from approvals.uptime import disk, failed_votes
from approvals.work import cores
from approvals.work.long_polls import SCOPE_KEY, Hold
from waypost import file_downloads, file_transfers, flow_modules, health, refusals, vote_requests
from waypost.drivers import embedded
from waypost.heartbeat import Heartbeat
from waypost.pool import Answer, Message, Pool, Stream
from waypost.telemetry import tracing
from waypost.uploads import HungUp, Receive, Uploads

Send = Callable[[Message], Awaitable[None]]

_STOPPING = "Waypost is stopping, and may not have finished this. It is safe to send it again."
_ALIVE = Answer(
    HTTPStatus.OK,
    [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(health.OK))],
    health.OK,
)


class Server:
    def __init__(self, django: Any) -> None:
        # Around all of Django, which logs a failed request after its last middleware.
        django = about(NOBODY)(django)
        self._pool = Pool(django)
        self._file_transfers = file_transfers.FileTransfers(django, self._pool)
        self._file_downloads = file_downloads.FileDownloads(django)
        # A click may wait on Slack, and must not wait for a thread: it has three seconds.
        self._clicks = Pool(django, CLICKS_AT_ONCE, name="click")
        self._uploads = Uploads()
        self._closing = asyncio.Event()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["type"] == "http":
            with suppress(HungUp):
                await self._send(await self._answer(scope, receive), receive, send)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        self._end_waits_on_signal()
        tracing.start()
        await asyncio.to_thread(flow_modules.load_when_possible, self._closing.is_set)
        # What has been loaded stays, and searching it for garbage would pause every thread.
        gc.freeze()
        # Only now, because a flow's libraries may start threads for all cores as they load.
        cores.take_one()
        heartbeat = Heartbeat(self._pool)
        await heartbeat.start()
        stops = [] if settings.CELERY_BROKER_URL else [embedded.start().stop]
        socket = Socket().start() if settings.WAYPOST_SLACK_APP_TOKEN else None
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await asyncio.gather(_stop_taking_votes(socket, heartbeat), *map(asyncio.to_thread, stops))
        await asyncio.to_thread(tracing.stop)
        await send({"type": "lifespan.shutdown.complete"})

    def _end_waits_on_signal(self) -> None:
        """The lifespan hears of a shutdown only after the last request, too late for long-polls."""
        loop = asyncio.get_running_loop()

        def on_signal(uvicorns_handler: Any, *arguments: Any) -> None:
            loop.call_soon_threadsafe(self._closing.set)
            uvicorns_handler(*arguments)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, partial(on_signal, signal.getsignal(number)))

    async def _answer(self, scope: Message, receive: Receive) -> Answer:
        if scope["path"].removesuffix("/") == "/health":
            return _ALIVE
        if file_transfers.is_one(scope):
            return await self._receive_file(scope, receive)
        hold = scope[SCOPE_KEY] = Hold()
        # Closed before any wait, so that a request that waits does not keep its body.
        with BytesIO() as body:
            try:
                await self._uploads.read(scope, receive, body)
            except Problem as problem:
                # Without the part that came, which could name fifty approvals at no cost.
                _take_note(problem.status, scope, BytesIO())
                return refusals.answer(_as_request(scope, body), problem)
            answer = await self._run(scope, body)
        if hold.until is not None:
            await self._wait(hold, asyncio.wrap_future(hold.until), receive)
            hold.is_over = True
            return await self._run(scope, BytesIO())
        if hold.delay:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), hold.delay)
        return answer

    async def _receive_file(self, scope: Message, receive: Receive) -> Answer:
        def run(pool: Pool, patience: float) -> Awaitable[Answer]:
            return pool.answer(_environ(scope, BytesIO()), patience)

        transfer = self._file_transfers.answer(scope, receive, run)
        return await _or_refusal(transfer, scope, BytesIO())

    async def _run(self, scope: Message, body: BytesIO) -> Answer:
        is_vote = vote_requests.may_be_one(scope["method"], scope["path"])
        size, status = body.tell(), int(HTTPStatus.INTERNAL_SERVER_ERROR)
        with failed_votes.under_way() if is_vote else nullcontext():
            try:
                run = partial(self._threads_for(scope).answer, _environ(scope, body))
                answer = await _or_refusal(self._uploads.in_turn(size, run), scope, body)
                status = answer.status
            finally:
                _take_note(status, scope, body)
        return answer

    def _threads_for(self, scope: Message) -> Pool | file_downloads.FileDownloads:
        if scope["path"].removesuffix("/") == SLACK_PATH:
            return self._clicks
        return self._file_downloads if file_downloads.is_one(scope) else self._pool

    async def _wait(self, hold: Hold, finished: asyncio.Future[None], receive: Receive) -> None:
        hung_up = asyncio.ensure_future(receive())
        causes: list[asyncio.Future[Any]] = [
            finished,
            asyncio.create_task(self._closing.wait()),
            hung_up,
        ]
        happened, _ = await asyncio.wait(
            causes, timeout=hold.seconds, return_when=asyncio.FIRST_COMPLETED
        )
        for cause in causes:
            cause.cancel()
        if hung_up in happened:
            raise HungUp

    async def _send(self, answer: Answer, receive: Receive, send: Send) -> None:
        start = {"type": "http.response.start", "status": answer.status, "headers": answer.headers}
        await send(start)
        await send(_piece(answer.body, has_more=answer.rest is not None))
        if answer.rest:
            answer.body = b""
            await self._stream(answer.rest, receive, send)

    async def _stream(self, stream: Stream, receive: Receive, send: Send) -> None:
        hung_up = asyncio.ensure_future(receive())
        try:
            while not stream.has_ended:
                # This returns when the caller has read enough. Only then is the next piece made.
                await send(_piece(b"", has_more=True))
                if hung_up.done():
                    return
                await send(_piece(await self._pool.read(stream), has_more=not stream.has_ended))
        finally:
            hung_up.cancel()
            self._pool.close(stream)


async def _stop_taking_votes(socket: Socket | None, heartbeat: Heartbeat) -> None:
    """In this order, because the last heartbeat stores any vote that a click failed."""
    if socket:
        await asyncio.to_thread(socket.stop)
    await heartbeat.stop()


async def _or_refusal(answer: Awaitable[Answer], scope: Message, body: BytesIO) -> Answer:
    try:
        return await answer
    except Problem as problem:
        return refusals.answer(_as_request(scope, body), problem)
    except asyncio.CancelledError:
        # Only a shutdown cancels a request, and uvicorn would answer it with a bare 500.
        return refusals.answer(_as_request(scope, body), Unavailable(_STOPPING))


def _piece(body: bytes, *, has_more: bool) -> Message:
    return {"type": "http.response.body", "body": body, "more_body": has_more}


def _take_note(status: int, scope: Message, body: BytesIO) -> None:
    """Of a request that failed by Waypost's fault."""
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        disk.doubt()
        if vote_requests.may_be_one(scope["method"], scope["path"]):
            vote_requests.note_failure(_as_request(scope, body))


def _as_request(scope: Message, body: BytesIO) -> WSGIRequest:
    return WSGIRequest(_environ(scope, body))


def _environ(scope: Message, body: BytesIO) -> Any:
    """With the body's true length, which a chunked request does not state."""
    content = body.getvalue()
    # WSGI would read `X_Forwarded_Proto` as the header that only a proxy may set.
    headers = [
        (name, value)
        for name, value in scope["headers"]
        if name != b"content-length" and b"_" not in name
    ]
    headers.append((b"content-length", b"%d" % len(content)))
    scope = {**scope, "headers": headers}
    return build_environ(scope, BytesIO(content))  # type: ignore[arg-type]
