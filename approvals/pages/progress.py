"""Who decides: each stage with its votes and its timetable, and what happens next."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from approvals.access import eligibility
from approvals.access.eligibility import Voter
from approvals.forecasts import Forecast, forecast
from approvals.models import Action, Approval, Event, EventType, Vote
from approvals.pages.standing import Standing
from approvals.pages.tags import in_words
from approvals.policy.summary import spell_condition
from approvals.policy.timetable import Slot

MOST_VOTERS_NAMED = 6

State = Literal["agreed", "open", "later", "skipped", "stopped", "unreached"]


@dataclass(frozen=True)
class Call:
    """Reviewers who were asked, or will be. Until their stage opens, there is no time to give."""

    who: str
    when: str
    at: datetime | None = None
    has_happened: bool = False


@dataclass(frozen=True)
class StageProgress:
    number: int
    state: State
    quorum: int
    agreed: int
    condition: str
    calls: list[Call]
    votes: list[Vote]


@dataclass(frozen=True)
class Progress:
    stages: list[StageProgress]
    # Empty once nobody can vote.
    voters: list[Voter]
    # Too few can vote to complete the stage, and no escalation is to come.
    is_short: bool
    # What the deadline will do, while it is open.
    forecast: Forecast | None
    next_reminder: datetime | None
    # What the reader's approval would do, or else the rule.
    prospect: str

    @property
    def named_voters(self) -> list[Voter]:
        return self.voters[:MOST_VOTERS_NAMED]

    @property
    def unnamed_voters(self) -> int:
        return len(self.voters[MOST_VOTERS_NAMED:])


def progress(standing: Standing, now: datetime) -> Progress:
    approval, timetable = standing.approval, standing.approval.timetable
    stages = [
        _stage(standing, number, [slot for slot in timetable if slot.stage == number])
        for number in range(1, len(approval.policy.stages) + 1)
    ]
    if not standing.is_open:
        return Progress(stages, [], False, None, None, "")
    voters, needed = eligibility.voters(approval, now), approval.still_needed
    more_will_be_asked = len(approval.levels) > approval.level + 1
    # A stand-in and the person who is away have one vote between them.
    votes_left = len({voter.on_behalf_of or voter.person for voter in voters})
    reminder = approval.remind_at
    return Progress(
        stages,
        voters,
        is_short=votes_left < needed[approval.stage] and not more_will_be_asked,
        forecast=forecast(approval, now),
        next_reminder=reminder if reminder and reminder < approval.deadline_at else None,
        prospect=_prospect(approval, may_vote=standing.voter is not None),
    )


def _stage(standing: Standing, number: int, slots: list[Slot]) -> StageProgress:
    approval, rules = standing.approval, standing.approval.policy.stage(number)
    votes = [vote for vote in approval.cast_votes if vote.stage == number]
    agreed = sum(vote.action == Action.APPROVE and not vote.voided_at for vote in votes)
    state = _state(standing, number, slots)
    calls = [_past(slot) for slot in slots if slot.has_opened]
    calls += [_added(event) for event in standing.events if _adds_to(event, number)]
    if state in ("open", "later"):
        calls += [_planned(approval, slot) for slot in slots if not slot.has_opened]
    condition = spell_condition(rules.when).removeprefix("/data/") if rules.when else ""
    calls = calls or [Call(in_words(rules.reviewers), "Not asked")]
    return StageProgress(number, state, rules.quorum, agreed, condition, calls, votes)


def _state(standing: Standing, number: int, slots: list[Slot]) -> State:
    approval = standing.approval
    if number not in approval.stages_applying:
        return "skipped"
    if number not in approval.still_needed:
        return "agreed"
    if standing.is_open:
        return "open" if number == approval.stage else "later"
    return "stopped" if any(slot.has_opened for slot in slots) else "unreached"


def _past(slot: Slot) -> Call:
    return Call(in_words(slot.reviewers), "Added" if slot.level else "Asked", slot.at, True)


def _planned(approval: Approval, slot: Slot) -> Call:
    if slot.at:
        return Call(in_words(slot.reviewers), "Will be added", slot.at)
    if slot.level:
        wait = approval.policy.spell(slot.after)
        return Call(in_words(slot.reviewers), f"Will be added {wait} into this stage")
    return Call(in_words(slot.reviewers), "Will be asked when the stage before has agreed")


def _adds_to(event: Event, stage: int) -> bool:
    is_addition = event.type == EventType.REASSIGNED and event.data["added"]
    return bool(is_addition and event.data["stage"] == stage)


def _added(event: Event) -> Call:
    return Call(in_words([event.data["to"]]), f"Added by {event.actor['name']}", event.at, True)


def _prospect(approval: Approval, *, may_vote: bool) -> str:
    [(_, count), *later] = approval.still_needed.items()
    if count == 1 and not later:
        return f"The {'next' if approval.standing_votes else 'first'} person to answer decides."
    if not may_vote:
        return "One rejection ends it."
    if count > 1:
        return f"After your approval, this stage needs {count - 1} more. One rejection ends it."
    reviewers = in_words(approval.policy.stage(later[0][0]).reviewers)
    return f"Your approval sends it on to {reviewers}. One rejection ends it."
