"""Where a run stands, and why it is stuck if it is."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from approvals import sql
from runs.definition.outline import Kind
from runs.engine import troubles
from runs.models import Run, StoredCheckpoint
from runs.models.checkpoints import PLANNED_FIELDS
from runs.planner.checkpoints import Checkpoint
from runs.planner.readings import compensated_of, state_of

# A run may have thousands of large results, of which its state shows only the latest of each name.
_RESULT_IN_STATE = """
    CASE WHEN scope = '' AND published = (
        SELECT MAX(published) FROM runs_storedcheckpoint namesake
        WHERE run_id = $1 AND name = runs_storedcheckpoint.name AND scope = ''
        AND published IS NOT NULL
    ) THEN result END
"""
_PLANNED = sql.Values(StoredCheckpoint, *PLANNED_FIELDS)
_PLANNED.columns[PLANNED_FIELDS.index("result")] = _RESULT_IN_STATE
_PLANNED.columns[PLANNED_FIELDS.index("item")] = "NULL"
_HISTORY = sql.Select(
    [_PLANNED],
    f"FROM runs_storedcheckpoint WHERE run_id = $1 AND kind <> '{Kind.BRANCH}' ORDER BY id",
)


@dataclass(frozen=True)
class Standing:
    # In the order in which they were reached, without the branches that hold them.
    # Only those in `state` have their results, as `jsontext.Verbatim`.
    steps: list[Checkpoint]
    state: dict[str, Any]
    compensated: list[str]
    stuck: str | None


def standing_of(run: Run, now: datetime) -> Standing:
    checkpoints = [Checkpoint(*row) for [row] in _HISTORY.rows(run.id)]
    steps = [each for each in checkpoints if each.kind != Kind.MARKER]
    stuck = troubles.of_run(run, steps, now)
    return Standing(steps, state_of(checkpoints), compensated_of(steps), stuck)
