"""What every kind of target must be able to do."""

from abc import abstractmethod
from datetime import timedelta
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from approvals import origins
from approvals.delivery.attempts import Attempt, Parcel
from approvals.documents import Document
from approvals.models import Service


def _read_url(text: str) -> str:
    origins.split(text.strip())
    return text.strip()


TargetUrl = Annotated[str, Field(max_length=2000), AfterValidator(_read_url)]


class CannotTell(Exception):
    """A probe got no answer that it understands."""


class Target(Document):
    # A larger draft, in bytes of JSON, is left out of the decision.
    largest_draft: ClassVar[int | None] = None
    can_be_probed: ClassVar[bool] = False

    @property
    @abstractmethod
    def origin(self) -> str:
        """Targets with the same origin are slow together, so they share a lane of the outbox."""

    @property
    def listens_for(self) -> timedelta | None:
        """How long after registration the run stops waiting, if it ever does."""
        return None

    @property
    def page(self) -> str | None:
        """The path of a page about the run that waits, if Waypost has one."""
        return None

    def warning_about_changes(self) -> str | None:
        """A sentence for the reviewer, if a request for changes is known to bring no new round."""
        return None

    @abstractmethod
    def authorize(self, service: Service) -> None:
        """Raise a `Problem` unless an operator has let this service send decisions here."""

    @abstractmethod
    def send(self, parcel: Parcel) -> Attempt:
        """Try once, in a thread that must not open a database connection of its own."""

    def probe(self) -> str | None:
        """How the run has ended, such as "failed", or None if it still waits."""
        raise CannotTell
