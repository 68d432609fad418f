"""The words in which a diagnosis is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from itertools import islice

from django.utils.text import slugify

from approvals.models import Approval

# Of one cause. No query reads further, however much is stuck or waiting.
MOST = 1000


class Remedy(StrEnum):
    RETRY_DELIVERY = "retry_delivery"
    SEND_AGAIN = "send_again"
    HANDLE_DELIVERY = "handle_delivery"
    HANDLE_USE = "handle_use"
    ADD_REVIEWERS = "add_reviewers"
    EXTEND = "extend"
    CANCEL_APPROVAL = "cancel_approval"
    RETRY_STEP = "retry_step"
    RETRY_FAILED = "retry_failed"
    CANCEL_RUN = "cancel_run"
    UNDONE_BY_HAND = "undone_by_hand"
    HANDLE_RUN = "handle_run"
    RETRY_NOTICES = "retry_notices"
    CHECK_FILES = "check_files"


@dataclass(frozen=True)
class Finding:
    # What `id` names: approval, run, queue, service, rule, mailbox, channel, database, storage,
    # slack_account, slack_channel, or slack for a part of the app.
    kind: str
    id: str
    title: str
    detail: str
    since: datetime | None
    # Findings with one cause and one scope, such as a host or a policy, are mended together.
    scope: str = ""
    page: str | None = None
    # Its service's own name for it, which tells apart those that have one title.
    label: str = field(default="", kw_only=True)
    # The path of the step that a remedy would act on.
    step: str = ""
    # When an operator last retried it, if that left its age as it was.
    retried_at: datetime | None = None

    @property
    def key(self) -> str:
        return f"{self.id}/{self.step}" if self.step else self.id

    @property
    def sighting(self) -> str:
        """It tells one failure from the next, so that a second press does not retry that too."""
        latest = self.retried_at or self.since
        return f"{self.key}@{latest.timestamp()}" if latest else self.key


@dataclass(frozen=True)
class Cause:
    code: str
    # Also the heading of its entry in the runbook.
    heading: str
    advice: str
    search: Callable[[datetime], Iterable[Finding]]
    remedies: tuple[Remedy, ...] = ()
    # If not, it is only worth knowing, and `doctor` does not fail on it.
    is_stuck: bool = True
    # The same search among some approvals only, for what a run says of itself. They come with
    # their status, seating, times and attachments, so it takes no query unless one may be found.
    search_among: Callable[[datetime, list[Approval]], Iterable[Finding]] | None = None
    # What only `doctor` tries, on its own machine. No page or scrape should wait for it.
    search_here: Callable[[datetime], Iterable[Finding]] = lambda now: ()

    @property
    def anchor(self) -> str:
        return slugify(self.heading)

    def find(self, now: datetime) -> list[Finding]:
        return list(islice(self.search(now), MOST))

    def examine(self, now: datetime) -> list[Finding]:
        return [*self.search_here(now), *self.find(now)]
