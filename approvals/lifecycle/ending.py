"""The one place where an approval ends. Its decision, event and delivery commit together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Model

from approvals import audit, clock, jsontext, sql
from approvals.audit import Entry
from approvals.delivery import outbox, probing, reports
from approvals.delivery.kinds import target_of
from approvals.lifecycle import decision, watching
from approvals.models import (
    Actor,
    Approval,
    Delivery,
    DeliveryStatus,
    EventType,
    Reason,
    Status,
)
from approvals.models.uses import note_use
from approvals.notices.announcing import announce
from approvals.problems import AlreadyEnded
from approvals.work.models import RETIRED


@dataclass(frozen=True)
class Cause:
    """What ends an approval and is not yet stored: a vote, or a registration that meets a rule."""

    entry: Entry
    rows: Sequence[Model]
    # More for the event of the decision.
    said: Mapping[str, Any] = field(default_factory=dict)


def end(
    approval: Approval,
    outcome: Status,
    by: Actor,
    now: datetime,
    *,
    comment: str = "",
    deliver: bool = True,
    cause: Cause | None = None,
) -> None:
    """End an approval that the caller has locked, or store a new one that a rule has decided.

    A new one needs a transaction only if it has a target.
    """
    target = target_of(approval)
    largest_draft = target.largest_draft if target else None
    body = decision.compose(
        approval, outcome, by, now, comment=comment, largest_draft=largest_draft
    )
    ended = {"status": outcome, "decided_at": now, "decision_text": jsontext.dumps(body), **RETIRED}
    for name, value in ended.items():
        setattr(approval, name, value)
    note_use(approval, None)

    said = {"outcome": outcome, "decision_id": body["decision_id"], "comment": comment}
    entries, rows = list[Entry](), list[Model]()
    if cause:
        entries, rows, said = [cause.entry], [*cause.rows], {**said, **cause.said}
    entries.append(Entry(EventType.DECIDED, by, now, said, approval.id))
    if target:
        skipped = DeliveryStatus.SKIPPED
        delivery = Delivery(approval=approval, status=skipped, origin=target.origin, started_at=now)
        if deliver:
            outbox.enqueue(delivery, by, now)
        rows.append(delivery)
    if approval._state.adding:
        # Nobody has been told of it, and nobody can be waiting for it.
        audit.record(*entries, along_with=[sql.Unique(approval), *rows])
        reports.registered(approval)
        reports.decided(approval, by.id, now)
        return
    # The lock already ensures this. The condition holds even for a caller that forgot to take it.
    unended = {"pk": approval.pk, "decided_at": None}
    with transaction.atomic(savepoint=False):
        if not audit.record(*entries, along_with=[*rows, sql.Change(Approval, unended, ended)]):
            raise AlreadyEnded("This approval has already ended.")
    approval.end_claims()
    probing.end(approval)
    reports.decided(approval, by.id, now)
    announce(approval, Reason.ENDED, now, by=by, comment=comment)
    watching.endings.announce(approval.id)


def already_ended(approval: Approval) -> AlreadyEnded:
    """The refusal for whoever comes too late, which tells them who came first."""
    by = approval.decision["decided_by"]
    outcome = Status(approval.status).label.lower()
    if approval.rule:
        detail = f"The rule {approval.rule!r} {outcome} this approval when it was registered."
        return AlreadyEnded(detail)
    if by["type"] == "policy":
        when = clock.stamp(approval.deadline_at)
        return AlreadyEnded(f"The deadline passed at {when}, and the approval ended as {outcome}.")
    if approval.status == Status.CHANGES_REQUESTED:
        outcome = "sent back for changes"
    when = approval.decision["decided_at"]
    who = by["id"] if by["name"] == by["id"] else f"{by['name']} ({by['id']})"
    return AlreadyEnded(f"This approval was already {outcome} by {who} at {when}.")
