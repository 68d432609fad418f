"""Who decides: each stage with its votes and its timetable, and what happens next."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from django.utils.text import get_text_list

from approvals.access import eligibility, hand_overs
from approvals.access.eligibility import Voter
from approvals.forecasts import Forecast, forecast
from approvals.lifecycle.amending import Effect
from approvals.lifecycle.prospects import Prospect, levels_in_time, prospect
from approvals.models import Action, Approval, Event, EventType, Vote
from approvals.pages.standing import Standing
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
    # The rest is empty once nobody can vote.
    voters: list[Voter] = field(default_factory=list)
    # The first stage that too few can vote to complete, whoever is still to be asked.
    short_stage: int | None = None
    # By its assignee. A hand-over lapses while they are away or cannot vote.
    is_held: bool = False
    forecast: Forecast | None = None
    next_reminder: datetime | None = None
    # What the reader's approval would do, or else the rule.
    prospect: str = ""
    # If it would make a stage impossible.
    warning: str = ""
    # Of an edit that the reader has typed, if that changes who must agree. The stages follow it.
    effect: Effect | None = None
    # How that edit changes which stages apply.
    edit_note: str = ""

    @property
    def named_voters(self) -> list[Voter]:
        return self.voters[:MOST_VOTERS_NAMED]

    @property
    def unnamed_voters(self) -> int:
        return len(self.voters[MOST_VOTERS_NAMED:])


def progress(standing: Standing, now: datetime, effect: Effect | None = None) -> Progress:
    """`effect` is that of an edit which the reader has typed, and not yet sent."""
    approval, voter = standing.approval, standing.voter
    if not standing.is_open:
        return Progress(_stages(standing, approval, now))
    if not (voter and effect and _matters(effect, approval)):
        effect = None
    tried, voters = prospect(approval, voter, now, effect), eligibility.voters(approval, now)
    more_will_be_asked = len(approval.levels) > approval.level + 1
    # A stand-in and the person who is away have one vote between them.
    votes_left = len({each.whose_vote for each in voters})
    is_short = votes_left < approval.still_needed[approval.stage] and not more_will_be_asked
    reminder = approval.remind_at
    return Progress(
        _stages(standing, tried.edited, now),
        voters,
        short_stage=approval.stage if is_short and not effect else tried.short_stage,
        is_held=bool(hand_overs.holding([approval], now)),
        forecast=forecast(approval, now),
        next_reminder=reminder if reminder and reminder < approval.deadline_at else None,
        prospect=_outlook(standing, tried),
        warning=_warning(tried),
        effect=effect,
        edit_note=_edit_note(standing, tried),
    )


def _matters(effect: Effect, approval: Approval) -> bool:
    voids_any = effect.voids and bool(approval.standing_votes)
    return voids_any or effect.stages != approval.stages_applying


def _stages(standing: Standing, edited: Approval, now: datetime) -> list[StageProgress]:
    # A rule's decision is stored with its first stage's clock started, but that stage never opened.
    timetable = [] if edited.rule else edited.timetable
    return [
        _stage(standing, edited, number, [slot for slot in timetable if slot.stage == number], now)
        for number in range(1, len(edited.policy.stages) + 1)
    ]


def _stage(
    standing: Standing, edited: Approval, number: int, slots: list[Slot], now: datetime
) -> StageProgress:
    rules, opened = edited.policy.stage(number), [slot for slot in slots if slot.has_opened]
    votes = [vote for vote in standing.approval.cast_votes if vote.stage == number]
    agreed = sum(v.action == Action.APPROVE and v.stage == number for v in edited.standing_votes)
    state = _state(standing, edited, number, has_opened=bool(opened))
    calls = [_past(standing, slot) for slot in opened]
    calls += [_added(standing, event) for event in standing.events if _adds_to(event, number)]
    if state in ("open", "later"):
        calls += _planned(standing, edited, number, now)[len(opened) :]
    condition = spell_condition(rules.when).removeprefix("/data/") if rules.when else ""
    calls = calls or [Call(standing.in_words(rules.reviewers), "Not asked")]
    return StageProgress(number, state, rules.quorum, agreed, condition, calls, votes)


def _state(standing: Standing, edited: Approval, number: int, *, has_opened: bool) -> State:
    if number not in edited.stages_applying:
        return "skipped"
    if number not in edited.still_needed:
        return "agreed"
    if standing.is_open:
        return "open" if number == edited.stage else "later"
    return "stopped" if has_opened else "unreached"


def _past(standing: Standing, slot: Slot) -> Call:
    return Call(
        standing.in_words(slot.reviewers), "Added" if slot.level else "Asked", slot.at, True
    )


def _planned(standing: Standing, approval: Approval, stage: int, now: datetime) -> list[Call]:
    """One for each of the stage's levels."""
    rules, in_time = approval.policy.stage(stage), levels_in_time(approval, stage, now)
    turn = "when the stage before has agreed" if stage > approval.stage else "if you send your edit"
    calls = [Call(standing.in_words(rules.reviewers), f"Will be asked {turn}")]
    for number, level in enumerate(rules.escalation, start=1):
        who = standing.in_words(level.to)
        wait = f"{approval.policy.spell(level.after)} into this stage"
        if number >= len(in_time):
            calls.append(Call(who, f"Will not be added: {wait} is after the deadline"))
        elif stage == approval.stage:
            calls.append(Call(who, "Will be added", in_time[number].at))
        else:
            calls.append(Call(who, f"Will be added {wait}, unless the deadline comes first"))
    return calls


