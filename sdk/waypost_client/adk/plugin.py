"""The ADK plugin that makes a decision binding, and a tool's result durable.

Left alone, ADK runs an edited call with its first arguments, runs some rejected tools, tells the
model no reason, and repeats a whole batch of calls if it is interrupted before the last one ends.
"""

from collections.abc import Callable
from typing import Any, Protocol
from uuid import uuid4

from google.adk.agents import BaseAgent, LlmAgent, ParallelAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event, EventActions
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from pydantic_core import to_jsonable_python

from waypost_client.adk import internals
from waypost_client.adk.answering import VERDICT
from waypost_client.adk.failures import CannotContinue
from waypost_client.adk.mending import has_ended
from waypost_client.adk.uses import Uses
from waypost_client.errors import Conflict
from waypost_client.tools.messages import failed
from waypost_client.tools.permits import NotRun
from waypost_client.values import map_text, whole

_NAME = "waypost_review"


class ToolResults(Protocol):
    """Where one session's finished tool calls are kept, as JSON, by `function_call_id`."""

    async def recall(self, call_id: str) -> dict[str, Any] | None: ...

    async def record(self, call_id: str, record: dict[str, Any]) -> None: ...


class ReviewPlugin(BasePlugin):
    """One for each run of one session. `stop` ends the run with an error."""

    def __init__(
        self, results: ToolResults, uses: Uses | None, stop: Callable[[Exception], None]
    ) -> None:
        super().__init__(_NAME)
        self._results, self._uses, self._stop = results, uses, stop
        self._edits: dict[str | None, dict[str, Any]] = {}
        # Calls that were answered here, without the tool.
        self._intercepted: set[str] = set()
        self._raised: set[str | None] = set()

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> None:
        # On resuming a loop, ADK takes a branch that ended in an earlier round for ended in this.
        if not isinstance(agent, ParallelAgent) or not agent.parent_agent:
            return
        events, parent = callback_context.session.events, agent.parent_agent.name
        starts = [at for at, event in enumerate(events) if event.author == parent]
        since = events[max(starts, default=0) :]
        for branch in agent.sub_agents:
            if not has_ended(branch, since):
                internals.forget_end(callback_context, branch.name)

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        # Some models number their calls afresh in each turn. A later call would then be taken for
        # an earlier one, and be given its result or its approval.
        events = callback_context.session.events
        used = {call.id for event in events for call in event.get_function_calls()}
        for call in llm_response.get_function_calls():
            if call.id and call.id in used:
                call.id = f"call_{uuid4().hex}"
            used.add(call.id)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> Any:
        call_id = _key(tool_context)
        if confirmation := tool_context.tool_confirmation:
            payload = confirmation.payload
            verdict = payload.get(VERDICT, {}) if isinstance(payload, dict) else {}
            if not confirmation.confirmed:
                self._intercepted.add(call_id)
                return {"error": f"This call was not run. {verdict.get('reason', '')}".strip()}
            if "payload" in verdict:
                own = confirmation.model_copy(update={"payload": verdict["payload"]})
                tool_context.tool_confirmation = own
            if "arguments" in verdict:
                tool_args.clear()
                tool_args.update(to_jsonable_python(verdict["arguments"]))
                self._edits[tool_context.function_call_id] = {
                    "note": "A reviewer edited the arguments. The tool ran with these instead.",
                    "arguments": verdict["arguments"],
                }

        if (record := await self._results.recall(call_id)) is None:
            if self._uses and confirmation and _redeems_after_callbacks(tool_context):
                return None
            return await self.redeem(tool_args, tool_context)
        self._intercepted.add(call_id)
        actions = EventActions.model_validate(record["actions"])
        tool_context.state.update(actions.state_delta)
        for name in actions.model_fields_set - {"state_delta"}:
            setattr(tool_context.actions, name, getattr(actions, name))
        # None would tell ADK to run the tool.
        if record["result"] is None:
            return {} if tool.is_long_running else {"result": None}
        return record["result"]

    async def redeem(self, arguments: dict[str, Any], context: ToolContext) -> Any:
        """None lets the tool run."""
        if not (self._uses and context.tool_confirmation):
            return None
        try:
            permit = await self._uses.redeem(context, arguments)
        except (NotRun, Conflict) as refusal:
            self._intercepted.add(_key(context))
            self._edits.pop(context.function_call_id, None)
            return {"error": str(refusal) if isinstance(refusal, NotRun) else failed(refusal)}
        except Exception as error:
            self._stop(error)
            raise
        if permit.note and (edit := self._edits.get(context.function_call_id)):
            edit["note"] = permit.note
        return None

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Any
    ) -> None:
        call_id, actions = _key(tool_context), tool_context.actions
        if actions.requested_tool_confirmations and tool_context.tool_confirmation:
            raise CannotContinue(
                f"The tool {tool.name!r} asked to confirm a call that was already approved, and "
                "ADK would drop that request. Ask only while tool_confirmation is None."
            )
        has_asked = actions.requested_tool_confirmations or actions.requested_auth_configs
        if has_asked or call_id in self._intercepted:
            return
        changes = actions.model_dump(exclude_defaults=True)
        state = changes.get("state_delta", {}).items()
        changes["state_delta"] = {key: each for key, each in state if not key.startswith("temp:")}
        record = map_text({"result": result, "actions": changes}, whole)
        await self._results.record(
            call_id, to_jsonable_python(record, bytes_mode="base64", fallback=str)
        )
        if self._uses:
            await self._uses.report(tool_context, result)

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: Exception,
    ) -> None:
        self._raised.add(tool_context.function_call_id)
        if self._uses:
            await self._uses.report(tool_context, error)

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        # When one call raises, ADK stores the others' results, and a retry then skips the call
        # that failed. A partial event is not stored, and those results are recorded anyway.
        if self._is_broken_batch(event, invocation_context.session.events):
            event.partial = True
        # The model's history keeps the call as it made it. This is not done after the tool,
        # because a plugin that changes a result there silences the agent's own callbacks.
        for response in event.get_function_responses():
            if response.id in self._edits:
                edit = self._edits.pop(response.id)
                response.response = {**(response.response or {}), "reviewer_edit": edit}

    def _is_broken_batch(self, event: Event, events: list[Event]) -> bool:
        answered = {response.id for response in event.get_function_responses()}
        self._raised -= answered
        if not (answered and self._raised):
            return False
        batches = ({call.id for call in each.get_function_calls()} for each in events)
        return any(batch & answered and batch & self._raised for batch in batches)


def _redeems_after_callbacks(context: ToolContext) -> bool:
    """The agent's own callbacks come after every plugin's, and may answer or change the call.

    So an agent that has any is given a last one, which does nothing in any other run.
    """
    agent = context.get_invocation_context().agent
    if not (isinstance(agent, LlmAgent) and (own := agent.before_tool_callback)):
        return False
    others = [each for each in (own if isinstance(own, list) else [own]) if each is not _redeem]
    agent.before_tool_callback = [*others, _redeem]
    return True


async def _redeem(tool: BaseTool, args: dict[str, Any], tool_context: ToolContext) -> Any:
    plugin = tool_context.get_invocation_context().plugin_manager.get_plugin(_NAME)
    return await plugin.redeem(args, tool_context) if isinstance(plugin, ReviewPlugin) else None


def _key(tool_context: ToolContext) -> str:
    """An `AgentTool` runs its agent in a session of its own, whose ids may equal the outer's."""
    return f"{tool_context.session.id}/{tool_context.function_call_id}"
