"""Where files' bytes are kept. Each file has a folder, for its original and its preview's images.

No name that a service chose is ever part of a path. Call these outside any transaction.
"""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from django.core import files
from django.core.files.storage import FileSystemStorage, Storage, storages
from django.db import close_old_connections, connection

from approvals.models import File
from approvals.problems import Unavailable

logger = logging.getLogger(__name__)

ORIGINAL = "original"


class Folder(FileSystemStorage):
    """Django's own neither replaces a file at one stroke, nor waits until it is on the disk."""

    def __init__(self, location: Path) -> None:
        super().__init__(location, allow_overwrite=True)

    def _save(self, name: str, content: IO[bytes]) -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{uuid4().hex}.part")
        try:
            with partial.open("wb") as copy:
                shutil.copyfileobj(content, copy, 1024 * 1024)
                copy.flush()
                os.fsync(copy.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        for folder in path.parents[: name.count("/") + 1] if os.name == "posix" else []:
            _sync(folder)
        return name


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def save(file: File, part: str, content: IO[bytes]) -> None:
    """`part` is `ORIGINAL`, or the name of an image of the preview."""
    content.seek(0)
    with _storage() as storage:
        storage.save(_path(file, part), files.File(content))


def open_part(file: File, part: str) -> IO[bytes] | None:
    """None if it is not there. The original is also not there if any byte of it has changed."""
    with _storage() as storage, suppress(FileNotFoundError), ExitStack() as opened:
        content: Any = opened.enter_context(storage.open(_path(file, part)))
        # Reading it here also has a bucket send it now, while a failure can still be reported.
        digest = hashlib.file_digest(content.file, "sha256").hexdigest()
        if part != ORIGINAL or digest == file.sha256:
            content.seek(0)
            opened.pop_all()
            return content  # type: ignore[no-any-return]
    return None


def has(file: File) -> bool:
    """By the original's size, without reading it."""
    path = _path(file, ORIGINAL)
    with _storage() as storage:
        return storage.exists(path) and storage.size(path) == file.size


def delete(file: File) -> None:
    with _storage() as storage, suppress(FileNotFoundError):
        for part in storage.listdir(_folder(file))[1]:
            storage.delete(_path(file, part))
        storage.delete(_folder(file))


def _folder(file: File) -> str:
    return f"{file.id.hex[:2]}/{file.id.hex}"


def _path(file: File, part: str) -> str:
    return f"{_folder(file)}/{part}"


@contextmanager
def _storage() -> Iterator[Storage]:
    # Storage may be slow, and votes may be waiting for this thread's connection.
    if not connection.in_atomic_block:
        close_old_connections()
    try:
        yield storages["files"]
    except Exception as error:
        # Each back end has exceptions of its own, whose words may name a bucket or a path.
        logger.error("The storage for files failed: %r", error)
        raise Unavailable(
            "The storage for files is unavailable. It is safe to send this again."
        ) from error
