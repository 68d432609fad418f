"""Receiving a file on the event loop, into a temporary file, once its sender is known.

Neither a slow sender nor slow storage takes one of the threads that answer votes.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

from approvals.api.files import SCOPE_KEY, Transfer
from approvals.file_limits import LARGEST_FILE, MB, check_size
from approvals.problems import Unavailable
from waypost import pool
from waypost.pool import Answer, Message, Pool
from waypost.uploads import HungUp, Receive

# Runs the request, without a body, in this pool and with this patience.
Run = Callable[[Pool, float], Awaitable[Answer]]

# In temporary files, for all uploads and for those of one service.
ARRIVING, ARRIVING_FROM_A_SERVICE = 1024 * MB, 768 * MB
# A small upload counts as this much, because each also takes a socket and its buffers.
_LEAST = 4 * MB
_THREADS = 2
# For all uploads together, which on a fast network would take the CPU and the disk from votes. Each
# byte counts twice: when it is received, and when it is stored. All of `ARRIVING` must pass well
# within `protocol.READ_SECONDS`, or a sender that is kept waiting would be taken for a silent one.
BYTES_A_SECOND = 100 * MB
_WAIT_SECONDS = 60.0

_TOO_MANY = "Waypost is receiving too many files at once. It is safe to send this again."
_NO_ROOM = "Waypost has no room on its disk to receive a file. It is safe to send this again."


def is_one(scope: Message) -> bool:
    return bool(scope["method"] == "POST" and scope["path"].removesuffix("/") == "/api/v1/files")


class FileTransfers:
    def __init__(self, django: Any, requests: Pool) -> None:
        self._requests = requests
        self._stores = Pool(django, _THREADS, "upload")
        # A write to a busy disk would stall the loop.
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="upload-writer")
        self._arriving = Counter[int]()
        self._busy_until = 0.0

    async def answer(self, scope: Message, receive: Receive, run: Run) -> Answer:
        headers = dict(scope["headers"])
        length = headers.get(b"content-length")
        transfer = scope[SCOPE_KEY] = Transfer(int(length) if length else None)
        refusal = await run(self._requests, pool.WAIT_SECONDS)
        if transfer.service_id is None:
            if b"expect" in headers:
                # The caller may never send its body, and its next request would be taken for that.
                refusal.headers.append((b"connection", b"close"))
            return refusal
        size = LARGEST_FILE if transfer.stated_size is None else max(transfer.stated_size, _LEAST)
        try:
            with self._room(transfer.service_id, size), TemporaryFile() as transfer.content:
                await self._receive(receive, transfer.content)
                await self._keep_pace(transfer.content.tell())
                return await run(self._stores, _WAIT_SECONDS)
        except OSError:
            raise Unavailable(_NO_ROOM) from None

    @contextmanager
    def _room(self, service_id: int, size: int) -> Iterator[None]:
        is_full = self._arriving.total() + size > ARRIVING
        if is_full or self._arriving[service_id] + size > ARRIVING_FROM_A_SERVICE:
            raise Unavailable(_TOO_MANY)
        self._arriving[service_id] += size
        try:
            yield
        finally:
            self._arriving[service_id] -= size

    async def _receive(self, receive: Receive, content: IO[bytes]) -> None:
        loop, size, has_more = asyncio.get_running_loop(), 0, True
        while has_more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise HungUp
            piece, has_more = message.get("body", b""), message.get("more_body", False)
            check_size(size := size + len(piece))
            await loop.run_in_executor(self._writer, content.write, piece)
            await self._keep_pace(len(piece))
        content.flush()

    async def _keep_pace(self, size: int) -> None:
        now = asyncio.get_running_loop().time()
        self._busy_until = max(self._busy_until, now) + size / BYTES_A_SECOND
        await asyncio.sleep(self._busy_until - now)
