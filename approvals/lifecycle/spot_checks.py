"""Spot checks: a person's second look at a sample of what rules decided."""

from datetime import datetime, timedelta
from secrets import SystemRandom
from typing import Any
from uuid import UUID

from django.db import transaction
from pydantic import StrictBool

from approvals import audit, clock
from approvals.access import eligibility, visibility
from approvals.access.eligibility import Voter
from approvals.audit import Entry
from approvals.documents import Document
from approvals.lifecycle import pauses
from approvals.lifecycle.ballots import CommentText
from approvals.models import Approval, CheckStatus, EventType, Person, SpotCheck
from approvals.policy.rules import Rule
from approvals.problems import AlreadyChecked, CheckLapsed, NotSampled, Problem

LAPSES_AFTER = timedelta(days=7)


class Verdict(Document):
    agree: StrictBool
    """Whether the rule decided as you would have."""
    comment: CommentText = ""

    @property
    def status(self) -> CheckStatus:
        return CheckStatus.AGREED if self.agree else CheckStatus.DISAGREED


def draw(approval: Approval, rule: Rule, now: datetime) -> list[SpotCheck]:
    """One or none, to be stored with the decision. Nothing that a service sends bears on it."""
    if SystemRandom().random() >= rule.sampled_share:
        return []
    return [SpotCheck(approval=approval, lapses_at=now + LAPSES_AFTER)]


def check_of(approval: Approval) -> SpotCheck | None:
    """Costs no query if no rule decided it, or after `select_related("spot_check")`."""
    return getattr(approval, "spot_check", None) if approval.rule else None


def answer(person: Person, approval_id: UUID, body: Any) -> Approval:
    """Record a person's verdict. The decision stands. The same answer again changes nothing."""
    verdict = Verdict.parse(body)
    with transaction.atomic():
        # The approval is not locked: a batch of runs locks approvals while it holds a rule's lock.
        check = SpotCheck.objects.select_for_update().filter(pk=approval_id).first()
        approval, now = visibility.find(visibility.readable_by(person), approval_id), clock.now()
        approval.refuse_if_erased()
        if check is None:
            raise _not_sampled()
        approval.spot_check = check
        if not _repeats(person, verdict, check):
            _record(_checker(person, check, now), verdict, check, now)
    return approval


def why_not(person: Person, approval: Approval, now: datetime) -> Problem | None:
    """What `answer` would refuse with. For a person who can read the approval."""
    if (check := check_of(approval)) is None:
        return _not_sampled()
    try:
        _checker(person, check, now)
    except Problem as problem:
        return problem
    return None


def _not_sampled() -> NotSampled:
    return NotSampled("This approval was not drawn for a spot check.")


def _repeats(person: Person, verdict: Verdict, check: SpotCheck) -> bool:
    is_same = (check.status, check.comment) == (verdict.status, verdict.comment)
    return is_same and check.actor["id"] == person.username


def _checker(person: Person, check: SpotCheck, now: datetime) -> Voter:
    checker = eligibility.as_checker(person, check.approval, now)
    status = check.status_at(now)
    if status is CheckStatus.LAPSED:
        raise CheckLapsed(f"Nobody answered this spot check in {LAPSES_AFTER.days} days.")
    if status is not CheckStatus.WAITING:
        who = "You have" if check.actor["id"] == person.username else f"{check.actor['name']} has"
        raise AlreadyChecked(f"{who} already {status} with this decision. It is checked only once.")
    return checker


def _record(checker: Voter, verdict: Verdict, check: SpotCheck, now: datetime) -> None:
    approval, by = check.approval, checker.person.actor
    check.status, check.comment = verdict.status, verdict.comment
    check.actor, check.answered_at = by.as_json(), now
    check.save()
    said = {**verdict.model_dump(), "rule": approval.rule}
    if checker.on_behalf_of:
        said["on_behalf_of"] = checker.on_behalf_of.actor.as_json()
    audit.record(Entry(EventType.CHECKED, by, now, said, approval.id))
    if not verdict.agree:
        pauses.count_disagreement(approval, now)
