"""What the passing of time does to an approval: reminders and escalations, then the deadline."""

from datetime import datetime, timedelta

from approvals import clock
from approvals.forecasts import forecast, last_minutes_begin
from approvals.lifecycle import escalation
from approvals.lifecycle.ending import end
from approvals.models import Approval
from approvals.policy.definition import OnDeadline
from approvals.problems import AlreadyEnded
from approvals.uptime import failed_votes
from approvals.uptime.spans import History

_LOOK_AGAIN = timedelta(seconds=0.5)


def catch_up(approval: Approval, now: datetime) -> None:
    """One that silence would approve stays pending until every server has reported on its votes."""
    if not approval.is_pending:
        return
    if now < approval.deadline_at:
        escalation.chase(approval, now)
        return
    # Before the forecast reads the failed votes, because a server stores those before it reports.
    awaits_reports = _awaits_reports(approval, now)
    ending = forecast(approval, now)
    if ending.approves and awaits_reports:
        approval.due_at, approval.lease_token, approval.crashes = now + _LOOK_AGAIN, None, 0
        approval.save(update_fields=["due_at", "lease_token", "crashes"])
        return
    obstacle = ending.obstacle
    comment = f"Not approved automatically, because {obstacle.afterwards}." if obstacle else ""
    end(approval, ending.outcome, approval.policy_actor, now, comment=comment)


def refuse_late_vote(approval: Approval, now: datetime) -> None:
    """For an approval that `catch_up` has left pending."""
    if now >= approval.deadline_at:
        # This counts only if the vote arrived in time, and was then kept waiting.
        failed_votes.note([approval.id])
        raise passed(approval)


def passed(approval: Approval) -> AlreadyEnded:
    return AlreadyEnded(f"The deadline passed at {clock.stamp(approval.deadline_at)}.")


def _awaits_reports(approval: Approval, now: datetime) -> bool:
    if approval.policy.on_deadline is not OnDeadline.APPROVE:
        return False
    deadline, history = approval.deadline_at, History.since(last_minutes_begin(approval), now)
    return failed_votes.reported_until() < deadline or not history.is_complete(deadline)
