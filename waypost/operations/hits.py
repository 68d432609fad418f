"""The rows of the list of runs: one for each run or execution, from any of its parts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals import clock
from approvals.models import Approval, Status
from runs.engine import troubles
from runs.models import Run
from runs.pages import executions, waits
from runs.pages.rows import RUN_TONES

MOST = 50

# A local run, a step call, or an approval that no local run asked for.
Part = Run | Approval


@dataclass(frozen=True)
class Hit:
    # Of the run, or of any step call or approval of the execution.
    id: UUID
    # What it is about: its flow, or its latest approval or step.
    title: str
    # What its service calls it.
    name: str
    kind: str
    service: str
    tone: str
    words: str
    at: datetime


def lean_runs(runs: QuerySet[Run]) -> QuerySet[Run]:
    own = ("key", "status", "outcome", "not_undone", "created_at", "ended_at", "execution")
    of_flow = ("flow__name", "flow__version", "flow__is_endpoint", "flow__seen_at")
    return runs.select_related("service", "flow").only(*own, *of_flow, "service__name", "erased_at")


def lean_approvals(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    own = ("key", "title", "status", "created_at", "run", "target")
    return approvals.select_related("service").only(*own, "service__name")


def whole_of(part: Part) -> tuple[int, str]:
    """The service's id and the name of the execution that it is part of, or else its own id."""
    return part.service_id, _execution_of(part) or part.id.hex


def of(parts: Iterable[Part]) -> list[Hit]:
    """Latest first, each by its latest part, and with the standing of the whole."""
    latest: dict[tuple[int, str], Part] = {}
    for part in sorted(parts, key=lambda each: (each.created_at, each.id), reverse=True):
        latest.setdefault(whole_of(part), part)
    shown = list(latest.values())[:MOST]
    standings = _standings(shown)
    return [
        replace(hit, tone=standing[0], words=standing[1])
        if (standing := standings.get(whole_of(part)))
        else hit
        for part, hit in zip(shown, map(_hit, shown), strict=True)
    ]


def _standings(parts: list[Part]) -> dict[tuple[int, str], tuple[str, str]]:
    """The tone and the words of those that are stuck, or that have an earlier part still open."""
    now, names = clock.now(), [name for part in parts if (name := _execution_of(part))]
    calls = Run.objects.filter(execution__in=names)
    alone = [each.id for each in parts if isinstance(each, Approval) and not each.run]
    approvals = Approval.objects.filter(Q(run__in=names) | Q(pk__in=alone))
    calling = calls.filter(ended_at=None).values_list("service_id", "execution")
    asking = approvals.filter(status=Status.PENDING).values_list("service_id", "run")
    local = {each.id: each for each in parts if isinstance(each, Run) and not each.execution}
    stuck = [whole_of(local[id]) for id in troubles.of_runs(local.values(), now)]
    stuck += executions.why_stuck(calls, approvals, now)
    return {
        **{(id, str(name)): ("busy", "Step call running") for id, name in calling.distinct()},
        **{(id, str(name)): ("busy", "Waiting for a person") for id, name in asking.distinct()},
        **dict.fromkeys(stuck, ("bad", "Stuck")),
    }


def _execution_of(part: Part) -> str | None:
    return part.execution if isinstance(part, Run) else part.run


def _hit(part: Part) -> Hit:
    if isinstance(part, Approval):
        title, kind = part.shown_title, "Execution" if part.run else "Approval"
        tone, words = waits.standing_of(part)
    else:
        title, kind = f"{part} (erased)" if part.erased_at else str(part), str(part.flow)
        tone, words = RUN_TONES[part.status], part.status.replace("_", " ").capitalize()
        if part.execution:
            title, kind, words = (
                f"Call of {part.flow.name}",
                "Execution",
                f"Step call {words.lower()}",
            )
    name = _execution_of(part) or part.key
    return Hit(part.id, title, name, kind, part.service.name, tone, words, part.created_at)
