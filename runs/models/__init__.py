"""Everything that Waypost stores about runs."""

from runs.models.checkpoints import StoredCheckpoint
from runs.models.runs import EndpointTally, FlowVersion, Run, RunSubject, SentSignal
from runs.models.sessions import SessionEvent, SharedState, StoredSession, ToolResult
from runs.models.tallies import Bookmark, Tally
from runs.models.threads import AbandonedThreads

__all__ = [
    "AbandonedThreads",
    "Bookmark",
    "EndpointTally",
    "FlowVersion",
    "Run",
    "RunSubject",
    "SentSignal",
    "SessionEvent",
    "SharedState",
    "StoredCheckpoint",
    "StoredSession",
    "Tally",
    "ToolResult",
]
