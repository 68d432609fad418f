"""Reaching the database from inside a step.

A hundred steps may be running, each in a thread or an event loop of its own. A few threads do their
database work, and give their connections back after each job.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from django.db import Error, close_old_connections, connection, connections

from approvals.work.faults import is_passing
from runs import stopwatch

T = TypeVar("T")

# A job waits this long for a connection, which spares its step from running again. It is short
# because the process cannot exit meanwhile.
PATIENCE_SECONDS = 10
_BETWEEN_TRIES_SECONDS = 0.25

_for_steps = ThreadPoolExecutor(2, thread_name_prefix="database")
_for_turns = ThreadPoolExecutor(2, thread_name_prefix="turns")
_outages: ContextVar[list[Exception]] = ContextVar("outages")


@contextmanager
def noting_outages() -> Iterator[list[Exception]]:
    """The errors with which the database failed an attempt, whatever its code made of them."""
    outages: list[Exception] = []
    token = _outages.set(outages)
    try:
        yield outages
    finally:
        _outages.reset(token)


def in_a_step() -> bool:
    """Whether the caller is a user's code, which may keep a connection for as long as it runs."""
    return stopwatch.current.get() is not None


@contextmanager
def off_the_clock() -> Iterator[None]:
    """A step's wait for a connection must not time it out, only for it to run afterwards."""
    resume = stopwatch.pause()
    try:
        yield
    finally:
        resume()


def in_database(work: Callable[[], T], *, locks_a_run: bool = False) -> Future[T]:
    """Work that may wait for a run's lock goes apart, so that it holds up no step's reads."""
    resume, give_up_at = stopwatch.pause(), time.monotonic() + PATIENCE_SECONDS

    def run() -> T:
        stopwatch.current.set(None)
        try:
            with _noting_errors():
                _connect(give_up_at)
                resume()
                return work()
        finally:
            close_old_connections()

    job = (_for_turns if locks_a_run else _for_steps).submit(copy_context().run, run)
    job.add_done_callback(lambda _: resume())
    return job


def holds_a_connection() -> bool:
    return any(each.connection for each in connections.all(initialized_only=True))


def read(work: Callable[[], T]) -> T:
    """A step that has used the ORM holds a connection, and must not wait for a second one."""
    if holds_a_connection():
        # Its errors excuse nothing: the step itself may have broken it, and would again.
        return work()
    return in_database(work).result()


def _connect(give_up_at: float) -> None:
    while True:
        try:
            close_old_connections()
            connection.ensure_connection()
        except Error as error:
            if not is_passing(error) or time.monotonic() >= give_up_at:
                raise
            time.sleep(_BETWEEN_TRIES_SECONDS)
        else:
            return


@contextmanager
def _noting_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if is_passing(error):
            _outages.get([]).append(error)
        raise
