"""A graph in its author's own process, whose interrupts are approvals in Waypost."""

import asyncio
import threading
from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from waypost_client.clients import AsyncClient, Client
from waypost_client.langgraph import resuming
from waypost_client.langgraph.tool_nodes import has_nested_tool_nodes, refuse_shared_tool_nodes
from waypost_client.progress import Progress
from waypost_client.records import Json

Graph = Pregel[Any, Any, Any, Any]


class ReviewedGraph:
    """Further keywords, such as `policy` and `deadline`, are fields of each approval."""

    def __init__(self, graph: Graph, client: Client, **fields: Any) -> None:
        if not isinstance(client, Client):
            raise TypeError("A ReviewedGraph takes a Client. There is also AsyncReviewedGraph.")
        _refuse_breakpoints(graph)
        self._graph, self._client, self._fields = graph, client, _checked(fields)
        self._reads_subgraphs = has_nested_tool_nodes(graph)
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._locks_guard = threading.Lock()

    def advance(
        self, config: RunnableConfig, *, context: Any = None, wait: bool = False
    ) -> Progress:
        """Take a thread that has begun as far as the decisions allow. `context` is LangGraph's.

        It returns at an interrupt that has no decision, unless told to `wait`. Only one process
        at a time may advance a thread.
        """
        with self._locks_guard:
            lock = self._locks.setdefault(_thread(config), threading.Lock())
        while True:
            with lock:
                progress = self._go_on(config, context)
            if not (wait and progress.pending):
                return progress
            self._client.wait(progress.pending[0])

    def _go_on(self, config: RunnableConfig, context: Any) -> Progress:
        steps = resuming.advance(self._state(config), _thread(config), self._fields)
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as done:
                progress: Progress = done.value
                return progress
            if isinstance(step, resuming.Run):
                noted = merge_configs(config, {"metadata": step.metadata})
                with step.noting_refusal():
                    self._graph.invoke(step.command, noted, context=context, durability="sync")
                outcome = self._state(config)
            else:
                outcome = self._client.perform(step)

    def _state(self, config: RunnableConfig) -> StateSnapshot:
        state = self._graph.get_state(config, subgraphs=self._reads_subgraphs)
        refuse_shared_tool_nodes(self._graph, state)
        return state


class AsyncReviewedGraph:
    """The same as `ReviewedGraph`, with `await`."""

    def __init__(self, graph: Graph, client: AsyncClient, **fields: Any) -> None:
        if not isinstance(client, AsyncClient):
            raise TypeError("An AsyncReviewedGraph takes an AsyncClient.")
        _refuse_breakpoints(graph)
        self._graph, self._client, self._fields = graph, client, _checked(fields)
        self._reads_subgraphs = has_nested_tool_nodes(graph)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def advance(
        self, config: RunnableConfig, *, context: Any = None, wait: bool = False
    ) -> Progress:
        lock = self._locks.setdefault(_thread(config), asyncio.Lock())
        while True:
            async with lock:
                progress = await self._go_on(config, context)
            if not (wait and progress.pending):
                return progress
            await self._client.wait(progress.pending[0])

    async def _go_on(self, config: RunnableConfig, context: Any) -> Progress:
        steps = resuming.advance(await self._state(config), _thread(config), self._fields)
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as done:
                progress: Progress = done.value
                return progress
            if isinstance(step, resuming.Run):
                noted = merge_configs(config, {"metadata": step.metadata})
                with step.noting_refusal():
                    await self._graph.ainvoke(
                        step.command, noted, context=context, durability="sync"
                    )
                outcome = await self._state(config)
            else:
                outcome = await self._client.perform(step)

    async def _state(self, config: RunnableConfig) -> StateSnapshot:
        state = await self._graph.aget_state(config, subgraphs=self._reads_subgraphs)
        refuse_shared_tool_nodes(self._graph, state)
        return state


def _thread(config: RunnableConfig) -> str:
    names = config.get("configurable", {}) if isinstance(config, Mapping) else {}
    if "thread_id" not in names or names.get("checkpoint_id"):
        raise ValueError("The config must name a thread_id, and no checkpoint_id.")
    return str(names["thread_id"])


def _checked(fields: Json) -> Json:
    if own := sorted(fields.keys() & {"key", "draft", "form"}):
        raise TypeError(f"Each interrupt has its own {own[0]}, so the graph cannot be given one.")
    if fields.get("valid_for") is not None:
        raise TypeError("valid_for binds only an approval that is redeemed, and a graph's is not.")
    return {name: value for name, value in fields.items() if value is not None}


def _refuse_breakpoints(graph: Graph) -> None:
    """A thread at a breakpoint looks like one whose process died, and would be taken past it."""
    for each in (graph, *(child for _, child in graph.get_subgraphs(recurse=True))):
        if isinstance(each, Pregel) and (each.interrupt_before_nodes or each.interrupt_after_nodes):
            raise ValueError(
                "interrupt_before and interrupt_after ask nothing that a person could approve. "
                "Call ask() or interrupt() in the node."
            )
