"""Recording how the work on leased rows ended, without a fault in that repeating the work."""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Generic

from django.db import transaction

from approvals import clock
from approvals.outages import is_outage
from approvals.telemetry.subjects import about
from approvals.work import backoff, leases
from approvals.work.faults import is_conflict, is_passing
from approvals.work.queues import Outcome, Queue, Row, Slot

logger = logging.getLogger(__name__)

_FIRST_POSTPONEMENT = timedelta(milliseconds=50)
_LONGEST_POSTPONEMENT = timedelta(seconds=10)
# For a row whose work the database interrupted.
_AGAIN_AFTER = timedelta(seconds=1)


@dataclass
class Job(Slot[Row], Generic[Row, Outcome]):
    work: Future[Outcome] = field(init=False)
    # What the work raised, and then each error with which recording it was refused.
    faults: list[BaseException] = field(default_factory=list)
    # An outage or a deadlock puts recording off. The outcome is kept, and the lease renewed.
    postponements: int = 0
    postponed_until: float = 0
    is_taken_over: bool = False

    def is_ready(self) -> bool:
        return self.work.done() and self.postponed_until <= time.monotonic()

    def postpone(self) -> None:
        self.postponements += 1
        wait = backoff.delay(
            self.postponements, first=_FIRST_POSTPONEMENT, longest=_LONGEST_POSTPONEMENT
        )
        self.postponed_until = time.monotonic() + wait.total_seconds()


def settle(queue: Queue[Row, Outcome], finished: list[Job[Row, Outcome]]) -> None:
    """In one transaction, but for any that have had trouble. Only an outage is raised."""
    together: list[Job[Row, Outcome]] = []
    alone: list[Job[Row, Outcome]] = []
    unsettled = [job for job in finished if not job.is_settled]
    for job in sorted(unsettled, key=lambda job: queue.lock_order(job.row)):
        if not job.faults and (error := job.work.exception()) is not None:
            _note_fault(queue, job, error)
        (alone if job.faults or job.postponements else together).append(job)
    if together:
        _commit(queue, together)
    for job in alone:
        _commit(queue, [job])


def _commit(queue: Queue[Row, Outcome], jobs: list[Job[Row, Outcome]]) -> None:
    try:
        with transaction.atomic():
            if jobs[0].faults:
                _record_fault(queue, jobs[0])
            else:
                queue.settle_batch([(job.row, job.work.result()) for job in jobs])
    except Exception as error:
        _after_rollback(queue, jobs, error)
    else:
        for job in jobs:
            job.is_settled = True


def _after_rollback(
    queue: Queue[Row, Outcome], jobs: list[Job[Row, Outcome]], error: Exception
) -> None:
    if is_outage(error):
        for job in jobs:
            job.postpone()
        raise error
    if is_conflict(error):
        logger.warning("The %s queue gave way to another transaction: %s", queue.name, error)
    if len(jobs) > 1:
        # One by one, so that a bad row fails alone.
        for job in jobs:
            _commit(queue, [job])
    elif is_conflict(error):
        jobs[0].postpone()
    else:
        _note_fault(queue, jobs[0], error)
        _commit(queue, jobs)


def _note_fault(queue: Queue[Row, Outcome], job: Job[Row, Outcome], error: BaseException) -> None:
    job.faults.append(error)
    with about(queue.subject(job.row)):
        logger.error("Row %s of the %s queue failed.", job.row.pk, queue.name, exc_info=error)


def _record_fault(queue: Queue[Row, Outcome], job: Job[Row, Outcome]) -> None:
    """Each further fault leads to a plainer record, and the last to none: the lease lapses."""
    row, now = job.row, clock.now()
    match job.faults:
        case [error] if is_passing(error):
            leases.held(row).update(due_at=now + _AGAIN_AFTER, lease_token=None)
        case [error] if (outcome := queue.outcome_of_fault(row, error)) is not None:
            queue.settle_batch([(row, outcome)])
        case [error] | [error, _]:
            queue.quarantine(leases.held(row), error, now)
