"""Processes that are killed or frozen: Waypost's own, PostgreSQL and Redis."""

import signal
import time
from collections.abc import Callable

from chaos.faults.scene import Scene
from chaos.installation import LEASE_SECONDS
from chaos.processes import Process
from chaos.waiting import until

# How long uvicorn waits for a child to answer before it kills that child.
_PING_SECONDS = 5
# For a thawed child to answer, or to go if it has just been killed.
_GRACE_SECONDS = 2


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
        frozen_at = time.monotonic()
    time.sleep(1.25 * LEASE_SECONDS)
    scene.await_takeover(step)
    is_late = time.monotonic() - frozen_at > _PING_SECONDS - _GRACE_SECONDS
    worker.thaw_member(step.pid, _GRACE_SECONDS if is_late else 0)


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
