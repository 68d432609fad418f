"""A database, a disk or a network that stops serving, while every process stays alive."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from http import HTTPStatus

import psycopg

from chaos.faults.scene import Scene
from chaos.machine.disks import Disk
from chaos.waiting import LONGEST_WAIT, Stalled, until, within

_NO_CONNECTION = "connection slots are reserved|too many clients"
# In the words of PostgreSQL, and in those that Waypost has from SQLite.
_NO_ROOM = "No space left on device|disk is full|disk I/O error"


def freeze_postgres(scene: Scene) -> None:
    postgres = scene.installation.postgres
    with ExitStack() as heal:
        with scene.in_mid_flight():
            heal.enter_context(postgres.frozen())
        end = time.monotonic() + scene.outage_seconds()
        try:
            psycopg.connect(postgres.url, connect_timeout=2).close()
        except psycopg.errors.ConnectionTimeout:
            time.sleep(max(0, end - time.monotonic()))
        else:
            raise Stalled("PostgreSQL answered while it was frozen.")


def lock_sqlite(scene: Scene) -> None:
    with closing(scene.installation.open_sqlite(LONGEST_WAIT)) as holder:
        with scene.in_mid_flight():
            holder.execute("BEGIN IMMEDIATE")
        time.sleep(scene.outage_seconds())
        with (
            suppress(sqlite3.OperationalError),
            closing(scene.installation.open_sqlite(0)) as rival,
        ):
            rival.execute("BEGIN IMMEDIATE")
            raise Stalled("SQLite let a second writer in.")


def use_up_connections(scene: Scene) -> None:
    postgres = scene.installation.postgres
    with scene.steady_load(), ExitStack() as heal:
        with scene.in_mid_flight():
            heal.enter_context(postgres.crowded())
        end = time.monotonic() + scene.outage_seconds()
        until("Waypost to be refused a connection", postgres.process.watch_log(_NO_CONNECTION))
        time.sleep(max(0, end - time.monotonic()))


def fill_disk_of_postgres(scene: Scene) -> None:
    """Every third time its log of changes needs a new file too, which makes PostgreSQL crash."""
    postgres = scene.installation.postgres
    has_no_room = postgres.process.watch_log(_NO_ROOM)
    before = postgres.use_up_log_files if scene.turn % 3 == 1 else lambda: None
    _fill(scene, scene.installation.database_disk, before, has_no_room)
    postgres.await_ready()


def fill_disk_of_sqlite(scene: Scene) -> None:
    [server] = scene.installation.webs
    _fill(scene, scene.installation.database_disk, lambda: None, server.watch_log(_NO_ROOM))


def fill_disk_of_files(scene: Scene) -> None:
    def is_refused() -> bool:
        answer = scene.api.attempt("POST", "/files?name=scan.bin", os.urandom(64 * 1024))
        return answer is not None and answer.status == HTTPStatus.SERVICE_UNAVAILABLE

    watches = [web.watch_log(_NO_ROOM) for web in scene.installation.webs]

    def has_no_room() -> bool:
        return is_refused() and any(watch() for watch in watches)

    _fill(scene, scene.installation.files_disk, lambda: None, has_no_room)


def _fill(
    scene: Scene, disk: Disk, then: Callable[[], None], has_struck: Callable[[], bool]
) -> None:
    """A database writes on in the room that it has, so the outage counts from its first failure."""

    def is_full_and_felt() -> bool:
        disk.fill()
        scene.installation.supervise()
        return has_struck()

    with scene.steady_load(), ExitStack() as heal:
        with scene.in_mid_flight():
            heal.enter_context(disk.full())
        then()
        until("a write to fail on the full disk", is_full_and_felt, pause=0.2)
        within(scene.outage_seconds(), disk.fill, pause=0.5)


def partition(scene: Scene) -> None:
    """Cuts off the host of the worker that has a step. Clients still reach its web server."""
    with scene.steady_load(), ExitStack() as heal:
        with scene.in_mid_flight() as (worker, step):
            host = scene.installation.hosts[worker]
            heal.enter_context(host.cut_off())
        time.sleep(scene.outage_seconds())
        until("the host to lose a packet", host.packets_lost)
        if len(scene.installation.workers) > 1:
            scene.await_takeover(step)
