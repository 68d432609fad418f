"""Work in threads that the process does not wait for when it exits.

A standard pool's threads are joined at exit, so a step that hangs would keep the process alive.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from approvals.work import cores

T = TypeVar("T")

# In the environment, so that the processes of `serve --workers` know it too.
_CHOSE_BATCH = "_WAYPOST_CHOSE_SCHED_BATCH"


def take_turns() -> None:
    """On Linux, a thread that wakes would displace the one that holds the GIL, only to wait for it.

    The batch policy stops that, and leaves the process its share. Threads and workers inherit it.
    """
    # A sandbox may refuse, and an operator may have chosen a policy.
    with suppress(OSError):
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            os.environ[_CHOSE_BATCH] = "1"


def in_thread(work: Callable[[], T]) -> Future[T]:
    """In a new one, so that nothing that the work leaves in it meets any other work."""
    future: Future[T] = Future()
    arguments = [_fulfil_as_started, future, work]
    threading.Thread(target=copy_context().run, args=arguments, daemon=True).start()
    return future


def at_once(work: Callable[[], T]) -> Future[T]:
    """In the calling thread, for work that costs less than handing it to another."""
    future: Future[T] = Future()
    _fulfil(future, work)
    return future


class Crew:
    """Threads that stay for further work. There are as many as were ever busy at once."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._size = 0

    def start(self, work: Callable[[], T], *, busy: int) -> Future[T]:
        """`busy` counts the earlier work that may not have finished."""
        if busy >= self._size:
            threading.Thread(target=self._serve, daemon=True).start()
            self._size += 1
        future: Future[T] = Future()
        self._jobs.put(partial(copy_context().run, _fulfil, future, work))
        return future

    def dismiss(self) -> None:
        for _ in range(self._size):
            self._jobs.put(None)
        self._size = 0

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()


def _fulfil_as_started(future: Future[T], work: Callable[[], T]) -> None:
    """With the policy and the cores that the server began with, which subprocesses inherit."""
    with suppress(OSError):
        if sys.platform == "linux" and _CHOSE_BATCH in os.environ:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    with cores.on_all():
        _fulfil(future, work)


def _fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
