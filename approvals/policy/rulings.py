"""What a policy's rules make of one request. Registration, the preview and replay all ask here.

A test is true, false or unknown, and whatever is unknown goes to people.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, Context, Decimal
from functools import cache
from typing import Any
from unicodedata import normalize

from approvals import jsontext
from approvals.characters import HIDDEN
from approvals.jsonvalues import type_of
from approvals.policy.conditions import Condition, exact, label_of, mistyped, value_at
from approvals.policy.rules import Budget, Rule, Then

LONGEST_TEXT = 10_000
# Wide enough that adding amounts never rounds. The default keeps only 28 digits.
SUMS = Context(prec=80)

_HIDDEN = re.compile(HIDDEN)
_PLAIN_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
# A finer amount is rounded up to this, and a larger one is over any budget.
_FINEST, _LARGEST = Decimal("1e-18"), Decimal("1e30")
_LONGEST_SHOWN = 100

_Spelling = Callable[[str], str]


@dataclass(frozen=True)
class Case:
    draft: dict[str, Any] | None
    is_revision: bool = False
    # Its form has a required answer.
    needs_answers: bool = False
    # Its service was granted the policy by name.
    is_granted: bool = True
    # The names of the rules that spot checks have paused.
    paused: Set[str] = frozenset()


@dataclass(frozen=True)
class Charge:
    """What one decision would take from one budget."""

    budget: Budget
    # The same for every spelling of the value at the budget's `by`. Empty without one.
    holder: str
    amount: Decimal


@dataclass(frozen=True)
class Ruling:
    # With `ASK`, it goes to people.
    then: Then
    # The rule at which the search ended, if any did.
    rule: Rule | None = None
    # By path, the values that this rule tested. Long ones are cut.
    values: Mapping[str, Any] = field(default_factory=dict)
    # For people who are asked: a sentence that tells them why.
    why: str = ""
    # By name, each earlier rule with the value that did not meet it.
    passed_over: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # It decides only if these fit, which `within_budgets` checks.
    charges: tuple[Charge, ...] = ()
    # If it goes to people for a value that cannot be tested: which one, and why.
    doubt: str = ""

    @property
    def decides(self) -> bool:
        return self.then is not Then.ASK

    def within_budgets(self, spent: Callable[[Charge], Decimal]) -> "Ruling":
        """`spent` is what a charge's budget has given its holder in the span that ends now."""
        for charge in self.charges:
            if SUMS.add(spent(charge), charge.amount) > charge.budget.limit:
                return self._referred(f"has too little left of its budget of {charge.budget}")
        return self

    def as_referral(self) -> dict[str, Any]:
        """Why people were asked, as the registration's event stores it."""
        name = self.rule.name if self.rule else None
        return {"rule": name, "why": self.why, "passed_over": self.passed_over}

    def _referred(self, because: str, *, doubt: str = "") -> "Ruling":
        assert self.rule is not None
        why = f"The rule “{self.rule.name}” {because}."
        return replace(self, then=Then.ASK, why=why, charges=(), doubt=doubt)


