"""Waypost as an operator runs it: real processes, with a database of their own."""

import itertools
import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal, Self
from urllib.parse import urlsplit
from uuid import uuid4

import requests

from tests.support import databases, forks
from tests.support.waiting import until

Stack = Literal["sqlite", "postgres", "celery"]
Process = subprocess.Popen[bytes] | forks.Fork

# Installations that overlap must not take each other's wake-ups.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_redis_databases = itertools.cycle(range(_worker % 4, 16, 4))
# Below the ports that the system hands out, one of which could go to another process before ours
# binds it. Each worker of each pass has its own block, since the passes may run side by side, and
# each process starts at a different place in it.
_first_port = (26_000 if os.environ.get("TEST_DATABASE_URL") else 20_000) + _worker % 4 * 1500
_block = range(_first_port, _first_port + 1500)
_ports = itertools.islice(itertools.cycle(_block), secrets.randbelow(len(_block)), None)


def free_port() -> int:
    for port in itertools.islice(_ports, len(_block)):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError(f"No port from {_block[0]} to {_block[-1]} is free.")


class Installation:
    """`postgres` needs TEST_DATABASE_URL, and `celery` needs TEST_REDIS_URL as well."""

    # Whether its processes may be forks. A benchmark, or a test of start-up, wants new ones.
    may_fork = False

    def __init__(
        self,
        folder: Path,
        stack: Stack = "sqlite",
        environment: Mapping[str, str] | None = None,
        command: Sequence[str] = (sys.executable, "-m", "waypost"),
        *,
        migrated: bool = True,
    ) -> None:
        self._migrated = migrated
        self.folder, self.stack, self.command = folder, stack, command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes: dict[str, Process] = {}
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("WAYPOST_", "DJANGO_", "DATABASE_", "CELERY_", "EMAIL_"))
        }
        self.environment.update(PORT=str(self.port), WAYPOST_DATA_DIR=str(folder / "data"))
        self.environment.update(environment or {})
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self.stack != "sqlite":
            database = databases.on_postgres(migrated=self._migrated)
            self.environment["DATABASE_URL"] = self._cleanup.enter_context(database)
            self.environment["WAYPOST_SECRET_KEY"] = uuid4().hex
        if self.stack == "celery":
            broker = f"{os.environ['TEST_REDIS_URL']}/{next(_redis_databases)}"
            self.environment.setdefault("CELERY_BROKER_URL", broker)
        self._cleanup.callback(self.kill)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def attempt(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [*self.command, *arguments]
        with TemporaryFile("w+") as given, TemporaryFile("w+") as out, TemporaryFile("w+") as err:
            given.write(stdin)
            given.seek(0)
            process = self._start(command, given, out, err)
            try:
                status = process.wait(120)
            finally:
                process.kill()
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(command, status, out.read(), err.read())

    def run(self, *arguments: str, stdin: str = "") -> str:
        """What a command that must succeed prints."""
        finished = self.attempt(*arguments, stdin=stdin)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    def start(self, *serve_options: str, with_celery: bool = True) -> None:
        self.spawn("web", [*self.command, "serve", *serve_options])
        if self.stack == "celery" and with_celery:
            self.start_celery("worker")
            self.start_celery("beat")
        self.wait_until_ready()

    def start_celery(self, role: str, *options: str) -> None:
        self.spawn(role, [sys.executable, "-m", "celery", "-A", "waypost", role, *options])

    def spawn(self, name: str, command: Sequence[str]) -> None:
        with (self.folder / f"{name}.log").open("ab") as log, Path(os.devnull).open() as nothing:
            self.processes[name] = self._start(command, nothing, log, log)

    def _start(self, command: Sequence[str], stdin: IO[Any], out: IO[Any], err: IO[Any]) -> Process:
        if self.may_fork and forks.can_fork(command, self.environment):
            libraries = forks.LIBRARIES + (forks.CELERY if self.stack == "celery" else ())
            return forks.Fork(command, self.environment, self.folder, (stdin, out, err), libraries)
        return subprocess.Popen(
            command,
            env=self.environment,
            cwd=self.folder,
            stdin=stdin,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            assert self.processes["web"].poll() is None, self.log("web")
            with suppress(requests.ConnectionError):
                return requests.get(f"{self.url}/ready", timeout=30).ok
            return False

        until(is_ready, 60)

    def kill(self, *names: str) -> None:
        """SIGKILL the named processes, or all, with their children."""
        for name in names or list(self.processes):
            process = self.processes.pop(name)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def drop_database_connections(self) -> None:
        """Signal them all, then wait for each to end: a request that meets one dying gets a 503."""
        name = urlsplit(self.environment["DATABASE_URL"]).path.strip("/")
        databases.administer(
            "SELECT pg_terminate_backend(pid, 60000) FROM unnest(("
            "SELECT array_agg(pid) FILTER (WHERE pg_terminate_backend(pid))"
            f" FROM pg_stat_activity WHERE datname='{name}')) AS pid"
        )

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def last_complaints(self) -> Iterator[tuple[str, str]]:
        """Each log's name and its last warnings and errors, for the report of a failed test."""
        for path in sorted(self.folder.glob("*.log")):
            lines = [line for line in path.read_text().splitlines() if '"INFO"' not in line]
            shortened = (
                line if len(line) < 600 else f"{line[:300]}…{line[-300:]}" for line in lines
            )
            yield path.name, "\n".join(list(shortened)[-5:])
