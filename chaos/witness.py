"""The world outside Waypost: each webhook's target, Google, and what steps and tools call."""

import json
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from chaos.evidence import Evidence, Execution, ToolRun, Webhook
from chaos.reporter import STEPS_PATH, TOOLS_PATH
from waypost.demo.fake_google import Callback, FakeGoogle
from waypost.demo.loopback import Received, Reply

# Deliveries to this path always fail.
BROKEN_PATH = "/broken"
# Waypost waits twenty.
_HANG_SECONDS = 22
# Long enough that a fault finds other steps in flight beside the one that is held.
_STEP_SECONDS = 0.05
# About two rounds.
_LONGEST_STALL = 15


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


class Witness(FakeGoogle):
    def __init__(self, evidence: Evidence) -> None:
        super().__init__()
        # Each is used up by one delivery.
        self.misbehaviours: deque[Misbehaviour] = deque()
        self.misbehaved: Counter[Misbehaviour] = Counter()
        # By a callback's URL, for its next delivery.
        self.misbehaviour_at: dict[str, Misbehaviour] = {}
        # It is given the ticket while the tool runs.
        self.on_tool: Callable[[str], None] = lambda ticket: None
        self._evidence = evidence
        self._to_stall: set[tuple[str, str]] = set()
        self._next_strike = threading.Event()
        self._hold: Hold | None = None
        self._lock = threading.Lock()

    def settings(self, folder: Path) -> dict[str, str]:
        """What points Waypost's processes at this witness."""
        return {"CHAOS_WITNESS": self.origin.removeprefix("http://"), **self.environment(folder)}

    def stall(self, run: str, step: str) -> None:
        """Leave the step's first call unanswered until the next fault in a process has struck."""
        self._to_stall.add((run, step))

    def stop_stalling(self) -> None:
        self._next_strike.set()

    @contextmanager
    def holding(self, is_alive: Callable[[int], bool]) -> Iterator[Hold]:
        self._hold = hold = Hold(is_alive)
        try:
            yield hold
        finally:
            self._hold = None
            hold.released.set()
            struck, self._next_strike = self._next_strike, threading.Event()
            struck.set()

    def answer(self, request: Received) -> Reply | None:
        if request.method == "GET" or request.path == "/token":
            return super().answer(request)
        if len(request.body) != int(request.headers.get("content-length", -1)):
            # Its sender was killed between the headers and the body.
            return None
        reports = {STEPS_PATH: self._step, TOOLS_PATH: self._tool}
        return reports.get(request.path, self._delivery)(request)

    def _tool(self, request: Received) -> Reply:
        run = ToolRun(**json.loads(request.body), at=time.monotonic())
        self._evidence.tool_runs.append(run)
        self.on_tool(run.ticket)
        time.sleep(_STEP_SECONDS)
        return Reply(200)

    def _step(self, request: Received) -> Reply:
        call = Execution(**json.loads(request.body), at=time.monotonic())
        self._evidence.executions.append(call)
        with self._lock:
            hold = self._hold
            if hold and hold.step is None and hold.is_alive(call.pid):
                hold.step = call
            is_stalled = (call.run, call.step) in self._to_stall
            self._to_stall.discard((call.run, call.step))
        if hold and hold.step is call:
            hold.released.wait()
        elif is_stalled:
            self._next_strike.wait(_LONGEST_STALL)
        time.sleep(_STEP_SECONDS)
        return Reply(200)

    def _delivery(self, request: Received) -> Reply | None:
        url = self.origin + request.path
        misbehaviour, hold = self._fate_of(url)
        callback = self._callbacks.get(request.path)
        if misbehaviour in (Misbehaviour.FAIL, Misbehaviour.HANG):
            reply = Reply(503)
        elif callback:
            reply = self._call_back(callback, request, misbehaviour is Misbehaviour.GONE)
        else:
            reply = Reply(410 if misbehaviour is Misbehaviour.GONE else 200)
        id = request.headers.get("webhook-id", "")
        accepted, gone = reply.status == 200, reply.status in (404, 410)
        attempt = Webhook(id, request.body, accepted, gone, url if callback else None)
        self._evidence.webhooks.append(attempt)
        if hold:
            hold.released.wait()
        if misbehaviour is Misbehaviour.HANG:
            time.sleep(_HANG_SECONDS)
        return None if misbehaviour in (Misbehaviour.HANG, Misbehaviour.ACCEPT_AND_DROP) else reply

    def _fate_of(self, url: str) -> tuple[Misbehaviour | None, Hold | None]:
        with self._lock:
            if url.endswith(BROKEN_PATH):
                return Misbehaviour.FAIL, None
            if url in self.misbehaviour_at:
                return self.misbehaviour_at.pop(url), None
            if (hold := self._hold) and not hold.has_delivery:
                hold.has_delivery = True
                return None, hold
            if self.misbehaviours:
                self.misbehaved[misbehaviour := self.misbehaviours.popleft()] += 1
                return misbehaviour, None
        return None, None

    def _call_back(self, callback: Callback, request: Received, has_ended: bool) -> Reply:
        """A repeat finds the slot still full. Then the workflow reads it, and ends."""
        callback.execution_has_ended |= has_ended
        reply = self._fill_slot(request, callback)
        callback.execution_has_ended |= reply.status == 429
        return reply
