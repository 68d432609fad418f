"""Copies of an agent and of all that it hands off to, so that one run can have tools of its own."""

from collections.abc import Callable
from copy import copy
from typing import Any
from weakref import ref

from agents import Agent, Handoff, RunContextWrapper, Tool


class Copies:
    """`change` is given each of their tools, also those from MCP servers, before each turn."""

    def __init__(self, start: Agent[Any], change: Callable[[Tool], Tool]) -> None:
        self._change = change
        # With each original, so that its id is not used again.
        self._copies: dict[int, tuple[Agent[Any], Agent[Any]]] = {}
        self.start = self._agent(start)

    def __contains__(self, agent: object) -> bool:
        return any(agent is each for _, each in self._copies.values())

    def named(self, name: str) -> Agent[Any]:
        return next((each for _, each in self._copies.values() if each.name == name), self.start)

    def _agent(self, original: Agent[Any]) -> Agent[Any]:
        if id(original) in self._copies:
            return self._copies[id(original)][1]

        async def get_all_tools(
            agent: Agent[Any], run_context: RunContextWrapper[Any]
        ) -> list[Tool]:
            return list(map(self._change, await kind.get_all_tools(agent, run_context)))

        kind, agent = type(original), copy(original)
        # A subclass, because the library's own clones would lose a method set on the instance.
        agent.__class__ = type(kind.__name__, (kind,), {"get_all_tools": get_all_tools})
        self._copies[id(original)] = (original, agent)
        agent.handoffs = [
            self._handoff(each) if isinstance(each, Handoff) else self._agent(each)
            for each in original.handoffs
        ]
        return agent

    def _handoff(self, original: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def on_invoke_handoff(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self._agent(await original.on_invoke_handoff(context, arguments))

        handoff = copy(original)
        handoff.on_invoke_handoff = on_invoke_handoff
        # This is how a stored run finds its agent again, and there is no public name for it.
        if original._agent_ref and isinstance(target := original._agent_ref(), Agent):
            handoff._agent_ref = ref(self._agent(target))
        return handoff
