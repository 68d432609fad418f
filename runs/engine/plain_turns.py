"""Turns that need no lock beforehand, and no reading. They are only for PostgreSQL.

A turn is plain if a step outside any group has succeeded, and either the run ends or its next step
simply has code to run. The planner then needs only the run and that step, which the worker has in
memory. One statement stores the plain turns of many runs, each with its next step already leased.

The statement passes over a turn unless the run has the same `sequence` and no outcome, and the step
is still due under the same lease. Any other turn that matters to the step changes one of those,
even in a process of an earlier release.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from approvals import clock, jsontext, sql
from approvals.models.fields import JSONTextField
from approvals.work import leases
from approvals.work.queues import Queue
from runs.definition.outline import Kind
from runs.engine import asking, attempt_log, catalog
from runs.engine.ledger import changes_between, dated
from runs.models import Run, StoredCheckpoint
from runs.models.checkpoints import PLANNED_FIELDS
from runs.outcomes import Report
from runs.planner import events
from runs.planner.checkpoints import Checkpoint, Progress, StepStatus
from runs.planner.memory import MemoryLedger
from runs.planner.turn import Turn

_FIELDS = [*StoredCheckpoint._meta.fields, *Run._meta.fields]
_JSON_COLUMNS = {field.attname for field in _FIELDS if isinstance(field, JSONTextField)}
_NEW_COLUMNS = [field.attname for field in StoredCheckpoint._meta.fields if not field.primary_key]
_STEP_COLUMNS = ", ".join(PLANNED_FIELDS)
# All that a plain turn changes in a run.
_RUN_COLUMNS = ("sequence", "status", "outcome", "ended_at", "uncounted")

# PostgreSQL cannot tell how few rows the JSON has. `ANY` keeps it from reading whole tables.
_STORE = sql.Statement(f"""
    WITH ours AS (
        SELECT turn.* FROM json_to_recordset($1::json) AS turn (
            number int, run_key uuid, old_sequence bigint, step_key bigint, token uuid,
            of_run runs_run, of_step json, new_step runs_storedcheckpoint
        ), LATERAL (
            SELECT FROM runs_run run, runs_storedcheckpoint step
            WHERE run.id = run_key AND sequence = old_sequence AND outcome IS NULL
            AND uncounted IS NULL
            AND step.id = step_key AND lease_token = token AND step.status = '{StepStatus.DUE}'
            FOR NO KEY UPDATE SKIP LOCKED
        ) AS unchanged
    ),
    runs AS (
        UPDATE runs_run SET {", ".join(f"{name} = (of_run).{name}" for name in _RUN_COLUMNS)}
        FROM ours WHERE id = run_key AND id = ANY(ARRAY(SELECT run_key FROM ours))
    ),
    steps AS (
        UPDATE runs_storedcheckpoint step
        SET ({_STEP_COLUMNS}) = (SELECT {_STEP_COLUMNS} FROM json_populate_record(step, of_step))
        FROM ours WHERE id = step_key AND id = ANY(ARRAY(SELECT step_key FROM ours))
    ),
    added AS (
        INSERT INTO runs_storedcheckpoint ({", ".join(_NEW_COLUMNS)})
        SELECT {", ".join(f"(new_step).{name}" for name in _NEW_COLUMNS)}
        FROM ours WHERE (new_step).path IS NOT NULL RETURNING id, run_id
    )
    SELECT number, added.id FROM ours LEFT JOIN added ON added.run_id = run_key
""")
# It writes times and UUIDs too.
_ANYTHING = TypeAdapter[Any](Any)


@dataclass
class PlainTurn:
    now: datetime
    # The run and the step, as the turn leaves them.
    progress: Progress
    step: Checkpoint
    # The next step, as `leases.acquire` would give it. None if the run ends.
    following: StoredCheckpoint | None
    # For the statement.
    values: dict[str, Any]
    is_stored: bool = False


def may_follow(progress: Progress, step: Checkpoint) -> bool:
    """Whether the turn after this step's success depends on nothing but these two."""
    # A decision changes an agent's gates, and leaves the run and the lease as they are.
    stands_alone = step.kind in (Kind.STEP, Kind.AGENT) and not (step.parent or step.approvals)
    return stands_alone and not progress.is_unwinding


def plan(
    queue: Queue[StoredCheckpoint, Report],
    row: StoredCheckpoint,
    progress: Progress,
    attempted: Checkpoint,
    report: Report,
) -> PlainTurn | None:
    """None if the step leads to a group or a wait. It changes none of its arguments."""
    ledger, step = MemoryLedger(), copy(attempted)
    ledger.run = copy(progress)
    ledger.add(step)
    turn = Turn(catalog.outline(row.flow_id), ledger, clock.now())
    step.tokens = dict(report.tokens) if report.tokens else step.tokens
    attempt_log.note_ending(step, report.outcome, turn.now)
    events.attempted(turn, step, report.outcome, report.took_ms, partial(asking.ask, row.run))
    events.conclude(turn)
    _, *begun = ledger.checkpoints.values()
    if [each.status for each in begun] != ([] if ledger.run.ended_at else [StepStatus.DUE]):
        return None

    of_run = vars(ledger.run) | {"uncounted": dated(turn.milestones, turn.now) or None}
    values = {
        "run_key": row.run_id,
        "old_sequence": progress.sequence,
        "step_key": row.pk,
        "token": row.lease_token,
        "of_run": _as_stored({name: of_run[name] for name in _RUN_COLUMNS}),
        "of_step": _as_stored(changes_between(attempted, step)),
    }
    following = None
    if begun:
        new = StoredCheckpoint.of(row.run, begun[0])
        following = leases.acquire_new(queue, new, turn.now)
        following.run = row.run
        given = {name: value for name in _NEW_COLUMNS if (value := vars(new)[name]) is not None}
        values["new_step"] = _as_stored(given)
    return PlainTurn(turn.now, ledger.run, step, following, values)


def store(turns: list[PlainTurn]) -> None:
    """It needs no transaction, and passes over a run or a step that another has locked."""
    numbered = [{"number": number, **turn.values} for number, turn in enumerate(turns)]
    for number, new_key in _STORE.run(_ANYTHING.dump_json(numbered).decode()) if turns else ():
        turns[number].is_stored = True
        if following := turns[number].following:
            following.pk = new_key


def _as_stored(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: jsontext.dumps(value) if name in _JSON_COLUMNS and value is not None else value
        for name, value in values.items()
    }