def _adds_to(event: Event, stage: int) -> bool:
    is_addition = event.type == EventType.REASSIGNED and event.data["added"]
    return bool(is_addition and event.data["stage"] == stage)


def _added(standing: Standing, event: Event) -> Call:
    return Call(
        standing.in_words([event.data["to"]]), f"Added by {event.actor['name']}", event.at, True
    )


def _outlook(standing: Standing, tried: Prospect) -> str:
    approval, may_vote = standing.approval, standing.voter is not None
    is_last_vote = sum(approval.still_needed.values()) == 1
    if is_last_vote and not (may_vote and tried.still_needed):
        return f"The {'next' if approval.standing_votes else 'first'} person to answer decides."
    if not may_vote:
        return "One rejection ends it."
    return consequence(standing, tried) + " One rejection ends it." * bool(tried.still_needed)


def consequence(standing: Standing, tried: Prospect) -> str:
    """Of the reader's approval, in a sentence."""
    if not tried.still_needed:
        return "Your approval is final."
    approval, (stage, count) = tried.edited, next(iter(tried.still_needed.items()))
    if stage == approval.stage:
        return f"After your approval, this stage needs {count} more."
    way = "on" if stage > approval.stage else "back"
    reviewers = standing.in_words(approval.policy.stage(stage).reviewers)
    return f"Your approval sends it {way} to {reviewers}."


def _warning(tried: Prospect) -> str:
    if not tried.stranded_stage:
        return ""
    return (
        f"If you approve, too few people are left to complete stage {tried.stranded_stage}, "
        "because each person counts once."
    )


def _edit_note(standing: Standing, tried: Prospect) -> str:
    before, after = set(standing.approval.stages_applying), set(tried.edited.stages_applying)
    changes = {"no longer needed": before - after, "needed too": after - before}
    said = [f"{_stages_are(stages)} {how}" for how, stages in changes.items() if stages]
    if not said:
        return ""
    sequel = f"{consequence(standing, tried)} {_warning(tried)}".strip()
    return f"With your edit, {', and '.join(said)}. {sequel}"


def _stages_are(stages: set[int]) -> str:
    listed = get_text_list([str(stage) for stage in sorted(stages)], "and")
    return f"stages {listed} are" if len(stages) > 1 else f"stage {listed} is"
