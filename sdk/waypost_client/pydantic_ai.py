"""Pydantic AI agents whose tools wait for approval. Only this module imports Pydantic AI."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessage,
    ModelRetry,
    RunContext,
    RunUsage,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    ToolFailed,
    ToolReturn,
)
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_json

from waypost_client.clients import AsyncClient
from waypost_client.records import Json
from waypost_client.tools.adapters import Adapter, Unsupported
from waypost_client.tools.arguments import InvalidArguments, shown
from waypost_client.tools.calls import ToolCall
from waypost_client.tools.permits import NotRun
from waypost_client.tools.resumptions import Resumption
from waypost_client.tools.states import Stop

__all__ = ["ReviewedAgent", "Unsupported"]

Arguments = dict[str, Any]

_USAGE = TypeAdapter(RunUsage)


class ReviewedAgent(Adapter):
    """Further keywords, such as `policy` and `editable`, are fields of each approval.

    Each may be a function of the `ToolCall`.
    """

    framework = "Pydantic AI"

    def __init__(self, agent: AbstractAgent[Any, Any], client: AsyncClient, **fields: Any) -> None:
        super().__init__(client, fields)
        self._agent = agent

    async def _run(
        self,
        history: str | None,
        message: str | None,
        resumption: Resumption,
        options: dict[str, Any],
    ) -> tuple[Stop, Any]:
        if own := sorted(options.keys() & {"deferred_tool_results", "conversation"}):
            raise TypeError(f"The state and the decisions take the place of `{own[0]}`.")
        review = _Review(resumption)
        options = {**options, "capabilities": [*(options.get("capabilities") or ()), review]}
        output_type = options.get("output_type") or self._agent.output_type
        if not _can_pause(output_type):
            options["output_type"] = [output_type, DeferredToolRequests]
        if history is not None:
            stored = json.loads(history)
            options["message_history"] = ModelMessagesTypeAdapter.validate_json(stored["messages"])
            if message is None:
                options["deferred_tool_results"] = _results(resumption)
                # Without it, each pause would start the agent's usage limits anew.
                options["usage"] = options.get("usage") or _USAGE.validate_json(stored["usage"])
        result = await self._agent.run(message, **{**options, "infer_name": False})
        history = _history(result.all_messages(), result.usage)
        if isinstance(result.output, DeferredToolRequests):
            return Stop(history, review.held(result.output)), None
        return Stop(history), result.output


@dataclass
class _Review(AbstractCapability[Any]):
    """For one run. It sees each call's validation, and stands next to its execution."""

    resumption: Resumption
    # The latest call with each id, and its validated arguments.
    _seen: dict[str, tuple[ToolCallPart, ToolDefinition, Arguments]] = field(default_factory=dict)
    _notes: dict[str, str] = field(default_factory=dict)

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _ReviewedToolset(toolset, self)

    def held(self, requests: DeferredToolRequests) -> dict[str, ToolCall]:
        if requests.calls:
            raise Unsupported(
                f"The tool {requests.calls[0].tool_name!r} is run outside the agent, where Waypost "
                "cannot hold it. Give its result with the capability HandleDeferredToolCalls."
            )
        held = {}
        for part in requests.approvals:
            seen = self._seen.get(part.tool_call_id)
            if seen is None or seen[1].name != part.tool_name:
                raise Unsupported(f"The tool {part.tool_name!r} is called through another tool.")
            held[part.tool_call_id] = _call(*seen)
        return held

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Arguments
    ) -> Arguments:
        """The only sight of a call whose `args_validator` raises `ApprovalRequired`."""
        self._seen[call.tool_call_id] = (call, tool_def, args)
        return args

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: str | Arguments,
        handler: Callable[[str | Arguments], Awaitable[Arguments]],
    ) -> Arguments:
        if not ctx.tool_call_approved:
            validated = await handler(args)
            self._seen[call.tool_call_id] = (call, tool_def, validated)
            return validated
        sent = args if isinstance(args, str) else to_json(args).decode()
        validated = {}

        async def validate(text: str) -> Json:
            nonlocal validated
            try:
                validated = await handler(args if text == sent else text)
            except (ValidationError, ModelRetry, ToolFailed) as error:
                raise InvalidArguments(error) from error
            return _call(call, tool_def, validated).arguments

        try:
            await self.resumption.fit(self._approved_id(ctx), sent, validate)
        except NotRun as refusal:
            raise ToolFailed(str(refusal)) from None
        return validated

    async def execute(
        self, ctx: RunContext[Any], args: Arguments, tool: Callable[[], Awaitable[Any]]
    ) -> Any:
        part, definition, _ = self._seen[id := self._approved_id(ctx)]
        received = _call(part, definition, args).arguments
        try:
            async with self.resumption.permit(id, received) as permit:
                self._notes[id] = permit.note
                try:
                    return await tool()
                except CallDeferred as deferral:
                    # It has handed its work on, which is no failure.
                    handed_on = deferral
        except NotRun as refusal:
            raise ToolFailed(str(refusal)) from None
        except (ModelRetry, ToolFailed) as error:
            error.message = _noted(error.message, permit.note)
            raise
        except ApprovalRequired:
            raise Unsupported(
                f"The tool {ctx.tool_name!r} raised ApprovalRequired although it was approved. "
                "Raise it only if `ctx.tool_call_approved` is false."
            ) from None
        raise handed_on

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Arguments,
        handler: Callable[[Arguments], Awaitable[Any]],
    ) -> Any:
        """Tells the model about edits. The agent's own hooks have seen the plain result by now."""
        try:
            result = await handler(args)
        finally:
            note = self._notes.pop(call.tool_call_id, "")
        return _noted(result, note)

    def _approved_id(self, ctx: RunContext[Any]) -> str:
        call = self.resumption.approved.get(id := ctx.tool_call_id or "")
        if call is None or call.tool != ctx.tool_name:
            raise Unsupported(
                f"A call of {ctx.tool_name!r} was approved by something other than Waypost, "
                "such as HandleDeferredToolCalls. It was not run."
            )
        return id


