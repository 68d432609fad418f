"""An agent in its author's own process, whose interruptions are approvals in Waypost."""

import json
from typing import Any

from agents import Agent, FunctionTool, Runner, RunResult, RunState, ToolApprovalItem, UserError
from openai.types.responses import ResponseFunctionToolCall

from waypost_client.clients import AsyncClient
from waypost_client.openai_agents.copies import Copies
from waypost_client.openai_agents.executions import Executions, received
from waypost_client.tools.adapters import Adapter, Unsupported
from waypost_client.tools.arguments import InvalidArguments
from waypost_client.tools.calls import ToolCall
from waypost_client.tools.resumptions import Resumption
from waypost_client.tools.states import Stop

# With any of these, something else remembers the conversation.
_MEMORIES = ("session", "conversation_id", "previous_response_id")


class ReviewedAgent(Adapter):
    """Further keywords, such as `policy` and `editable`, are fields of each approval.

    Each may be a function of the `ToolCall`.
    """

    framework = "OpenAI Agents"

    def __init__(self, agent: Agent[Any], client: AsyncClient, **fields: Any) -> None:
        super().__init__(client, fields)
        self._agent = agent

    async def _run(
        self,
        history: str | None,
        message: str | None,
        resumption: Resumption,
        options: dict[str, Any],
    ) -> tuple[Stop, Any]:
        executions = Executions(resumption)
        agents = Copies(self._agent, executions.reviewed, executions.note_result)
        if message is None:
            assert history is not None
            context = options.get("context")
            state = await RunState.from_string(agents.start, history, context_override=context)
            _answer(state, agents, resumption)
            result = await Runner.run(agents.start, state, **options)
        elif history is None:
            result = await Runner.run(agents.start, message, **options)
        else:
            past = json.loads(history)
            items: list[Any] = [*past["items"], {"role": "user", "content": message}]
            result = await Runner.run(agents.named(past["agent"]), items, **options)
        if result.interruptions:
            return await _pause(result, agents), None
        is_remembered = any(options.get(name) is not None for name in _MEMORIES)
        items = [] if is_remembered else result.to_input_list(mode="normalized")
        history = json.dumps({"agent": result.last_agent.name, "items": items})
        return Stop(history), result.final_output


async def _pause(result: RunResult, agents: Copies) -> Stop:
    held, invalid = {}, {}
    tools = await result.last_agent.get_all_tools(result.context_wrapper)
    named = {each.qualified_name: each for each in tools if isinstance(each, FunctionTool)}
    for item in result.interruptions:
        call = _function_call(item, agents)
        if (tool := named.get(item.qualified_name or "")) is None:
            invalid[call.call_id] = "This call was not run, because its tool is not available."
            continue
        try:
            arguments = received(tool, call.arguments)
        except InvalidArguments as error:
            invalid[call.call_id] = f"This call was not run. Its arguments are invalid. {error}"
        else:
            about, schema = tool.description, tool.params_json_schema
            held[call.call_id] = ToolCall(tool.qualified_name, arguments, None, about, schema)
    # The caller gives the context each time. It may hold secrets, or what JSON cannot.
    wrapper = result.context_wrapper
    context, wrapper.context = wrapper.context, None
    try:
        history = json.dumps(result.to_state().to_json())
    finally:
        wrapper.context = context
    try:
        await RunState.from_string(agents.start, history, context_override=context)
    except UserError as error:
        raise Unsupported(
            f"The run could not be resumed after a decision, so nobody was asked: {error}. "
            "Make each handoff with handoff(), or list the agent itself in `handoffs`."
        ) from error
    return Stop(history, held, invalid)


def _answer(state: RunState[Any, Any], agents: Copies, resumption: Resumption) -> None:
    for item in state.get_interruptions():
        if (id := _function_call(item, agents).call_id) in resumption.approved:
            state.approve(item)
        else:
            state.reject(item, rejection_message=resumption.refusals[id])


def _function_call(item: ToolApprovalItem, agents: Copies) -> ResponseFunctionToolCall:
    """Only these calls pass through `Executions`, so no other may be approved."""
    if item.agent not in agents:
        raise Unsupported(
            f"The tool {item.name!r} needs approval inside the agent {item.agent.name!r}, which is "
            "used as a tool. Hand off to that agent, or use as_tool(needs_approval=True) instead."
        )
    if not isinstance(item.raw_item, ResponseFunctionToolCall):
        raise Unsupported(
            f"The tool {item.name!r} needs approval, but is neither a function tool nor a tool of "
            "one of the agent's mcp_servers. Waypost cannot hold it to one execution."
        )
    return item.raw_item
