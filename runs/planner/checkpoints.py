"""What is known about a run, and about each step that it has reached."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from runs.definition.outline import Kind


class RunStatus(StrEnum):
    """The transitions:

    running ⇄ waiting
    running, waiting → compensating, if anything is left to undo or to wait for
    any of the three → completed, rejected, failed, timed_out, cancelled
    """

    RUNNING = "running"
    WAITING = "waiting"
    COMPENSATING = "compensating"
    COMPLETED = "completed"
    REJECTED = "rejected"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"


class StepStatus(StrEnum):
    # A branch that waits for room under its group's width.
    QUEUED = "queued"
    # A group or a branch whose steps are under way.
    OPEN = "open"
    # It has code to run: now, after a backoff, or at this moment under a lease.
    DUE = "due"
    # For a person, a signal, the end of a sleep, or an endpoint's caller.
    WAITING = "waiting"
    # No longer wanted, but an attempt is in flight, and may yet have its effect.
    STOPPING = "stopping"
    # It has used up its retries or its budget for crashes, and needs an operator.
    STUCK = "stuck"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = frozenset(StepStatus) - {StepStatus.SUCCEEDED, StepStatus.FAILED, StepStatus.CANCELLED}


class Milestone(StrEnum):
    """What the metrics count about a run."""

    ENDED = "ended"
    CEILING = "ceiling"
    UNDONE = "undone"


@dataclass
class Progress:
    """The run as a whole."""

    status: str = RunStatus.RUNNING
    # How it will end, once whatever must be undone has been.
    outcome: str | None = None
    error: str | None = None
    # Counts its steps' endings, to put them in order.
    sequence: int = 0
    is_unwinding: bool = False
    # Why unwinding stopped short.
    not_undone: str | None = None
    ended_at: datetime | None = None


@dataclass
class Checkpoint:
    # Names alternate with the numbers of branches: `refine/2/draft` is `draft` in the second round.
    path: str
    kind: str
    status: str
    # Empty for a branch and a compensation, which have no place in state.
    name: str = ""
    # The path of the nearest `Each` item. Only steps inside that item see this one's result.
    scope: str = ""
    iteration: int = 1

    # The run's `sequence` when this began, ended, and entered state.
    began: int = 0
    ended: int | None = None
    published: int | None = None
    began_at: datetime | None = None
    ended_at: datetime | None = None
    stuck_at: datetime | None = None

    # Time spent in attempts and backoffs, along the longest chain of steps that leads here. Waiting
    # for a person, a signal, a sleep or a worker adds nothing, so timeouts need no timer to pause.
    worked_ms: int = 0
    # The `worked_ms` at which an enclosing branch times out.
    limit_ms: int | None = None

    due_at: datetime | None = None
    lease_token: UUID | None = None
    crashes: int = 0
    attempts: int = 0
    # Of the latest attempts: the number, the time and the error. The planner never reads them.
    attempt_endings: list[tuple[int, str, str | None]] = field(default_factory=list)
    failures: int = 0
    tokens: dict[str, int] | None = None

    result: Any = None
    error: str | None = None
    # For a branch or a marker, why the branch did not finish.
    unfinished: str | None = None

    # It has had, or may have had, an effect that nothing has undone.
    has_effect: bool = False
    # The path of the branch that is being undone, of which this is part; "" for the whole run.
    unwinding: str | None = None

    # Approval ids by gate: all that it has asked for, and the gates that it now waits at.
    approvals: dict[str, str] = field(default_factory=dict)
    gates: list[str] = field(default_factory=list)

    # For a group, counts of its branches.
    total: int = 0
    started: int = 0
    succeeded: int = 0
    failed: int = 0
    # For a branch.
    item: Any = None
    escalated: bool = False
    # A gate let the run go on without approving: this one, or one in this iteration or loop.
    unapproved: bool = False

    @property
    def parent(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def step_name(self) -> str:
        """The name of the step that this is, or is a branch or the compensation of."""
        return self.name or self.parent.rpartition("/")[2]

    @property
    def state_value(self) -> Any:
        return {"$failed": self.unfinished} if self.unfinished else self.result

    @property
    def is_compensation(self) -> bool:
        return self.kind == Kind.COMPENSATION

    def release(self, status: StepStatus, due_at: datetime | None = None) -> None:
        """Move to a status in which no worker holds it."""
        self.status, self.due_at, self.lease_token, self.crashes = status, due_at, None, 0


def below(path: str, part: str | int) -> str:
    return f"{path}/{part}" if path else str(part)


def enclosing_branches(path: str) -> list[str]:
    """The paths of the branches that a step is in, innermost first, ending with the run's own."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(0, len(parts), 2)][::-1]
