"""What a kind of work must say about itself in order to be drained."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from django.db.models import QuerySet

from approvals.telemetry.subjects import NOBODY, Subject, about
from approvals.work.models import Leased

Row = TypeVar("Row", bound=Leased)
Outcome = TypeVar("Outcome")

SERVICE = "service_id"


@dataclass
class Slot(Generic[Row]):
    """One part of a queue's capacity. The drainer renews and settles the row that is in it."""

    row: Row
    # False while other rows wait for room, or the process is stopping.
    may_be_kept: Callable[[], bool] = lambda: False
    is_settled: bool = False


class Queue(ABC, Generic[Row, Outcome]):
    name: ClassVar[str]
    # Rows in progress at once, in one process.
    capacity: ClassVar[int]
    # Rows that agree in this field share a lane, and one lane cannot take the whole capacity.
    lane_field: ClassVar[str | None] = None
    lane_capacity: ClassVar[int] = 0
    # Under a backlog, services take turns if the queue has these. They are the columns of an index
    # that ends with `due_at`, and include `SERVICE` and the `lane_field`.
    line_fields: ClassVar[tuple[str, ...]] = ()
    # A sweep asks in plain SQL whether any row of the table is due and meets this. It must hold
    # for all of `rows`, and should hold for few others.
    sweep_condition: ClassVar[str] = "TRUE"
    # How late a row may be found when nothing wakes the queue. It spares an idle server sweeps.
    slack_seconds: ClassVar[float] = 0
    # While nothing waits for room, settlements are this far apart, so that each is of a batch.
    gather_seconds: ClassVar[float] = 0
    # If not, `perform` needs no thread, and the rows that are leased together are settled together.
    is_slow: ClassVar[bool] = True

    @abstractmethod
    def rows(self) -> QuerySet[Row]:
        """All rows, joined with what `perform` reads."""

    def serves(self, line: Mapping[str, Any]) -> bool:
        """Whether `rows` can include those with these values in their `line_fields`."""
        return True

    def closed_lanes(self) -> Collection[Hashable]:
        """Lanes in which this process is to begin nothing just now."""
        return ()

    def subject(self, row: Row) -> Subject:
        """What the lines that are logged while working on a leased row are about."""
        return NOBODY

    def is_resting(self, now: datetime) -> bool:
        """Whether to lease nothing just now, to keep to a rate."""
        return False

    def on_lease(self, row: Row, now: datetime) -> Mapping[str, Any]:
        """Changes that are committed with the lease, and so before the work starts."""
        return {}

    def load(self, row: Row) -> None:
        """Read onto a row that was just leased whatever else `perform` needs."""

    @abstractmethod
    def perform(self, row: Row) -> Outcome:
        """Do the slow part, in a thread of its own and outside any transaction."""

    def perform_in(self, slot: Slot[Row]) -> Outcome:
        """A queue may settle the row itself, and put a row that it has leased in the same slot.

        The outcome is that of the slot's last row.
        """
        return self.perform(slot.row)

    @abstractmethod
    def settle(self, row: Row, outcome: Outcome) -> None:
        """Record the outcome, inside a transaction, and only if the lease is still the row's."""

    def settle_batch(self, finished: list[tuple[Row, Outcome]]) -> None:
        """All in one transaction. A queue may know how to do it in fewer statements."""
        for row, outcome in finished:
            with about(self.subject(row)):
                self.settle(row, outcome)

    def outcome_of_fault(self, row: Row, error: BaseException) -> Outcome | None:
        """What to settle instead, if `perform` raised or its outcome could not be recorded."""
        return None

    def quarantine(self, row: QuerySet[Row], error: BaseException, now: datetime) -> bool:
        """Take off the queue a row that cannot be leased or settled, and perhaps not even read.

        If this declines, the row is tried again after a lease, which counts as a crash.
        """
        return False

    def set_aside(self, row: Row, now: datetime) -> bool:
        """Take a locked row whose lease lapsed off the queue, if it has crashed too often."""
        return False

    def lock_order(self, row: Row) -> Any:
        """Rows are settled in this order, so that batches that lock shared rows cannot deadlock."""
        return row.pk

    def paced_rows(self) -> QuerySet[Row]:
        """Those whose `due_at` is only a pause, which may be shortened after the clock jumped."""
        return self.rows()

    def on_duty(self, now: datetime) -> None:
        """Called several times within a lease, for as long as this process serves the queue."""

    def lane(self, row: Row) -> Hashable:
        return getattr(row, self.lane_field) if self.lane_field else None
