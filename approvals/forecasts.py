"""What its deadline does to a pending approval, if nobody acts before then.

The deadline itself asks here, and so does every page and message that predicts it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil
from uuid import UUID

from django.db.models import prefetch_related_objects

from approvals.access.addresses import former_holders
from approvals.access.members import active_people
from approvals.models import Approval, Attachment, Status
from approvals.policy.definition import OnDeadline
from approvals.policy.names import Reviewer
from approvals.policy.voters import Electorate
from approvals.uptime import failed_votes
from approvals.uptime.spans import History
from approvals.work import heartbeats

TIMERS = "timers"
# The columns that a forecast reads, for a caller that loads only some.
FIELDS = (
    *("status", "rules", "requester", "created_at", "deadline_at"),
    *("stage", "stages_applying", "stage_opened_at", "level", "attachments"),
)

_OUTCOMES = {
    OnDeadline.REJECT: Status.EXPIRED,
    OnDeadline.CANCEL: Status.CANCELLED,
    OnDeadline.APPROVE: Status.APPROVED,
}
_PHRASES = {
    Status.EXPIRED: "expires",
    Status.CANCELLED: "is cancelled",
    Status.APPROVED: "is approved automatically",
}
# Silence approves only if votes could be taken for all but this much of the time just before.
_LAST_MINUTES = timedelta(minutes=5)
_MOST_DOWNTIME = timedelta(seconds=15)


@dataclass(frozen=True)
class Obstacle:
    """Why silence is not consent, in words that follow "because"."""

    beforehand: str
    afterwards: str
    # The votes of earlier stages would remove it.
    yields_to_votes: bool = False


@dataclass(frozen=True)
class Forecast:
    outcome: Status
    # Only where the policy would approve, and the outcome is to expire instead.
    obstacle: Obstacle | None = None

    @property
    def approves(self) -> bool:
        return self.outcome is Status.APPROVED

    @property
    def may_approve_later(self) -> bool:
        return bool(self.obstacle and self.obstacle.yields_to_votes)

    @property
    def phrase(self) -> str:
        """It follows "If nobody acts, it"."""
        return _PHRASES[self.outcome]

    @property
    def explanation(self) -> str:
        """A sentence, or nothing if the policy's own rule holds."""
        if not self.obstacle:
            return ""
        return f"Its policy would approve it at the deadline, but {self.obstacle.beforehand}."


def forecast(approval: Approval, now: datetime) -> Forecast:
    """For a pending approval."""
    return forecasts([approval], now)[approval.pk]


def forecasts(approvals: Iterable[Approval], now: datetime) -> dict[UUID, Forecast]:
    """By id, for those that are pending. Call it under their locks, or in their snapshot.

    It takes at most seven queries for any number, and none unless a policy approves by silence.
    """
    pending = [each for each in approvals if each.is_pending]
    found = {each.pk: Forecast(_OUTCOMES[each.policy.on_deadline]) for each in pending}
    if silent := [each for each in pending if found[each.pk].approves]:
        facts = _Facts(silent, now)
        for approval in silent:
            if obstacle := facts.what_keeps_reviewers_away(approval):
                found[approval.pk] = Forecast(Status.EXPIRED, obstacle)
    return found


def last_minutes_begin(approval: Approval) -> datetime:
    """From then until its deadline, the servers must be able to take votes."""
    return max(approval.deadline_at - _LAST_MINUTES, approval.created_at)


class _Facts:
    """What bears on the silence around some approvals, fetched for all of them at once."""

    def __init__(self, approvals: Sequence[Approval], now: datetime) -> None:
        self._now = now
        prefetch_related_objects([each for each in approvals if not each.knows_its_votes], "votes")
        self._failed = failed_votes.among(approvals)
        passed = {each.deadline_at for each in approvals if each.deadline_at <= now}
        self._unattended = heartbeats.down_at(TIMERS, passed, now) if passed else set()
        start = min(map(last_minutes_begin, approvals))
        self._history = History.since(start, now) if start < now else History([], now)
        self._lack_a_file = _lacking_a_file(approvals)
        former = former_holders(approvals)
        self._asked = {
            each.pk: [former.get((each.pk, name), name) for name in _asked_by_its_policy(each, now)]
            for each in approvals
        }
        requesters = {Reviewer("user", each.requester or "") for each in approvals}
        self._people = active_people(requesters.union(*self._asked.values()))

    def what_keeps_reviewers_away(self, approval: Approval) -> Obstacle | None:
        """Silence is consent only if somebody could have objected."""
        deadline = approval.deadline_at
        if approval.pk in self._failed:
            return _past("somebody sent a vote that Waypost failed to record")
        # Without workers, nobody was told of the approval or of its escalations either.
        if self._now - deadline > heartbeats.OUTAGE or deadline in self._unattended:
            return _past("Waypost was down at the deadline")
        downtime = self._history.downtime(last_minutes_begin(approval), deadline)
        if downtime > _MOST_DOWNTIME:
            return _past(
                f"Waypost was down or could not take votes for {ceil(downtime.total_seconds())} "
                "seconds near the deadline"
            )
        if approval.pk in self._lack_a_file:
            return Obstacle(
                "one of its attachments cannot be opened",
                "one of its attachments could not be opened",
            )
        if later := approval.stages_ahead:
            return Obstacle(
                f"only once it has reached stage {later[-1]}",
                f"it had not reached stage {later[0]}",
                yields_to_votes=True,
            )
        electorate = Electorate(self._people, approval.requester, approval.used_up)
        if not electorate.with_a_vote(self._asked[approval.pk]):
            return Obstacle(
                "nobody whom the policy itself asks can still vote",
                "nobody whom its policy had asked could still vote",
            )
        return None


def _lacking_a_file(approvals: Sequence[Approval]) -> set[UUID]:
    """By the last look at each file, because storage is never asked under a lock."""
    if not (ids := [each.pk for each in approvals if each.attachments]):
        return set()
    links = Attachment.objects.filter(approval__in=ids)
    troubled = links.exclude(file__missing_since=None, file__failing_since=None)
    return set(troubled.values_list("approval", flat=True))


def _past(words: str) -> Obstacle:
    return Obstacle(words, words)


def _asked_by_its_policy(approval: Approval, now: datetime) -> list[Reviewer]:
    """Not those whom an operator added, or adding someone at the last moment would approve it."""
    # Once the deadline has passed, a level that the timers missed never opens.
    last = approval.level
    if now < approval.deadline_at:
        last = max(last, len(approval.levels) - 1)
    stage = approval.policy.stage(approval.stage)
    return [*stage.reviewers, *(each for level in stage.escalation[:last] for each in level.to)]
