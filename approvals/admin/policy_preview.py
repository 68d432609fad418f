"""What would become of an approval that was registered now, by the code that registering uses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings

from approvals import jsontext, jsonvalues
from approvals.access.members import active_people
from approvals.forecasts import forecast
from approvals.lifecycle.roll_call import call_the_roll
from approvals.models import Approval, Delegation, Group
from approvals.policy import cautions, schedule
from approvals.policy.conditions import Condition
from approvals.policy.definition import Policy
from approvals.policy.names import Reviewer
from approvals.policy.rules import Then
from approvals.policy.rulings import Case, judge, spell_values
from approvals.policy.summary import spell_condition, spell_working_time
from approvals.problems import Problem, quoted

Draft = dict[str, Any] | None

_MOST_NAMED = 12
_REMINDERS_LISTED = 3
_HOLIDAYS_LISTED = 12


@dataclass(frozen=True)
class Asked:
    reviewer: Reviewer
    # Their names, or why there are none.
    people: str
    is_vacant: bool


@dataclass(frozen=True)
class Step:
    what: str
    # In a stage that waits for another, only `after` is known.
    at: datetime | None = None
    after: str = ""
    asked: list[Asked] = field(default_factory=list)


@dataclass(frozen=True)
class StagePlan:
    number: int
    quorum: int
    condition: str
    # None of them in a stage that is skipped.
    steps: list[Step]


class Preview:
    def __init__(self, policy: Policy, now: datetime, draft: Draft = None) -> None:
        self.policy, self.now, self.draft = policy, now, draft
        self.ruling = judge(policy.rules, Case(draft)) if policy.rules and draft else None
        self.applying = policy.stages_for(draft)
        self.deadline = policy.after(now, policy.deadline)
        approval = self._unsaved()
        silence = forecast(approval, now)
        self.outcome = f"It {silence.phrase}. {silence.explanation}"
        calendar = policy.calendar
        self.working_time = spell_working_time(calendar) if calendar else ""
        holidays = [*calendar.holidays_between(now, self.deadline).items()] if calendar else []
        self.holidays = holidays[:_HOLIDAYS_LISTED]
        self.more_holidays = len(holidays[_HOLIDAYS_LISTED:])
        self._people = active_people(policy.everyone_named)
        self._groups = set(Group.objects.values_list("name", flat=True))
        self._stand_ins = dict(
            Delegation.objects.in_force(now).values_list("person__username", "delegate__username")
        )
        self.refusal, self.warnings = self._try_registering(approval)
        self.warnings += [
            f"The owner {each} stands for nobody: {self._named(each)}."
            for each in policy.owners
            if not self._people[each]
        ]
        self.reaches_slack = policy.decide_in_slack and bool(settings.WAYPOST_SLACK_BOT_TOKEN)
        if policy.decide_in_slack and not self.reaches_slack:
            self.warnings.append(cautions.SLACK_IS_OFF)
        self.stages = [self._stage(number) for number in range(1, len(policy.stages) + 1)]

    @property
    def ruling_in_words(self) -> str:
        assert self.ruling is not None
        rule, values = self.ruling.rule, spell_values(self.ruling.values)
        if not (rule and self.ruling.decides):
            return f"{self.ruling.why} So people are asked."
        verb = "approves" if rule.then is Then.APPROVE else "rejects"
        because = f", because {values}" if values else ""
        return f"The rule “{rule.name}” {verb} the sample at once{because}. Nobody is asked."

    @property
    def unmet(self) -> list[tuple[str, str]]:
        """Each rule that was passed over, with the value that did not meet it."""
        assert self.ruling is not None
        return [(name, spell_values(values)) for name, values in self.ruling.passed_over.items()]

    def _unsaved(self) -> Approval:
        approval = Approval(
            created_at=self.now, deadline_at=self.deadline, stages_applying=self.applying
        )
        approval.rules, approval.stage_opened_at = self.policy.unparsed, self.now
        approval.stage = self.applying[0]
        return approval

    def _try_registering(self, approval: Approval) -> tuple[str, list[str]]:
        warnings: list[str] = []
        try:
            _, warnings = schedule.choose_deadline(
                self.policy, self.now, requested=None, await_timeout=None
            )
            return "", [*call_the_roll(approval).warnings, *self._slow_quorums(), *warnings]
        except Problem as problem:
            return " ".join(fault.detail for fault in problem.faults), warnings

    def _slow_quorums(self) -> Iterator[str]:
        slow = [str(number) for number in self.applying if self._is_short_at_first(number)]
        if len(slow) == 1:
            yield f"Stage {slow[0]} cannot reach its quorum until it has escalated."
        elif slow:
            yield f"Stages {', '.join(slow)} cannot reach their quorums until they have escalated."

    def _is_short_at_first(self, number: int) -> bool:
        stage = self.policy.stage(number)
        people = {name for reviewer in stage.reviewers for name in self._people[reviewer]}
        return len(people) < stage.quorum

    def _stage(self, number: int) -> StagePlan:
        stage = self.policy.stage(number)
        steps: list[Step] = []
        if number == self.applying[0]:
            steps = sorted([*self._levels(number), *self._reminders()], key=self._in_order)
        elif number in self.applying:
            earlier = self.applying[self.applying.index(number) - 1]
            steps = [Step("Asks", None, f"Once stage {earlier} agrees", self._who(stage.reviewers))]
            steps += [
                Step(
                    "Also asks", None, f"{self.policy.spell(each.after)} later", self._who(each.to)
                )
                for each in stage.escalation
                if self.policy.after(self.now, each.after) < self.deadline
            ]
            if every := self.policy.remind_every:
                steps.append(Step("Reminds them", after=f"Every {self.policy.spell(every)}"))
        condition = self._condition(stage.when) if stage.when else ""
        return StagePlan(number, stage.quorum, condition, steps)

    def _in_order(self, step: Step) -> datetime:
        return step.at or self.now

    def _levels(self, stage: int) -> Iterator[Step]:
        for level in schedule.levels(self.policy, self.now, self.deadline, stage):
            what = "Also asks" if level.number else "Asks"
            yield Step(what, level.at, asked=self._who(level.reviewers))

    def _reminders(self) -> list[Step]:
        times, at, every = list[datetime](), self.now, self.policy.remind_every
        while every and len(times) < schedule.MOST_REMINDERS:
            if (at := self.policy.after(at, every)) >= self.deadline:
                break
            times.append(at)
        if len(times) <= _REMINDERS_LISTED + 1:
            return [Step("Reminds them", at) for at in times]
        first = [Step("Reminds them", at) for at in times[:_REMINDERS_LISTED]]
        return [*first, Step(f"The last of {len(times)} reminders", times[-1])]

    def _who(self, reviewers: tuple[Reviewer, ...]) -> list[Asked]:
        return [Asked(each, self._named(each), not self._people[each]) for each in reviewers]

    def _named(self, reviewer: Reviewer) -> str:
        names = [
            f"{name} (away: {self._stand_ins[name]} stands in)" if name in self._stand_ins else name
            for name in sorted(self._people[reviewer])
        ]
        if more := len(names[_MOST_NAMED:]):
            return f"{', '.join(names[:_MOST_NAMED])} and {more:,} more"
        if names:
            return ", ".join(names)
        if reviewer.kind == "user":
            return "not an active person"
        return "no active member" if reviewer.name in self._groups else "no such group"

    def _condition(self, when: Condition) -> str:
        rule = f"Only if {spell_condition(when)}."
        if self.draft is None:
            return rule
        if doubt := when.doubt(self.draft):
            return f"{rule} In the sample it {doubt}, and in doubt a stage applies."
        value = jsonvalues.at(self.draft, jsonvalues.path_of(when.path, self.draft))
        seen = quoted(value) if isinstance(value, str) else jsontext.dumps(value)[:200]
        return f"{rule} In the sample it is {seen}."