class Unknown(Exception):
    """A value that cannot be tested. Its text says which, and why."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"{label_of(path)} {why}")


def judge(rules: Iterable[Rule], case: Case) -> Ruling:
    # A thousand tests may read the same long text.
    passed_over, loose = {}, cache(_loose)
    for rule in rules:
        doubts, values = [], {}
        for condition in rule.when:
            try:
                value = _value(condition.path, case.draft)
                values[condition.path] = _cut(value)
                if not _meets(value, condition, loose, approving=rule.then is Then.APPROVE):
                    passed_over[rule.name] = {condition.path: values[condition.path]}
                    break
            except Unknown as doubt:
                doubts.append(doubt)
        else:
            ruling = Ruling(rule.then, rule, values, passed_over=passed_over)
            if doubts:
                return ruling._referred(f"could not be checked: {doubts[0]}", doubt=str(doubts[0]))
            return _applied(ruling, rule, case)
    return Ruling(Then.ASK, why="No rule applies.", passed_over=passed_over)


def spell_values(values: Mapping[str, Any]) -> str:
    """As in `amount is 12.50 and currency is "EUR"`."""
    return " and ".join(f"{label_of(path)} is {jsontext.dumps(v)}" for path, v in values.items())


def charge_of(budget: Budget, draft: dict[str, Any] | None) -> Charge:
    """Raises `Unknown`."""
    holder = _holder(budget.by, draft) if budget.by else ""
    return Charge(budget, holder, _amount(budget.sum, draft) if budget.sum else Decimal(1))


def number_in(value: Any) -> Decimal | None:
    """A number, or plain decimal text as the number that it spells."""
    if isinstance(value, str):
        return Decimal(value) if _PLAIN_DECIMAL.fullmatch(value) else None
    return exact(value) if type_of(value) == "number" and exact(value).is_finite() else None


def _applied(ruling: Ruling, rule: Rule, case: Case) -> Ruling:
    if rule.then is Then.ASK:
        values = f": {spell_values(ruling.values)}" if ruling.values else ""
        return ruling._referred(f"asks for a person{values}")
    if rule.name in case.paused:
        return ruling._referred("is paused, because spot checks disagreed with it")
    if rule.then is Then.APPROVE:
        if not case.is_granted:
            return ruling._referred("approves only for a service that was granted this policy")
        if case.is_revision:
            return ruling._referred("cannot approve a revision")
        if case.needs_answers:
            return ruling._referred("cannot give the answers that the form requires")
    try:
        return replace(ruling, charges=tuple(charge_of(each, case.draft) for each in rule.budgets))
    except Unknown as doubt:
        return ruling._referred(f"could not count this in its budget: {doubt}", doubt=str(doubt))


def _value(path: str, draft: dict[str, Any] | None) -> Any:
    try:
        value = value_at(path, draft)
    except LookupError:
        raise Unknown(path, "is missing") from None
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        raise Unknown(path, f"is over {LONGEST_TEXT:,} characters long")
    return value


def _meets(value: Any, condition: Condition, loose: _Spelling, *, approving: bool) -> bool:
    """Text is read as it is, and loosely. Where the two differ, neither may lead to approval."""
    loosely = _reading(value, condition, loose)
    strictly = _reading(value, condition, str) if isinstance(value, str) else loosely
    if loosely is None:
        raise Unknown(condition.path, mistyped(value, condition.types))
    if isinstance(value, str) and not loose(value) and value not in condition.options:
        raise Unknown(condition.path, "is blank")
    # A rule that approves is safe to pass over, and any other is safe to apply.
    if strictly == loosely or loosely != approving:
        return loosely
    spelt = jsontext.dumps(_cut(value))
    raise Unknown(condition.path, f"is {spelt}, with odd letter case, spaces or characters")


def _reading(value: Any, condition: Condition, spelling: _Spelling) -> bool | None:
    """None if the value has no type that the condition tests."""
    value = spelling(value) if isinstance(value, str) else value
    number, types = number_in(value), condition.types
    forms = {"number": number, **({type_of(value): value} if isinstance(value, str | bool) else {})}
    if all(forms.get(each) is None for each in types):
        return None
    is_listed = any(
        forms.get(type_of(option)) == _comparable(option, spelling) for option in condition.options
    )
    if condition.one_of:
        return is_listed
    return not is_listed and (number is None or condition.is_within(number))


def _comparable(option: Any, spelling: _Spelling) -> Any:
    if isinstance(option, str):
        return spelling(option)
    return option if isinstance(option, bool) else exact(option)


def _loose(text: str) -> str:
    """Without letter case, spare spaces, invisible characters and variant forms of letters."""
    visible = "".join(filter(str.isprintable, _HIDDEN.sub("", " ".join(text.split()))))
    return " ".join(normalize("NFKC", visible).casefold().split())


def _amount(path: str, draft: dict[str, Any] | None) -> Decimal:
    value = _value(path, draft)
    if (amount := number_in(value)) is None:
        raise Unknown(path, mistyped(value, ["number"]))
    if amount < 0:
        raise Unknown(path, "is negative")
    return min(amount, _LARGEST).quantize(_FINEST, ROUND_CEILING, SUMS).normalize(SUMS)


def _holder(path: str, draft: dict[str, Any] | None) -> str:
    """Spelling a customer's name anew must not give them a new budget."""
    value = _value(path, draft)
    if type_of(value) not in ("string", "number", "boolean"):
        raise Unknown(path, mistyped(value, ["string", "number"]))
    text = _loose(value if isinstance(value, str) else jsontext.dumps(value)[:LONGEST_TEXT])
    if not text:
        raise Unknown(path, "is blank")
    number = number_in(text if isinstance(value, str) else value)
    return jsontext.digest(text if number is None else number)


def _cut(value: Any) -> Any:
    if isinstance(value, dict | list):
        return None
    return value if len(str(value)) <= _LONGEST_SHOWN else f"{str(value)[:_LONGEST_SHOWN]}…"
