"""What is valid in a written policy, but may not mean what its author thinks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from approvals.policy.calendars import Calendar
from approvals.policy.conditions import LOWER_BOUNDS, UPPER_BOUNDS, label_of
from approvals.policy.definition import DURATIONS, Policy
from approvals.policy.durations import read_duration, spell, working_days_in
from approvals.policy.overlaps import covers
from approvals.policy.rules import Rule, Then
from approvals.policy.written import field_name, listed
from approvals.policy.yamltext import Written
from approvals.problems import quoted

_MOST_LINES_NAMED = 10
# A larger bare number is plainly meant as seconds.
_PLAINLY_SECONDS = timedelta(hours=1)
_DAY = timedelta(days=1)
_DAYS_OR_LONGER = re.compile(r"[\d.] *[dwy]", re.IGNORECASE)
_CAPITAL_M = re.compile(r"[\d.]+ *M")
_MAYBE_MONTHS = re.compile(r"(1|3|6|12) *m")
_SEVERAL_CODES = re.compile(r"[A-Z]{2,3}([ ;/|]+[A-Z]{2,3})+")
_WHEN_EMPTY = {
    "quorum": "one person's approval is enough",
    "when": "the stage always applies",
    "escalation": "nobody is added",
    "remind_every": "nobody is reminded",
    "deadline": f"it is {spell(Policy.model_fields['deadline'].default, in_days=False)}",
    "on_deadline": "the approval expires at its deadline",
    "bulk_approve": "approvals are decided one at a time",
    "decide_in_slack": "drafts are not sent to Slack",
    "calendar": "all time counts",
    "valid_for": "an approval can be redeemed at any time",
    "claim_for": "approvals cannot be claimed",
    "days": "the working days are Monday to Friday",
    "hours": "the whole day counts",
    "holidays": "no holiday is skipped",
    "rules": "every approval goes to people",
    "budgets": "the rule has no limit",
    "by": "all values share one budget",
    "sample": "nothing is spot-checked",
    "pause_after": "the rule is never paused",
}
# Policy code does not read the settings, so those who do add this one.
SLACK_IS_OFF = (
    "`decide_in_slack` has no effect until WAYPOST_SLACK_BOT_TOKEN turns the Slack app on."
)


@dataclass(frozen=True)
class Caution:
    # Cautions of one kind are said once, in the words of the first.
    kind: str
    detail: str
    lines: tuple[int, ...]

    @property
    def elsewhere(self) -> str:
        others = self.lines[1:]
        if not others:
            return ""
        named = ", ".join(map(str, others[:_MOST_LINES_NAMED]))
        more = len(others[_MOST_LINES_NAMED:])
        return (
            f"Also check line{'s' * (len(others) > 1)} {named}{f' and {more:,} more' * bool(more)}."
        )

    def __str__(self) -> str:
        return f"Line {self.lines[0]}: {self.detail} {self.elsewhere}".rstrip()


def about(policy: Policy, written: Written) -> list[Caution]:
    """For what was read as this policy."""
    return said_once([*_found(policy, written), *_about_rules(policy.rules, written)])


def said_once(cautions: Iterable[Caution]) -> list[Caution]:
    kinds: dict[str, list[Caution]] = {}
    for caution in sorted(cautions, key=lambda each: each.lines):
        kinds.setdefault(caution.kind, []).append(caution)
    return [
        replace(alike[0], lines=tuple(sorted({line for each in alike for line in each.lines})))
        for alike in kinds.values()
    ]


def _found(policy: Policy, written: Written) -> Iterator[Caution]:
    lines = {}
    for name, part in _fields(written):
        lines[name] = part.line
        if part.value is None:
            effect = _WHEN_EMPTY.get(name, "it is left out")
            detail = f"`{name}` has no value, so {effect}. Give it one, or remove it."
            yield Caution(f"empty {name}", detail, (part.line,))
        elif misread := _misread(name, part.value, policy.calendar):
            yield Caution(*misread, (part.line,))
    calendar = policy.calendar
    if calendar and calendar.day_length != _DAY and "deadline" not in policy.model_fields_set:
        detail = (
            f"With no `deadline`, it is {_in_working_days(policy.deadline, calendar)}. "
            "Write one, such as `deadline: 1 working day`."
        )
        yield Caution("no deadline", detail, (lines["calendar"],))


def _about_rules(rules: tuple[Rule, ...], written: Written) -> Iterator[Caution]:
    for number, rule in enumerate(rules):
        for pointer, detail in _doubts_about(rule, rules[:number]):
            yield Caution(detail, detail, (written.line_at(f"/rules/{number}{pointer}"),))


def _doubts_about(rule: Rule, earlier: tuple[Rule, ...]) -> Iterator[tuple[str, str]]:
    """Each with a pointer into the rule."""
    if wider := next((each for each in earlier if covers(each, rule)), None):
        advice = "Put it before that one, or remove it."
        taken = f"{wider.name!r} takes all that it would, also when that one cannot decide"
        yield "", f"The rule {rule.name!r} is never reached: {taken}. {advice}"
    if rule.pause_after and not rule.sampled_share:
        advice = "Add one, such as `sample: 5%`."
        yield "/pause_after", f"The rule {rule.name!r} has no sample, so it never pauses. {advice}"
    for number, condition in enumerate(rule.when if rule.then is Then.APPROVE else ()):
        tests = {name for each in rule.when if each.path == condition.path for name in each.tests}
        if condition.tests.keys() & UPPER_BOUNDS and not tests & {*LOWER_BOUNDS, "one_of"}:
            label = label_of(condition.path)
            approved = f"has no lower end for {label}, so it approves -5000 too"
            yield f"/when/{number}", f"The rule {rule.name!r} {approved}. Add `above: 0`."


def _fields(written: Written) -> Iterator[tuple[str, Written]]:
    """At any depth."""
    for name, part in written.parts:
        yield field_name(name), part
        yield from _fields(part)


def _misread(name: str, value: Any, calendar: Calendar | None) -> tuple[str, str] | None:
    """The caution's kind, and what to say."""
    if name in ("one_of", "not_one_of"):
        texts = (each for each in listed(value) if isinstance(each, str))
        if codes := next(filter(_SEVERAL_CODES.fullmatch, texts), None):
            return "no commas", f"{quoted(codes)} is one value. Put commas between several."
    elif name == "per":
        if _MAYBE_MONTHS.fullmatch(typed := str(value).strip()):
            means = f"{quoted(typed)} means {spell(read_duration(value))}"
            return "months", f"{means}. Write {typed}in if you mean that, and 30d for a month."
        # A budget counts all time.
        return _misread_duration(value, None)
    elif name in ("valid_for", "claim_for"):
        return _misread_duration(value, None)
    return _misread_duration(value, calendar) if name in DURATIONS else None


