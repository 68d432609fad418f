"""The world outside Waypost: the target of every webhook, and what every step calls."""

import json
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from chaos.evidence import Evidence, Execution, Webhook
from waypost.demo.loopback import LoopbackServer, Received, Reply

# Deliveries to this path always fail.
BROKEN_PATH = "/broken"
# Waypost waits ten.
_HANG_SECONDS = 12
# Long enough that a fault finds other steps in flight beside the one that is held.
_STEP_SECONDS = 0.05


class Misbehaviour(Enum):
    HANG = auto()
    FAIL = auto()
    ACCEPT_AND_DROP = auto()
    GONE = auto()


@dataclass
class Hold:
    """Keeps one step and one delivery unanswered, so that a fault is sure to interrupt both."""

    is_alive: Callable[[int], bool]
    step: Execution | None = None
    has_delivery: bool = False
    released: threading.Event = field(default_factory=threading.Event)


class Witness(LoopbackServer):
    def __init__(self, evidence: Evidence) -> None:
        super().__init__()
        # Each is used up by one delivery.
        self.misbehaviours: deque[Misbehaviour] = deque()
        self.misbehaved: Counter[Misbehaviour] = Counter()
        self._evidence = evidence
        self._hold: Hold | None = None
        self._lock = threading.Lock()

    def settings(self, folder: Path) -> dict[str, str]:
        """What points Waypost's processes at this witness."""
        return {"CHAOS_WITNESS": self.origin.removeprefix("http://")}

    @contextmanager
    def holding(self, is_alive: Callable[[int], bool]) -> Iterator[Hold]:
        self._hold = hold = Hold(is_alive)
        try:
            yield hold
        finally:
            self._hold = None
            hold.released.set()

    def answer(self, request: Received) -> Reply | None:
        if len(request.body) != int(request.headers.get("content-length", -1)):
            # Its sender was killed between the headers and the body.
            return None
        return self._step(request) if request.path == "/steps" else self._delivery(request)

    def _step(self, request: Received) -> Reply:
        call = Execution(**json.loads(request.body), at=time.monotonic())
        self._evidence.executions.append(call)
        with self._lock:
            hold = self._hold
            if hold and hold.step is None and hold.is_alive(call.pid):
                hold.step = call
        if hold and hold.step is call:
            hold.released.wait()
        time.sleep(_STEP_SECONDS)
        return Reply(200)

    def _delivery(self, request: Received) -> Reply | None:
        misbehaviour, hold = None, None
        with self._lock:
            if request.path == BROKEN_PATH:
                misbehaviour = Misbehaviour.FAIL
            elif (wanted := self._hold) and not wanted.has_delivery:
                hold, wanted.has_delivery = wanted, True
            elif self.misbehaviours:
                misbehaviour = self.misbehaviours.popleft()
                self.misbehaved[misbehaviour] += 1
        accepted = misbehaviour in (None, Misbehaviour.ACCEPT_AND_DROP)
        gone = misbehaviour is Misbehaviour.GONE
        webhook = Webhook(request.headers.get("webhook-id", ""), request.body, accepted, gone)
        self._evidence.webhooks.append(webhook)
        if hold:
            hold.released.wait()
        match misbehaviour:
            case None:
                return Reply(200)
            case Misbehaviour.FAIL:
                return Reply(503)
            case Misbehaviour.GONE:
                return Reply(410)
            case Misbehaviour.HANG:
                time.sleep(_HANG_SECONDS)
        return None
