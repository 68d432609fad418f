"""Chasing silent reviewers: reminding them, and widening who may vote."""

from collections.abc import Iterable
from datetime import datetime

from approvals import audit, clock
from approvals.access import eligibility, shortages
from approvals.audit import Entry
from approvals.models import Approval, Ask, EventType, Reason
from approvals.notices.announcing import announce
from approvals.policy.names import Reviewer
from approvals.policy.schedule import MOST_REMINDERS

# All that a pending approval's progress is made of.
_PROGRESS = [
    *("stage", "stages_applying", "stage_opened_at", "level", "levels_opened"),
    *("remind_at", "reminders", "assignee", "seating"),
    *("due_at", "lease_token", "crashes"),
]


def ask(approval: Approval, reviewers: Iterable[Reviewer]) -> None:
    # A later level may name a reviewer who has been asked already.
    Ask.objects.bulk_create(asks(approval, reviewers), ignore_conflicts=True)


def asks(approval: Approval, reviewers: Iterable[Reviewer]) -> list[Ask]:
    can_be_taken = approval.claim_for and not approval.rule
    return [
        Ask(
            approval=approval,
            reviewer=name,
            stage=approval.stage,
            level=approval.level,
            take_by=approval.deadline_at if can_be_taken else None,
            policy_name=approval.policy_name if can_be_taken else None,
        )
        for name in dict.fromkeys(map(str, reviewers))
    ]


def start_clocks(approval: Approval, stage: int, now: datetime) -> None:
    """Make this the open stage. One that opens again keeps the levels that it had reached."""
    opened = approval.levels_opened.setdefault(str(stage), [clock.stamp(now)])
    approval.stage, approval.stage_opened_at, approval.level = stage, now, len(opened) - 1
    approval.assignee = None
    _plan_reminder(approval, now)
    approval.due_at = _next_timer(approval)


def chase(approval: Approval, now: datetime) -> None:
    """Do whatever is due on a locked approval, short of its deadline."""
    due = [level for level in approval.levels[approval.level + 1 :] if level.at <= now]
    for level in due:
        approval.level = level.number
        approval.levels_opened[str(level.stage)].append(clock.stamp(level.at))
        # Whoever it was handed to has been silent too.
        approval.assignee = None
        ask(approval, level.reviewers)
        reviewers = [str(reviewer) for reviewer in level.reviewers]
        _record(approval, EventType.ESCALATED, now, level=level.number, reviewers=reviewers)
        announce(approval, Reason.ESCALATED, now, to=level.reviewers)
    reminds = approval.remind_at is not None and approval.remind_at <= now
    if reminds:
        approval.reminders += 1
        end_idle_hand_over(approval, now)
        _record(approval, EventType.REMINDED, now)
        announce(approval, Reason.REMINDED, now)
        # From now, so that an outage is followed by one reminder and not by all that it missed.
        _plan_reminder(approval, now)
    if due or reminds:
        save_progress(approval)


def end_idle_hand_over(approval: Approval, now: datetime) -> None:
    """It is over once its assignee has no vote left to cast."""
    if approval.assignee_id is None:
        return
    if approval.assignee_id not in {each.person.pk for each in eligibility.voters(approval, now)}:
        approval.assignee = None


def save_progress(approval: Approval) -> None:
    """Every change to a pending approval's stage, votes, asks or deadline ends with this."""
    approval.seating = shortages.seating_of(approval)
    approval.due_at, approval.lease_token, approval.crashes = _next_timer(approval), None, 0
    approval.save(update_fields=_PROGRESS)
    if approval.claim_for:
        moved = approval.asks.filter(stage=approval.stage).exclude(take_by=approval.deadline_at)
        moved.update(take_by=approval.deadline_at)


def _plan_reminder(approval: Approval, now: datetime) -> None:
    every = approval.policy.remind_every if approval.reminders < MOST_REMINDERS else None
    approval.remind_at = approval.policy.after(now, every) if every else None


def _next_timer(approval: Approval) -> datetime:
    escalations = [level.at for level in approval.levels[approval.level + 1 :]]
    return min(approval.deadline_at, approval.remind_at or approval.deadline_at, *escalations)


def _record(approval: Approval, type: EventType, now: datetime, **data: object) -> None:
    said = {"stage": approval.stage, **data}
    audit.record(Entry(type, approval.policy_actor, now, said, approval.id))
