"""A ledger for asking the planner what it would do. It locks nothing, and is never saved."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db.models import Case, F, QuerySet, When

from runs.definition.outline import Kind
from runs.engine import catalog
from runs.engine.ledger import StoredLedger
from runs.models import Run, StoredCheckpoint
from runs.planner.checkpoints import Checkpoint, StepStatus
from runs.planner.turn import Turn


def survey(run: Run, now: datetime) -> Turn:
    """Use it in the snapshot in which the run was read."""
    return Turn(catalog.outline(run.flow_id), _Survey(run, now, []), now)


class _Survey(StoredLedger):
    def _at(self, paths: Sequence[str]) -> Iterable[StoredCheckpoint]:
        return _lean(self._rows().filter(path__in=paths))

    def _search(self, rows: QuerySet[StoredCheckpoint]) -> list[Checkpoint]:
        return self._keep(_lean(rows))


def _lean(rows: QuerySet[StoredCheckpoint]) -> Iterable[StoredCheckpoint]:
    """Results may be large, and only that of a failed `Each` has a bearing on a plan."""
    bearing = Case(When(kind=Kind.EACH, status=StepStatus.FAILED, then=F("result")))
    for row in rows.defer("result", "item").annotate(bearing=bearing):
        row.result, row.item = row.bearing, None
        yield row
