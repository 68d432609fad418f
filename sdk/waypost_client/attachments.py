"""Files for reviewers to see: checking what a caller gave, and sending it."""

import os
import stat
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from waypost_client.errors import Invalid, KeyReused
from waypost_client.exchanging import Call, Request
from waypost_client.records import Approval, Attachment, Json
from waypost_client.values import whole

LARGEST_FILE = 25 * 2**20
MOST_FILES = 20
LONGEST_NAME = 255
DEFAULT_NAME = "attachment"
_CHUNK = 256 * 2**10

Bytes = bytes | bytearray | memoryview
Content = str | os.PathLike[str] | Bytes
# A mapping is an `Attachment` that has been stored as JSON.
Attachable = Content | tuple[str, Bytes] | Attachment | Json


class LocalFile:
    """Bytes, or a file on disk, within Waypost's limits. Making one reads it, so it blocks."""

    def __init__(self, content: Content, name: str | None = None) -> None:
        self._source: Path | bytes
        if isinstance(content, Bytes):
            self._source = bytes(content)
            self.name = _last_part(DEFAULT_NAME if name is None else name)
            self._label, self.size = repr(self.name), len(self._source)
        else:
            self._label = _quoted(path := os.fsdecode(content))
            with self._reading():
                found = Path(path).stat()
                self._source = Path(path).resolve()
            if not stat.S_ISREG(found.st_mode):
                raise _invalid(f"{self._label} is a folder, a pipe or a device, and not a file.")
            self.size = found.st_size
            self.name = _last_part(path if name is None else name)
        if not self.size:
            raise _invalid(f"{self._label} is empty.")
        if self.size > LARGEST_FILE:
            limit = f"A file may be 25 MB ({LARGEST_FILE:,} bytes) at most."
            raise _invalid(f"{self._label} has {self.size:,} bytes. {limit}", 413, "too_large")
        digest = sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        self.sha256 = digest.hexdigest()

    def chunks(self) -> Iterator[bytes]:
        """The file is closed between two, so an attempt that is given up leaves nothing open."""
        for start in range(0, self.size, _CHUNK):
            length = min(_CHUNK, self.size - start)
            if isinstance(self._source, bytes):
                yield self._source[start : start + length]
                continue
            with self._reading(), self._source.open("rb") as file:
                file.seek(start)
                chunk = file.read(length)
            if len(chunk) < length:
                raise self.changed()
            yield chunk

    def changed(self) -> Invalid:
        return _invalid(f"{self._label} changed while it was being sent.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise _invalid(f"{self._label} cannot be read: {cause}.") from error


def upload(content: Content, *, name: str | None = None) -> Call[Attachment]:
    """Send a path's file, or bytes, for `attachments`. The same name and bytes give the same id."""
    if not isinstance(content, str | os.PathLike | Bytes):
        raise _invalid(f"Give a path or bytes, not {type(content).__name__}.")
    return (yield from _send((yield partial(LocalFile, content, name))))


def upload_all(given: Any) -> Call[list[Attachment]]:
    """Sends nothing unless all of them can be sent."""
    if not (items := _listed(given)):
        return []
    sent = {}
    for file in (yield partial(_checked, items)):
        stored = yield from _send(file)
        sent[stored.id] = stored
    return list(sent.values())


def check_unchanged(approval: Approval, given: Any) -> Call[None]:
    """Raises `KeyReused` if a yes to `approval` would be taken for files that it does not have.

    A path that is gone is no obstacle: nobody can act on it, and Waypost has what was seen.
    """
    is_refused = approval.decision is not None and not approval.decision
    if is_refused or approval.use or not (items := _listed(given)):
        return
    seen = {(each.name, each.sha256) for each in approval.attachments}
    for file in (yield lambda: _checked([each for each in items if not _is_gone(each)])):
        if (file.name, file.sha256) not in seen:
            detail = (
                f"{file.name!r} is new or has changed since {approval.url} was asked, so that "
                "approval does not count for it. Put back the file that was attached, or ask anew."
            )
            raise KeyReused(detail, 422, "key_reused", {"/attachments": detail})


def as_stored(given: Any) -> list[Json]:
    """For a question that an engine stores, and that another process may register."""
    items = _listed(given)
    if not all(isinstance(each, Attachment | Mapping) for each in items):
        raise _invalid(
            "This question is stored before it is sent, so it takes no paths or bytes. "
            "In `attachments`, give what the client's upload() returned."
        )
    return [vars(each) for each in _checked(items)]


def _send(file: LocalFile | Attachment) -> Call[Attachment]:
    if isinstance(file, Attachment):
        return file
    try:
        answer = yield Request("POST", "files", {"name": file.name}, file=file)
    except Invalid as error:
        raise _invalid(f"{file.name!r} was refused. {error}", error.status, error.code) from None
    stored = Attachment.from_json(answer)
    if stored.sha256 != file.sha256:
        raise file.changed()
    return stored


def _listed(given: Any) -> list[Any]:
    """Not a set, whose order varies, nor an iterator, which a repeat would find empty."""
    match given:
        case None:
            return []
        case tuple([str(), bytes() | bytearray() | memoryview()]):
            return [given]
        case list() | tuple():
            return list(given)
    if isinstance(given, str | os.PathLike | Bytes | Attachment | Mapping):
        return [given]
    raise _invalid(f"Give `attachments` as a list, not as a {type(given).__name__}.")


def _checked(items: list[Any]) -> list[LocalFile | Attachment]:
    files: dict[tuple[str, str], LocalFile | Attachment] = {}
    for file in map(_as_file, items):
        files.setdefault((file.name, file.sha256), file)
        if len(files) > MOST_FILES:
            raise _invalid(f"An approval takes at most {MOST_FILES} files, not {len(items)}.")
    return list(files.values())


def _how_to_get_bytes(content: object) -> str:
    if isinstance(content, str):
        return " For text, use .encode()."
    if isinstance(content, os.PathLike):
        return " Use .read_bytes(), or give the path alone."
    if hasattr(content, "getvalue"):
        return " Give the bytes in it, from .getvalue()."
    return " Give the bytes in it, from .read()." if hasattr(content, "read") else ""


def _as_file(item: Any) -> LocalFile | Attachment:
    match item:
        case Attachment():
            return item
        case {"id": str(), "name": str(), "size": int(), "sha256": str(), "type": str()}:
            return Attachment.from_json(item)
        case [str(name), bytes() | bytearray() | memoryview() as content]:
            return LocalFile(content, name)
        case [str(name), content]:
            raise _invalid(
                f"The second item of the pair for {_quoted(name)} is a {type(content).__name__}, "
                f"not bytes.{_how_to_get_bytes(content)}"
            )
    if isinstance(item, str | os.PathLike | Bytes):
        return LocalFile(item)
    raise _invalid(
        "An attachment is a path, bytes, a pair of a name and bytes, or what upload() returned. "
        f"This {type(item).__name__} is none of those."
    )


def _is_gone(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and not os.access(item, os.F_OK)


def _last_part(name: str) -> str:
    """The name as Waypost keeps it."""
    last = unicodedata.normalize("NFC", whole(name).replace("\\", "/").rpartition("/")[2].strip())
    is_a_line = not any(unicodedata.category(each) in ("Cc", "Zl", "Zp") for each in last)
    if not (last.strip(".") and is_a_line and len(last) <= LONGEST_NAME):
        rule = f"one line of 1 to {LONGEST_NAME} characters, such as receipt.jpg"
        raise _invalid(f"{_quoted(name)} cannot name a file. A name is {rule}.")
    return last


def _quoted(path: str) -> str:
    """A long one is likely to be a file's text, given in place of its path."""
    return repr(path if len(path) <= LONGEST_NAME else f"{path[:60]}…{path[-60:]}")


def _invalid(detail: str, status: int = 400, code: str = "invalid") -> Invalid:
    return Invalid(detail, status, code, {"/attachments": detail})
