"""A policy read back in words, so that its author can see how it was understood."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from approvals import jsontext
from approvals.policy.calendars import Calendar
from approvals.policy.conditions import Condition
from approvals.policy.definition import OnDeadline, Policy, Stage

_ENDINGS = {
    OnDeadline.REJECT: "expires",
    OnDeadline.CANCEL: "is cancelled",
    OnDeadline.APPROVE: "is approved automatically",
}


def summarise(policy: Policy) -> str:
    steps: list[str] = []
    for stage in policy.stages:
        steps.append(f"{'then asks' if steps else 'Asks'} {_asked(stage)}")
        for level in stage.escalation:
            never = " (only if a request sets a later deadline)" * (level.after >= policy.deadline)
            steps.append(f"after {policy.spell(level.after)} also {_listed(level.to)}{never}")
    if policy.remind_every:
        steps.append(f"reminds every {policy.spell(policy.remind_every)}")
    steps.append(f"{_ENDINGS[policy.on_deadline]} after {policy.spell(policy.deadline)}")
    if policy.bulk_approve:
        steps.append("may be decided in bulk")
    working_time = f" {spell_working_time(policy.calendar)}" if policy.calendar else ""
    return f"{'; '.join(steps)}.{working_time}"


def spell_condition(when: Condition) -> str:
    if when.one_of is None:
        return f"{when.path} is above {when.above}"
    return f"{when.path} is {' or '.join(map(jsontext.dumps, when.one_of))}"


def spell_doubts(policy: Policy, draft: dict[str, Any] | None) -> list[str]:
    """Why stages apply although their conditions could not be checked against the draft."""
    stages = defaultdict(list)
    for number, stage in enumerate(policy.stages, start=1):
        if stage.when and (doubt := stage.when.doubt(draft)):
            stages[f"{stage.when.path.removeprefix('/data/')} {doubt}"].append(number)
    return [
        f"{'Stages' if numbers[1:] else 'Stage'} {_listed(numbers)} "
        f"{'apply' if numbers[1:] else 'applies'} because {doubt}. "
        "A condition that cannot be checked counts as met."
        for doubt, numbers in stages.items()
    ]


def _asked(stage: Stage) -> str:
    count = f"{stage.quorum} of " * (stage.quorum > 1)
    condition = f" if {spell_condition(stage.when)}" if stage.when else ""
    return f"{count}{_listed(stage.reviewers)}{condition}"


def spell_working_time(calendar: Calendar) -> str:
    holidays = f", except holidays ({_listed(calendar.holidays)})" if calendar.holidays else ""
    days = _listed(day.title() for day in calendar.days)
    return f"Working time is {calendar.hours} in {calendar.timezone} on {days}{holidays}."


def _listed(entries: Iterable[object]) -> str:
    return ", ".join(map(str, entries))