def _misread_duration(value: Any, calendar: Calendar | None) -> tuple[str, str] | None:
    if working_days_in(value) is not None:
        return None
    typed, length = str(value).strip(), read_duration(value)
    means = f"{quoted(typed)} means"
    if re.fullmatch(r"[\d.]+", typed) and length < _PLAINLY_SECONDS:
        return "no unit", f"{means} {spell(length)}. Add a unit: {typed}s, {typed}m or {typed}h."
    if _CAPITAL_M.fullmatch(typed):
        return "capital M", f"{means} {spell(length)}. Write m for minutes, and 30d for a month."
    if not (calendar and _DAYS_OR_LONGER.search(typed)):
        return None
    is_in_weeks = "w" in typed.lower()
    if calendar.day_length == _DAY and not (is_in_weeks and len(calendar.days) < 7):
        return None
    days = length / _DAY * (len(calendar.days) / 7 if is_in_weeks else 1)
    advice = f"Write `{_working_days(days)}` if you mean that, or else write hours."
    return "days", f"{means} {_in_working_days(length, calendar)}. {advice}"


def _in_working_days(length: timedelta, calendar: Calendar) -> str:
    days = length / calendar.day_length
    roughly = "about " * (days != round(days, 1))
    return (
        f"{spell(length, in_days=False)} of working time, which is {roughly}{_working_days(days)}"
    )


def _working_days(count: float) -> str:
    return f"{round(count, 1):g} working day{'s' * (round(count, 1) != 1)}"
