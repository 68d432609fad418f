"""Waypost's queues, and the threads that drain them in this process."""

import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings

from approvals.audit.sealer import Sealing
from approvals.delivery.outbox import Outbox
from approvals.files.queues import Files, Previews
from approvals.lifecycle.orphans import Probes
from approvals.lifecycle.timers import Timers
from approvals.notices.announcing import Occasions
from approvals.notices.chat import Chat
from approvals.notices.mail import Mail
from approvals.slack.queues import SLACK_QUEUES
from approvals.work.drainer import Drainer
from approvals.work.queues import Queue
from runs.engine.queues import Steps, Waits
from waypost.operations.cancellations import Cancellations
from waypost.operations.metrics.counting import Counting
from waypost.operations.pruning import Pruning

QUEUES: dict[str, Queue[Any, Any]] = {
    queue.name: queue
    for queue in (
        *(Timers(), Outbox(), Waits(), Steps()),
        *(Occasions(), Mail(), Chat(), Probes(), Counting(), Cancellations()),
        *(Previews(), Files(), Sealing()),
    )
}
if settings.WAYPOST_PRUNE_AFTER:
    QUEUES[Pruning.name] = Pruning(settings.WAYPOST_PRUNE_AFTER)
if settings.WAYPOST_SLACK_BOT_TOKEN:
    QUEUES |= {kind.name: kind() for kind in SLACK_QUEUES}

# Cloud Run kills a process ten seconds after asking it to stop.
_STOP_SECONDS = 5


class Drainers:
    def __init__(self, sweep_seconds: Callable[[Queue[Any, Any]], float]) -> None:
        self._sweep_seconds = sweep_seconds
        self._lock = threading.Lock()
        self.running: dict[str, Drainer[Any, Any]] = {}

    def wake(self, queue: str) -> None:
        """The first call for a queue starts its drainer."""
        with self._lock:
            if queue not in self.running:
                self.running[queue] = Drainer(QUEUES[queue], self._sweep_seconds(QUEUES[queue]))
                self.running[queue].start()
        self.running[queue].wake()

    def stop(self) -> None:
        """Let work in progress finish. What takes too long is retried when its lease lapses."""
        drainers = list(self.running.values())
        for drainer in drainers:
            drainer.stop()
        end = time.monotonic() + _STOP_SECONDS
        for drainer in drainers:
            drainer.join(max(0, end - time.monotonic()))
