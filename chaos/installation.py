"""Waypost as an operator would run it, in either setup."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Literal
from uuid import uuid4

import psycopg

from chaos.processes import Process, steady_port
from chaos.servers import Postgres, Redis
from chaos.waiting import LONGEST_WAIT, Stalled, until
from chaos.witness import Witness

Setup = Literal["scaled", "embedded"]

LEASE_SECONDS = 2
_CHECKOUT = Path(__file__).parent.parent
# Nothing else is inherited, so that no setting of this machine points a trial at a real server.
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "LOOPBACK_GUARD_LOG")


class Installation:
    postgres: Postgres
    redis: Redis

    def __init__(self, setup: Setup, folder: Path, witness: Witness, cleanup: ExitStack) -> None:
        self._setup, self._folder, self._cleanup = setup, folder, cleanup
        self.ports = [steady_port() for _ in range(2 if setup == "scaled" else 1)]
        self.revivals = 0
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(_CHECKOUT)])
        self._environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "PYTHONPATH": os.pathsep.join(paths),
            "NO_GCE_CHECK": "true",
            "DJANGO_SETTINGS_MODULE": "waypost.settings",
            "WAYPOST_DATA_DIR": str(folder / "data"),
            "WAYPOST_FLOWS": "chaos.flows",
            **witness.settings(folder),
            "WAYPOST_LEASE_SECONDS": str(LEASE_SECONDS),
            "WAYPOST_SECRET_KEY": uuid4().hex,
            "WAYPOST_URL": ",".join(f"http://127.0.0.1:{port}" for port in self.ports),
        }
        if setup == "scaled":
            self.postgres, self.redis = Postgres(folder, cleanup), Redis(folder, cleanup)
            self.postgres.start()
            self.redis.start()
            self._environment |= {
                "DATABASE_URL": self.postgres.url,
                "CELERY_BROKER_URL": self.redis.url,
            }
        self.tokens: dict[str, str] = {}
        for part in ("first", "rest"):
            self.tokens |= json.loads(self._output_of("chaos.cast", part, witness.origin))

        if setup == "scaled":
            self.webs = [self._web(port) for port in self.ports]
            self.workers = [
                self._celery(f"worker-{n}", "worker", "-n", f"w{n}@chaos") for n in "12"
            ]
            self.beat = self._celery("beat", "beat")
            self._all = [*self.webs, *self.workers, self.beat]
        else:
            self._all = self.webs = self.workers = [self._web(self.ports[0], "--workers", "2")]
        self.await_ready()

    def supervise(self) -> None:
        """A process that starts while the database is away exits, for one."""
        self.revivals += sum(process.revive() for process in self._all)

    def await_ready(self) -> None:
        def all_are_ready() -> bool:
            self.supervise()
            return all(map(_is_ready, self.ports))

        until("the web servers to be ready", all_are_ready, pause=0.2)

    def worker_of(self, pid: int) -> Process | None:
        return next((worker for worker in self.workers if worker.includes(pid)), None)

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run `waypost`, which a fault may make fail."""
        return self._run("waypost", *arguments)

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
            with psycopg.connect(self.postgres.url) as server:
                return server.execute(statement.encode()).rowcount
        path = self._folder / "data" / "waypost.sqlite3"
        with closing(sqlite3.connect(path, LONGEST_WAIT, isolation_level=None)) as file:
            return file.execute(statement).rowcount

    def _web(self, port: int, *options: str) -> Process:
        return self._start(f"web-{port}", "waypost", "serve", "--port", str(port), *options)

    def _celery(self, name: str, *arguments: str) -> Process:
        return self._start(name, "celery", "-A", "waypost", *arguments)

    def _start(self, name: str, *module: str) -> Process:
        command = [sys.executable, "-m", *module]
        process = Process(command, self._folder / f"{name}.log", self._environment)
        self._cleanup.callback(process.stop)
        process.start()
        return process

    def _output_of(self, *module: str) -> str:
        """By what it prints, since `doctor` exits with 1 when it has something to list."""
        if not (finished := self._run(*module)).stdout:
            raise Stalled(f"{' '.join(module)} failed: {finished.stderr}")
        return finished.stdout

    def _run(self, *module: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-m", *module],
            env=self._environment,
            cwd=self._folder,
            capture_output=True,
            text=True,
            timeout=LONGEST_WAIT,
        )


def _is_ready(port: int) -> bool:
    server = HTTPConnection("127.0.0.1", port, timeout=30)
    with suppress(OSError, HTTPException), closing(server):
        server.request("GET", "/ready")
        return server.getresponse().status == 200
    return False
