"""What is left of a queue's capacity in this process, and whose turn it is to use it."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from math import ceil
from typing import Any, Generic

from django.db.models import QuerySet

from approvals.work.lines import Line
from approvals.work.models import Leased
from approvals.work.queues import SERVICE, Queue, Row

# One lapsed lease is nearly always a deploy or a lost machine. After a second, the row itself may
# be what kills its worker, so such rows go one at a time and cannot sink each other again.
_SUSPECT_AFTER = 2


class Room(Generic[Row]):
    """In all, in each lane, and for a suspect row."""

    def __init__(self, queue: Queue[Row, Any], in_progress: Collection[Row]) -> None:
        self._queue = queue
        self._rows: list[Row] = []
        self._lanes: Counter[Hashable] = Counter()
        self._closed_lanes = queue.closed_lanes()
        self._has_suspect = False
        self.free = queue.capacity
        for row in in_progress:
            self.occupy(row)

    def occupy(self, row: Row) -> None:
        self.free -= 1
        self._rows.append(row)
        self._lanes[self._queue.lane(row)] += 1
        self._has_suspect |= _is_suspect(row)

    def holds(self, row: Row) -> bool:
        """Whether this process is working on the row, under the lease that is on it."""
        return any((each.pk, each.lease_token) == (row.pk, row.lease_token) for each in self._rows)

    def admits(self, row: Row) -> bool:
        if self._has_suspect and _is_suspect(row):
            return False
        return self._free_in(self._queue.lane(row)) > 0

    def narrow(self, due: QuerySet[Row]) -> QuerySet[Row]:
        """Without rows that would not be admitted, so that they hide none that would."""
        if barred := self.barred_lanes():
            due = due.exclude(**{f"{self._queue.lane_field}__in": barred})
        if self._has_suspect:
            due = due.exclude(lease_token__isnull=False, crashes__gte=_SUSPECT_AFTER - 1)
        return due

    def is_tight(self) -> bool:
        return self.free <= 0 or self._has_suspect or bool(self._full_lanes())

    def barred_lanes(self) -> list[Hashable]:
        return [*self._full_lanes(), *self._closed_lanes]

    def shares(self, lines: list[Line]) -> Iterator[tuple[Line, int]]:
        """Each line in its turn, with how many rows it may take. Occupy them before the next.

        The service with the fewest rows in progress goes first, and takes an equal part.
        """
        waiting = list(lines)
        while waiting := [each for each in waiting if self._free_in(self._lane_of(each)) > 0]:
            busy = Counter(getattr(row, SERVICE) for row in self._rows)
            line = min(waiting, key=lambda each: busy[each[SERVICE]])
            lane = self._lane_of(line)
            services = {each[SERVICE] for each in waiting}
            in_lane = {each[SERVICE] for each in waiting if self._lane_of(each) == lane}
            yield line, ceil(min(self.free / len(services), self._free_in(lane) / len(in_lane)))
            waiting.remove(line)

    def _lane_of(self, line: Line) -> Hashable:
        return line[self._queue.lane_field] if self._queue.lane_field else None

    def _free_in(self, lane: Hashable) -> int:
        if lane in self._closed_lanes:
            return 0
        return min(self.free, self._queue.lane_capacity - self._lanes[lane]) if lane else self.free

    def _full_lanes(self) -> list[Hashable]:
        most = self._queue.lane_capacity
        return [lane for lane, count in self._lanes.items() if lane and count >= most]


def _is_suspect(row: Leased) -> bool:
    return row.crashes >= _SUSPECT_AFTER
