"""The gateway's dealings with Waypost: waiting for a call's permit, and reporting its result."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar
from weakref import WeakValueDictionary

from waypost_client.clients import AsyncClient
from waypost_client.errors import Unavailable, WaypostError
from waypost_client.mcp.recent import Recent
from waypost_client.records import Approval
from waypost_client.tools import messages, permits
from waypost_client.tools.calls import CallFields, ToolCall
from waypost_client.tools.permits import NotRun, Permit

T = TypeVar("T")

# For how many seconds a request is tried again. A model waits for a permit, but not for a report.
_PATIENCE, _PATIENCE_FOR_REPORTS = 2, 120
# How long Waypost may take to answer once the hold is over, and how long in all at the least.
_GRACE, _SHORTEST_LIMIT = 2, 5
_FLUSH_SECONDS = 5
_CALLS_REMEMBERED = 2000
_NEVER_SENT = "It was not run. The client stopped waiting just as the approval came."


@dataclass
class _Line:
    """Identical calls. They take turns, or all would race for each approval."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    pending: Approval | None = None


@dataclass
class _Wait:
    line: _Line
    is_redeeming: bool = False
    is_abandoned: bool = False

    def watch(self, approval: Approval) -> None:
        if self.is_abandoned:
            raise WaypostError("Nobody waits for this call any more.")
        self.is_redeeming = bool(approval.decision)
        self.line.pending = approval if approval.decision is None else None


class Approver:
    def __init__(self, hold: float, url: str | None = None, token: str | None = None) -> None:
        self.hold = hold
        self._asker = AsyncClient(url, token, patience=_PATIENCE)
        self._reporter = AsyncClient(url, token, patience=_PATIENCE_FOR_REPORTS)
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()
        self._last_used: Recent[str, str] = Recent(_CALLS_REMEMBERED)
        self._one_per_pass = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()

    async def permit(
        self, call: ToolCall, scope: object, fields: CallFields, since: float
    ) -> Permit:
        """Raises `NotRun`, or another `WaypostError`. Cancelling it leaves the approval pending."""
        name = permits.name_of(call, scope)
        wait = _Wait(self._lines.setdefault(name, _Line()))

        async def in_turn() -> Permit:
            async with wait.line.turn:
                # Hundreds that began in one pass of the event loop would stall every other message.
                async with self._one_per_pass:
                    await asyncio.sleep(0)
                left, after = since + self.hold - time.monotonic(), self._last_used.get(name)
                hold = permits.hold(call, scope, fields, left, after or "first", watch=wait.watch)
                permit = await self._asker.perform(hold)
                self._last_used[name] = permit.approval.id
                return permit

        asking = self._start(in_turn())
        limit = since + max(self.hold + _GRACE, _SHORTEST_LIMIT)
        try:
            is_done, _ = await asyncio.wait([asking], timeout=limit - time.monotonic())
        except asyncio.CancelledError:
            self._abandon(wait, asking)
            raise
        if is_done:
            return asking.result()
        self._abandon(wait, asking)
        if (pending := wait.line.pending) is not None:
            raise NotRun(messages.pending(pending), "pending", pending)
        raise Unavailable("Waypost did not answer in time. The same call may be made again later.")

    def pending(self, name: str) -> Approval | None:
        """What calls of this name are waiting for, if a person has been asked."""
        line = self._lines.get(name)
        return line.pending if line else None

    def report(self, permit: Permit, result: Literal["done", "failed"], detail: str = "") -> None:
        self._start(self._reporter.perform(permits.report(permit, result, detail, permit.call)))

    async def close(self) -> None:
        """Sends the reports that are left."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_FLUSH_SECONDS)
        await self._asker.aclose()
        await self._reporter.aclose()

    def _abandon(self, wait: _Wait, asking: asyncio.Task[Permit]) -> None:
        """An approval that is being redeemed is lost, so its record must say what happened."""

        async def own_up() -> None:
            with suppress(WaypostError):
                await self._reporter.perform(permits.report(await asking, "failed", _NEVER_SENT))

        wait.is_abandoned = True
        if not wait.is_redeeming:
            asking.cancel()
        self._start(own_up())

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
