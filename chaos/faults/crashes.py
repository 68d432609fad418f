"""Processes that are killed or frozen: Waypost's own, PostgreSQL and Redis."""

import signal
import time
from collections.abc import Callable

from chaos.faults.scene import Scene
from chaos.installation import LEASE_SECONDS
from chaos.processes import Process
from chaos.waiting import until


def kill_web(scene: Scene) -> None:
    _kill(scene, lambda _: scene.dice.choice(scene.installation.webs))


def kill_worker(scene: Scene) -> None:
    _kill(scene, lambda worker: worker)


def kill_beat(scene: Scene) -> None:
    _kill(scene, lambda _: scene.installation.beat)


def kill_child(scene: Scene) -> None:
    """Its parent, Celery or uvicorn, has to replace it."""
    with scene.in_mid_flight() as (worker, step):
        worker.signal_member(step.pid, signal.SIGKILL)
        until("a killed process to go", lambda: not worker.includes(step.pid))


def freeze(scene: Scene) -> None:
    with scene.in_mid_flight() as (worker, step):
        worker.signal_member(step.pid, signal.SIGSTOP)
    time.sleep(1.25 * LEASE_SECONDS)
    scene.await_takeover(step)
    worker.signal_member(step.pid, signal.SIGCONT)


def restart_postgres(how: signal.Signals, scene: Scene) -> None:
    with scene.in_mid_flight():
        scene.installation.postgres.process.stop(how)
    _stay_down(scene)
    scene.installation.postgres.start()


def flush_redis(scene: Scene) -> None:
    with scene.in_mid_flight():
        scene.installation.redis.flush()


def stop_redis(scene: Scene) -> None:
    with scene.in_mid_flight():
        scene.installation.redis.process.stop()
    _stay_down(scene)
    scene.installation.redis.start()


def _kill(scene: Scene, choose: Callable[[Process], Process]) -> None:
    with scene.in_mid_flight() as (worker, _):
        victim = choose(worker)
        victim.stop()
    victim.start()


def _stay_down(scene: Scene) -> None:
    """Sometimes for less than a lease, and sometimes for more."""
    time.sleep(scene.dice.uniform(0, 1.5 * LEASE_SECONDS))
