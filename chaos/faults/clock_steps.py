"""Waypost's clocks jump by more than a lease, and later jump back. PostgreSQL's stays right."""

import time
from collections.abc import Sequence

from chaos.evidence import ClockStep
from chaos.faults.scene import Scene
from chaos.installation import LEASE_SECONDS
from chaos.machine.launcher import ASK
from chaos.processes import Process
from chaos.waiting import until


def step_one(direction: int, scene: Scene) -> None:
    """In turn a worker that has a step, and a web server."""
    with scene.steady_load():
        with scene.in_mid_flight() as (worker, _):
            victim = scene.dice.choice(scene.installation.webs) if scene.turn % 2 else worker
            step = _step(scene, [victim], direction)
        _step_back(scene, [victim], step)


def step_all(direction: int, scene: Scene) -> None:
    with scene.steady_load():
        with scene.in_mid_flight():
            step = _step(scene, scene.installation.processes, direction)
        _step_back(scene, scene.installation.processes, step)


def _step(scene: Scene, victims: Sequence[Process], direction: int) -> tuple[float, int]:
    # What is scheduled by the later clock waits for as long as the step was, so most are small.
    size = 90 if scene.turn % 30 == 9 else scene.dice.randint(5, 20 if scene.turn % 6 == 2 else 7)
    began = time.monotonic()
    _set(scene, victims, direction * size)
    return began, direction * size


def _step_back(scene: Scene, victims: Sequence[Process], step: tuple[float, int]) -> None:
    time.sleep(1.25 * LEASE_SECONDS)
    _set(scene, victims, 0)
    began, seconds = step
    scene.evidence.clock_steps.append(ClockStep(began, time.monotonic(), seconds))


def _set(scene: Scene, victims: Sequence[Process], seconds_ahead: int) -> None:
    """It returns once each process has told the new time."""
    clocks = {victim: scene.installation.clocks[victim] for victim in victims}
    for clock in clocks.values():
        clock.set(seconds_ahead)
    wanted = time.time() - time.monotonic() + seconds_ahead

    def is_wrong(victim: Process) -> bool:
        victim.signal_leader(ASK)
        return (reading := clocks[victim].reading()) is None or abs(reading - wanted) > 1

    def have_stepped() -> bool:
        scene.installation.supervise()
        return not [victim for victim in victims if is_wrong(victim)]

    until("the clocks to step", have_stepped, pause=0.1)
