"""What the run routes and the step endpoint answer."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from approvals import clock
from approvals.models.fields import unparsed
from runs.definition.outline import Kind
from runs.engine import endpoints
from runs.engine.standing import Standing, standing_of, standings_of
from runs.models import Run
from runs.planner.checkpoints import Checkpoint, RunStatus, StepStatus


class StepBody(TypedDict):
    name: str
    path: str
    kind: Kind
    status: StepStatus
    iteration: int
    attempts: int
    error: str | None
    tokens: dict[str, int] | None
    approvals: list[str]
    began_at: str | None
    ended_at: str | None


class RunBody(TypedDict):
    id: str
    url: str
    service: str
    key: str
    flow: str
    version: int
    status: RunStatus
    stuck: str | None
    error: str | None
    input: Any
    subjects: list[str]
    state: dict[str, Any]
    steps: list[StepBody]
    compensated: list[str]
    created_at: str
    ended_at: str | None
    erased_at: str | None


class RunPage(TypedDict):
    results: list[RunBody]
    next: str | None


class StepAnswer(TypedDict):
    text: str
    replayed: bool
    approvalId: NotRequired[str]
    deadlineAt: NotRequired[str]


def show_run(run: Run) -> RunBody:
    return _show(run, standing_of(run, clock.now()))


def show_runs(runs: list[Run]) -> list[RunBody]:
    return list(map(_show, runs, standings_of(runs, clock.now())))


def _show(run: Run, standing: Standing) -> RunBody:
    return RunBody(
        id=run.id.hex,
        url=run.url,
        service=run.service.name,
        key=run.key,
        flow=run.flow.name,
        version=run.flow.version,
        status=RunStatus(run.status),
        stuck=standing.stuck,
        error=run.error,
        input=unparsed(run, "input"),
        subjects=run.subjects or [],
        state={} if run.erased_at else standing.state,
        steps=[_show_step(step) for step in standing.steps],
        compensated=standing.compensated,
        created_at=clock.stamp(run.created_at),
        ended_at=clock.stamp(run.ended_at) if run.ended_at else None,
        erased_at=clock.stamp(run.erased_at) if run.erased_at else None,
    )


def _show_step(step: Checkpoint) -> StepBody:
    return StepBody(
        name=step.step_name,
        path=step.path,
        kind=Kind(step.kind),
        status=StepStatus(step.status),
        iteration=step.iteration,
        attempts=step.attempts,
        error=step.error,
        tokens=step.tokens,
        approvals=list(step.approvals.values()),
        began_at=clock.stamp(step.began_at) if step.began_at else None,
        ended_at=clock.stamp(step.ended_at) if step.ended_at else None,
    )


def show_answer(run: Run, *, replayed: bool) -> StepAnswer:
    answer = StepAnswer(text=endpoints.text_of(run), replayed=replayed)
    if run.approval:
        answer["approvalId"] = run.approval.id.hex
        answer["deadlineAt"] = clock.stamp(run.approval.deadline_at)
    return answer
