"""What a run's checkpoints add up to."""

from collections.abc import Iterable, Sequence
from typing import Any

from runs.outcomes import CANNOT_STORE
from runs.planner.checkpoints import Checkpoint, StepStatus

# In a row. The pauses between them come to over two minutes.
ATTEMPTS_WITHOUT_STORAGE = 11


def state_of(checkpoints: Iterable[Checkpoint]) -> dict[str, Any]:
    """Results by name, the latest winning. Those inside an `Each` show only in its list."""
    visible = [each for each in checkpoints if each.published and not each.scope]
    in_order = sorted(visible, key=lambda each: each.published or 0)
    return {each.name: each.state_value for each in in_order}


def compensated_of(checkpoints: Iterable[Checkpoint]) -> list[str]:
    return [
        each.step_name
        for each in checkpoints
        if each.is_compensation and each.status == StepStatus.SUCCEEDED
    ]


def stuck_cause(checkpoints: Iterable[Checkpoint]) -> str | None:
    for each in checkpoints:
        if each.status == StepStatus.STUCK and each.is_compensation:
            return f"The compensation of {each.parent!r} keeps failing: {each.error}"
        if each.status == StepStatus.STUCK:
            return f"Step {each.path!r} was set aside. {each.error}"
        if waits_for_storage(each.status, each.attempt_endings):
            return f"Step {each.path!r} waits for storage. {each.error}"
    return None


def waits_for_storage(status: str, endings: Sequence[tuple[int, str, str | None]]) -> bool:
    """Given a step's `attempt_endings`."""
    latest = endings[-ATTEMPTS_WITHOUT_STORAGE:]
    failed = sum((error or "").startswith(CANNOT_STORE) for _, _, error in latest)
    return status == StepStatus.DUE and failed == ATTEMPTS_WITHOUT_STORAGE
