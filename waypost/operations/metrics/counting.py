"""The queue that counts what has happened, in batches and away from the work itself."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from approvals import clock, sql
from approvals.work import leases
from approvals.work.models import RETIRED
from approvals.work.queues import Queue
from runs.models import Bookmark, Run
from runs.planner.checkpoints import Milestone
from waypost.operations.metrics import measures, tallies, trail
from waypost.operations.metrics.gaps import Look
from waypost.operations.metrics.measures import Observation

BATCH = 1000
BETWEEN_COUNTS = timedelta(seconds=2)

_OF_STEPS = {Milestone.CEILING: measures.CEILINGS, Milestone.UNDONE: measures.COMPENSATIONS}
# MAX and MIN, because for EXISTS a planner may choose to read the whole table.
_HAS_NEWS = sql.Statement("""
    SELECT gaps <> '[]' OR last_detailed < last_event
        OR (SELECT MAX(id) FROM approvals_event) > last_event
        OR (SELECT MIN(created_at) FROM runs_run WHERE uncounted IS NOT NULL) IS NOT NULL
    FROM runs_bookmark
""")


class Counting(Queue[Bookmark, trail.Reading]):
    name = "metrics"
    capacity = 1
    slack_seconds = BETWEEN_COUNTS.total_seconds()

    def __init__(self) -> None:
        self._looked_at = datetime.min.replace(tzinfo=UTC)
        self._is_behind = False
        self._look = Look()
        self._reading: trail.Reading

    def rows(self) -> QuerySet[Bookmark]:
        return Bookmark.objects.all()

    def is_resting(self, now: datetime) -> bool:
        """The bookmark is always due, and is left alone while there is nothing to count."""
        if not self._is_behind and abs(now - self._looked_at) < BETWEEN_COUNTS:
            return True
        self._looked_at, self._is_behind = now, False
        for (has_news,) in _HAS_NEWS.run():
            return not has_news
        Bookmark.objects.get_or_create(pk=1, defaults={"due_at": now})
        return False

    def load(self, row: Bookmark) -> None:
        # Before the settling transaction, which on SQLite makes every other writer wait.
        self._reading = trail.read(row, self._look, BATCH)

    def perform(self, row: Bookmark) -> trail.Reading:
        return self._reading

    def settle(self, row: Bookmark, outcome: trail.Reading) -> None:
        now = clock.now()
        place = {
            "last_event": outcome.last_event,
            "gaps": [list(gap) for gap in outcome.gaps],
            "last_detailed": outcome.last_detailed,
        }
        if leases.held(row).update(**place, **{**RETIRED, "due_at": now}):
            of_runs, took_all = _take_milestones()
            tallies.add([*outcome.observations, *of_runs], now)
            self._is_behind = not (outcome.is_complete and took_all)
            # Only then: a reading that is not stored must be made again in full.
            transaction.on_commit(lambda: setattr(self, "_look", outcome.look))


def count_a_batch() -> bool:
    """For a caller that cannot wait for the queue. False if that got no further in the trail."""
    queue = Counting()
    for row in leases.acquire(queue, clock.now(), []).rows:
        queue.load(row)
        with transaction.atomic():
            queue.settle(row, reading := queue.perform(row))
        return reading.last_detailed > row.last_detailed
    return False


def _take_milestones() -> tuple[list[Observation], bool]:
    """A run that is taking a turn is left for next time."""
    uncounted = Run.objects.filter(uncounted__isnull=False)
    locking = uncounted.select_for_update(skip_locked=True, no_key=True, of=["self"])
    columns = ("id", "flow__name", "endpoint", "created_at", "uncounted")
    runs = list(locking.order_by("created_at").values_list(*columns)[:BATCH])
    Run.objects.filter(pk__in=[id for id, *_ in runs]).update(uncounted=None)
    observations = []
    for _, flow, endpoint, created_at, milestones in runs:
        ending = measures.CALLS if endpoint else measures.RUNS
        for milestone, name, stamp in milestones:
            at = datetime.fromisoformat(stamp)
            measure = ending if milestone == Milestone.ENDED else _OF_STEPS[milestone]
            took = (at - created_at).total_seconds()
            observations.append(Observation(measure, at, flow, name, took))
    return observations, len(runs) < BATCH
