"""Local runs that cannot go on, or that have left something behind."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from runs.definition.outline import Kind
from runs.engine import abandoned, troubles
from runs.engine.mending import HANDLINGS
from runs.engine.queues import KEEPS_CRASHING
from runs.models import FlowVersion, Run, StoredCheckpoint
from runs.planner.checkpoints import RunStatus, StepStatus
from runs.planner.readings import waits_for_storage
from waypost.operations.diagnosis.causes import MOST, Cause, Finding, Remedy

FAILURES_SHOWN_FOR = timedelta(days=1)

_OF_A_STEP = ("path", "status", "error", "stuck_at", "attempt_endings")
_UNFINISHED = (RunStatus.RUNNING, RunStatus.WAITING)
_COMPENSATIONS = StoredCheckpoint.objects.filter(run=OuterRef("pk"), kind=Kind.COMPENSATION)
_SET_ASIDE = StoredCheckpoint.objects.filter(status=StepStatus.STUCK).exclude(
    kind=Kind.COMPENSATION
)


def _crashing(now: datetime) -> Iterator[Finding]:
    return _findings_of(_SET_ASIDE.filter(error=KEEPS_CRASHING))


def _unrecorded(now: datetime) -> Iterator[Finding]:
    return _findings_of(_SET_ASIDE.exclude(error=KEEPS_CRASHING))


def _findings_of(steps: QuerySet[StoredCheckpoint]) -> Iterator[Finding]:
    for step in _with_their_runs(steps):
        yield _finding(step.run, f"{step.path}: {step.error}", step.stuck_at, step.path)


def _without_storage(now: datetime) -> Iterator[Finding]:
    steps = StoredCheckpoint.objects.filter(troubles.MAY_WAIT_FOR_STORAGE)
    for step in _with_their_runs(steps):
        if waits_for_storage(step.status, step.attempt_endings):
            yield _finding(step.run, f"{step.path}: {step.error}", None, step.path)


def _hanging(now: datetime) -> Iterator[Finding]:
    for each in abandoned.reported(now).filter(count__gte=abandoned.MOST)[:MOST]:
        detail = f"It has {each.count} such threads. The oldest is in the step {each.step!r}."
        flow = str(each.flow)
        yield Finding("worker", f"{each.process} {flow}", each.process, detail, each.since, flow)


def _failing_to_undo(now: datetime) -> Iterator[Finding]:
    steps = StoredCheckpoint.objects.filter(status=StepStatus.STUCK, kind=Kind.COMPENSATION)
    for step in _with_their_runs(steps):
        path = step.path.rpartition("/")[0]
        yield _finding(step.run, f"Undoing {path}: {step.error}", step.stuck_at, path)


def _with_their_runs(steps: QuerySet[StoredCheckpoint]) -> QuerySet[StoredCheckpoint]:
    run = ("run__key", "run__flow__name", "run__flow__version", "run__flow__is_endpoint")
    lean = steps.select_related("run__flow").only(*_OF_A_STEP, *run)
    return lean.order_by("stuck_at", "id")[:MOST]


def _without_code(now: datetime) -> QuerySet[Run]:
    missing = troubles.missing_versions(FlowVersion.objects.only("seen_at"), now)
    return _lean(Run.objects.filter(flow__in=missing))


def _waiting_for_code(now: datetime) -> Iterator[Finding]:
    for run in _without_code(now).filter(status__in=_UNFINISHED)[:MOST]:
        yield _finding(run, f"Deploy {run.flow} beside any newer version.", run.flow.seen_at)


def _unwinding_without_code(now: datetime) -> Iterator[Finding]:
    due = Subquery(_COMPENSATIONS.filter(status=StepStatus.DUE).values("path")[:1])
    unwinding = _without_code(now).filter(status=RunStatus.COMPENSATING).annotate(undoing=due)
    for run in unwinding.filter(undoing__isnull=False)[:MOST]:
        path = run.undoing.rpartition("/")[0]
        yield _finding(run, f"Deploy {run.flow} to undo {path}.", run.flow.seen_at, path)


def _partly_done(now: datetime) -> Iterator[Finding]:
    for run in _lean(Run.objects.filter(not_undone__isnull=False)).order_by("created_at")[:MOST]:
        detail = f"{run.not_undone} {run.error or ''}".strip()
        yield _finding(run, detail, run.ended_at or run.created_at)


def _failed(now: datetime) -> Iterator[Finding]:
    failed = Run.objects.filter(status=RunStatus.FAILED, ended_at__gte=now - FAILURES_SHOWN_FOR)
    handled = Exists(HANDLINGS.filter(run_id=OuterRef("pk")))
    whole = failed.filter(~Exists(_COMPENSATIONS), ~handled, endpoint="", not_undone=None)
    # One that is erased can neither be retried nor tell what went wrong.
    for run in _lean(whole.filter(erased_at=None)).order_by("-ended_at")[:MOST]:
        yield _finding(run, str(run.error), run.ended_at)


def _lean(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.select_related("flow").defer("input", "call", "flow__outline")


def _finding(run: Run, detail: str, since: datetime | None, step: str = "") -> Finding:
    scope, page = str(run.flow), run.get_absolute_url()
    return Finding("run", run.id.hex, run.key, detail, since, scope, page, step)


CAUSES = [
    Cause(
        "step_crashing",
        "A step keeps killing its worker",
        "It was set aside so that other work goes on. The usual cause is running out of memory.",
        _crashing,
        (Remedy.RETRY_STEP, Remedy.CANCEL_RUN),
    ),
    Cause(
        "step_unrecorded",
        "A step could not be recorded",
        "It was set aside, and may have had its effect. Retry runs it again, under the same key.",
        _unrecorded,
        (Remedy.RETRY_STEP, Remedy.CANCEL_RUN),
    ),
    Cause(
        "step_without_storage",
        "A step cannot store its attachments",
        "Nobody is asked until it can. Mend the storage, and the run goes on by itself.",
        _without_storage,
        (Remedy.CANCEL_RUN,),
    ),
    Cause(
        "steps_hanging",
        "Steps time out and never return",
        "Their threads cannot be stopped, so these workers run no more steps of the flow. Give "
        "the step's own calls a timeout, and restart the workers.",
        _hanging,
    ),
    Cause(
        "compensation_failing",
        "A step could not be undone",
        "Its compensation has used up its retries, and the run cannot end until it is undone.",
        _failing_to_undo,
        (Remedy.RETRY_STEP, Remedy.UNDONE_BY_HAND),
    ),
    Cause(
        "version_missing",
        "No worker has the flow's version",
        "A run goes on only under the version that it began with. It will as soon as that is "
        "deployed again.",
        _waiting_for_code,
        (Remedy.CANCEL_RUN,),
    ),
    Cause(
        "version_missing_to_undo",
        "No worker has the version to undo a step",
        "The run is being unwound, which takes the version that it began with.",
        _unwinding_without_code,
        (Remedy.UNDONE_BY_HAND,),
    ),
    Cause(
        "partly_done",
        "A run stopped after an irreversible step",
        "What led up to that step was left as it is. Let the run finish, or settle it by hand.",
        _partly_done,
        (Remedy.RETRY_FAILED, Remedy.HANDLE_RUN),
    ),
    Cause(
        "run_failed",
        "A run failed",
        "These failed in the last day and undid nothing. Retry one, or mark it as handled.",
        _failed,
        (Remedy.RETRY_FAILED, Remedy.HANDLE_RUN),
        is_stuck=False,
    ),
]
