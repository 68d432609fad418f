"""Checking that enough people would be able to vote."""

import re
from collections import defaultdict
from dataclasses import dataclass

from approvals.access import shortages
from approvals.access.members import active_people
from approvals.documents import fold
from approvals.models import Approval
from approvals.policy import schedule
from approvals.policy.definition import OnDeadline
from approvals.policy.names import Reviewer
from approvals.policy.seating import first_short_stage
from approvals.policy.voters import Electorate
from approvals.problems import PolicyUnsatisfiable


@dataclass(frozen=True)
class Roll:
    # The username that `requested_by` means. Failing that, the text itself, which then bans
    # whoever is given that username or email later.
    requester: str | None
    seating: str
    warnings: list[str]


def call_the_roll(approval: Approval) -> Roll:
    """For an approval that is about to be registered."""
    policy = approval.policy
    # An edit may bring in a stage that does not apply yet.
    stages = range(1, len(policy.stages) + 1) if approval.editable else approval.stages_applying
    levels = [
        level
        for stage in stages
        for level in schedule.levels(policy, approval.created_at, approval.deadline_at, stage)
    ]
    asked = list(dict.fromkeys(reviewer for level in levels for reviewer in level.reviewers))
    named = Reviewer("user", _read_requester(approval.requested_by or ""))
    people = active_people([*asked, named])
    requester = min(people[named], default=named.name[:254]) or None
    electorate = Electorate(people, requester)
    gaps = [
        _why_nobody(reviewer, people[reviewer])
        for reviewer in asked
        if not electorate.with_a_vote([reviewer])
    ]
    able: defaultdict[int, set[str]] = defaultdict(set)
    for level in levels:
        # A service that left only a late level able to vote would shorten the time to object.
        if level.number == 0 or policy.on_deadline is not OnDeadline.APPROVE:
            able[level.stage] |= electorate.with_a_vote(level.reviewers)
    needed = {stage: policy.stage(stage).quorum for stage in approval.stages_applying}
    if short := first_short_stage(needed, able):
        reasons = [_why_short(short, needed[short], len(able[short]), len(policy.stages)), *gaps]
        command = "waypost adduser NAME --email EMAIL --group GROUP"
        remedy = f"Add a reviewer in the admin, or with `{command}`."
        raise PolicyUnsatisfiable.at("/policy", " ".join([*reasons, remedy]))
    asks = [(approval.stage, str(each)) for each in policy.stage(approval.stage).reviewers]
    seating = shortages.seating(approval, asks, requester if people[named] else None)
    return Roll(requester, seating, gaps)


def _why_short(stage: int, quorum: int, able: int, stages: int) -> str:
    if not able:
        return f"Nobody could vote in time{f' in stage {stage}' * (stages > 1)}."
    if able < quorum:
        return f"Stage {stage} needs {quorum} people, and only {able} could vote in time."
    return f"Earlier stages need the people that stage {stage} does, and each person counts once."


def _read_requester(typed: str) -> str:
    """Also `user:NAME` as a policy spells it, and an address as a mail program does."""
    bracketed = re.search(r"<([^<>]+)>", typed)
    return re.sub(r"^(user|mailto):\s*", "", fold(bracketed[1] if bracketed else typed))


def _why_nobody(reviewer: Reviewer, usernames: set[str]) -> str:
    if usernames:
        return f"The only person in {reviewer} is the requester, who cannot vote."
    if reviewer.kind == "group":
        return f"{reviewer} has no active member."
    return f"{reviewer} is not an active person."
