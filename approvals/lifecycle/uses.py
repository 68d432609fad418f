"""Acting once: a service redeems an approval before it acts, and says afterwards what it did."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from approvals import audit, clock
from approvals.audit import Entry
from approvals.delivery import outbox
from approvals.delivery.kinds import is_own
from approvals.documents import Document, Folded, NotBlank, Storable
from approvals.jsonvalues import same
from approvals.lifecycle.ballots import CommentText
from approvals.lifecycle.locks import acting_on
from approvals.models import (
    Approval,
    Delivery,
    DeliveryStatus,
    EventType,
    Result,
    Service,
    Status,
    Use,
)
from approvals.models.uses import LONGEST_BY, use_of
from approvals.problems import (
    AlreadyRedeemed,
    DraftMismatch,
    NoLongerValid,
    NotApproved,
    NotGranted,
    StillPending,
)


class Redemption(Document):
    by: Annotated[str, Field(max_length=LONGEST_BY), Storable, NotBlank]
    """A fresh random value for this attempt. Never save it, or derive it from the call."""
    data: Any = None
    """What you are about to act on. It must be the final draft's `data`."""


class Report(Document):
    result: Folded[Result] | None = None
    detail: CommentText = ""
    """Words for a person, such as the error."""
    executed: Any = None
    """What you acted on, to be compared with the final draft's `data`."""

    @property
    def is_empty(self) -> bool:
        return self.result is None and not self.detail and self.executed is None


def redeem(service: Service, approval_id: UUID, body: Any) -> Approval:
    """The first attempt may act. So may its own repeats, until it has reported."""
    asked = Redemption.parse(body)
    with _ended(service, approval_id, "redeem") as (approval, now):
        use = use_of(approval)
        if approval.status != Status.APPROVED:
            outcome = Status(approval.status).label.lower()
            raise NotApproved(f"This approval ended as {outcome}, so nothing may be done.")
        if use and (use.by != asked.by or use.reported_at):
            raise _already_redeemed(use)
        if not use and (until := approval.valid_until) and until < now:
            raise NoLongerValid(f"This approval could be redeemed until {clock.stamp(until)}.")
        if asked.data is not None and not _is_final(approval, asked.data):
            detail = "This is not what was approved. Act on the `draft` of the decision."
            raise DraftMismatch.at("/data", detail)
        if not use:
            use = Use(approval=approval, redeemed_at=now, by=asked.by)
            entry = Entry(EventType.REDEEMED, service.actor, now, {"by": asked.by}, approval.id)
            audit.record(entry, along_with=[use])
    return approval


def acknowledge(service: Service, approval_id: UUID, report: Report) -> tuple[Approval, list[str]]:
    """End any retries, and keep the report. It also gives warnings about what was not kept."""
    with _ended(service, approval_id, "acknowledge") as (approval, now):
        is_first = _end_delivery(approval, now)
        earlier, use = use_of(approval), _as_use(approval, report, now)
        is_kept = not report.is_empty and _is_news(use, earlier)
        if is_kept:
            _store(approval, use, earlier)
        if is_first or is_kept:
            said = _said(use) if is_kept else {}
            audit.record(Entry(EventType.ACKNOWLEDGED, service.actor, now, said, approval.id))
    if is_kept or report.is_empty or (earlier and _said(earlier) == _said(use)):
        return approval, []
    return approval, ["Another result was reported before this one, and it stands."]


@contextmanager
def _ended(service: Service, approval_id: UUID, verb: str) -> Iterator[tuple[Approval, datetime]]:
    with acting_on(approval_id, of=service) as (approval, now):
        if is_own(approval):
            raise NotGranted("This approval belongs to a run of Waypost's own, which acts on it.")
        if approval.is_pending:
            raise StillPending(f"This approval is still pending: there is no decision to {verb}.")
        yield approval, now


def _already_redeemed(use: Use) -> AlreadyRedeemed:
    when = use.redeemed_at or use.reported_at
    assert when is not None
    return AlreadyRedeemed(
        f"This approval was used at {clock.stamp(when)}. Acting again takes a new approval."
    )


def _is_final(approval: Approval, data: Any) -> bool:
    return same(data, (approval.current_draft or {}).get("data"))


def _as_use(approval: Approval, report: Report, now: datetime) -> Use:
    matches = None if report.executed is None else _is_final(approval, report.executed)
    has_acted = report.executed is not None or report.result is Result.DONE
    is_unapproved = matches is False or (has_acted and approval.status != Status.APPROVED)
    return Use(
        approval_id=approval.id,
        reported_at=now,
        result=report.result,
        detail=report.detail or None,
        matches=matches,
        executed=report.executed if matches is False else None,
        unapproved_at=now if is_unapproved else None,
    )


def _is_news(use: Use, earlier: Use | None) -> bool:
    """The first result stands. But no earlier report can hide an act that nobody approved."""
    if earlier is None or earlier.reported_at is None:
        return True
    if use.unapproved_at and not earlier.unapproved_at:
        return True
    return earlier.result is None and use.result is not None


def _store(approval: Approval, use: Use, earlier: Use | None) -> None:
    """What an earlier report said is kept, wherever this one does not replace it."""
    if earlier:
        use.redeemed_at, use.by = earlier.redeemed_at, earlier.by
        use.result, use.detail = use.result or earlier.result, use.detail or earlier.detail
        if earlier.unapproved_at or use.matches is None:
            use.matches, use.executed = earlier.matches, earlier.executed
        if earlier.unapproved_at:
            use.unapproved_at, use.handled_at = earlier.unapproved_at, earlier.handled_at
    use.approval = approval
    use.save(force_insert=earlier is None)


def _said(use: Use) -> dict[str, Any]:
    return {"result": use.result, "detail": use.detail, "matches": use.matches}


def _end_delivery(approval: Approval, now: datetime) -> bool:
    """False if it had been acknowledged already."""
    # A run that polls has had no delivery until now, when there is something to keep on one.
    skipped = {"status": DeliveryStatus.SKIPPED, "started_at": now}
    delivery, _ = Delivery.objects.select_for_update(no_key=True).get_or_create(
        approval=approval, defaults=skipped
    )
    if delivery.acknowledged_at:
        return False
    delivery.approval, delivery.acknowledged_at = approval, now
    delivery.save()
    # A quick run acknowledges before its own answer is back. That attempt will close the delivery.
    if delivery.status != DeliveryStatus.DELIVERED and not delivery.lease_token:
        outbox.close_as_acknowledged(delivery, now)
    return True
