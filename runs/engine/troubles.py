"""Why a run needs an operator: one answer for the API, its page and the lists.

It is what the stuck page lists of that run, or of an approval that the run waits for.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.delivery.kinds import is_own
from approvals.models import Approval, Heartbeat
from approvals.work import leases
from runs.engine.ledger import STEPS
from runs.models import FlowVersion, Run, StoredCheckpoint
from runs.outcomes import CANNOT_STORE
from runs.planner.checkpoints import Checkpoint, StepStatus
from runs.planner.readings import ATTEMPTS_WITHOUT_STORAGE, stuck_cause

Diagnosis = Callable[[QuerySet[Approval], datetime], Mapping[UUID, str]]

# `waits_for_storage` has the last word.
MAY_WAIT_FOR_STORAGE = Q(
    status=StepStatus.DUE,
    due_at__isnull=False,
    attempts__gte=ATTEMPTS_WITHOUT_STORAGE,
    error__startswith=CANNOT_STORE,
)

_diagnosis: Diagnosis


def diagnose_approvals_with(diagnosis: Diagnosis) -> None:
    """The stuck page's searches are in the wiring, which this app may not import."""
    global _diagnosis
    _diagnosis = diagnosis


def of_approvals(approvals: QuerySet[Approval], now: datetime) -> dict[Approval, str]:
    """Those that are stuck, each with its service's id, its `run` and its target."""
    reasons = _diagnosis(approvals, now)
    stuck = Approval.objects.filter(pk__in=reasons).only("service_id", "run", "target")
    return {approval: reasons[approval.pk] for approval in stuck.order_by("created_at", "id")}


def of_runs(runs: Collection[Run], now: datetime) -> dict[UUID, str]:
    """Those that are stuck. Each must come with its `flow`."""
    unended = [run for run in runs if not run.ended_at]
    may_be_stuck = Q(status=StepStatus.STUCK) | MAY_WAIT_FOR_STORAGE
    steps = defaultdict(list)
    for row in StoredCheckpoint.objects.filter(may_be_stuck, run__in=unended).order_by("id"):
        steps[row.run_id].append(row.as_planned())
    missing = missing_versions({run.flow for run in unended}, now)
    at_gates = _at_gates(unended, now)
    reasons = {
        run.id: _of_itself(run, steps[run.id], missing, now) or at_gates.get(run.id) for run in runs
    }
    return {id: reason for id, reason in reasons.items() if reason}


def of_run(run: Run, steps: Collection[Checkpoint], now: datetime) -> str | None:
    """`of_runs` for a run whose steps have been read. As a rule, only a gate costs queries."""
    missing = missing_versions([] if run.ended_at else [run.flow], now)
    gated = [run] if any(step.gates for step in steps) else []
    return _of_itself(run, steps, missing, now) or _at_gates(gated, now).get(run.id)


def missing_versions(versions: Iterable[FlowVersion], now: datetime) -> list[FlowVersion]:
    """Measured from the workers' last sign of life: while all are down, no version is missing."""
    unseen = [version for version in versions if _are_apart(now, version.seen_at)]
    workers = Heartbeat.objects.filter(queue=STEPS).first() if unseen else None
    return [each for each in unseen if workers and _are_apart(workers.at, each.seen_at)]


def _are_apart(moment: datetime, seen_at: datetime) -> bool:
    """Either way, since a version may last have been seen while the clock was ahead."""
    return abs(moment - seen_at) > leases.length() * 1.5


def _of_itself(
    run: Run, steps: Iterable[Checkpoint], missing: list[FlowVersion], now: datetime
) -> str | None:
    longest_first = sorted(steps, key=lambda step: step.stuck_at or now)
    cause = stuck_cause(longest_first) or run.not_undone
    if cause or run.ended_at or not _are_apart(now, run.flow.seen_at):
        return cause
    if run.flow not in missing:
        return "No worker is running. Start one, and the run carries on."
    # A run that is already unwinding needs its code to finish doing so.
    otherwise = "" if run.outcome else ", or cancel the run"
    return (
        f"No worker has version {run.flow.version} of {run.flow.name!r}. "
        f"Deploy that version beside any newer one{otherwise}."
    )


def _at_gates(runs: list[Run], now: datetime) -> dict[UUID, str]:
    if not runs:
        return {}
    stuck = of_approvals(Approval.objects.filter(run__in=[run.id.hex for run in runs]), now)
    # Any service may put any text in an approval's `run`, but only a step can set its target.
    return {UUID(each.run): reason for each, reason in reversed(stuck.items()) if is_own(each)}
