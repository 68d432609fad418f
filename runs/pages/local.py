"""The timeline of a run of one of Waypost's own flows."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from itertools import accumulate
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import F, Q, QuerySet

from approvals.access import visibility
from approvals.models import Event, EventType, Person
from runs.definition.outline import Kind, Outline
from runs.engine import troubles
from runs.models import Run, StoredCheckpoint
from runs.pages import rows, waits
from runs.pages.timelines import ROWS_ON_A_PAGE, Timeline
from runs.planner.checkpoints import LIVE, StepStatus

_MOST_FIXES = 50
_WENT_WRONG = Q(status__in=[StepStatus.FAILED, StepStatus.STUCK]) | Q(
    kind__in=[Kind.STEP, Kind.AGENT, Kind.COMPENSATION], attempts__gt=1
)
FILTERS = {
    "live": ("Under way", Q(status__in=LIVE)),
    "trouble": ("Failed or repeated", _WENT_WRONG),
}


def timeline_of(
    run: Run, outline: Outline, reader: Person, query: Mapping[str, str], now: datetime
) -> Timeline:
    # `+ 0` keeps PostgreSQL from walking every run's checkpoints in the order of their ids.
    ids = _narrowed(run, outline, query).order_by(F("id") + 0).values_list("id", flat=True)
    page = Paginator(ids, ROWS_ON_A_PAGE).get_page(query.get("page"))
    steps = _as_a_tree(list(StoredCheckpoint.objects.filter(pk__in=list(page)).defer(*rows.BULKY)))
    # Any service may put any text in an approval's `run`, so only the steps' own list counts.
    asked = [id for step in steps for id in step.approvals.values()]
    reviews = waits.Reviews(visibility.readable_by(reader).filter(pk__in=asked), now)

    drawn = []
    for step in steps:
        row = rows.row_of(step, now, sees_data=bool(reader.role))
        row.place = rows.place_of(step, outline)
        row.depth = 0 if step.kind == Kind.COMPENSATION else len(rows.groups_around(step))
        for id in step.approvals.values():
            if approval := reviews.approvals.get(UUID(id)):
                if step.kind == Kind.APPROVAL and not approval.is_pending:
                    row.tone, row.words = waits.standing_of(approval)
                reviews.draw_on(row, approval)
        drawn.append(row)
    if reader.role:
        # The page's head tells of an erasure.
        events = Event.objects.filter(run_id=run.id).exclude(type=EventType.RUN_ERASED)
        fixes = events.order_by("-at")[:_MOST_FIXES]
        drawn = waits.with_fixes(drawn, [*fixes, *reviews.fixes()])
    status = run.status.replace("_", " ").capitalize()
    stuck = troubles.of_runs([run], now).get(run.id)
    return Timeline(rows.RUN_TONES[run.status], status, stuck, drawn, page, run.sequence)


def tokens_of(steps: QuerySet[StoredCheckpoint]) -> Counter[str]:
    total = Counter[str]()
    for tokens in steps.filter(tokens__isnull=False).values_list("tokens", flat=True):
        total.update(tokens)
    return total


def _narrowed(run: Run, outline: Outline, query: Mapping[str, str]) -> QuerySet[StoredCheckpoint]:
    steps = run.checkpoints.exclude(kind__in=[Kind.BRANCH, Kind.MARKER])
    if query.get("step") in outline.nodes:
        return steps.filter(name=query["step"])
    return steps.filter(FILTERS[query["show"]][1]) if query.get("show") in FILTERS else steps


def _as_a_tree(steps: list[StoredCheckpoint]) -> list[StoredCheckpoint]:
    """In the order reached, but with each branch's steps together, under their group."""
    first: dict[str, int] = {}
    keys: dict[int, list[int]] = {}
    for step in sorted(steps, key=lambda each: each.pk):
        is_undo = step.kind == Kind.COMPENSATION
        paths = [step.path] if is_undo else accumulate(step.path.split("/"), "{}/{}".format)
        keys[step.pk] = [first.setdefault(path, step.pk) for path in paths]
    return sorted(steps, key=lambda each: keys[each.pk])
