"""Waiting for a row to finish, with neither a thread nor a database connection for each caller.

The server gives each request a `Hold`. A view that wants to wait fills it in and returns. The
server drops that answer, waits on its event loop, and then runs the request again. Meanwhile one
`Watch` polls the database for all who wait in the process.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from django.db import close_old_connections, connection, transaction
from django.http import HttpRequest

from approvals.connections import give_connection_back

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_KEYS_IN_A_QUERY = 500

Key = TypeVar("Key")


class Watch(Generic[Key]):
    def __init__(self, finished_among: Callable[[Sequence[Key]], Iterable[Key]]) -> None:
        self._finished_among = finished_among
        self._lock = threading.RLock()
        self._waiters: dict[Key, set[Future[None]]] = {}
        self._polling = False

    def until_finished(self, key: Key) -> Future[None]:
        """A future that completes when the row has finished. Cancel it to stop waiting."""
        waiter: Future[None] = Future()
        waiter.add_done_callback(partial(self._forget, key))
        with self._lock:
            self._waiters.setdefault(key, set()).add(waiter)
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="watch", daemon=True).start()
        return waiter

    def announce(self, key: Key) -> None:
        """Release this process's waiters on commit. Other processes find out by polling."""
        transaction.on_commit(partial(self._release, key), robust=True)

    def _release(self, key: Key) -> None:
        with self._lock:
            waiters = self._waiters.pop(key, set())
        for waiter in waiters:
            if waiter.set_running_or_notify_cancel():
                waiter.set_result(None)

    def _forget(self, key: Key, waiter: Future[None]) -> None:
        with self._lock:
            if key in self._waiters:
                self._waiters[key].discard(waiter)
                if not self._waiters[key]:
                    del self._waiters[key]

    def _poll(self) -> None:
        while keys := self._awaited():
            started = time.monotonic()
            try:
                for start in range(0, len(keys), _KEYS_IN_A_QUERY):
                    for key in self._finished_among(keys[start : start + _KEYS_IN_A_QUERY]):
                        self._release(key)
            except Exception:
                logger.exception("Looking for finished rows failed, and will be tried again.")
                connection.close()
            close_old_connections()
            # However many wait, polling takes no more than about a tenth of the time.
            time.sleep(min(2, max(_POLL_SECONDS, 10 * (time.monotonic() - started))))
        connection.close()

    def _awaited(self) -> list[Key]:
        with self._lock:
            self._polling = bool(self._waiters)
            return list(self._waiters)


SCOPE_KEY = "waypost.hold"


@dataclass
class Hold:
    until: futures.Future[None] | None = None
    seconds: float = 0
    # What the view needs on its second run, when the request's body is gone.
    note: Any = None
    # On the second run, which must answer with whatever there is.
    is_over: bool = False
    # How long the server keeps back an answer that is ready.
    delay: float = 0


def delay(request: HttpRequest, seconds: float) -> None:
    """Have the server send this request's answer late. A plain WSGI server sends it at once."""
    if slot := _slot(request):
        slot.delay = seconds


def held_for(request: HttpRequest) -> Any:
    """On a request's second run, what it was waiting for, or the note that it left."""
    slot = _slot(request)
    return slot.note if slot and slot.is_over else None


def _slot(request: HttpRequest) -> Hold | None:
    slot: Hold | None = request.META.get("asgi.scope", {}).get(SCOPE_KEY)
    return slot


def hold(
    request: HttpRequest, watch: Watch[Key], key: Key, seconds: float, note: Any = None
) -> bool:
    """True if the server will do the waiting; False if it is over and the view should answer."""
    slot = _slot(request)
    if slot is None:
        # A plain WSGI server, such as `runserver`, can only wait in the request's thread.
        finished = watch.until_finished(key)
        give_connection_back()
        futures.wait([finished], seconds)
        finished.cancel()
        return False
    if not slot.is_over:
        slot.until, slot.seconds, slot.note = watch.until_finished(key), seconds, note or key
    return not slot.is_over
