"""Moving from stage to stage as approvals are given and voided."""

from datetime import datetime

from approvals import audit
from approvals.audit import Entry
from approvals.lifecycle import escalation
from approvals.models import Approval, EventType, Reason
from approvals.notices.announcing import announce


def move_on(approval: Approval, stage: int, now: datetime) -> None:
    """Open a stage of a locked approval: the next one, or one whose approvals were voided."""
    again = str(stage) in approval.levels_opened
    reason = Reason.ASKED_AGAIN if stage == approval.stage else Reason.ASKED
    if stage != approval.stage:
        approval.end_claims()
    escalation.start_clocks(approval, stage, now)
    reviewers = approval.policy.stage(stage).reviewers
    # One that opens again has its asks, and an address in them may be someone else's by now.
    if not again:
        escalation.ask(approval, reviewers)
    said = {"stage": stage, "reviewers": [str(reviewer) for reviewer in reviewers], "again": again}
    audit.record(Entry(EventType.STAGE_OPENED, approval.policy_actor, now, said, approval.id))
    # One that opens again also has those whom it had escalated to.
    announce(approval, reason, now, to=None if again else reviewers)
    escalation.save_progress(approval)
