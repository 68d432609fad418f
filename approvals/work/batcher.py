"""One thread that does a small job for many others, in batches of all that wait."""

import logging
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
        self._work = work
        self._waiting: SimpleQueue[tuple[Item, SimpleQueue[Answer | None]]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._lock = threading.Lock()

    def start(self) -> None:
        """Only the first call does anything. The thread inherits the caller's scheduling policy."""
        with self._lock:
            if self._thread.ident is None:
                self._thread.start()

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
            logger.warning("A batch of the %s thread failed.", self._thread.name, exc_info=True)
            answers = [None] * len(batch)
            with suppress(Error):
                connection.close()
        for (_, reply), answer in zip(batch, answers, strict=True):
            reply.put(answer)
