"""Keeping silent storage from taking every request thread from the votes that need no file."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import monotonic

from approvals.problems import Unavailable

_this_thread = threading.local()


class Slots:
    """So many of a pool's threads may be in storage at once.

    The others wait only while slots keep changing hands. Once none has for `patience` seconds, they
    are refused, and so is each newcomer, at once.

    After a failure, all are refused for as long as it took. Otherwise a bulk decision would wait
    for storage once for each of its approvals.
    """

    def __init__(self, count: int, patience: float = 2.0) -> None:
        self._free = threading.Semaphore(count)
        self._patience = patience
        self._last_taken = self._closed_until = monotonic()

    def bind_thread(self) -> None:
        """Each thread of the pool calls this when it starts."""
        _this_thread.slots = self

    @contextmanager
    def take(self) -> Iterator[None]:
        if monotonic() < self._closed_until:
            raise TimeoutError("It failed another request a moment ago.")
        while not self._free.acquire(timeout=self._seconds_left()):
            if not self._seconds_left():
                raise TimeoutError("Earlier requests are still waiting for storage.")
        self._last_taken = began = monotonic()
        try:
            yield
        except Exception:
            now = monotonic()
            self._closed_until = now + min(now - began, Unavailable.retry_after)
            raise
        finally:
            self._free.release()

    def _seconds_left(self) -> float:
        return max(0, self._last_taken + self._patience - monotonic())


def take() -> AbstractContextManager[None]:
    """Queues and steps have threads of their own, and need no slot."""
    slots: Slots | None = getattr(_this_thread, "slots", None)
    return slots.take() if slots else nullcontext()
