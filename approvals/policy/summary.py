"""A policy read back in words, so that its author can see how it was understood."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from approvals import jsontext
from approvals.policy.calendars import Calendar
from approvals.policy.conditions import Condition, label_of
from approvals.policy.definition import OnDeadline, Policy, Stage
from approvals.policy.durations import spell
from approvals.policy.rules import Rule, Then

_ENDINGS = {
    OnDeadline.REJECT: "expires",
    OnDeadline.CANCEL: "is cancelled",
    OnDeadline.APPROVE: "is approved automatically",
}
_ACTS = {Then.APPROVE: "approves", Then.REJECT: "rejects", Then.ASK: "asks people"}


def summarise(policy: Policy) -> str:
    rules = [f"Rule {rule.name!r} {spell_rule(rule)}." for rule in policy.rules]
    first, steps = "Otherwise asks" if rules else "Asks", list[str]()
    for stage in policy.stages:
        steps.append(f"{'then asks' if steps else first} {_asked(stage)}")
        for level in stage.escalation:
            never = " (only if a request sets a later deadline)" * (level.after >= policy.deadline)
            steps.append(f"after {policy.spell(level.after)} also {_listed(level.to)}{never}")
    if policy.remind_every:
        steps.append(f"reminds every {policy.spell(policy.remind_every)}")
    steps.append(f"{_ENDINGS[policy.on_deadline]} after {policy.spell(policy.deadline)}")
    if policy.bulk_approve:
        steps.append("may be decided in bulk")
    sentences = [*rules, f"{'; '.join(steps)}."]
    if policy.calendar:
        sentences.append(spell_working_time(policy.calendar))
    if policy.decide_in_slack:
        sentences.append("Its drafts are sent to Slack, and may be decided there.")
    if policy.claim_for:
        sentences.append(f"A reviewer's claim lasts {spell(policy.claim_for)} unless renewed.")
    if policy.valid_for:
        sentences.append(f"An approval can be redeemed for {spell(policy.valid_for)}.")
    if policy.reasons:
        sentences.append(f"A rejection needs a reason: {_listed(policy.reasons)}.")
    if policy.owners:
        sentences.append(f"Owned by {_listed(policy.owners)}.")
    return " ".join(sentences)


def spell_condition(when: Condition) -> str:
    return f"{when.path} is {spell_tests(when)}"


def spell_tests(when: Condition) -> str:
    options = " or ".join(map(jsontext.dumps, when.options))
    words = {"one_of": options, "not_one_of": f"not {options}"}
    return " and ".join(
        words.get(name) or f"{name.replace('_', ' ')} {given}" for name, given in when.tests.items()
    )


def spell_rule(rule: Rule) -> str:
    """In words that follow its name."""
    tests = " and ".join(f"{label_of(each.path)} is {spell_tests(each)}" for each in rule.when)
    words = [f"{_ACTS[rule.then]} if {tests}" if tests else f"{_ACTS[rule.then]} in every case"]
    if rule.budgets:
        words.append(f"up to {' and '.join(map(str, rule.budgets))}")
    if rule.sample:
        words.append(f"with {rule.sample} spot-checked")
    if count := rule.pause_after:
        words.append(f"until {count} {'check disagrees' if count == 1 else 'checks disagree'}")
    return ", ".join(words)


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
