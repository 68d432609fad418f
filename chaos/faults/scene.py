"""What a fault has to work with: its round's load, and the means to strike in the middle of it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import cycle
from random import Random

from chaos.api import Api
from chaos.evidence import Evidence, Execution
from chaos.installation import LEASE_SECONDS, Installation
from chaos.plan import Case
from chaos.processes import Process
from chaos.waiting import until, within
from chaos.witness import Witness

_LEAST_IN_FLIGHT = 3


@dataclass(frozen=True)
class Scene:
    installation: Installation
    witness: Witness
    api: Api
    evidence: Evidence
    dice: Random
    # How often this kind of fault has struck before.
    turn: int
    cases: Sequence[Case]
    play: Callable[[Case], Future[None]]
    _playing: list[Future[None]] = field(default_factory=list)

    def start_load(self) -> None:
        self._playing.extend(map(self.play, self.cases))

    @contextmanager
    def in_mid_flight(self) -> Iterator[tuple[Process, Execution]]:
        """While a delivery and a step both wait for an answer. Gives that step, and its worker."""
        installation = self.installation
        with self.witness.holding(lambda pid: bool(installation.worker_of(pid))) as hold:
            self.start_load()

            def caught() -> tuple[Process, Execution] | None:
                installation.supervise()
                if not (hold.step and hold.has_delivery):
                    return None
                if worker := installation.worker_of(hold.step.pid):
                    return worker, hold.step
                # Its process has died meanwhile, so another will take the step up.
                hold.step = None
                return None

            yield until("a step and a delivery to interrupt", caught, pause=0.01)

    @contextmanager
    def steady_load(self) -> Iterator[None]:
        """If the round's load runs out, its plainest cases are played again under new keys."""
        kinds, ended = {case.kind for case in self.cases[:2]}, threading.Event()
        plain = [case for case in self.cases if case.kind in kinds and not case.subject]

        def top_up() -> None:
            for number, case in enumerate(cycle(plain)):
                while not ended.wait(0.2) and self._in_flight() >= _LEAST_IN_FLIGHT:
                    pass
                if ended.is_set():
                    return
                self._playing.append(self.play(replace(case, key=f"{case.key}-again-{number}")))

        (thread := threading.Thread(target=top_up, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def await_takeover(self, step: Execution) -> None:
        """It may never come: the run may have been cancelled, or its worker may hold a lock."""

        def is_taken_over() -> bool:
            for call in reversed(self.evidence.executions):
                if call is step:
                    break
                if call.key == step.key and call.attempt > step.attempt:
                    return True
            return False

        within(3 * LEASE_SECONDS, is_taken_over)

    def outage_seconds(self) -> float:
        """Always over a lease. By the turn, so a long trial has long ones and a short one none."""
        if self.turn % 30 == 9:
            # Beyond SQLite's wait for a lock, and PostgreSQL's limits for an idle or lost client.
            return 65
        if self.turn % 6 == 2:
            # Beyond the waits for an answer, for a connection and for a target.
            return self.dice.uniform(11, 16)
        return self.dice.uniform(1.25, 2) * LEASE_SECONDS

    def _in_flight(self) -> int:
        return sum(not case.done() for case in self._playing)
