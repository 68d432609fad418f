"""The servers that are measured, each with a new database."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks import flows, tables
from benchmarks.cycle import Client, Credentials
from benchmarks.receiver import Receiver
from tests.support.installation import Installation, Stack

PASSWORD = "only for the benchmark"
DBOS = "DBOS, PostgreSQL"
TUNED_DBOS = "DBOS tuned, PostgreSQL"
NAMES: dict[Stack, str] = {
    "postgres": "Embedded, PostgreSQL",
    "celery": "Celery, PostgreSQL",
    "sqlite": "Embedded, SQLite",
}
_ENVIRONMENT = {"NO_GCE_CHECK": "true", "WAYPOST_FLOWS": flows.__name__}
_PEER_SECRET = "whsec_b25seSBmb3IgdGhlIGJlbmNobWFyaw=="


@dataclass(frozen=True)
class Contender:
    name: str
    installation: Installation
    credentials: Credentials
    receiver: Receiver

    @property
    def url(self) -> str:
        return self.installation.url

    def client(self) -> Client:
        return Client(self.installation.port, self.credentials, self.receiver)

    def token_of(self, username: str) -> str:
        return str(json.loads(self.installation.run("addtoken", username))["token"])

    def park(self, count: int, apart_seconds: int = 1, **fields: Any) -> Any:
        """Register one approval, which this gives, and copy its rows to make up the count."""
        with closing(self.client()) as client:
            approval = client.register(**fields)
        call = f"park_copies({approval['id']!r}, {count - 1}, {apart_seconds})"
        in_shell(self.installation, f"from benchmarks.parking import park_copies; {call}")
        return approval

    def megabytes(self) -> float:
        """The resident memory of its processes."""
        return sum(each.memory_info().rss for each in self.processes()) / 1e6

    def processes(self) -> list[psutil.Process]:
        """Its own, without the database's and the broker's."""
        parents = [psutil.Process(each.pid) for each in self.installation.processes.values()]
        return [each for parent in parents for each in (parent, *parent.children(recursive=True))]


def add_history(installation: Installation, count: int) -> None:
    """Add this many decided approvals of the policy `refunds`. See `benchmarks.history`."""
    tables.progress(f"Adding {count:,} decisions")
    in_shell(installation, f"from benchmarks.history import add_decided; add_decided({count})")


def in_shell(installation: Installation, script: str) -> None:
    """Unlike `Installation.run`, it may take any time."""
    shell = [*installation.command, "shell", "--verbosity=0", "--command", script]
    quiet = installation.environment | {"WAYPOST_LOG_LEVEL": "WARNING"}
    subprocess.run(shell, env=quiet, check=True)


@contextmanager
def waypost(
    stack: Stack, workers: int, settings: dict[str, str] | None = None
) -> Iterator[Contender]:
    tables.progress(f"Starting {NAMES[stack]}")
    environment = _ENVIRONMENT | (settings or {})
    with _installed(stack, environment) as installation, Receiver() as receiver:
        credentials = enrol(installation, receiver, *(f"--flow={n}" for n in flows.SIZES))
        installation.start("--workers", str(workers))
        yield Contender(NAMES[stack], installation, credentials, receiver)


def enrol(installation: Installation, receiver: Receiver, *grants: str) -> Credentials:
    """Add a reviewer, an operator and the service `bench`."""
    for name, more in (("reviewer-1", "--group=reviewers"), ("operator-1", "--role=operator")):
        person = [name, f"--email={name}@example.com", more]
        installation.run("adduser", *person, "--password-stdin", stdin=PASSWORD)
    reviewer = json.loads(installation.run("addtoken", "reviewer-1"))
    origin = f"--webhook-origin={receiver.origin}"
    service = json.loads(installation.run("addservice", "bench", origin, *grants))
    return Credentials(service["token"], reviewer["token"], service["webhook_secret"])


@contextmanager
def dbos(workers: int, is_tuned: bool = False) -> Iterator[Contender]:
    name = TUNED_DBOS if is_tuned else DBOS
    tables.progress(f"Starting {name}")
    environment = {
        "PEER_WEBHOOK_SECRET": _PEER_SECRET,
        "PEER_TUNED_WORKERS": str(workers if is_tuned else 0),
    }
    with _installed("postgres", environment) as installation, Receiver() as receiver:
        server = [sys.executable, "-m", "uvicorn", "benchmarks.dbos_peer:application"]
        options = [f"--port={installation.port}", f"--workers={workers}", "--no-access-log"]
        installation.spawn("web", [*server, *options, "--timeout-keep-alive=620"])
        installation.wait_until_ready()
        yield Contender(name, installation, Credentials("", "", _PEER_SECRET), receiver)


@contextmanager
def _installed(stack: Stack, environment: dict[str, str]) -> Iterator[Installation]:
    with TemporaryDirectory() as folder, Installation(Path(folder), stack, environment) as made:
        yield made
