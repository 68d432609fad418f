"""Runs and executions, latest first, a page at a time. An execution goes by its latest part."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple, Self
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.delivery.kinds import is_own
from approvals.models import Approval
from runs.models import Run
from waypost.operations import hits
from waypost.operations.hits import Hit, Part

_BATCH = 200
# A page ends early sooner than read more runs and executions than this.
_MOST_READ = 1000
_TIME_FORMAT = "%Y%m%dT%H%M%S%f"


class Position(NamedTuple):
    """Unlike a page's number, it stays where it is while new runs begin."""

    at: datetime
    id: UUID

    @classmethod
    def of(cls, part: Part) -> Self:
        return cls(part.created_at, part.id)

    @classmethod
    def read(cls, text: str) -> Self:
        """Raises a `ValueError` for anything that `str` did not write."""
        at, id = text.split("-")
        return cls(datetime.strptime(at, _TIME_FORMAT).replace(tzinfo=UTC), UUID(id))

    def __str__(self) -> str:
        return f"{self.at.astimezone(UTC):{_TIME_FORMAT}}-{self.id.hex}"

    @property
    def earlier(self) -> Q:
        return Q(created_at__lte=self.at) & ~Q(created_at=self.at, id__gte=self.id)


def page(before: Position | None) -> tuple[list[Hit], Position | None]:
    """With where the next page begins, if there is one."""
    runs = _latest_of_each(hits.lean_runs(Run.objects.all()), "execution", before)
    named = hits.lean_approvals(Approval.objects.filter(run__isnull=False))
    parts = heapq.merge(runs, _latest_of_each(named, "run", before), key=Position.of, reverse=True)
    shown: dict[tuple[int, str], Part] = {}
    last = before
    for part in islice(parts, _MOST_READ):
        last = Position.of(part)
        if isinstance(part, Run) or not is_own(part):
            shown.setdefault(hits.whole_of(part), part)
        if len(shown) == hits.MOST:
            break
    has_more = any(isinstance(part, Run) or not is_own(part) for part in islice(parts, _MOST_READ))
    executions = [name for (_, name), part in shown.items() if name != part.id.hex]
    for whole in _listed_already(executions, before):
        shown.pop(whole, None)
    return hits.of(shown.values()), last if has_more else None


def _latest_of_each(rows: QuerySet[Any], column: str, before: Position | None) -> Iterator[Part]:
    """One part for each name in the column, so that a large execution costs no more queries."""
    seen: defaultdict[int, set[str]] = defaultdict(set)
    while True:
        rest = rows.filter(before.earlier) if before else rows
        for service_id, names in seen.items():
            rest = rest.exclude(service_id=service_id, **{f"{column}__in": names})
        batch = list(rest.order_by("-created_at", "-id")[:_BATCH])
        for part in batch:
            if not (name := getattr(part, column)):
                yield part
            elif name not in seen[part.service_id]:
                seen[part.service_id].add(name)
                yield part
        if len(batch) < _BATCH:
            return
        before = Position.of(batch[-1])


def _listed_already(names: list[str], before: Position | None) -> Iterator[Any]:
    """Those of the executions that have a part on an earlier page."""
    if before:
        calls = Run.objects.filter(execution__in=names).exclude(before.earlier)
        yield from calls.values_list("service_id", "execution").distinct()
        asked = Approval.objects.filter(run__in=names).exclude(before.earlier)
        yield from asked.values_list("service_id", "run").distinct()
