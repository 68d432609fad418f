"""What a person's approval would do. It is tried on a copy, by the rules that a vote follows."""

from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from datetime import datetime

from approvals.access.eligibility import Voter
from approvals.access.members import active_people
from approvals.lifecycle.amending import Effect
from approvals.models import Action, Approval, Vote
from approvals.policy import schedule
from approvals.policy.names import Reviewer
from approvals.policy.seating import first_short_stage
from approvals.policy.voters import Electorate


@dataclass(frozen=True)
class Prospect:
    # The copy, with the edit but before the vote.
    edited: Approval
    # After the vote. Empty if that ends the approval.
    still_needed: dict[int, int]
    # The first stage that too few people are left for, with or without the vote. Both are None
    # where only the open stage remains.
    short_stage: int | None = None
    # The first that the vote itself would leave too few people for.
    stranded_stage: int | None = None


def prospect(
    approval: Approval, voter: Voter | None, now: datetime, effect: Effect | None = None
) -> Prospect:
    """For a pending approval. Without a voter, no vote is tried."""
    edited = _copy_of(approval)
    if effect:
        effect.apply(edited, now)
    voted = _copy_of(edited)
    if voter:
        voted.cast_votes.append(_approval_by(voter, approval.stage))
    if edited.still_needed.keys() <= {approval.stage}:
        return Prospect(edited, voted.still_needed)
    asked = _asked(edited, now)
    people = active_people({Reviewer("user", approval.requester or "")}.union(*asked.values()))

    def first_short(tried: Approval) -> int | None:
        electorate = Electorate(people, tried.requester, tried.used_up)
        able = {stage: electorate.with_a_vote(asked[stage]) for stage in tried.still_needed}
        return first_short_stage(tried.still_needed, able)

    before, after = first_short(edited), first_short(voted)
    return Prospect(edited, voted.still_needed, before, after if after != before else None)


def _copy_of(approval: Approval) -> Approval:
    twin = copy(approval)
    twin.cast_votes = [copy(vote) for vote in approval.cast_votes]
    return twin


def _approval_by(voter: Voter, stage: int) -> Vote:
    absent = voter.on_behalf_of
    return Vote(
        action=Action.APPROVE,
        stage=stage,
        actor=voter.person.actor.as_json(),
        on_behalf_of=absent.actor.as_json() if absent else None,
    )


def _asked(approval: Approval, now: datetime) -> dict[int, set[Reviewer]]:
    """By stage, those who have been asked, and those who can be before the deadline."""
    asked = defaultdict(set)
    for stage, reviewer in approval.asks.values_list("stage", "reviewer"):
        asked[stage].add(Reviewer.stored(reviewer))
    for stage in approval.still_needed:
        opened = len(approval.levels_opened.get(str(stage), ()))
        for level in levels_in_time(approval, stage, now)[opened:]:
            asked[stage].update(level.reviewers)
    return asked


def levels_in_time(approval: Approval, stage: int, now: datetime) -> list[schedule.Level]:
    """Those that can open before the deadline. A stage that is not open starts now at best."""
    start = approval.stage_opened_at if stage == approval.stage else now
    return schedule.levels(approval.policy, start, approval.deadline_at, stage)
