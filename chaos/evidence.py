"""All that the checker may know: what clients sent and were told, and what targets received."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any

Json = Mapping[str, Any]

RUN_ENDINGS = ("completed", "rejected", "cancelled", "failed", "timed_out")


@dataclass(frozen=True)
class Ballot:
    approval: str
    person: str
    action: str
    # What they saw, or their edit of it.
    draft: Json
    # Like every time here that is a number, from the monotonic clock of the process that judges.
    sent_at: float
    # Of the answer, once repeating the request had brought one.
    status: int
    # When Waypost first answered it with a 5xx.
    failed_at: float | None = None


@dataclass(frozen=True)
class Download:
    approval: str
    status: int
    sha256: str


@dataclass(frozen=True)
class Silence:
    """Two moments between which an approval, which its deadline approves, was surely pending."""

    began: float
    ended: float
    # When its registration was first sent.
    sent_at: float


@dataclass(frozen=True)
class Strike:
    """A fault, until it had healed."""

    fault: str
    began: float
    ended: float


@dataclass(frozen=True)
class ClockStep:
    began: float
    ended: float
    # Positive if the clock was ahead.
    seconds: float


@dataclass(frozen=True)
class Webhook:
    """One attempt at a delivery, to a webhook or to a Cloud Workflows callback."""

    webhook_id: str
    body: bytes
    # Whether the target took it in, whatever Waypost then heard.
    accepted: bool
    # Whether the target said that it is gone, which ends the attempts.
    gone: bool = False
    # Its URL, if it is a callback. Those get no `webhook_id`.
    callback: str | None = None


@dataclass(frozen=True)
class Execution:
    """One call of a step's function, or of an agent's model or tool, as it reported itself."""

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
    # For a compensation, the key of its step.
    undoes: str | None = None


@dataclass(frozen=True)
class ToolRun:
    """One execution of the gated tool, behind a gateway or in an agent."""

    arguments: Json
    # An agent's idempotency key. Behind a gateway it is new each time.
    key: str
    at: float

    @property
    def ticket(self) -> str:
        """It tells a call from all others, and no reviewer edits it."""
        return str(self.arguments["ticket"])


class Moment(Enum):
    """How far a tool call has got when its gateway is killed."""

    WAITING = auto()
    REDEEMED = auto()
    RUNNING = auto()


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
    tool_runs: list[ToolRun] = field(default_factory=list)
    gateway_kills: list[Moment] = field(default_factory=list)
    # By approval, the digest of its file as uploaded; and what reviewers then got.
    uploads: dict[str, str] = field(default_factory=dict)
    downloads: list[Download] = field(default_factory=list)
    silences: dict[str, Silence] = field(default_factory=dict)
    # Each time that a server answered the probe, and so could have taken a vote.
    answered_at: list[float] = field(default_factory=list)
    strikes: list[Strike] = field(default_factory=list)
    clock_steps: list[ClockStep] = field(default_factory=list)
    # By subject, the approvals and runs that name it; and the subjects that were to be erased.
    subjects: dict[str, list[Json]] = field(default_factory=dict)
    erasures: set[str] = field(default_factory=set)
    pruned_before: datetime = datetime(1970, 1, 1, tzinfo=UTC)
    # By id, what the API said when all was over, or else just before erasure or pruning.
    approvals: dict[str, Json] = field(default_factory=dict)
    runs: dict[str, Json] = field(default_factory=dict)
    # What it said in the end of those that were erased, and the ids that it no longer had.
    erased: dict[str, Json] = field(default_factory=dict)
    gone: set[str] = field(default_factory=set)
    # The ids that `waypost doctor` then listed as stuck.
    listed: set[str] = field(default_factory=set)
    # The audit log's seal after each fault, and what `waypost verifyaudit` then held against it.
    seals: list[str] = field(default_factory=list)
    audit_faults: list[str] = field(default_factory=list)

    def taken_ballots(self) -> dict[str, list[Ballot]]:
        """By approval, the votes that Waypost said it had counted."""
        taken: dict[str, list[Ballot]] = {}
        for ballot in self.ballots:
            if ballot.status == 200:
                taken.setdefault(ballot.approval, []).append(ballot)
        return taken

    def as_first_told(self) -> dict[str, Json]:
        """So that a draft or a deadline that was changed afterwards excuses nothing."""
        return self.approvals | {each["id"]: each for each in reversed(self.approvals_told)}
