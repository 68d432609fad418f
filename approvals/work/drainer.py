"""The loop that works through one queue. Both drivers run it, in a thread for each queue.

It leases and settles in batches, so it needs one connection however many rows are in progress. It
gives that connection back whenever it waits.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import partial
from typing import Generic

from django.db import close_old_connections, connection, transaction

from approvals import clock
from approvals.connections import give_connection_back
from approvals.outages import is_outage
from approvals.telemetry.subjects import about
from approvals.work import clock_jumps, heartbeats, jobs, leases
from approvals.work.faults import is_passing
from approvals.work.jobs import Job
from approvals.work.queues import Outcome, Queue, Row
from approvals.work.threads import Crew, at_once

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_PAUSE_AFTER_ERROR_SECONDS = 1
# A process that is stopping tries this often to record what it has finished.
_LAST_TRIES = 5


class Drainer(Generic[Row, Outcome]):
    def __init__(self, queue: Queue[Row, Outcome], sweep_seconds: float = 0.5) -> None:
        """It looks for due rows when it is woken, and at least every `sweep_seconds`."""
        self.queue = queue
        self._sweep_seconds = max(sweep_seconds, queue.slack_seconds)
        self._thread = threading.Thread(target=self._run, name=queue.name, daemon=True)
        self._in_progress: dict[Future[Outcome], Job[Row, Outcome]] = {}
        self._adopted: deque[Row] = deque()
        self._crew = Crew()
        self._woken = threading.Event()
        self._stirred = threading.Event()
        self._stopping = threading.Event()
        self._backlog = False
        self._was_cut_off = False
        self._settles_at = self._takes_over_at = 0.0
        self._looked_at = self._beat_at = self._renewed_at = datetime.min.replace(tzinfo=UTC)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()
        self._stirred.set()

    def has_room_for(self, row: Row) -> bool:
        """Other threads ask this, so the capacity may be overrun by a row for each of them."""
        rows = [*self._adopted.copy(), *self._rows()]
        return self._takes_more() and leases.has_room(self.queue, row, rows)

    def adopt(self, row: Row) -> None:
        """Work on a row that another thread of this process has leased."""
        self._adopted.append(row)
        self._stirred.set()

    def stop(self) -> None:
        """Lease no more. What is in progress is still finished and settled."""
        self._stopping.set()
        self._stirred.set()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def drain(self) -> bool:
        """Do all that is due in the calling thread, instead of starting one. False if none was."""
        self._look(is_sweep=True)
        found_work = bool(self._in_progress)
        while self._in_progress:
            self._wait()
            self._turn()
            if not self._in_progress:
                self._look(is_sweep=True)
        self._crew.dismiss()
        return found_work

    def _run(self) -> None:
        last_tries = _LAST_TRIES
        while last_tries and not self._is_done():
            try:
                self._turn()
            except Exception as error:
                # Most likely the database is away. Outcomes are kept until it is back.
                logger.exception("The %s queue hit an error, and will try again.", self.queue.name)
                self._was_cut_off |= is_outage(error)
                connection.close()
                last_tries -= self._stopping.is_set()
                if self._in_progress:
                    time.sleep(_PAUSE_AFTER_ERROR_SECONDS)
                else:
                    self._stopping.wait(_PAUSE_AFTER_ERROR_SECONDS)
                self.wake()
            if not self._is_done():
                self._wait()
        self._crew.dismiss()
        connection.close()

    def _takes_more(self) -> bool:
        return not (self._backlog or self._stopping.is_set())

    def _rows(self) -> list[Row]:
        return [job.row for job in self._in_progress.copy().values()]

    def _is_done(self) -> bool:
        return self._stopping.is_set() and not (self._in_progress or self._adopted)

    def _wait(self) -> None:
        give_connection_back()
        gathering = self._seconds_to_gather()
        busy_seconds = gathering if gathering > 0 else _TICK_SECONDS
        if not (self._in_progress and gathering <= 0 and self._finished()):
            self._stirred.wait(busy_seconds if self._in_progress else self._seconds_to_sweep())
        self._stirred.clear()

    def _turn(self) -> None:
        self._start_adopted()
        if self._was_cut_off:
            self._recover()
        made_room = self._seconds_to_gather() <= 0 and self._settle_finished()
        # Settling may have handed more over, which must be renewed and counted first.
        self._start_adopted()
        self._renew()
        expects_rows = self._woken.is_set() or (made_room and self._backlog)
        if (expects_rows or self._sweep_is_due()) and not self._stopping.is_set():
            self._look(is_sweep=not expects_rows)

    def _recover(self) -> None:
        """Leases may have lapsed in the outage, though nobody died."""
        ours = [job for job in self._in_progress.values() if not job.is_taken_over]
        now, rows = clock.now(), [job.row for job in ours]
        if rows:
            leases.renew(self.queue, rows, now)
            lost = leases.forgive(self.queue, rows)
            for job in ours:
                job.is_taken_over = any(job.row is row for row in lost)
        else:
            connection.ensure_connection()
        self._renewed_at, self._was_cut_off = now, False
        # The other processes get the time to renew theirs.
        self._takes_over_at = time.monotonic() + leases.length().total_seconds() / 3

    def _start_adopted(self) -> None:
        while self._adopted:
            self._start([self._adopted.popleft()])

    def _seconds_to_gather(self) -> float:
        return 0 if self._backlog else self._settles_at - time.monotonic()

    def _seconds_to_sweep(self) -> float:
        # The distance either way, so that a clock set back does not pause the queue.
        return self._sweep_seconds - abs(clock.now() - self._looked_at).total_seconds()

    def _sweep_is_due(self) -> bool:
        return self._seconds_to_sweep() <= self._sweep_seconds / 10

    def _look(self, *, is_sweep: bool = False) -> None:
        self._woken.clear()
        now = self._looked_at = clock.now()
        if abs(now - self._beat_at) >= heartbeats.interval():
            self._beat(now)
        batch = leases.acquire(
            self.queue,
            now,
            self._rows(),
            is_sweep=is_sweep,
            is_behind=self._backlog,
            takes_over=time.monotonic() >= self._takes_over_at,
        )
        self._backlog = batch.more
        self._start(batch.rows)
        if batch.rows and batch.more:
            # A lane may just have filled, hiding rows of other lanes behind its own.
            self.wake()

    def _beat(self, now: datetime) -> None:
        if not heartbeats.beat_as_usual(self.queue.name, now):
            with transaction.atomic():
                if shown := heartbeats.beat(self.queue.name, now):
                    clock_jumps.undo(self.queue, shown, now)
        self.queue.on_duty(now)
        self._beat_at = now

    def _start(self, rows: list[Row]) -> None:
        if not self._in_progress:
            self._renewed_at = self._looked_at
        for number, row in enumerate(rows):
            with about(self.queue.subject(row)):
                try:
                    self.queue.load(row)
                except Exception as error:
                    if is_passing(error):
                        self._fail_to_start(rows[number:], error)
                        return
                    # Nothing has been done yet, so its lease is simply left to lapse.
                    logger.exception("Row %s of the %s queue failed.", row.pk, self.queue.name)
                    continue
                job: Job[Row, Outcome] = Job(row, self._takes_more)
                job.work = self._begin(partial(self._perform, job))
            self._in_progress[job.work] = job
            job.work.add_done_callback(self._on_finish)

    def _begin(self, work: Callable[[], Outcome]) -> Future[Outcome]:
        if self.queue.is_slow:
            return self._crew.start(work, busy=len(self._in_progress))
        return at_once(work)

    def _fail_to_start(self, rows: list[Row], error: Exception) -> None:
        """As if their work had raised the error, so that they are given back."""
        for row in rows:
            job: Job[Row, Outcome] = Job(row)
            job.work = Future()
            job.work.set_exception(error)
            self._in_progress[job.work] = job

    def _perform(self, job: Job[Row, Outcome]) -> Outcome:
        try:
            return self.queue.perform_in(job)
        finally:
            if self.queue.is_slow:
                close_old_connections()

    def _on_finish(self, _: Future[Outcome]) -> None:
        # Otherwise the loop wakes by itself when the gathering is over.
        if self._seconds_to_gather() <= 0:
            self._stirred.set()

    def _renew(self) -> None:
        now = clock.now()
        if self._in_progress and abs(now - self._renewed_at) >= leases.length() / 3:
            leases.renew(self.queue, self._rows(), now)
            self._renewed_at = now

    def _finished(self) -> list[Future[Outcome]]:
        return [work for work, job in self._in_progress.items() if job.is_ready()]

    def _settle_finished(self) -> bool:
        if not (finished := [self._in_progress[work] for work in self._finished()]):
            return False
        self._settles_at = time.monotonic() + self.queue.gather_seconds
        try:
            jobs.settle(self.queue, finished)
        finally:
            for job in finished:
                if job.is_settled:
                    del self._in_progress[job.work]
        return True
