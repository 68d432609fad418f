"""Pausing a rule that spot checks disagree with, and resuming it. A paused rule asks people."""

from datetime import datetime

from django.db import transaction

from approvals import audit, clock
from approvals.access import eligibility
from approvals.audit import Entry
from approvals.lifecycle.budgets import lock_rule
from approvals.models import Approval, EventType, NamedPolicy, Person, Role, RuleState
from approvals.models.events import SYSTEM
from approvals.notices.announcing import announce_pause
from approvals.policy.definition import Policy
from approvals.problems import NotEligible


def count_disagreement(approval: Approval, now: datetime) -> None:
    """In the transaction that records it. The limit is the policy's of today, not the copy's."""
    assert approval.policy_name is not None
    assert approval.rule is not None
    state = lock_rule(approval.policy_name, approval.rule)
    state.disagreements += 1
    stored = NamedPolicy.objects.filter(name=state.policy_name).first()
    if stored and not state.paused_at:
        policy = Policy.stored(stored.rules)
        rule = policy.rule(state.rule)
        if rule and rule.pause_after and state.disagreements >= rule.pause_after:
            state.paused_at = now
            audit.record(Entry(EventType.RULE_PAUSED, SYSTEM, now, _said(state)))
            announce_pause(state, policy, now)
    state.save()


@transaction.atomic
def resume(admin: Person, seen: RuleState) -> bool:
    """Let it decide again, and count from zero. False unless the pause that was `seen` goes on."""
    if admin.role != Role.ADMIN:
        raise NotEligible("Only an admin can resume a rule.")
    state = lock_rule(seen.policy_name, seen.rule)
    eligibility.confirm_access(admin)
    if state.paused_at is None or state.paused_at != seen.paused_at:
        return False
    audit.record(Entry(EventType.RULE_RESUMED, admin.actor, clock.now(), _said(state)))
    state.paused_at, state.disagreements = None, 0
    state.save()
    return True


def _said(state: RuleState) -> dict[str, str | int]:
    return {"policy": state.policy_name, "rule": state.rule, "disagreements": state.disagreements}
