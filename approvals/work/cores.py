"""On Linux, a server with as many workers as cores keeps each worker on a core of its own.

Only one of a process's threads runs Python at a time. To pass the GIL to a thread on another core
costs more than to pass it on the same one.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

# In the environment, so that the processes of `serve --workers` know it too.
_ONE_EACH = "_WAYPOST_ONE_CORE_EACH"


@dataclass(frozen=True)
class _Claim:
    core: int
    among: set[int]
    # Its name is the core's. The kernel frees that when the process ends, for its replacement.
    lock: socket.socket


_claim: _Claim | None = None


def share_among(workers: int) -> None:
    """With fewer workers a core would be wasted, and with more some would have to share one."""
    os.environ.pop(_ONE_EACH, None)
    if sys.platform == "linux" and 1 < workers == len(os.sched_getaffinity(0)):
        os.environ[_ONE_EACH] = "1"


def take_one() -> None:
    """For the calling thread, and the threads that it starts from now on."""
    global _claim
    if _ONE_EACH not in os.environ:
        return
    cores = os.sched_getaffinity(0)
    for core in sorted(cores):
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(f"\0waypost-{os.getppid()}-core-{core}")
            os.sched_setaffinity(0, {core})
        except OSError:
            # Another worker has it, or a sandbox refuses.
            lock.close()
        else:
            _claim = _Claim(core, cores, lock)
            return


@contextmanager
def on_all() -> Iterator[None]:
    """For work that needs no GIL, such as a subprocess. It would inherit the one core."""
    if _claim:
        _run_on(_claim.among)
    try:
        yield
    finally:
        if _claim:
            _run_on({_claim.core})


def _run_on(cores: set[int]) -> None:
    # A container can lose cores while it runs.
    with suppress(OSError):
        os.sched_setaffinity(0, cores)
