"""What mail, chat and Slack share: one message for all that waits, paced, and retried."""

import logging
from abc import abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar, TypeVar

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from approvals import clock, forecasts
from approvals.models import Notice, NoticeStatus, Reason, Recipient, Vote
from approvals.models.notices import Failing
from approvals.snapshots import snapshot
from approvals.work import backoff, leases
from approvals.work.queues import Queue

logger = logging.getLogger(__name__)

# A recipient can be sent this many messages in quick succession, and regains one in each interval.
ALLOWANCE = 5
INTERVAL = timedelta(minutes=1)
MOST_IN_A_MESSAGE = 2000
FIRST_RETRY = timedelta(seconds=2)
LONGEST_RETRY = timedelta(minutes=10)
GIVE_UP_AFTER = timedelta(days=1)
CRASH_BUDGET = 10

HAS_A_NOTICE = "EXISTS (SELECT 1 FROM approvals_notice WHERE status = 'waiting' AND {})"
HEALTHY = {"failures": 0, "failing_since": None, "last_error": None}
_RELEASED = {"lease_token": None, "crashes": 0}
# Neither draft nor context: a notice holds none of them.
_APPROVAL_FIELDS = [
    *("title", "service__name", "requested_by", "decided_at"),
    *("assignee__name", "assignee__username", *forecasts.FIELDS),
]
# Each of these kinds gets a message of its own, ahead of the approvals. People forward a mail about
# approvals, so it must never hold a password link.
_SENT_APART = (Reason.PASSWORD_LINK, Reason.STAND_IN, Reason.RULE_PAUSED)

R = TypeVar("R", bound=Recipient)


@dataclass(frozen=True)
class Failure:
    # In words for an operator.
    error: str
    # No later try would fare better.
    is_final: bool = False
    # The least that the other side has asked us to wait.
    wait: timedelta = timedelta()


class Sender(Queue[R, Failure | None]):
    # The field by which a notice names this kind of recipient.
    addressed_by: ClassVar[str]
    slack_seconds = 2

    @abstractmethod
    def recipients(self) -> QuerySet[R]: ...

    @abstractmethod
    def still_current(self, recipient: R, notices: list[Notice], now: datetime) -> list[Notice]: ...

    @abstractmethod
    def send(self, recipient: R, notices: list[Notice]) -> Failure | None: ...

    def rows(self) -> QuerySet[R]:
        """Those with a notice that waits, found without reading every such notice."""
        theirs = Notice.objects.filter(**{self.addressed_by: OuterRef("pk")})
        return self.recipients().filter(Exists(theirs.filter(status=NoticeStatus.WAITING)))

    def paced_rows(self) -> QuerySet[R]:
        return self.recipients()

    @snapshot()
    def load(self, row: R) -> None:
        notices, now = _one_message(read(self._waiting_for(row))), clock.now()
        row.current = self.still_current(row, notices, now)
        add_forecasts([each for each in row.current if each.approval_id], now)
        row.outdated = list(set(notices) - set(row.current))

    def perform(self, row: R) -> Failure | None:
        try:
            return self.send(row, row.current) if row.current else None
        except Exception as error:
            logger.exception("Writing to recipient %s of the %s queue failed.", row.pk, self.name)
            return Failure(f"Waypost failed while sending, with {type(error).__name__}.")

    def outcome_of_fault(self, row: R, error: BaseException) -> Failure:
        why = f"It may have been sent, but recording that failed with {type(error).__name__}."
        return Failure(why, is_final=True)

    def settle(self, row: R, outcome: Failure | None) -> None:
        now = clock.now()
        if outcome:
            changes = after_failure(row, outcome, now)
        elif row.current:
            changes = _after_sending(row, now)
        else:
            changes = _paced(row.rested_at, now)
        if not leases.held(row).update(**changes, **_RELEASED):
            return
        _close(row.outdated, NoticeStatus.OUTDATED, now)
        if outcome is None:
            _close(row.current, NoticeStatus.SENT, now)
            return
        oldest_kept = now - GIVE_UP_AFTER
        lost = [each for each in row.current if outcome.is_final or each.queued_at <= oldest_kept]
        _close(lost, NoticeStatus.FAILED, now, outcome.error)
        if outcome.error != row.last_error:
            logger.warning("Notices to %s are failing. %s", row, outcome.error)

    def set_aside(self, row: R, now: datetime) -> bool:
        if row.crashes <= CRASH_BUDGET:
            return False
        error = f"Its worker died or failed {row.crashes} times in a row while sending it."
        leases.held(row).update(**after_failure(row, Failure(error), now), **_RELEASED)
        self._waiting_for(row).update(status=NoticeStatus.FAILED, settled_at=now, error=error)
        return True

    def _waiting_for(self, row: R) -> QuerySet[Notice]:
        return Notice.objects.filter(status=NoticeStatus.WAITING, **{self.addressed_by: row})


def read(notices: QuerySet[Notice]) -> list[Notice]:
    """As many as one message takes, with what it says of their approvals."""
    own = [field.name for field in Notice._meta.fields]
    reasons = Vote.objects.filter(approval=OuterRef("approval"), reason__isnull=False)
    light = (
        notices.select_related("approval__service", "approval__assignee")
        .select_related("on_behalf_of", "delegation__person", "rule_state")
        .only(*own, *(f"approval__{field}" for field in _APPROVAL_FIELDS))
        .annotate(rejected_for=Subquery(reasons.values("reason")[:1]))  # type: ignore[no-redef]
    )
    return list(light.order_by("id")[:MOST_IN_A_MESSAGE])


def _one_message(waiting: list[Notice]) -> list[Notice]:
    for reason in _SENT_APART:
        if some := [each for each in waiting if each.reason == reason]:
            return some
    return waiting


def add_forecasts(notices: list[Notice], now: datetime) -> None:
    found = forecasts.forecasts({each.about for each in notices}, now)
    for notice in notices:
        if forecast := found.get(notice.about.pk):
            notice.if_nobody_acts = forecast.phrase


def _after_sending(recipient: Recipient, now: datetime) -> dict[str, Any]:
    # Anyone can ask for a password link, and must not use up the turns of the approvals that way.
    is_free = recipient.current[0].reason == Reason.PASSWORD_LINK
    rested_at = recipient.rested_at if is_free else max(recipient.rested_at, now) + INTERVAL
    return {**HEALTHY, "last_sent_at": now, **_paced(rested_at, now)}


def _paced(rested_at: datetime, now: datetime) -> dict[str, Any]:
    # Only a clock that was ahead can have put it past the whole allowance.
    rested_at = min(rested_at, now + ALLOWANCE * INTERVAL)
    return {"rested_at": rested_at, "due_at": max(now, rested_at - (ALLOWANCE - 1) * INTERVAL)}


def after_failure(row: Failing, failure: Failure, now: datetime) -> dict[str, Any]:
    failures = row.failures + 1
    # Under a rate limit, longer pauses would only leave turns unused.
    longest = INTERVAL if failure.wait else LONGEST_RETRY
    pause = backoff.delay(failures, first=FIRST_RETRY, longest=longest)
    return {
        "failures": failures,
        "failing_since": row.failing_since or now,
        "last_error": failure.error,
        "due_at": now + max(pause, failure.wait),
    }


def _close(
    notices: list[Notice], status: NoticeStatus, now: datetime, error: str | None = None
) -> None:
    closing = Notice.objects.filter(pk__in=[notice.pk for notice in notices])
    closing.filter(status=NoticeStatus.WAITING).update(status=status, settled_at=now, error=error)
