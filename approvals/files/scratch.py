"""The temporary folders in which previews are made. One outlives a process that is killed."""

import os
import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from time import time

PREFIX = "waypost-preview-"
# The decoder has a minute, and then each page goes to storage, which may be slow.
_ABANDONED_AFTER = timedelta(hours=1)


def folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=PREFIX)


def remove_abandoned() -> None:
    """Only this user's, and never through a link: `rmtree` refuses one."""
    # The machine's clock, which also dates the folders.
    cutoff = time() - _ABANDONED_AFTER.total_seconds()
    # A machine may have no temporary folder at all.
    with suppress(OSError):
        for path in Path(gettempdir()).glob(f"{PREFIX}*"):
            # Another process may remove it first.
            with suppress(OSError):
                status = path.lstat()
                is_own = os.name != "posix" or status.st_uid == os.geteuid()
                if is_own and status.st_mtime < cutoff:
                    shutil.rmtree(path)
