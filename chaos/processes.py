"""A process that a trial starts, and may kill, freeze and start again."""

import os
import random
import re
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from chaos.machine import clocks
from chaos.waiting import LONGEST_WAIT, Stalled, until, within

_ports_given: set[int] = set()


def steady_port() -> int:
    """Below the range that the kernel hands out, so that it stays free while its server is dead."""

    def try_one() -> int | None:
        port = random.randrange(12_000, 20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return None if port in _ports_given else port
        return None

    _ports_given.add(port := until("a free port", try_one))
    return port


class Process:
    """It leads a process group of its own, which its children share."""

    def __init__(
        self,
        command: Sequence[str],
        log: Path,
        environment: Mapping[str, str],
        user: str | None = None,
    ) -> None:
        self.name, self.environment = log.stem, environment
        self._command, self._log, self._user = command, log, user
        # Each time that it exited by itself: its status, and what it had written since its start.
        self.exits: list[tuple[int, str]] = []
        # By the id of a member, the last one that the trial sent it.
        self.signals_sent: dict[int, signal.Signals] = {}
        self._started_at = 0
        self._running: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._started_at = log.tell()
            self._running = subprocess.Popen(
                self._command,
                env=self.environment,
                cwd=self._log.parent,
                user=self._user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def revive(self) -> bool:
        """Start it again, as a supervisor would, if it has exited by itself."""
        if self._running is None or self._running.poll() is None:
            return False
        self.exits.append((self._running.returncode, self.read_log(self._started_at)[0]))
        self.stop()
        self.start()
        return True

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if running := self._running:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, how)
            running.wait()
            clocks.remove_leftovers(running.pid)
            self._running = None

    def shut_down(self) -> None:
        """As a supervisor does: SIGTERM to the leader, which ends its children."""
        if running := self._running:
            running.terminate()
            try:
                running.wait(LONGEST_WAIT)
            except subprocess.TimeoutExpired:
                raise Stalled(f"{self.name} did not end on SIGTERM.") from None
        self.stop()

    @property
    def pid(self) -> int | None:
        return self._running.pid if self._running else None

    def includes(self, pid: int) -> bool:
        with suppress(ProcessLookupError):
            return (running := self._running) is not None and os.getpgid(pid) == running.pid
        return False

    def signal_member(self, pid: int, how: signal.Signals) -> None:
        if self.includes(pid):
            self.signals_sent[pid] = how
            with suppress(ProcessLookupError):
                os.kill(pid, how)

    def thaw_member(self, pid: int, grace: float) -> None:
        """If it is still there after `grace` seconds, having been frozen explains no death."""
        self.signal_member(pid, signal.SIGCONT)
        if not within(grace, lambda: not self.includes(pid)):
            del self.signals_sent[pid]

    def signal_leader(self, how: signal.Signals) -> None:
        if self._running:
            self._running.send_signal(how)

    def read_log(self, offset: int) -> tuple[str, int]:
        """The whole lines from there on, and where they end."""
        with self._log.open("rb") as log:
            log.seek(offset)
            lines, end, _ = log.read().rpartition(b"\n")
        return lines.decode(errors="replace"), offset + len(lines + end)

    def watch_log(self, pattern: str) -> Callable[[], bool]:
        """A condition: that it has written this since now."""
        offset = self._log.stat().st_size
        return lambda: re.search(pattern, self.read_log(offset)[0]) is not None
