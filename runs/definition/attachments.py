"""What a flow may give as an approval's `attachments`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from approvals.file_limits import check_size, read_file_name
from approvals.lifecycle.question import MOST_ATTACHMENTS
from approvals.problems import TooLarge, quoted

FIELD = "attachments"
_BYTES = bytes | bytearray | memoryview


class CannotAttach(Exception):
    """Another attempt would end the same way."""


@dataclass(frozen=True)
class Attachment:
    name: str
    # Its bytes, or the reference to an artifact.
    content: bytes | Mapping[str, Any]

    def check_size(self, size: int) -> None:
        if not size:
            raise self.refusal("It is empty.")
        try:
            check_size(size)
        except TooLarge as problem:
            raise self.refusal(f"It has {size:,} bytes. {problem.detail}") from None

    def refusal(self, why: str) -> CannotAttach:
        return CannotAttach(f"{quoted(self.name)} cannot be attached. {why}")


def read_attachments(given: Any) -> list[Attachment]:
    """Never a file's id or a path: it could have come in with the run's input."""
    if given is None:
        return []
    is_many = isinstance(given, Iterable) and not isinstance(given, Mapping | str | _BYTES)
    if not is_many or _is_pair(given):
        given = [given]
    members = list(islice(given, MOST_ATTACHMENTS + 1))
    if len(members) > MOST_ATTACHMENTS:
        raise CannotAttach(f"An approval may have {MOST_ATTACHMENTS} attachments at most.")
    return [_read(member, number) for number, member in enumerate(members, start=1)]


def _read(member: Any, number: int) -> Attachment:
    if _is_pair(member):
        attachment = Attachment(_name(member[0], number), bytes(member[1]))
        attachment.check_size(len(attachment.content))
        return attachment
    if isinstance(member, Mapping) and "$artifact" in member:
        return Attachment(_name(member.get("name"), number), member)
    raise CannotAttach(
        f"Attachment {number} is of the type {type(member).__name__}. Give a reference from "
        "ctx.save_artifact(name, content), or (name, bytes)."
    )


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], _BYTES)


def _name(given: Any, number: int) -> str:
    try:
        return read_file_name(given if isinstance(given, str) else "")
    except ValueError as error:
        raise CannotAttach(f"The name of attachment {number} will not do. {error}") from None
