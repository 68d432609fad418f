"""Artifacts that an agent's tools save.

Each is noted in the state of the agent's session. ADK stores that together with the tool's result,
so after a crash there is either both or neither.
"""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from runs.definition.context import Context

_PREFIX = "waypost_artifact:"

# That of the attempt whose agent is running.
agents_context: ContextVar[Context] = ContextVar("agents_context")


def save_artifact(tool_context: Any, name: str, content: bytes | str) -> dict[str, Any]:
    """From a tool, a node or a callback, with the context that ADK gave it. Gives the reference.

    `ctx.artifacts_of` lists what was saved. A later one of the same name replaces the earlier.
    """
    if (ctx := agents_context.get(None)) is None:
        raise LookupError(
            "save_artifact works only inside a flow's Agent. In a Step, use ctx.save_artifact."
        )
    tool_context.state[f"{_PREFIX}{name}"] = reference = ctx.save_artifact(name, content)
    return dict(reference)


def noted_in(state: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [reference for key, reference in state.items() if key.startswith(_PREFIX)]
