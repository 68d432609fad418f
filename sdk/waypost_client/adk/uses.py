"""Running an approved tool at most once: redeem its approval before it, and report after it."""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass, replace

from google.adk.tools.tool_context import ToolContext
from pydantic_core import to_jsonable_python

from waypost_client.adk.failures import CannotContinue
from waypost_client.adk.messages import of_last_message
from waypost_client.adk.pauses import Asks, Pause, pauses_in
from waypost_client.clients import AsyncClient
from waypost_client.records import Approval, Json
from waypost_client.tools import permits
from waypost_client.tools.permits import Permit


@dataclass(frozen=True)
class _Running:
    permit: Permit
    # The arguments that were handed on: the objects themselves, and a copy of what they held.
    handed: Json
    held: Json


class Uses:
    """One for each session that is being advanced."""

    def __init__(
        self, client: AsyncClient, approval_for: Callable[[Pause], Awaitable[Approval]]
    ) -> None:
        self._client, self._approval_for = client, approval_for
        self._running: dict[str | None, _Running] = {}

    async def redeem(self, context: ToolContext, arguments: Json) -> Permit:
        """For a call that has been confirmed. Raises `NotRun`."""
        pause = _pause_of(context)
        approval = await self._approval_for(pause)
        permit = await self._client.perform(permits.redeem(pause.tool_call, approval))
        running = _Running(permit, dict(arguments), deepcopy(arguments))
        self._running[context.function_call_id] = running
        return permit

    async def report(
        self, context: ToolContext, arguments: Json, error: Exception | None = None
    ) -> None:
        """Does nothing for a call that was not redeemed."""
        if (running := self._running.pop(context.function_call_id, None)) is None:
            return
        # The agent's own callback may have replaced an argument since, which the report must show.
        # A tool that changed one in place, say by sorting it, was still given what was approved.
        given = {
            name: running.held[name] if running.handed.get(name, ...) is each else each
            for name, each in arguments.items()
        }
        plain = to_jsonable_python(given, bytes_mode="base64", inf_nan_mode="strings", fallback=str)
        permit, executed = running.permit, replace(running.permit.call, arguments=plain)
        if error is None:
            report = permits.report(permit, "done", executed=executed)
        else:
            report = permits.report(permit, "failed", f"{type(error).__name__}: {error}", executed)
        await self._client.perform(report)


def _pause_of(context: ToolContext) -> Pause:
    for pause in reversed(pauses_in(of_last_message(context.session.events))):
        if pause.asks is Asks.TOOL_CONFIRMATION and pause.gated_call.id == context.function_call_id:
            return pause
    raise CannotContinue("A call was confirmed without an approval of its own, and was not run.")
