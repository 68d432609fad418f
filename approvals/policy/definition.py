"""A policy: what its rules decide, who must agree to the rest, and what the deadline does."""

from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    field_validator,
)

from approvals import jsontext
from approvals.documents import Folded
from approvals.policy.calendars import Calendar
from approvals.policy.conditions import Condition
from approvals.policy.durations import Duration, in_all_time, in_seconds, spell, working_days_in
from approvals.policy.names import Reviewer, ShortName
from approvals.policy.rules import Rule, Rules
from approvals.policy.written import Part, field_name, is_unused, listed, not_empty, split
from approvals.problems import Invalid, quoted

LARGEST_QUORUM = 20
SHORTEST_CLAIM, LONGEST_CLAIM = timedelta(seconds=1), timedelta(days=7)
# The fields that hold a duration, at any depth.
DURATIONS = frozenset({"after", "remind_every", "deadline"})


class OnDeadline(StrEnum):
    REJECT = "reject"
    CANCEL = "cancel"
    APPROVE = "approve"


def _read_quorum(value: Any) -> int:
    choices = {str(number): number for number in range(1, LARGEST_QUORUM + 1)}
    if (typed := str(value).strip().removesuffix(".0")) not in choices:
        raise ValueError(f"Must be a whole number from 1 to {LARGEST_QUORUM}, not {quoted(value)}.")
    return choices[typed]


_Reviewer = Annotated[
    Reviewer,
    PlainValidator(Reviewer.read, json_schema_input_type=str),
    PlainSerializer(str, return_type=str),
]
_AnyReviewers = Annotated[
    tuple[_Reviewer, ...],
    Field(max_length=100, fail_fast=True),
    BeforeValidator(split),
    AfterValidator(lambda reviewers: tuple(dict.fromkeys(reviewers))),
]
Reviewers = Annotated[_AnyReviewers, AfterValidator(not_empty)]


class Escalation(Part):
    after: Duration
    """Counted from the start of the stage."""
    to: Reviewers
    """Added to those who may already vote."""


class Stage(Part):
    reviewers: Reviewers
    quorum: Annotated[int, PlainValidator(_read_quorum, json_schema_input_type=int)] = 1
    """How many people must approve."""
    when: Condition | None = None
    """The stage is skipped if this does not hold for the draft."""
    escalation: Annotated[
        tuple[Escalation, ...],
        Field(max_length=20, fail_fast=True),
        BeforeValidator(listed),
        AfterValidator(lambda levels: tuple(sorted(levels, key=lambda level: level.after))),
    ] = ()


_Validity = Annotated[Duration, in_all_time("`valid_for`")]


def _check_claim_length(length: timedelta) -> timedelta:
    if not SHORTEST_CLAIM <= length <= LONGEST_CLAIM:
        bounds = f"{spell(SHORTEST_CLAIM)} to {spell(LONGEST_CLAIM)}"
        raise ValueError(f"Must be from {bounds}, such as 10m, and not {spell(length)}.")
    return length


_ClaimLength = Annotated[Duration, in_all_time("`claim_for`"), AfterValidator(_check_claim_length)]