@dataclass
class _ReviewedToolset(WrapperToolset[Any]):
    review: _Review

    async def call_tool(
        self, name: str, tool_args: Arguments, ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        def call() -> Awaitable[Any]:
            return self.wrapped.call_tool(name, tool_args, ctx, tool)

        if not ctx.tool_call_approved:
            return await call()
        return await self.review.execute(ctx, tool_args, call)


def _call(part: ToolCallPart, tool: ToolDefinition, validated: Arguments) -> ToolCall:
    schema, received = tool.parameters_json_schema, shown(validated)
    # If a tool's one parameter is a model, its schema and its calls have only that model's fields.
    if len(validated) == 1 and schema.get("properties", {}).keys() != validated.keys():
        [(name, value)] = validated.items()
        was_added = not isinstance(value, dict) or name not in part.args_as_dict()
        if was_added and isinstance(received[name], dict):
            received = received[name]
    return ToolCall(tool.name, received, description=tool.description or "", schema=schema)


def _can_pause(output_type: Any) -> bool:
    members = output_type if isinstance(output_type, Sequence) else get_args(output_type)
    return output_type is DeferredToolRequests or any(map(_can_pause, members))


def _results(resumption: Resumption) -> DeferredToolResults:
    denied = {id: ToolDenied(message) for id, message in resumption.refusals.items()}
    return DeferredToolResults(approvals={**dict.fromkeys(resumption.approved, True), **denied})


def _history(messages: list[ModelMessage], usage: RunUsage) -> str:
    written = ModelMessagesTypeAdapter.dump_json(messages).decode()
    return json.dumps({"messages": written, "usage": _USAGE.dump_json(usage).decode()})


def _noted(result: Any, note: str) -> Any:
    if not note:
        return result
    if isinstance(result, ToolReturn):
        return replace(result, return_value=_noted(result.return_value, note))
    if isinstance(result, str):
        return f"{note}\n\n{result}"
    return [note, result]
