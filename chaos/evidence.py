"""All that the checker may know: what clients sent and were told, and what targets received."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Json = Mapping[str, Any]

# The flow's steps, in order. Its compensation undoes the first.
BEFORE_GATE, GATE, AFTER_GATE, UNDO = ("reserve", "score"), "review", ("pay", "notify"), "release"
RUN_ENDINGS = ("completed", "rejected", "cancelled", "failed", "timed_out")


@dataclass(frozen=True)
class Ballot:
    approval: str
    person: str
    action: str
    draft_hash: str
    # This and `Execution.at` come from one monotonic clock, in the process that judges.
    sent_at: float
    # Of the answer, once repeating the request had brought one.
    status: int


@dataclass(frozen=True)
class Webhook:
    webhook_id: str
    body: bytes
    # Whether the target took it in, whatever Waypost then heard.
    accepted: bool
    # Whether the target said that it is gone, which ends the attempts.
    gone: bool = False


@dataclass(frozen=True)
class Execution:
    """One call of a step's function, as it reported itself."""

    run: str
    step: str
    key: str
    attempt: int
    # New for each call, and what the step returns: so a checkpoint names the call that it kept.
    result: str
    # The results of earlier steps, as this call read them.
    saw: Mapping[str, str]
    pid: int
    at: float


@dataclass
class Evidence:
    # Every approval and every run in any answer, in the order in which they came.
    approvals_told: list[Json] = field(default_factory=list)
    runs_told: list[Json] = field(default_factory=list)
    ballots: list[Ballot] = field(default_factory=list)
    # The approvals and runs that their service asked to cancel.
    cancelled: set[str] = field(default_factory=set)
    webhooks: list[Webhook] = field(default_factory=list)
    executions: list[Execution] = field(default_factory=list)
    # By id, what the API said when all was over.
    approvals: dict[str, Json] = field(default_factory=dict)
    runs: dict[str, Json] = field(default_factory=dict)
    # The ids that `waypost doctor` then listed as stuck.
    listed: set[str] = field(default_factory=set)
    # The audit log's seal after each fault, and what `waypost verifyaudit` then held against it.
    seals: list[str] = field(default_factory=list)
    audit_faults: list[str] = field(default_factory=list)
