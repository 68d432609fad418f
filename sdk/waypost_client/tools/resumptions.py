"""The decided calls of one pause, on their way to their tools."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from waypost_client import exact
from waypost_client.clients import AsyncClient
from waypost_client.errors import WaypostError
from waypost_client.exchanging import logger
from waypost_client.records import Approval, Json
from waypost_client.tools import messages, permits
from waypost_client.tools.arguments import InvalidArguments, corrected
from waypost_client.tools.calls import ToolCall
from waypost_client.tools.permits import NotRun, Permit


class Resumption:
    """Calls are named by the id that the model gave each."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._approved: dict[str, tuple[ToolCall, Approval]] = {}
        self._attempts: list[asyncio.Event] = []
        # What to tell the model about the calls that the framework must not start.
        self.refusals: dict[str, str] = {}
        self.already_used: list[Approval] = []
        # Kept, because a framework may wrap or swallow what is raised inside a tool's call.
        self.failure: WaypostError | None = None

    @property
    def approved(self) -> dict[str, ToolCall]:
        return {id: call for id, (call, _) in self._approved.items()}

    async def add(self, id: str, call: ToolCall, approval: Approval) -> None:
        if not approval.decision:
            try:
                await self._client.perform(permits.redeem(call, approval))
            except NotRun as refusal:
                self.refusals[id] = str(refusal)
            return
        self._approved[id] = (call, approval)
        if approval.use:
            self._note_use(approval)
            edits = messages.edited(call.arguments, self._arguments(id))
            self.refusals[id] = messages.used(approval.use, edits)
            del self._approved[id]

    async def fit(self, id: str, sent: str, validate: Callable[[str], Awaitable[Json]]) -> str:
        """JSON in place of `sent`, from which the tool gets exactly what was approved.

        `validate` gives what the tool would receive, or raises `InvalidArguments`. Raises `NotRun`.
        """
        received, approved = self._approved[id][0].arguments, self._arguments(id)
        # The second round is for what only validation reveals, such as a default of the time now.
        for _ in range(2):
            try:
                sent = corrected(sent, received, approved)
                received = await validate(sent)
            except InvalidArguments as error:
                raise await self.give_up(id, f"The tool refuses them: {error}") from None
            if exact.same(received, approved):
                return sent
        raise await self.give_up(id, _altered(received, approved))

    @asynccontextmanager
    async def permit(self, id: str, received: Json) -> AsyncIterator[Permit]:
        """Run the tool in here. Raises `NotRun`."""
        if not exact.same(received, approved := self._arguments(id)):
            raise await self.give_up(id, _altered(received, approved))
        async with self._attempt(id) as permit:
            executed = replace(permit.call, arguments=received)
            try:
                yield permit
            except (Exception, asyncio.CancelledError) as error:
                detail = f"{type(error).__name__}: {error}".removesuffix(": ")
                report = permits.report(permit, "failed", detail, executed)
                await asyncio.shield(self._client.perform(report))
                raise
            await asyncio.shield(self._client.perform(permits.report(permit, "done", "", executed)))

    async def give_up(self, id: str, why: str) -> NotRun:
        """It uses the approval up, so that the page says why nothing came of it."""
        message = messages.unfit(self._approved[id][0].arguments, self._arguments(id), why)
        try:
            async with self._attempt(id) as permit:
                detail = f"The tool was not run with the approved arguments. {why}"
                await self._client.perform(permits.report(permit, "failed", detail))
        except NotRun as refusal:
            return refusal
        return NotRun(message, "refused", permit.approval)

    def _arguments(self, id: str) -> Json:
        decision = self._approved[id][1].decision
        assert decision is not None
        arguments: Json = decision.draft.data["arguments"]
        return arguments

    @asynccontextmanager
    async def _attempt(self, id: str) -> AsyncIterator[Permit]:
        self._attempts.append(ended := asyncio.Event())
        try:
            if (permit := await self._redeem(id)) is not None:
                yield permit
                return
        finally:
            ended.set()
        # The framework answers an error by cancelling the other calls, which may be half done.
        for other in self._attempts:
            await other.wait()
        assert self.failure is not None
        raise self.failure

    async def _redeem(self, id: str) -> Permit | None:
        if self.failure is not None:
            return None
        try:
            return await self._client.perform(permits.redeem(*self._approved[id]))
        except NotRun as refusal:
            if refusal.cause == "used":
                self._note_use(refusal.approval)
            raise
        except WaypostError as error:
            self.failure = error
            return None

    def _note_use(self, approval: Approval) -> None:
        logger.warning("%s has already been used, so its tool was not run again.", approval.url)
        self.already_used.append(approval)


def _altered(received: Json, approved: Json) -> str:
    names = ", ".join(messages.changed(approved, received))
    return f"The tool would receive another value for {names}."
