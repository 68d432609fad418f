"""One thread that does a small job for many others, in batches of all that wait."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Generic, TypeVar

from django.db import Error, close_old_connections, connection

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Batcher(Generic[Item, Answer]):
    """It never waits for a batch to fill: a batch is what arrived during the one before."""

    def __init__(self, name: str, work: Callable[[list[Item]], Sequence[Answer | None]]) -> None:
        self._name, self._work = name, work
        self._start_empty()
        os.register_at_fork(after_in_child=self._start_empty)

    def _start_empty(self) -> None:
        self._waiting: SimpleQueue[tuple[Item, SimpleQueue[Answer | None]]] = SimpleQueue()
        self._lock, self._is_started = threading.Lock(), False

    def start(self) -> None:
        """Only the first call does anything. The thread inherits the caller's scheduling policy."""
        with self._lock:
            if not self._is_started:
                # Made only now: Python 3.13.0 to 3.13.3 cannot start one from before a fork.
                threading.Thread(target=self._serve, name=self._name, daemon=True).start()
                self._is_started = True

    def ask(self, item: Item) -> Answer | None:
        """Wait for this item's answer. It is None if its batch failed."""
        reply: SimpleQueue[Answer | None] = SimpleQueue()
        self._waiting.put((item, reply))
        return reply.get()

    def _serve(self) -> None:
        while True:
            self._answer_a_batch()

    def _answer_a_batch(self) -> None:
        batch = [self._waiting.get()]
        while not self._waiting.empty():
            batch.append(self._waiting.get())
        try:
            answers = self._work([item for item, _ in batch])
            close_old_connections()
        except Exception:
            logger.warning("A batch of the %s thread failed.", self._name, exc_info=True)
            answers = [None] * len(batch)
            with suppress(Error):
                connection.close()
        for (_, reply), answer in zip(batch, answers, strict=True):
            reply.put(answer)
