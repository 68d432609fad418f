"""Waypost as an operator would run it, in either setup."""

import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Literal
from uuid import uuid4

import psycopg

from chaos import release
from chaos.exits import Exits
from chaos.machine.clocks import Clock
from chaos.machine.disks import Disk
from chaos.machine.equipment import Equipment
from chaos.machine.network import Host
from chaos.processes import Process, steady_port
from chaos.servers import NEIGHBOUR, Postgres, Redis
from chaos.waiting import LONGEST_WAIT, Stalled, until
from chaos.witness import Witness

Setup = Literal["scaled", "embedded"]

LEASE_SECONDS = 2
# Some commands read every row, and a large trial on a busy machine has many.
_LONGEST_COMMAND = 6 * LONGEST_WAIT
# Nothing else is inherited, so that no setting of this machine points a trial at a real server.
_INHERITED = ("PATH", "HOME", "LANG", "LOOPBACK_GUARD_LOG")


class Installation:
    postgres: Postgres
    redis: Redis
    database_disk: Disk
    files_disk: Disk

    def __init__(
        self,
        setup: Setup,
        folder: Path,
        witness: Witness,
        cleanup: ExitStack,
        equipment: Collection[Equipment] = (),
    ) -> None:
        self._setup, self._folder, self._cleanup = setup, folder, cleanup
        self._witness, self._equipment = witness, equipment
        self.ports = [steady_port() for _ in range(2 if setup == "scaled" else 1)]
        self.exits = Exits()
        self.hosts: dict[Process, Host] = {}
        self.clocks: dict[Process, Clock] = {}
        # A killed process leaves its temporary files behind.
        (temporary := folder / "tmp").mkdir()
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(release.CHECKOUT)])
        self._environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "PYTHONPATH": os.pathsep.join(paths),
            "TMPDIR": str(temporary),
            "NO_GCE_CHECK": "true",
            "DJANGO_SETTINGS_MODULE": "waypost.settings",
            "WAYPOST_DATA_DIR": str(folder / "data"),
            "WAYPOST_FLOWS": "chaos.flows,chaos.later_flows",
            **witness.settings(folder),
            "WAYPOST_LEASE_SECONDS": str(LEASE_SECONDS),
            "WAYPOST_SECRET_KEY": uuid4().hex,
            "WAYPOST_URL": ",".join(f"http://127.0.0.1:{port}" for port in self.ports),
        }
        self._start_storage()
        starts_on_release = Equipment.RELEASE in equipment
        self._at_first = self._of_release() if starts_on_release else self._environment
        self.tokens: dict[str, str] = self._cast("first", self._at_first)
        if not starts_on_release:
            self.add_rest_of_cast()
        self._start_waypost()
        self.await_ready()

    def add_rest_of_cast(self) -> None:
        self.tokens |= self._cast("rest", self._environment)

    def upgrade(self, process: Process) -> None:
        """Replace it with one that runs today's code."""
        process.shut_down()
        process.environment = self._with_clock(self._environment, self.clocks.get(process))
        process.start()
        self.await_ready()

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def environment(self) -> dict[str, str]:
        return self._environment

    def supervise(self) -> None:
        """A process that starts while the database is away exits, for one."""
        for process in self.processes:
            process.revive()

    def note_exits(self, fault: str) -> None:
        self.supervise()
        servers = [self.postgres.process, self.redis.process] if self._setup == "scaled" else []
        for process in (*self.processes, *servers):
            self.exits.collect(process, fault)

    def await_ready(self) -> None:
        def all_are_ready() -> bool:
            self.supervise()
            return all(map(_is_ready, self.ports))

        until("the web servers to be ready", all_are_ready, pause=0.2)

    def worker_of(self, pid: int) -> Process | None:
        return next((worker for worker in self.workers if worker.includes(pid)), None)

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run `waypost`, which a fault may make fail."""
        return self._run(self._environment, "waypost", *arguments)

    def stuck_ids(self) -> set[str]:
        report = json.loads(self._output_of("waypost", "doctor", "--json"))
        return {finding["id"] for finding in report["stuck"]}

    def audit_faults(self, seals: list[str]) -> list[str]:
        (kept := self._folder / "seals.txt").write_text("".join(seals), encoding="utf-8")
        self._output_of("waypost", "sealaudit")
        lines = self._output_of("waypost", "verifyaudit", "--seal", str(kept)).splitlines()
        faults = [line for line in lines if line.startswith("Fault: ")]
        return [] if lines[-1] == "The record agrees." else faults or lines

    def tamper(self, statement: str) -> int:
        """Change rows behind Waypost's back, and count them."""
        if self._setup == "scaled":
            with psycopg.connect(self._environment["DATABASE_URL"]) as server:
                return server.execute(statement.encode()).rowcount
        with closing(self.open_sqlite(LONGEST_WAIT)) as file:
            return file.execute(statement).rowcount

    def open_sqlite(self, timeout: float) -> sqlite3.Connection:
        path = self._folder / "data" / "waypost.sqlite3"
        return sqlite3.connect(f"{path.as_uri()}?mode=rw", timeout, isolation_level=None, uri=True)

    def _start_storage(self) -> None:
        folder, cleanup = self._folder, self._cleanup
        image = folder / "database.ext4" if Equipment.DISKS in self._equipment else None
        if self._setup == "scaled":
            self.postgres = Postgres(folder, cleanup, image=image)
            self.redis = Redis(folder, cleanup)
            self.postgres.start()
            self.redis.start()
            self.postgres.add_role(NEIGHBOUR)
            self._environment["DATABASE_URL"] = self.postgres.add_role("waypost")
            self._environment["CELERY_BROKER_URL"] = self.redis.url
            if image:
                self.database_disk = self.postgres.disk
        elif image:
            self.database_disk = Disk(image, folder / "data", cleanup)
        if image:
            self.files_disk = Disk(folder / "files.ext4", folder / "data" / "files", cleanup)

    def _of_release(self) -> dict[str, str]:
        """Without the settings and flows for what is new, which it would refuse."""
        added = {name for name in self._witness.settings(self._folder) if "WAYPOST_" in name}
        paths = [
            *map(str, release.unpack(self._folder / "release")),
            self._environment["PYTHONPATH"],
        ]
        kept = {name: value for name, value in self._environment.items() if name not in added}
        return kept | {"PYTHONPATH": os.pathsep.join(paths), "WAYPOST_FLOWS": "chaos.flows"}

    def _start_waypost(self) -> None:
        """Each host has one web server and one worker. Beat stays beside the database."""
        hosts = [
            Host(number, port, self._folder, self._cleanup)
            if Equipment.HOSTS in self._equipment
            else None
            for number, port in enumerate(self.ports, 1)
        ]
        if self._setup == "embedded":
            server = self._web(hosts[0], self.ports[0], "--workers", "2")
            self.processes = self.webs = self.workers = [server]
            return
        self.webs = [self._web(host, port) for host, port in zip(hosts, self.ports, strict=True)]
        self.workers = [
            self._celery(f"worker-{number}", host, "worker", "-n", f"w{number}@chaos")
            for number, host in enumerate(hosts, 1)
        ]
        self.beat = self._celery("beat", None, "beat")
        # In the order of an upgrade.
        self.processes = [self.beat, self.webs[0], self.workers[0], self.webs[1], self.workers[1]]

    def _web(self, host: Host | None, port: int, *options: str) -> Process:
        address = ("--host", host.address if host else "127.0.0.1", "--port", str(port))
        return self._start(f"web-{port}", host, "waypost", "serve", *address, *options)

    def _celery(self, name: str, host: Host | None, *arguments: str) -> Process:
        return self._start(name, host, "celery", "-A", "waypost", *arguments)

    def _start(self, name: str, host: Host | None, *module: str) -> Process:
        has_clock = Equipment.CLOCKS in self._equipment
        clock = Clock(self._folder / f"{name}.clock") if has_clock else None
        entrance = host.entrance if host else ()
        launcher = ["chaos.machine.launcher"] if clock else []
        command = [*entrance, sys.executable, "-m", *launcher, *module]
        environment = self._with_clock(self._at_first, clock)
        process = Process(command, self._folder / f"{name}.log", environment)
        self._cleanup.callback(process.stop)
        process.start()
        if host:
            self.hosts[process] = host
        if clock:
            self.clocks[process] = clock
        return process

    @staticmethod
    def _with_clock(environment: dict[str, str], clock: Clock | None) -> dict[str, str]:
        return environment | clock.environment if clock else environment

    def _cast(self, part: str, environment: dict[str, str]) -> dict[str, str]:
        finished = self._run(environment, "chaos.cast", part, self._witness.origin)
        if finished.returncode:
            raise Stalled(f"The {part} of the cast could not be added: {finished.stderr}")
        return dict(json.loads(finished.stdout))

    def _output_of(self, *module: str) -> str:
        """By what it prints, since `doctor` exits with 1 when it has something to list."""
        if not (finished := self._run(self._environment, *module)).stdout:
            raise Stalled(f"{' '.join(module)} failed: {finished.stderr}")
        return finished.stdout

    def _run(self, environment: dict[str, str], *module: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-m", *module],
            env=environment,
            cwd=self._folder,
            capture_output=True,
            text=True,
            timeout=_LONGEST_COMMAND,
        )


def _is_ready(port: int) -> bool:
    server = HTTPConnection("127.0.0.1", port, timeout=30)
    with suppress(OSError, HTTPException), closing(server):
        server.request("GET", "/ready")
        return server.getresponse().status == 200
    return False
