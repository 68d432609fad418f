"""A policy's rules, as they are written. `rulings.py` applies them to a draft."""

import re
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from approvals.documents import Folded, Storable, fault_at
from approvals.policy.conditions import (
    TESTS,
    Condition,
    Number,
    Options,
    Path,
    exact,
    label_of,
    read_number,
)
from approvals.policy.durations import Duration, in_all_time, spell
from approvals.policy.names import ShortName
from approvals.policy.written import Part, is_unused, listed
from approvals.problems import quoted

MOST_RULES = 50
MOST_BUDGETS = 10
_PERCENTAGE = re.compile(r"\s*([0-9]{1,3}(?:\.[0-9]{1,4})?)\s*%\s*")


class Then(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    ASK = "ask"


def _read_count(value: Any) -> int:
    if not isinstance(count := read_number(value), int) or count < 1:
        raise ValueError(f"Must be a whole number from 1, not {quoted(value)}.")
    return count


def _read_total(value: Any) -> int | float:
    if (total := read_number(value)) <= 0:
        raise ValueError(f"Must be above 0, not {quoted(value)}.")
    return total


def _read_percentage(value: Any) -> str:
    # A bare 0.5 could be a half, or a half of one percent.
    found = _PERCENTAGE.fullmatch(value) if isinstance(value, str) else None
    if not found or Decimal(found[1]) > 100:
        raise ValueError(f"Must be from 0% to 100%, with the sign, as in 5%. Not {quoted(value)}.")
    return f"{Decimal(found[1]).normalize():f}%"


_Count = Annotated[int, PlainValidator(_read_count, json_schema_input_type=int)]
_Total = Annotated[Any, PlainValidator(_read_total, json_schema_input_type=float)]
_Percentage = Annotated[str, PlainValidator(_read_percentage, json_schema_input_type=str)]
_Comment = Annotated[str, Field(max_length=1000), Storable, AfterValidator(str.strip)]


class RuleCondition(Condition):
    above: Number | None = Field(None, exclude_if=is_unused)
    one_of: Options | None = Field(None, exclude_if=is_unused)

    @classmethod
    def expand(cls, value: Any) -> Any:
        return _without_blanks(super().expand(value), TESTS)


class Budget(Part):
    per: Annotated[Duration, in_all_time("A budget")]
    """The budget holds for any span of this length."""
    count: _Count | None = Field(None, exclude_if=is_unused)
    sum: Path | None = Field(None, exclude_if=is_unused)
    """The number that is added up."""
    total: _Total | None = Field(None, exclude_if=is_unused)
    by: Path | None = Field(None, exclude_if=is_unused)
    """With this, each value there has a budget of its own."""

    @model_validator(mode="after")
    def _counts_or_sums(self) -> Self:
        given = [name for name in ("count", "sum", "total") if getattr(self, name) is not None]
        if given not in (["count"], ["sum", "total"]):
            raise ValueError(
                "Must have either `count`, as in {per: 1d, count: 100}, or `sum` and `total`, "
                "as in {per: 1d, sum: /data/amount, total: 2000}."
            )
        return self

    @property
    def limit(self) -> Decimal:
        return exact(self.count or self.total or 0)

    def __str__(self) -> str:
        unit = f"of {label_of(self.sum)}" if self.sum else f"decision{'s' * (self.count != 1)}"
        each = f" for each {label_of(self.by)}" if self.by else ""
        return f"{self.limit:,f} {unit}{each} in {spell(self.per)}"


class Rule(Part):
    name: ShortName
    """Its budgets and its pause belong to this name."""
    when: Annotated[
        tuple[RuleCondition, ...], Field(max_length=20, fail_fast=True), BeforeValidator(listed)
    ] = Field((), exclude_if=is_unused)
    """All must hold."""
    then: Folded[Then]
    comment: _Comment = Field("", exclude_if=lambda comment: not comment)
    """The decision's comment. With `ask`, the reviewers read it."""
    budgets: Annotated[
        tuple[Budget, ...], Field(max_length=MOST_BUDGETS, fail_fast=True), BeforeValidator(listed)
    ] = Field((), exclude_if=is_unused)
    sample: _Percentage | None = Field(None, exclude_if=is_unused)
    """The share of its decisions that are spot-checked, such as `5%`."""
    pause_after: _Count | None = Field(None, exclude_if=is_unused)
    """The disagreements in spot checks that pause it."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return _without_blanks(super().expand(value), ("when",))

    @field_validator("budgets", "sample", "pause_after")
    @classmethod
    def _only_if_it_decides(cls, given: Any, info: ValidationInfo) -> Any:
        if given and info.data.get("then") is Then.ASK:
            raise ValueError("A rule that asks people decides nothing, so it cannot have this.")
        return given

    @model_validator(mode="after")
    def _approves_only_what_it_tests(self) -> Self:
        if self.then is Then.APPROVE and not self.when:
            raise ValueError(
                "A rule that approves needs at least one test in `when`, "
                "such as {path: /data/amount, above: 0, at_most: 20}."
            )
        return self

    @property
    def sampled_share(self) -> float:
        return float(self.sample.removesuffix("%")) / 100 if self.sample else 0


def _without_blanks(fields: Any, names: tuple[str, ...]) -> Any:
    """Elsewhere a field with no value is left out. These would then widen the rule."""
    for name in names if isinstance(fields, dict) else ():
        if name in fields and fields[name] is None:
            raise fault_at((name,), "Has no value. Give it one, or remove it.")
    return fields


def _named_once(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    names = [rule.name for rule in rules]
    for number, name in enumerate(names):
        if name in names[:number]:
            raise fault_at((number, "name"), f"An earlier rule is named {name!r} too.")
    return rules


Rules = Annotated[
    tuple[Rule, ...],
    Field(max_length=MOST_RULES, fail_fast=True),
    AfterValidator(_named_once),
    BeforeValidator(listed),
]
