"""One event's worth of planning."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from runs.definition.outline import Kind, Node, Outline
from runs.planner.checkpoints import Checkpoint, Milestone, StepStatus, enclosing_branches
from runs.planner.ledger import Ledger


@dataclass
class Turn:
    outline: Outline
    ledger: Ledger
    now: datetime
    # What follows from a step's ending goes here and not on the stack, since a thousand steps can
    # end in one turn if their signals came early.
    agenda: deque[Callable[[], None]] = field(default_factory=deque)
    # Each with the name of its step, or with the run's outcome.
    milestones: list[tuple[Milestone, str]] = field(default_factory=list)

    def node(self, checkpoint: Checkpoint) -> Node:
        return self.outline.nodes[checkpoint.step_name]

    def tick(self) -> int:
        self.ledger.run.sequence += 1
        return self.ledger.run.sequence

    def close(self, checkpoint: Checkpoint, status: StepStatus) -> None:
        checkpoint.release(status)
        checkpoint.ended, checkpoint.ended_at = self.tick(), self.now
        self.leave_gates(checkpoint)
        if checkpoint.is_compensation and status == StepStatus.SUCCEEDED:
            self.milestones.append((Milestone.UNDONE, checkpoint.step_name))

    def leave_gates(self, checkpoint: Checkpoint) -> None:
        for gate in checkpoint.gates:
            self.ledger.withdraw(checkpoint.approvals[gate])
        checkpoint.gates = []

    def note_effect(self, checkpoint: Checkpoint) -> None:
        if not checkpoint.is_compensation:
            checkpoint.has_effect = self.node(checkpoint).has_effect

    def nearest_iteration(self, step: Checkpoint) -> Checkpoint | None:
        for path in enclosing_branches(step.path)[:-1]:
            if self.outline.nodes[path.split("/")[-2]].kind is Kind.LOOP:
                return self.ledger.get(path)
        return None
