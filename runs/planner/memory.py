"""A run held in memory, for rehearsals and for testing the planner."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from typing import Any

from runs.planner.checkpoints import LIVE, Checkpoint, Progress, StepStatus


class MemoryLedger:
    def __init__(self) -> None:
        self.run = Progress()
        self.checkpoints: dict[str, Checkpoint] = {}
        self.signals: defaultdict[str, deque[Any]] = defaultdict(deque)
        self.withdrawn: list[str] = []

    def add(self, checkpoint: Checkpoint) -> None:
        assert checkpoint.path not in self.checkpoints, f"{checkpoint.path} began twice."
        self.checkpoints[checkpoint.path] = checkpoint

    def get(self, path: str) -> Checkpoint:
        return self.checkpoints[path]

    def get_many(self, paths: Sequence[str]) -> list[Checkpoint]:
        return [self.checkpoints[path] for path in paths if path in self.checkpoints]

    def having(self, statuses: Collection[StepStatus], within: str = "") -> list[Checkpoint]:
        return [each for each in self._below(within) if each.status in statuses]

    def any_due(self) -> bool:
        return bool(self.having([StepStatus.DUE]))

    def with_effects(self, within: str) -> list[Checkpoint]:
        return [each for each in self._below(within) if each.has_effect]

    def next_to_undo(self) -> Checkpoint | None:
        unwinding = [each for each in self.with_effects("") if each.unwinding is not None]
        return max(unwinding, key=lambda each: each.ended or 0, default=None)

    def live_compensation(self) -> Checkpoint | None:
        return next((each for each in self.having(LIVE) if each.is_compensation), None)

    def has_undone_a_step(self) -> bool:
        return any(each.is_compensation for each in self.having([StepStatus.SUCCEEDED]))

    def first_waiting(self, name: str) -> Checkpoint | None:
        return next((each for each in self.having([StepStatus.WAITING]) if each.name == name), None)

    def take_signal(self, name: str) -> tuple[Any] | None:
        return (self.signals[name].popleft(),) if self.signals[name] else None

    def withdraw(self, approval_id: str) -> None:
        self.withdrawn.append(approval_id)

    def _below(self, path: str) -> list[Checkpoint]:
        start = f"{path}/" if path else ""
        return [each for each in self.checkpoints.values() if each.path.startswith(start)]
