"""Running Django's WSGI handler in a pool of threads, for the event loop.

No thread ever waits for a caller. A stream takes one for each piece, and gives it back.
"""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from django.db import close_old_connections

from approvals.files.slots import Slots
from approvals.problems import Unavailable

Message = dict[str, Any]
T = TypeVar("T")

THREADS = 8
# The rest stay free for requests that need no file.
_THREADS_IN_STORAGE = THREADS // 2
# For a thread. A caller is then told to try again.
WAIT_SECONDS = 10.0
# A download that is under way cannot be told that, and would have to start again.
_STREAM_WAIT_SECONDS = 60.0
_PIECE_BYTES = 256 * 1024


class NoFreeThread(Unavailable):
    """The work has not begun, and never will."""


class Stream:
    """The body of a streaming response. Its methods run in any thread of the pool."""

    def __init__(self, response: Any, context: Context) -> None:
        self.context = context
        self.has_ended = False
        self._response = response
        self._chunks = iter(response)

    def read(self) -> bytes:
        chunks, size = [], 0
        try:
            for chunk in self._chunks:
                chunks.append(chunk)
                if (size := size + len(chunk)) >= _PIECE_BYTES:
                    close_old_connections()
                    return b"".join(chunks)
        except BaseException:
            self.close()
            raise
        self.close()
        return b"".join(chunks)

    def close(self) -> None:
        if not self.has_ended:
            self.has_ended = True
            self._response.close()


@dataclass
class Answer:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
    # What follows the body.
    rest: Stream | None = None


def encoded(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [
        (name.lower().encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers
    ]


class Pool:
    """a2wsgi's own adapter crosses between the thread and the loop five times for a request."""

    def __init__(
        self,
        django: Any,
        threads: int = THREADS,
        name: str = "request",
        in_storage: int = _THREADS_IN_STORAGE,
    ) -> None:
        self._django = django
        self._threads = ThreadPoolExecutor(threads, name, Slots(in_storage).bind_thread)

    async def run(self, work: Callable[[], T], patience: float) -> T:
        """`patience` is for the wait until it begins. Work that has begun is always finished."""
        # Cancelled work stays in the executor's queue, where it must not keep its request alive.
        parcel = [work]
        job = self._threads.submit(lambda: parcel.pop()())
        timer = asyncio.get_running_loop().call_later(patience, job.cancel)
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            parcel.clear()
            raise NoFreeThread(
                "Waypost is too busy: no request thread came free. It is safe to send this again."
            ) from None
        finally:
            timer.cancel()

    async def answer(self, environ: Any, patience: float) -> Answer:
        # A context of its own, so that nothing which a request sets reaches the thread's next.
        context = copy_context()
        return await self.run(partial(context.run, self._call, environ, context), patience)

    async def read(self, stream: Stream) -> bytes:
        return await self.run(partial(stream.context.run, stream.read), _STREAM_WAIT_SECONDS)

    def close(self, stream: Stream) -> None:
        if not stream.has_ended:
            self._threads.submit(stream.context.run, stream.close)

    def _call(self, environ: Any, context: Context) -> Answer:
        answer = Answer(0, [], b"")

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            answer.status, answer.headers = int(status[:3]), encoded(headers)

        response = self._django(environ, start_response)
        if not response.streaming:
            answer.body = response.content
            response.close()
        elif environ["REQUEST_METHOD"] == "HEAD":
            response.close()
        else:
            stream = Stream(response, context)
            answer.body = stream.read()
            answer.rest = None if stream.has_ended else stream
        return answer
