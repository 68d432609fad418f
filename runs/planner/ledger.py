"""The planner's view of one run. It asks only for what an event touches, so the work for a step
does not grow with the run's history. The database is one ledger, and memory is another."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from runs.planner.checkpoints import Checkpoint, Progress, StepStatus


class Ledger(Protocol):
    """Changes to `run`, and to any checkpoint that it has handed out, are kept."""

    run: Progress

    def add(self, checkpoint: Checkpoint) -> None: ...

    def get(self, path: str) -> Checkpoint: ...

    def get_many(self, paths: Sequence[str]) -> list[Checkpoint]:
        """Those that exist, in the order asked."""

    def having(self, statuses: Collection[StepStatus], within: str = "") -> list[Checkpoint]:
        """Those below the path `within`, oldest first."""

    def any_due(self) -> bool: ...

    def with_effects(self, within: str) -> list[Checkpoint]: ...

    def next_to_undo(self) -> Checkpoint | None:
        """The last to end, of those that have an effect and are unwinding."""

    def live_compensation(self) -> Checkpoint | None: ...

    def has_undone_a_step(self) -> bool: ...

    def first_waiting(self, name: str) -> Checkpoint | None: ...

    def take_signal(self, name: str) -> tuple[Any] | None:
        """The data of the oldest unread signal, which is then read."""

    def withdraw(self, approval_id: str) -> None:
        """Cancel an approval that nothing waits for any longer, if it is still pending."""
