"""The default driver: every queue is drained by the server's own process."""

import threading
from typing import Any

from django.db import close_old_connections, connection

from approvals import clock
from approvals.work import heartbeats, leases
from approvals.work.queues import Queue
from approvals.work.wakeups import hand_to, wake_through
from waypost.drivers.drainers import QUEUES, Drainers

_SWEEP_SECONDS = 1
_LONGEST_OWN_SWEEP_SECONDS = 5


class Embedded:
    """One thread sweeps for all the queues that have no slack, in one statement.

    Sweeps are nearly all that an idle server does, and each costs it a thread's waking.
    """

    def __init__(self) -> None:
        self.drainers = Drainers(_own_sweep_seconds)
        self._stopping = threading.Event()
        self._sweeper = threading.Thread(target=self._sweep, name="sweeper", daemon=True)

    def start(self) -> None:
        for queue in QUEUES:
            self.drainers.wake(queue)
        self._sweeper.start()

    def stop(self) -> None:
        self._stopping.set()
        self.drainers.stop()
        self._sweeper.join(_SWEEP_SECONDS)

    def _sweep(self) -> None:
        queues = tuple(queue for queue in QUEUES.values() if not queue.slack_seconds)
        while not self._stopping.wait(_SWEEP_SECONDS):
            try:
                due = leases.sweep(queues, clock.now())
                close_old_connections()
            except Exception:
                # Each then looks for itself, and reports what is wrong.
                due = list(queues)
                connection.close()
            for queue in due:
                self.drainers.wake(queue.name)
        connection.close()


def _own_sweep_seconds(queue: Queue[Any, Any]) -> float:
    """Without slack, a queue still looks by itself, often enough to keep up its heartbeat."""
    for_its_heartbeat = min(heartbeats.interval().total_seconds() / 2, _LONGEST_OWN_SWEEP_SECONDS)
    return max(_SWEEP_SECONDS, queue.slack_seconds or for_its_heartbeat)


def start() -> Embedded:
    driver = Embedded()
    driver.start()
    wake_through(driver.drainers.wake)
    hand_to(driver.drainers.running)
    return driver
