"""What an erasure did, or would do."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar
from uuid import UUID

from django.conf import settings

from waypost.operations.erasure.selections import Group

MOST_LISTED = 200

_T = TypeVar("_T")


@dataclass(frozen=True)
class Item:
    kind: Literal["approval", "run"]
    id: UUID
    # An approval's title, or the name of a run's flow. Empty for an approval once it is erased.
    title: str
    # Why it is left, if it is.
    reason: str = ""

    @property
    def path(self) -> str:
        return f"/{self.kind}s/{self.id.hex}"

    @property
    def url(self) -> str:
        return f"{settings.WAYPOST_URL}{self.path}"


@dataclass(frozen=True)
class FileItem:
    id: UUID
    # Empty once it is deleted.
    name: str


@dataclass
class Listing(Generic[_T]):
    count: int = 0
    # The first `MOST_LISTED`.
    items: list[_T] = field(default_factory=list)

    def add(self, item: _T) -> None:
        self.count += 1
        if len(self.items) < MOST_LISTED:
            self.items.append(item)

    @property
    def unlisted(self) -> int:
        return self.count - len(self.items)

    def __bool__(self) -> bool:
        return self.count > 0


@dataclass
class Report:
    erased: Listing[Item] = field(default_factory=Listing)
    left: Listing[Item] = field(default_factory=Listing)
    already_erased: Listing[Item] = field(default_factory=Listing)
    files_deleted: Listing[FileItem] = field(default_factory=Listing)
    # Another approval still names each of these.
    files_spared: Listing[FileItem] = field(default_factory=Listing)
    # Sentences about copies that could not be removed just now, and what to do about each.
    warnings: list[str] = field(default_factory=list)
    # Sentences about what was not attempted, and why.
    notes: list[str] = field(default_factory=list)
    # Whether a bounded preview ended early, and so an erasure that kept to it.
    has_more: bool = False
    # Only of a preview: the groups that it found finished.
    groups: list[Group] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        """Whether the selection matched nothing."""
        return not (self.erased or self.left or self.already_erased)

    @property
    def is_complete(self) -> bool:
        return not (self.left or self.warnings or self.has_more)
