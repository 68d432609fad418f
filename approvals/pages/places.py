"""Where a reviewer is in the inbox. It lives in the URL, so every link and reload keeps it."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Self
from urllib.parse import urlencode
from uuid import UUID

from django.http import QueryDict

from approvals import clock
from approvals.documents import fold
from approvals.models import Status
from approvals.pages.filters import Filters


class Tab(StrEnum):
    WAITING = "waiting"
    ESCALATED = "escalated"
    DECIDED = "decided"
    ALL = "all"
    # The last, so that the others keep their keys whether or not it is shown.
    CHECKS = "checks"

    @property
    def is_pending(self) -> bool:
        """Whether it lists only approvals that are still open."""
        return self in (Tab.WAITING, Tab.ESCALATED)

    @property
    def is_personal(self) -> bool:
        """Whether it lists what the reader can answer, whatever their role lets them read."""
        return self in (Tab.WAITING, Tab.CHECKS)


@dataclass(frozen=True, order=True)
class Cursor:
    """The last row of the page before. Unlike an offset, it costs the same at any depth."""

    at: datetime
    id: UUID

    @classmethod
    def read(cls, text: str) -> Self | None:
        stamp, _, id = text.partition("_")
        try:
            return cls(datetime.fromisoformat(stamp).replace(tzinfo=UTC), UUID(id))
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{clock.stamp(self.at)}_{self.id.hex}"


@dataclass(frozen=True)
class Place:
    tab: Tab = Tab.WAITING
    filters: Filters = field(default_factory=Filters)
    after: Cursor | None = None
    # The approval that the reviewer has just voted on, or checked.
    decided: UUID | None = None

    @classmethod
    def read(cls, query: QueryDict) -> Self:
        """A mangled link leads to the start of the inbox rather than to an error."""
        tab = next((tab for tab in Tab if tab == fold(query.get("tab"))), Tab.WAITING)
        return cls(
            tab,
            _offered_on(tab, Filters.read(query)),
            Cursor.read(query.get("after", "")),
            _read_id(query.get("decided", "")),
        )

    def on(self, tab: Tab) -> "Place":
        """The start of a tab, with the same filters."""
        return Place(tab, _offered_on(tab, self.filters))

    def after_voting_on(self, id: UUID) -> "Place":
        return replace(self if self.tab.is_pending else self.on(Tab.WAITING), decided=id)

    def after_checking(self, id: UUID) -> "Place":
        return replace(self if self.tab is Tab.CHECKS else self.on(Tab.CHECKS), decided=id)

    @property
    def start(self) -> "Place":
        return self.on(self.tab)

    @property
    def unfiltered(self) -> "Place":
        return Place(self.tab)

    @property
    def chips(self) -> list[tuple[str, "Place"]]:
        """Each filter in words, with the place that lacks it."""
        words = self.filters.words
        return [(words[name], Place(self.tab, self.filters.without(name))) for name in words]

    @property
    def query(self) -> str:
        given = {
            "tab": self.tab is not Tab.WAITING and self.tab,
            **self.filters.in_use,
            "after": self.after,
            "decided": self.decided and self.decided.hex,
        }
        encoded = urlencode({name: value for name, value in given.items() if value})
        return f"?{encoded}" if encoded else ""

    @property
    def onward(self) -> str:
        """The query for links, which leave the confirmation behind."""
        return replace(self, decided=None).query


def _offered_on(tab: Tab, filters: Filters) -> Filters:
    """A filter that a tab has no control for would hide rows with no way to see why."""
    if tab not in (Tab.ESCALATED, Tab.ALL):
        filters = replace(filters, claimed="")
    if tab.is_pending:
        return replace(filters, status="", of_decision={})
    if tab is not Tab.ALL and filters.status == Status.PENDING:
        return replace(filters, due="", status="")
    return replace(filters, due="")


def _read_id(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None
