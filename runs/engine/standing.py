"""Where a run stands, and why it is stuck if it is."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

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
        WHERE run_id = runs_storedcheckpoint.run_id AND name = runs_storedcheckpoint.name
        AND scope = '' AND published IS NOT NULL
    ) THEN result END
"""
_PLANNED = sql.Values(StoredCheckpoint, *PLANNED_FIELDS)
_PLANNED.columns[PLANNED_FIELDS.index("result")] = _RESULT_IN_STATE
_PLANNED.columns[PLANNED_FIELDS.index("item")] = "NULL"
_HISTORY = sql.Select(
    [sql.Values(StoredCheckpoint, "run"), _PLANNED],
    f"FROM runs_storedcheckpoint WHERE run_id IN ($1) AND kind <> '{Kind.BRANCH}' ORDER BY id",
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
    checkpoints = _histories([run])[run.id]
    return _standing(checkpoints, troubles.of_run(run, checkpoints, now))


def standings_of(runs: list[Run], now: datetime) -> list[Standing]:
    """With as many queries for many runs as for one."""
    histories, stuck = _histories(runs), troubles.of_runs(runs, now)
    return [_standing(histories[run.id], stuck.get(run.id)) for run in runs]


def _histories(runs: list[Run]) -> dict[UUID, list[Checkpoint]]:
    histories: dict[UUID, list[Checkpoint]] = {run.id: [] for run in runs}
    for [run_id], row in _HISTORY.rows(list(histories)):
        histories[run_id].append(Checkpoint(*row))
    return histories


def _standing(checkpoints: list[Checkpoint], stuck: str | None) -> Standing:
    steps = [each for each in checkpoints if each.kind != Kind.MARKER]
    return Standing(steps, state_of(checkpoints), compensated_of(steps), stuck)
