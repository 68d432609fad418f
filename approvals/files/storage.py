"""Where files' bytes are kept. Each file has a folder, for its original and its preview's images.

No name that a service chose is ever part of a path. Call these outside any transaction.
"""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from django.core import files
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, Storage, storages

from approvals.connections import give_connection_back
from approvals.files import slots
from approvals.models import File
from approvals.problems import Unavailable

logger = logging.getLogger(__name__)

ORIGINAL = "original"
# What can be wrong with one, as operators read it.
ABSENT, ALTERED = "is not there", "is there, but with other bytes"
# The most of a file that is in memory at once.
PIECE_BYTES = 1024 * 1024
# A bucket that has said nothing for this long has failed.
SILENCE_SECONDS = 4.0
# Of every object in a bucket, so that no browser would show one.
STORED_TYPE = "application/octet-stream"


class Folder(FileSystemStorage):
    """Django's own neither replaces a file at one stroke, nor waits until it is on the disk."""

    def __init__(self, location: Path) -> None:
        super().__init__(location, allow_overwrite=True)

    def _save(self, name: str, content: IO[bytes]) -> str:
        path = Path(self.path(name))
        Path(self.location).mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{uuid4().hex}.part")
        try:
            with partial.open("wb") as copy:
                shutil.copyfileobj(content, copy, PIECE_BYTES)
                copy.flush()
                os.fsync(copy.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        for folder in path.parents[: name.count("/") + 1] if os.name == "posix" else []:
            _sync(folder)
        return name

    def listdir(self, path: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
        """As in a bucket, a folder that is not there is empty."""
        try:
            return super().listdir(str(path))
        except FileNotFoundError:
            return [], []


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
    with _storage() as storage, _unless_absent(storage, file, part), ExitStack() as opened:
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
    return size_of(file) == file.size


def size_of(file: File) -> int | None:
    """Of whatever is in the original's place."""
    size = None
    with _storage() as storage, _unless_absent(storage, file, ORIGINAL):
        size = storage.size(_path(file, ORIGINAL))
    return size


def delete(file: File) -> None:
    with _storage() as storage:
        for part in _parts(storage, file):
            storage.delete(_path(file, part))
        if isinstance(storage, Folder):
            storage.delete(_folder(file))


def probe() -> None:
    """Do all that Waypost needs of storage, with a few bytes. Raises `Unavailable` if it cannot."""
    name = f"probe-{uuid4().hex}"
    with _storage() as storage:
        storage.save(name, ContentFile(name.encode()))
        try:
            with storage.open(name) as copy:
                if copy.read() != name.encode():
                    raise OSError("It gave back other bytes than it was given.")
            storage.listdir(uuid4().hex)
        finally:
            storage.delete(name)


def copy(file: File, source: Folder, target: Folder) -> tuple[str | None, bool]:
    """Gives what is wrong with its original in `source`, and whether `target` now has a good one.

    Only bytes that have the file's digest are written, or left, in `target`.
    """
    path = _path(file, ORIGINAL)
    if not (is_copied := isinstance(_read_checked(target, file), bytes)):
        target.delete(path)
    if isinstance(original := _read_checked(source, file), str):
        return original, is_copied
    if not is_copied:
        target.save(path, ContentFile(original))
    for part in set(_parts(source, file)) - set(_parts(target, file)):
        # It may be deleted meanwhile.
        with _unless_absent(source, file, part), source.open(_path(file, part)) as content:
            target.save(_path(file, part), content)
    return None, True


def _read_checked(folder: Folder, file: File) -> bytes | str:
    """The original, or what is wrong with it."""
    try:
        with folder.open(_path(file, ORIGINAL)) as opened:
            content: bytes = opened.read(file.size + 1)
    except FileNotFoundError:
        return ABSENT
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return content if hashlib.sha256(content).hexdigest() == file.sha256 else ALTERED


def own_folder() -> Path | None:
    """None if files are kept in a bucket."""
    storage = storages["files"]
    return Path(storage.location) if isinstance(storage, Folder) else None


def path_of_original(file: File) -> str:
    """Within the folder, or after the bucket's prefix."""
    return _path(file, ORIGINAL)


def _folder(file: File) -> str:
    return f"{file.id.hex[:2]}/{file.id.hex}"


def _path(file: File, part: str) -> str:
    return f"{_folder(file)}/{part}"


def _parts(storage: Storage, file: File) -> list[str]:
    return storage.listdir(_folder(file))[1]


@contextmanager
def _unless_absent(storage: Storage, file: File, part: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        # A bucket that is gone gives the same 404 for an object, but it cannot be listed.
        if part in _parts(storage, file):
            raise


@contextmanager
def _storage() -> Iterator[Storage]:
    # Storage may be slow, and votes may be waiting for this thread's connection.
    give_connection_back()
    try:
        with slots.take():
            yield storages["files"]
    except Exception as error:
        # Each back end has exceptions of its own, whose words may name a bucket or a path.
        logger.error("The storage for files failed: %r", error)
        raise Unavailable(
            "The storage for files is unavailable. It is safe to send this again."
        ) from error
