"""What the engine hands to `runs.agents` for one attempt. It needs no ADK to describe."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from runs.agents.leases import Lease
from runs.definition.context import Context


@dataclass(frozen=True)
class AgentCall:
    agent: Any
    # Sent only if the session is new.
    message: str
    # ADK's names. `app:` state is shared within a flow, and `user:` state within a service.
    app_name: str
    user_id: str
    session_id: str
    lease: Lease
    # Stores and reads its artifacts.
    ctx: Context
    # Every decision that has reached the step so far, by gate.
    decisions: Mapping[str, Mapping[str, Any]]
    # The author's fields for the approvals that the agent asks for, such as `policy`.
    fields: Mapping[str, Any]
    # The session's token use so far, kept current so that it is known even if the attempt fails.
    tokens: Counter[str] = field(default_factory=Counter)
