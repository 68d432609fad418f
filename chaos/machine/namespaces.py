"""Namespaces in which a trial mounts and routes as it likes. The kernel removes what is left."""

import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum
from pathlib import Path

from chaos.waiting import Stalled

_CLONE_FS = 0x200
# Debian keeps these off the PATH of most users.
_ADMIN_FOLDERS = ("/usr/sbin", "/sbin")


class Namespace(IntEnum):
    """By its name in /proc, with the kernel's flag for it."""

    mnt = 0x20000
    net = 0x40000000


@contextmanager
def private(kind: Namespace) -> Iterator[None]:
    """A new one for this thread, and for the threads and processes that it starts meanwhile."""
    with ExitStack() as undo:
        undo.callback(os.chdir, Path.cwd())
        home = os.open(f"/proc/thread-self/ns/{kind.name}", os.O_RDONLY)
        undo.callback(os.close, home)
        _call("unshare", kind)
        undo.callback(_call, "setns", home, kind)
        # A thread that shares its working folder with others may not change its mounts.
        undo.callback(_call, "unshare", _CLONE_FS)
        if kind is Namespace.mnt:
            run("mount", "--make-rprivate", "/")
        yield


def obstacle(*programs: str) -> str | None:
    """Why this machine cannot make namespaces and use these programs in them, if it cannot."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "it needs root on Linux"
    if missing := [name for name in ("unshare", "mount", *programs) if not _find(name)]:
        return f"it needs {' and '.join(missing)}"
    try:
        run("unshare", "--mount", "--net", "true")
    except Stalled:
        return "this machine does not let root make namespaces"
    return None


def run(name: str, *arguments: str | Path, given: str = "") -> str:
    command = [_find(name) or name, *map(str, arguments)]
    # `nsenter` looks for its program too.
    environment = {"PATH": _search_path()}
    finished = subprocess.run(command, input=given, env=environment, capture_output=True, text=True)
    if finished.returncode:
        raise Stalled(f"{' '.join(command)} failed: {finished.stderr.strip()}")
    return finished.stdout


def _find(name: str) -> str | None:
    return shutil.which(name, path=_search_path())


def _search_path() -> str:
    return os.pathsep.join([*os.get_exec_path(), *_ADMIN_FOLDERS])


def _call(function: str, *arguments: int) -> None:
    """`os` has these only from Python 3.12."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise Stalled(f"{function} failed: {os.strerror(ctypes.get_errno())}.")