class Policy(Part):
    stages: Annotated[
        tuple[Stage, ...],
        Field(max_length=20, fail_fast=True),
        AfterValidator(not_empty),
        BeforeValidator(listed),
    ]
    remind_every: Duration | None = None
    deadline: Duration = timedelta(hours=24)
    on_deadline: Folded[OnDeadline] = OnDeadline.REJECT
    bulk_approve: Folded[bool] = False
    """Lets a reviewer decide these from the list, several at once."""
    decide_in_slack: Folded[bool] = Field(False, exclude_if=is_unused)
    """Sends its drafts to Slack, where reviewers can decide them."""
    calendar: Calendar | None = None
    """With one, the policy's durations count working time only."""
    valid_for: _Validity | None = Field(None, exclude_if=is_unused)
    """How long after its decision an approval can be redeemed. All time counts, in any calendar."""
    claim_for: _ClaimLength | None = Field(None, exclude_if=is_unused)
    """Lets a reviewer claim an approval, for this long unless they renew it. All time counts."""
    rules: Rules = Field((), exclude_if=is_unused)
    """Tried in order, before anyone is asked."""
    reasons: Annotated[
        tuple[ShortName, ...],
        Field(max_length=30, fail_fast=True),
        BeforeValidator(split),
        AfterValidator(lambda reasons: tuple(dict.fromkeys(reasons))),
    ] = Field((), exclude_if=is_unused)
    """A vote to reject must give one of these."""
    owners: _AnyReviewers = Field((), exclude_if=is_unused)
    """They read a named policy's approvals and insights. It gives them no vote."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Working days become the hours that they hold, which is how they are stored."""
        fields = super().expand(value)
        if not isinstance(fields, dict) or fields.get("calendar") is None:
            return fields
        # Any length will do for a calendar at fault, since the policy is refused for that.
        day = timedelta(hours=8)
        with suppress(Invalid):
            fields["calendar"] = calendar = Calendar.parse(fields["calendar"])
            day = calendar.day_length
        return _without_working_days(fields, day)

    @field_validator("stages")
    @classmethod
    def _always_asks_someone(cls, stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
        if all(stage.when for stage in stages):
            raise ValueError("At least one stage must have no `when`, or nobody might be asked.")
        return stages

    @field_validator("rules")
    @classmethod
    def _waits_for_people(cls, rules: Rules, info: ValidationInfo) -> Rules:
        if rules and info.data.get("on_deadline") is OnDeadline.APPROVE:
            raise ValueError(
                "A policy with `rules` cannot have `on_deadline: approve`: "
                "what a rule sent to people could then pass without them."
            )
        return rules

    @classmethod
    def stored(cls, definition: Any) -> "Policy":
        """From what was valid when it was stored. Most approvals share a few."""
        return _from_text(jsontext.dumps(definition))

    @cached_property
    def unparsed(self) -> Any:
        """As an approval stores it."""
        return jsontext.Verbatim(jsontext.dumps(self.model_dump(mode="json")))

    @property
    def takes_one_vote(self) -> bool:
        return [stage.quorum for stage in self.stages] == [1]

    @property
    def everyone_asked(self) -> list[Reviewer]:
        """At any stage or level, each once."""
        lists = [each for s in self.stages for each in (s.reviewers, *(e.to for e in s.escalation))]
        return list(dict.fromkeys(reviewer for each in lists for reviewer in each))

    @property
    def everyone_named(self) -> list[Reviewer]:
        """Its owners too."""
        return list(dict.fromkeys([*self.everyone_asked, *self.owners]))

    def stage(self, number: int) -> Stage:
        return self.stages[number - 1]

    def rule(self, name: str | None) -> Rule | None:
        return next((rule for rule in self.rules if rule.name == name), None)

    def stages_for(self, draft: dict[str, Any] | None) -> list[int]:
        """The numbers of the stages that apply to this draft."""
        numbered = enumerate(self.stages, start=1)
        return [number for number, stage in numbered if not stage.when or stage.when.holds(draft)]

    def after(self, start: datetime, length: timedelta) -> datetime:
        """When one of this policy's durations ends."""
        return self.calendar.after(start, length) if self.calendar else start + length

    def spell(self, length: timedelta) -> str:
        """One of this policy's durations in words. A working day is rarely 24 hours long."""
        if self.calendar:
            return f"{spell(length, in_days=False)} of working time"
        return spell(length)


def _without_working_days(part: Any, day: timedelta) -> Any:
    if isinstance(part, list | tuple):
        return [_without_working_days(each, day) for each in part]
    if not isinstance(part, dict):
        return part
    fields = dict(part)
    for typed, value in part.items():
        if field_name(typed) in ("stages", "escalation"):
            fields[typed] = _without_working_days(value, day)
        elif field_name(typed) in DURATIONS and (count := working_days_in(value)) is not None:
            fields[typed] = f"{in_seconds(day * count)}s"
    return fields


@lru_cache(128)
def _from_text(definition: str) -> Policy:
    return Policy.model_validate(jsontext.loads(definition))
