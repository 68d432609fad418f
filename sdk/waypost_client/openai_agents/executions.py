"""A tool that runs its approved calls: with the reviewer's edits, once, and reported."""

import inspect
import json
from copy import copy
from typing import Any

from agents import (
    FunctionTool,
    ItemHelpers,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOriginType,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    ToolOutputText,
    ToolTimeoutError,
)
from agents.function_schema import function_schema
from agents.mcp import MCPToolCustomDataContext
from agents.tool import (
    get_function_tool_origin,
    invoke_function_tool,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from pydantic import ValidationError

from waypost_client import exact
from waypost_client.records import Json
from waypost_client.tools.adapters import Unsupported
from waypost_client.tools.arguments import InvalidArguments, shown
from waypost_client.tools.permits import NotRun
from waypost_client.tools.resumptions import Resumption


class ErrorResult(Exception):
    """An MCP server's result with `isError`, which the library treats as any other."""


def received(tool: FunctionTool, sent: str) -> Json:
    """What the tool makes of this JSON. Raises `InvalidArguments`."""
    sent = sent or "{}"
    try:
        arguments = exact.loads(sent)
    except ValueError as error:
        raise InvalidArguments(f"They are not valid JSON. {error}") from None
    if not isinstance(arguments, dict):
        raise InvalidArguments("They are not a JSON object.")
    if (function := getattr(tool, "__wrapped__", None)) is not None:
        arguments = shown(_validated(function, sent))
    elif (origin := get_function_tool_origin(tool)) and origin.type == ToolOriginType.MCP:
        arguments = shown(json.loads(sent))
    return dict(arguments)


def _validated(function: Any, sent: str) -> Any:
    if not (inspect.isroutine(function) or inspect.isclass(function)):
        function = function.__call__
    schema = function_schema(function, use_docstring_info=False, strict_json_schema=False)
    try:
        return schema.params_pydantic_model.model_validate(json.loads(sent))
    except ValidationError as error:
        # The library also takes a strict date or tuple in the form that JSON has for it.
        try:
            return schema.params_pydantic_model.model_validate_json(sent)
        except ValidationError:
            raise InvalidArguments(error) from None


class Executions:
    """Those of one resumption. Calls are named by the id that the model gave each."""

    def __init__(self, resumption: Resumption) -> None:
        self._resumption = resumption
        self._to_come = resumption.approved
        # The calls whose output is text from here, and not the tool's own.
        self._reworded: set[str] = set()
        self._errors: dict[str, ErrorResult] = {}

    def note_result(self, result: MCPToolCustomDataContext) -> None:
        if result.is_error and isinstance(context := result.run_context, ToolContext):
            parts = (
                result.tool_output if isinstance(result.tool_output, list) else [result.tool_output]
            )
            texts = [each.get("text") for each in parts if isinstance(each, dict)]
            self._errors[context.tool_call_id] = ErrorResult(
                "\n".join(map(str, filter(None, texts)))
            )

    def reviewed(self, tool: Tool) -> Tool:
        """The tool itself, unless one of its approved calls is still to come."""
        for name in ("on_approval", "on_approval_request"):
            if getattr(tool, name, None) is not None:
                raise Unsupported(
                    f"The tool {tool.name!r} has its own `{name}`, so Waypost would never be "
                    "asked. Offer the action as a function tool, or through `mcp_servers`."
                )
        names = {call.tool for call in self._to_come.values()}
        if not isinstance(tool, FunctionTool) or tool.qualified_name not in names:
            return tool

        async def edit(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            return await self._edit(tool, data.context)

        async def invoke(context: ToolContext[Any], _: str) -> Any:
            return await self._invoke(tool, context)

        outer = copy(tool)
        outer.on_invoke_tool = invoke
        # The library can apply a condition safely only to a tool that is not wrapped.
        outer.needs_approval = True
        # The time limit is for the tool, and not for Waypost's answers.
        outer.timeout_seconds = None
        # It goes first, so that the tool's own guardrails test the reviewer's edits.
        first = ToolInputGuardrail[Any](edit, "waypost")
        outer.tool_input_guardrails = [
            first,
            *map(self._reported, tool.tool_input_guardrails or ()),
        ]
        if tool.output_json_schema is not None:
            last = ToolOutputGuardrail[Any](self._excuse_from_schema, "waypost")
            outer.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), last]
        return outer

    async def _edit(
        self, tool: FunctionTool, context: ToolContext[Any]
    ) -> ToolGuardrailFunctionOutput:
        async def validate(text: str) -> Json:
            return received(tool, text)

        if self._to_come.pop(id := context.tool_call_id, None) is None:
            raise Unsupported(f"A call of {tool.name!r} was approved outside Waypost, and not run.")
        try:
            context.tool_arguments = await self._resumption.fit(
                id, context.tool_arguments, validate
            )
        except NotRun as refusal:
            return ToolGuardrailFunctionOutput.reject_content(str(refusal))
        return ToolGuardrailFunctionOutput.allow()

    def _reported(self, guardrail: ToolInputGuardrail[Any]) -> ToolInputGuardrail[Any]:
        async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            output = await guardrail.run(data)
            if output.behavior["type"] != "reject_content":
                return output
            id, why = data.context.tool_call_id, output.behavior["message"]
            refusal = await self._resumption.give_up(id, why)
            return ToolGuardrailFunctionOutput.reject_content(str(refusal), output.output_info)

        return ToolInputGuardrail(check, guardrail.get_name())

    async def _invoke(self, tool: FunctionTool, context: ToolContext[Any]) -> Any:
        # By default a tool turns its errors into text, and would then be reported as done.
        bare = set_function_tool_failure_error_function(copy(tool), None)
        bare.timeout_behavior = "raise_exception"
        id, sent, permit = context.tool_call_id, context.tool_arguments, None
        try:
            async with self._resumption.permit(id, received(tool, sent)) as permit:
                output = await invoke_function_tool(
                    function_tool=bare, context=context, arguments=sent
                )
                if id in self._errors:
                    raise self._errors.pop(id)
        except ErrorResult:
            # It has been reported as a failure, and is still the model's answer.
            assert permit is not None
        except NotRun as refusal:
            self._reworded.add(id)
            return str(refusal)
        except Exception as error:
            if permit is None or (output := await _as_text(tool, context, error)) is None:
                raise
            self._reworded.add(id)
        if not permit.note:
            return output
        self._reworded.add(id)
        return _noted(output, permit.note, context)

    def _excuse_from_schema(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Only a guardrail's text may stand in for an output that has a schema."""
        if data.context.tool_call_id in self._reworded:
            return ToolGuardrailFunctionOutput.reject_content(str(data.output))
        return ToolGuardrailFunctionOutput.allow()


async def _as_text(tool: FunctionTool, context: ToolContext[Any], error: Exception) -> str | None:
    """What the tool's own settings tell the model about an error. None if they raise it."""
    if not isinstance(error, ToolTimeoutError):
        return await maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )
    if tool.timeout_behavior == "raise_exception":
        return None
    text = (
        tool.timeout_error_function(context, error) if tool.timeout_error_function else str(error)
    )
    return await text if inspect.isawaitable(text) else text


def _noted(output: Any, note: str, context: ToolContext[Any]) -> Any:
    assert context.tool_call is not None
    if isinstance(
        text := ItemHelpers.tool_call_output_item(context.tool_call, output)["output"], str
    ):
        return f"{note}\n\n{text}"
    return [ToolOutputText(text=note), *(output if isinstance(output, list | tuple) else [output])]
