"""Lines in and out of pipes. Threads do the waiting, which works on any system and any file."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import IO, Any, TypeVar

from waypost_client.mcp import jsonrpc

T = TypeVar("T")

BUFFER, _PIECE = 2**16, 2**20
_MOST_LINES_AHEAD = 250


@dataclass(frozen=True)
class TooLong:
    """In place of a line that was dropped."""

    id: jsonrpc.Id | None


Taker = Callable[[bytes | TooLong], Coroutine[Any, Any, None]]


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Unlike `asyncio.to_thread`, it cannot keep the process from ending."""
    loop = asyncio.get_running_loop()
    done: asyncio.Future[T] = loop.create_future()

    def run() -> None:
        # It means that the loop has stopped.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(done.set_result, work())

    Thread(target=run, daemon=True).start()
    return done


def read_lines(file: IO[bytes], take: Taker) -> asyncio.Future[None]:
    """Starts `take` for each line that is not blank, in order. It is done at the file's end."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        # Reading a little ahead keeps a line from waiting for each one before it.
        taken, ahead = [], 0
        for line in _lines(file):
            taken.append(asyncio.run_coroutine_threadsafe(take(line), loop))
            ahead += len(line) if isinstance(line, bytes) else 0
            if ahead > _PIECE or len(taken) > _MOST_LINES_AHEAD:
                wait(taken)
                taken, ahead = [], 0
        wait(taken)

    return in_thread(read)


def _lines(file: IO[bytes]) -> Iterator[bytes | TooLong]:
    with suppress(OSError):
        while line := file.readline(jsonrpc.LONGEST_MESSAGE + 1):
            if len(line) > jsonrpc.LONGEST_MESSAGE and not line.endswith(b"\n"):
                yield _skip(file, line)
            elif line := line.removeprefix(jsonrpc.BOM).strip(b" \t\r\n"):
                yield line


def _skip(file: IO[bytes], start: bytes) -> TooLong:
    end = start[-_PIECE:]
    while not end.endswith(b"\n") and (piece := file.readline(_PIECE)):
        end = end[-_PIECE:] + piece
    return TooLong(jsonrpc.id_in(start[:_PIECE] + end))


class Writer:
    """Writes whole lines, in the order of the calls. One that is cancelled in the queue is not."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._thread = file, ThreadPoolExecutor(1)

    async def write(self, line: bytes) -> None:
        """Raises `OSError` if nobody reads any more."""
        await asyncio.get_running_loop().run_in_executor(self._thread, self._write, line)

    def close(self) -> None:
        self._thread.submit(self._file.close)

    def _write(self, line: bytes) -> None:
        if self._file.closed:
            raise BrokenPipeError
        self._file.write(line + b"\n")
        self._file.flush()
