"""The ADK plugin that has a restarted agent go on with the calls that it had begun.

It rearranges the live session only. What is stored does not change.
"""

from collections.abc import Sequence
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from waypost_client.adk import internals
from waypost_client.adk.messages import of_last_message


class ReplayPlugin(BasePlugin):
    """One for each run of one session. Call `keep_calls_last` after each event of the run."""

    def __init__(self) -> None:
        super().__init__("waypost_replay")
        # Each turn whose calls are yet to be replayed, with the history that holds it.
        self._turns: list[tuple[Event, list[Event]]] = []

    def keep_calls_last(self) -> None:
        """ADK replays calls only from the last event, and callbacks and workflows add others."""
        for turn, events in self._turns:
            at = events.index(turn)
            if _awaits_its_tools(turn, events[at:]):
                events.append(events.pop(at))

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> None:
        events = callback_context.session.events
        _put_input_first(events)
        speaker = (agent.name, callback_context.branch)
        own = [each for each in events if (each.author, each.branch) == speaker and each.content]
        if own and _awaits_its_tools(own[-1], events[events.index(own[-1]) :]):
            self._turns.append((own[-1], events))
            self.keep_calls_last()

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        self._turns = [
            (turn, events)
            for turn, events in self._turns
            if all(call.id != tool_context.function_call_id for call in turn.get_function_calls())
        ]


def _put_input_first(events: list[Event]) -> None:
    """ADK gives a restarted node its input after all that it has done, which its model forgets."""
    given = events[-1]
    if internals.is_unstored(given):
        paths = [event.node_info.path for event in events]
        first = paths.index(given.node_info.path, len(events) - len(of_last_message(events)))
        events.insert(first, events.pop())


def _awaits_its_tools(event: Event, since: Sequence[Event]) -> bool:
    calls = {call.id for call in event.get_function_calls()}
    answered = {response.id for each in since for response in each.get_function_responses()}
    has_paused = any(each.long_running_tool_ids and each.branch == event.branch for each in since)
    return bool(calls) and not (calls & answered or has_paused)
