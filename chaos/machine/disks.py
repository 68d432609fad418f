"""A disk that can be filled: ext4 in a sparse file, so that fsync still reaches the real disk."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chaos.machine import namespaces
from chaos.machine.namespaces import run
from chaos.waiting import Stalled

# Only what is written takes room on the real disk.
_SIZE = 16 * 2**30
_BLOCK = 4096


def obstacle() -> str | None:
    if reason := namespaces.obstacle("mkfs.ext4", "umount"):
        return reason
    return None if Path("/dev/loop-control").exists() else "it needs loop devices"


class Disk:
    """Make it in a private mount namespace. Its image stays, for a look after a failed trial."""

    def __init__(self, image: Path, folder: Path, cleanup: ExitStack) -> None:
        with image.open("wb") as file:
            file.truncate(_SIZE)
        # With no blocks kept for root, whom Waypost may be running as.
        run("mkfs.ext4", "-q", "-m", "0", "-E", "lazy_journal_init=1", image)
        folder.mkdir(parents=True, exist_ok=True)
        run("mount", "-o", "loop,noinit_itable", image, folder)
        cleanup.callback(run, "umount", "--lazy", folder)
        self._folder, self._filler = folder, folder / "filler"

    @contextmanager
    def full(self) -> Iterator[None]:
        try:
            self.fill()
            yield
        finally:
            self._filler.unlink(missing_ok=True)

    def fill(self) -> None:
        """Until the kernel refuses one more block. Call it again to take what has been freed."""
        with self._filler.open("ab") as filler:
            size = max(shutil.disk_usage(self._folder).free, _BLOCK)
            while size >= _BLOCK:
                end = os.fstat(filler.fileno()).st_size
                try:
                    os.posix_fallocate(filler.fileno(), end, size)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise Stalled(f"{self._folder} could not be filled: {error}") from None
                    size //= 2
