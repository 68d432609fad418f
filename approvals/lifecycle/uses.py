"""Acting once: a service redeems an approval before it acts, and says afterwards what it did."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.db import transaction
from django.db.models import Model
from pydantic import Field

from approvals import audit, clock, sql
from approvals.access.eligibility import confirm_access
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
    Person,
    Result,
    Service,
    Status,
    Use,
)
from approvals.models.uses import LONGEST_BY, is_unapproved, note_use, use_of
from approvals.problems import (
    AlreadyRedeemed,
    DraftMismatch,
    Invalid,
    NoLongerValid,
    NotApproved,
    NotGranted,
    StillPending,
)

_Writes = list[Model | sql.Change]
# Not joined to the lock's statement, which could not see what the lock's last holder added.
_SO_FAR = sql.Select(
    [sql.Instance(Use), sql.Instance(Delivery)],
    """
    FROM approvals_approval
    LEFT JOIN approvals_use ON approvals_use.approval_id = approvals_approval.id
    LEFT JOIN approvals_delivery ON approvals_delivery.approval_id = approvals_approval.id
    WHERE approvals_approval.id = $1
    """,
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
    with _ended(service, approval_id, "redeem") as (approval, use, _, now):
        approval.refuse_if_erased()
        if approval.status != Status.APPROVED:
            outcome = Status(approval.status).label.lower()
            raise NotApproved(f"This approval ended as {outcome}, so nothing may be done.")
        if use and (use.by != asked.by or use.result):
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
    with _ended(service, approval_id, "acknowledge") as (approval, earlier, delivery, now):
        report, unkept = _without_content(report) if approval.erased_at else (report, [])
        use = _as_use(approval, report, now)
        writes = [] if report.is_empty else _keep(approval, use, earlier)
        said = _said(use_of(approval)) if writes else {}
        if is_first := not (delivery and delivery.acknowledged_at):
            writes += _end_retries(approval, delivery, now)
        if is_first or said:
            entry = Entry(EventType.ACKNOWLEDGED, service.actor, now, said, approval.id)
            audit.record(entry, along_with=writes)
    kept = _said(use_of(approval))
    return approval, unkept + [
        f"Ignored /{'executed' if name == 'matches' else name}: An earlier report stands."
        for name, value in _said(use).items()
        if value is not None and value != kept[name]
    ]


@transaction.atomic
def mark_handled(operator: Person, approval_id: UUID, reason: str) -> None:
    """For an act that nobody approved. What the service reported stays as it is."""
    now = clock.now()
    unhandled = Use.objects.filter(pk=approval_id, unapproved_at__isnull=False, handled_at=None)
    if not unhandled.update(handled_at=now):
        raise Invalid("It has been marked as handled, or nothing unapproved was reported.")
    confirm_access(operator)
    said = {"comment": reason}
    audit.record(Entry(EventType.USE_HANDLED, operator.actor, now, said, approval_id))


@contextmanager
def _ended(
    service: Service, approval_id: UUID, verb: str
) -> Iterator[tuple[Approval, Use | None, Delivery | None, datetime]]:
    with acting_on(approval_id, of=service) as (approval, now):
        if is_own(approval):
            raise NotGranted("This approval belongs to a run of Waypost's own, which acts on it.")
        if approval.is_pending:
            raise StillPending(f"This approval is still pending: there is no decision to {verb}.")
        [(use, delivery)] = _SO_FAR.rows(approval_id)
        note_use(approval, use)
        yield approval, use, delivery, now


def _already_redeemed(use: Use) -> AlreadyRedeemed:
    when = use.redeemed_at or use.reported_at
    assert when is not None
    return AlreadyRedeemed(
        f"This approval was used at {clock.stamp(when)}. Acting again takes a new approval."
    )


def _is_final(approval: Approval, data: Any) -> bool:
    return same(data, (approval.current_draft or {}).get("data"))


def _without_content(report: Report) -> tuple[Report, list[str]]:
    given = {"detail": bool(report.detail), "executed": report.executed is not None}
    return Report(result=report.result), [
        f"Ignored /{name}: This approval was erased, so no content is kept for it."
        for name, is_given in given.items()
        if is_given
    ]


def _as_use(approval: Approval, report: Report, now: datetime) -> Use:
    matches = None if report.executed is None else _is_final(approval, report.executed)
    return Use(
        approval_id=approval.id,
        reported_at=now,
        result=report.result,
        detail=report.detail or None,
        matches=matches,
        executed=report.executed if matches is False else None,
        unapproved_at=now if is_unapproved(approval.status, report.result, matches) else None,
    )


def _keep(approval: Approval, use: Use, earlier: Use | None) -> _Writes:
    """What was reported first stands. But it cannot hide an act that nobody approved."""
    if earlier is None:
        note_use(approval, use)
        return [use]
    is_worse = use.unapproved_at and not earlier.unapproved_at
    news = {
        name: value
        for name in ("result", "detail", "matches", "executed", "reported_at", "unapproved_at")
        if (value := getattr(use, name)) is not None
        and (is_worse or getattr(earlier, name) is None)
    }
    if "result" in news:
        news["reported_at"] = use.reported_at
    for name, value in news.items():
        setattr(earlier, name, value)
    return [sql.Change(Use, {"pk": earlier.pk}, news)] if news else []


def _said(use: Use | None) -> dict[str, Any]:
    return {"result": use.result, "detail": use.detail, "matches": use.matches} if use else {}


def _end_retries(approval: Approval, delivery: Delivery | None, now: datetime) -> _Writes:
    if delivery is None:
        # A run that polls has had no delivery until now, when there is something to keep on one.
        skipped = DeliveryStatus.SKIPPED
        return [Delivery(approval=approval, status=skipped, started_at=now, acknowledged_at=now)]
    delivery = Delivery.objects.select_for_update(no_key=True).get(pk=delivery.pk)
    delivery.approval, delivery.acknowledged_at = approval, now
    delivery.save()
    # A quick run acknowledges before its own answer is back. That attempt will close the delivery.
    if delivery.status != DeliveryStatus.DELIVERED and not delivery.lease_token:
        outbox.close_as_acknowledged(delivery, now)
    return []
