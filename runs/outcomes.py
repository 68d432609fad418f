"""What one attempt at a step can come to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from approvals import clock

# How the error of a step begins while it waits for storage.
CANNOT_STORE = "Its attachments cannot be stored, so it runs again."


@dataclass(frozen=True)
class Succeeded:
    result: Any
    # An agent set ADK's `escalate` action, which ends the loop around it.
    escalated: bool = False


@dataclass(frozen=True)
class Failed:
    error: str
    # Another attempt would end the same way.
    fatal: bool = False
    # The model was unavailable, which is worth retrying even if nothing else is.
    transient: bool = False
    # The step may have had its effect all the same, so it counts as done when the run unwinds.
    unknown: bool = False
    # Waypost's database or storage failed it, so it runs again, using up no retry and no time.
    excused: bool = False


@dataclass(frozen=True)
class Paused:
    """The step waits for people."""

    # The fields to register for each gate that is still undecided, by an id that never changes.
    gates: Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Refused:
    """A gate was not approved and the step cannot go on without it, so the run is rejected."""

    reason: str


Outcome = Succeeded | Failed | Paused | Refused


@dataclass(frozen=True)
class Report:
    """An outcome, with what else is stored about its attempt."""

    outcome: Outcome
    took_ms: int = 0
    tokens: Mapping[str, int] | None = None
    began_at: datetime = field(default_factory=clock.now)
