"""An operator giving reviewers more time."""

from datetime import datetime
from uuid import UUID

from approvals import audit, clock
from approvals.audit import Entry
from approvals.delivery.kinds import target_of
from approvals.lifecycle import escalation
from approvals.lifecycle.ending import already_ended
from approvals.lifecycle.locks import acting_as
from approvals.models import Approval, EventType, Person
from approvals.notices.announcing import announce_change
from approvals.policy.durations import LONGEST
from approvals.policy.schedule import leaving_time_to_deliver
from approvals.problems import Invalid


def latest_deadline(approval: Approval) -> datetime:
    """A decision that comes after the run has stopped listening is accepted and never read."""
    target = target_of(approval)
    listens_for = target.listens_for if target else None
    return approval.created_at + (leaving_time_to_deliver(listens_for) if listens_for else LONGEST)


def obstacle_to_extension(approval: Approval) -> str | None:
    if latest_deadline(approval) <= approval.deadline_at:
        return "Its run waits no longer than the present deadline."
    return None


def extend(operator: Person, approval_id: UUID, until: datetime, reason: str) -> None:
    """Move the deadline to `until`, or as near to it as the run's own wait allows."""
    with acting_as(operator, approval_id) as (approval, now):
        if not approval.is_pending:
            raise already_ended(approval)
        before, latest = approval.deadline_at, latest_deadline(approval)
        if until == before:
            raise Invalid("That is already its deadline.")
        if until < before:
            raise Invalid("Its deadline is already later than that. The time counts from now.")
        if obstacle := obstacle_to_extension(approval):
            raise Invalid(obstacle)
        approval.deadline_at = min(until, latest)
        approval.save(update_fields=["deadline_at"])
        # Levels that the old deadline cut off may now open.
        escalation.save_progress(approval)
        said = {"from": clock.stamp(before), "to": clock.stamp(approval.deadline_at)}
        said["comment"] = reason
        audit.record(Entry(EventType.EXTENDED, operator.actor, now, said, approval.id))
        announce_change(approval, now)
