"""Running an approved tool at most once: redeem its approval before it, and report after it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from google.adk.tools.tool_context import ToolContext
from pydantic_core import to_jsonable_python

from waypost_client.adk.failures import CannotContinue
from waypost_client.adk.messages import of_last_message
from waypost_client.adk.pauses import Asks, Pause, pauses_in
from waypost_client.clients import AsyncClient
from waypost_client.records import Approval, Json
from waypost_client.tools import messages, permits
from waypost_client.tools.permits import NotRun, Permit


class Uses:
    """One for each session that is being advanced."""

    def __init__(
        self, client: AsyncClient, approval_for: Callable[[Pause], Awaitable[Approval]]
    ) -> None:
        self._client, self._approval_for = client, approval_for
        self._running: dict[str | None, Permit] = {}

    async def redeem(self, context: ToolContext, arguments: Json) -> Permit:
        """For a confirmed call, whose tool is about to be given `arguments`. Raises `NotRun`."""
        pause = _pause_of(context)
        approval = await self._approval_for(pause)
        permit = await self._client.perform(permits.redeem(pause.tool_call, approval))
        given = to_jsonable_python(
            arguments, bytes_mode="base64", inf_nan_mode="strings", fallback=str
        )
        if names := ", ".join(messages.changed(permit.call.arguments, given)):
            why = f"After a callback, the tool would receive another value for {names}."
            await self._client.perform(permits.report(permit, "failed", f"It was not run. {why}"))
            message = messages.unfit(pause.tool_call.arguments, permit.call.arguments, why)
            raise NotRun(message, "refused", permit.approval)
        # A copy, since the tool may change its own arguments in place.
        executed = replace(permit.call, arguments=given)
        self._running[context.function_call_id] = replace(permit, call=executed)
        return permit

    async def report(self, context: ToolContext, outcome: object) -> None:
        """`outcome` is what the tool returned or raised. Does nothing if it was not redeemed."""
        if (permit := self._running.pop(context.function_call_id, None)) is None:
            return
        failure = _failure_in(outcome)
        report = permits.report(permit, "failed" if failure else "done", failure, permit.call)
        await self._client.perform(report)


def _failure_in(outcome: object) -> str:
    """ADK's own tools, and those of MCP servers, return their errors."""
    if isinstance(outcome, BaseException):
        return f"{type(outcome).__name__}: {outcome}"
    if not isinstance(outcome, dict):
        return ""
    is_error = outcome.get("isError") or outcome.get("is_error")
    return str(outcome.get("error") or (outcome if is_error else ""))


def _pause_of(context: ToolContext) -> Pause:
    for pause in reversed(pauses_in(of_last_message(context.session.events))):
        if pause.asks is Asks.TOOL_CONFIRMATION and pause.gated_call.id == context.function_call_id:
            return pause
    raise CannotContinue("A call was confirmed without an approval of its own, and was not run.")
