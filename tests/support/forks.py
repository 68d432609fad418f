"""Starting `python -m MODULE` from a process that has already imported the libraries.

Importing them is most of what it costs to start a server or a command, and tests start hundreds.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

# Every server imports these, and they read none of the variables that tests set.
LIBRARIES = (
    *("django.contrib.admin", "django.contrib.auth.hashers", "django.core.management.base"),
    *("django.core.handlers.wsgi", "django.db.migrations.executor", "django.template.defaulttags"),
    *("django.db.backends.postgresql.base", "django.db.backends.sqlite3.base", "django_stubs_ext"),
    *("cryptography.x509", "environ", "filelock", "jsonschema", "jwt", "markdown_it", "nh3"),
    *("prometheus_client", "pydantic.main", "pydantic.type_adapter", "pytimeparse2", "requests"),
    *("ruamel.yaml", "simplejson", "structlog", "uvicorn", "uvloop", "yaml"),
    *("jinja2", "joserfc.jwk", "joserfc.jws", "markdown", "tests.support.quick_hashes"),
)
CELERY = ("celery.bin.celery", "celery.apps.worker", "celery.apps.beat", "kombu.transport.redis")
# An interpreter reads these as it starts.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ")
_ENVIRONMENT = dict(os.environ)


def can_fork(command: Sequence[str], environment: Mapping[str, str]) -> bool:
    differences = environment.items() ^ _ENVIRONMENT.items()
    is_module = list(command[:2]) == [sys.executable, "-m"]
    return is_module and not any(name.startswith(_READ_AT_START) for name, _ in differences)


class Fork:
    """The part of `subprocess.Popen` that tests use, for a process in a session of its own."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        streams: Sequence[IO[Any]],
        libraries: tuple[str, ...] = LIBRARIES,
        parent: int = 0,
    ) -> None:
        """Forks with the same `libraries` and `parent` come from the same process."""
        sys.audit("tests.fork")
        self.args = command
        self.returncode: int | None = None
        request = {
            "module": command[2],
            "arguments": command[3:],
            "environment": environment,
            "folder": folder,
        }
        ours, theirs = socket.socketpair()
        with ours, theirs:
            files = [theirs.fileno(), *(stream.fileno() for stream in streams)]
            socket.send_fds(_server(libraries, parent)[0], [b"."], files)
            ours.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
            self._reports = ours.makefile("rb", buffering=0)
        self.pid = int(self._reports.readline())

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            reports = select.poll()
            reports.register(self._reports, select.POLLIN)
            if not reports.poll(timeout and timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout or 0)
            with self._reports:
                self.returncode = int(self._reports.readline())
        return self.returncode

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


@cache
def _server(libraries: tuple[str, ...], _: int) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    """It ends when this process does, which closes the socket."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-m", "tests.support.fork_server", *libraries]
        return ours, subprocess.Popen(
            command, env=_ENVIRONMENT, stdin=theirs, stdout=subprocess.DEVNULL
        )
