"""Copies of an agent and of all that it hands off to, so that one run can have tools of its own."""

import inspect
from collections.abc import Callable
from copy import copy
from typing import Any
from weakref import ref

from agents import Agent, Handoff, RunContextWrapper, Tool
from agents.mcp import MCPServer, MCPToolCustomDataContext


class Copies:
    """`change` is given each of their tools, also those from MCP servers, before each turn.

    `watch` is shown each result from those servers.
    """

    def __init__(
        self,
        start: Agent[Any],
        change: Callable[[Tool], Tool],
        watch: Callable[[MCPToolCustomDataContext], None],
    ) -> None:
        self._change, self._watch = change, watch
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
        agent.mcp_servers = list(map(self._server, original.mcp_servers))
        agent.handoffs = [
            self._handoff(each) if isinstance(each, Handoff) else self._agent(each)
            for each in original.handoffs
        ]
        return agent

    def _server(self, original: MCPServer) -> MCPServer:
        """Only a server's extractor learns that a result has `isError`."""

        async def extract(result: MCPToolCustomDataContext) -> Any:
            self._watch(result)
            own = getattr(original, "custom_data_extractor", None)
            data = own(result) if own else None
            return await data if inspect.isawaitable(data) else data

        kind, members = type(original), {"custom_data_extractor": property(lambda _: extract)}
        server: MCPServer = object.__new__(type(kind.__name__, (kind,), members))
        # Shared, so that both have one connection, even if it is opened anew.
        server.__dict__ = original.__dict__
        return server

    def _handoff(self, original: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def on_invoke_handoff(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self._agent(await original.on_invoke_handoff(context, arguments))

        handoff = copy(original)
        handoff.on_invoke_handoff = on_invoke_handoff
        # This is how a stored run finds its agent again, and there is no public name for it.
        if original._agent_ref and isinstance(target := original._agent_ref(), Agent):
            handoff._agent_ref = ref(self._agent(target))
        return handoff
