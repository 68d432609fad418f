"""Spot checks: a person's second look at a sample of what rules decided."""

from datetime import datetime, timedelta
from secrets import SystemRandom

from approvals.models import Approval, SpotCheck
from approvals.policy.rules import Rule

LAPSES_AFTER = timedelta(days=7)


def draw(approval: Approval, rule: Rule, now: datetime) -> list[SpotCheck]:
    """One or none, to be stored with the decision. Nothing that a service sends bears on it."""
    if SystemRandom().random() >= rule.sampled_share:
        return []
    return [SpotCheck(approval=approval, lapses_at=now + LAPSES_AFTER)]
