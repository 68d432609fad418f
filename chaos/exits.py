"""Processes that ended although the trial did not end them, and why they did."""

import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from chaos.processes import Process

# By what a process wrote last. Any other exit fails the trial.
_CAUSES = {
    r"the database cannot be used": "It started while the database was away",
    r"pre-existing shared memory block": "PostgreSQL started before its killed processes had gone",
    r"(PANIC|FATAL): .*No space left on device": "PostgreSQL could not recover on a full disk",
}
_FROZEN = "uvicorn replaced a child that the trial had frozen"
# What Celery and uvicorn write of a child. Only Celery gives its status.
_CHILD = re.compile(
    r"pid:(?P<celery>\d+) exited with '(?P<status>[^']+)'"
    r"|Child process \[(?P<uvicorn>\d+)\] (died|failed to start)"
)
_ROUTINE = re.compile(r'"severity":"INFO"|FATAL:  the database system is')
_LAST_LINES = 12


@dataclass(frozen=True)
class Exit:
    process: str
    status: str
    # The fault that was striking, or had struck last.
    fault: str
    cause: str | None
    last_words: str


class Exits:
    def __init__(self) -> None:
        self.found: list[Exit] = []
        self._read: dict[Process, int] = {}

    def collect(self, process: Process, fault: str) -> None:
        """Those of this process and its children since the last call."""
        while process.exits:
            status, log = process.exits.pop(0)
            self.found.append(_explained(process.name, f"exit status {status}", fault, log))
        log, self._read[process] = process.read_log(self._read.get(process, 0))
        self.found += _of_children(process, fault, log)


def _of_children(parent: Process, fault: str, log: str) -> Iterator[Exit]:
    name = f"child of {parent.name}"
    for match in _CHILD.finditer(log):
        sent = parent.signals_sent.pop(int(match["celery"] or match["uvicorn"]), None)
        if sent in (signal.SIGSTOP, signal.SIGCONT) and match["uvicorn"]:
            yield Exit(name, "signal 9 (SIGKILL)", fault, _FROZEN, match[0])
        elif sent != signal.SIGKILL:
            yield _explained(name, match["status"] or "status unknown", fault, log[: match.end()])


def _explained(name: str, status: str, fault: str, log: str) -> Exit:
    lines = [line for line in log.splitlines() if not _ROUTINE.search(line)]
    # A worker's children go on writing for a while after its own fatal error.
    fatal = [line for line in lines[:-_LAST_LINES] if '"severity":"CRITICAL"' in line]
    last_words = "\n".join([*fatal[-1:], *lines[-_LAST_LINES:]])
    causes = (cause for words, cause in _CAUSES.items() if re.search(words, last_words))
    return Exit(name, status, fault, next(causes, None), last_words)
