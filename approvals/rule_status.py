"""How a saved policy's rules stand now: which are paused, and what their budgets have left."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from approvals import jsontext
from approvals.lifecycle.budgets import balance, meter_of
from approvals.models import Approval, NamedPolicy, RuleState, Spend
from approvals.policy.conditions import value_at
from approvals.policy.definition import Policy
from approvals.policy.rules import Budget, Rule
from approvals.policy.rulings import SUMS
from approvals.policy.summary import spell_rule
from approvals.snapshots import snapshot

# Of a budget with `by`, the values that are shown, and the lines among which they are looked for.
MOST_VALUES = 5
_MOST_LINES = 200


@dataclass(frozen=True)
class Remainder:
    left: Decimal
    limit: Decimal
    # For a budget with `by`, its value as JSON. None if the approval that had it is gone.
    value: str | None = None

    def __str__(self) -> str:
        return f"{self.left.normalize(SUMS):,f}"

    @property
    def share(self) -> float:
        return float(self.left / self.limit)


@dataclass(frozen=True)
class BudgetStatus:
    budget: Budget
    # One, or with `by`, one for each of the values that used it last.
    remainders: list[Remainder]


@dataclass(frozen=True)
class RuleStatus:
    policy_name: str
    rule: Rule
    paused_at: datetime | None
    # In spot checks, since it was last resumed.
    disagreements: int
    budgets: list[BudgetStatus]

    @property
    def words(self) -> str:
        return spell_rule(self.rule)


@snapshot()
def of_policy(stored: NamedPolicy, now: datetime) -> list[RuleStatus]:
    """In the rules' order. The cost does not grow with what they have decided."""
    states = {state.rule: state for state in RuleState.objects.filter(policy_name=stored.name)}
    statuses = []
    for rule in Policy.stored(stored.rules).rules:
        state = states.get(rule.name, RuleState())
        budgets = [
            BudgetStatus(each, list(_remainders(meter_of(stored.name, rule, each), each, now)))
            for each in rule.budgets
        ]
        statuses.append(
            RuleStatus(stored.name, rule, state.paused_at, state.disagreements, budgets)
        )
    return statuses


def paused() -> list[tuple[NamedPolicy, RuleState]]:
    """A pause outlasts its rule, in case the name comes back. Until then it is left out."""
    states = list(RuleState.objects.exclude(paused_at=None).order_by("policy_name", "rule"))
    policies = NamedPolicy.objects.filter(name__in={state.policy_name for state in states})
    by_name = {stored.name: stored for stored in policies}
    return [
        (stored, state)
        for state in states
        if (stored := by_name.get(state.policy_name))
        and Policy.stored(stored.rules).rule(state.rule)
    ]


def _remainders(meter: str, budget: Budget, now: datetime) -> Iterator[Remainder]:
    if not budget.by:
        yield Remainder(_left(meter, budget, now), budget.limit)
        return
    lines = Spend.objects.filter(meter=meter, at__gt=now - budget.per).order_by("-at", "-id")
    latest = dict[str, UUID]()
    for account, approval_id in lines.values_list("account", "approval_id")[:_MOST_LINES]:
        latest.setdefault(account, approval_id)
    for account in list(latest)[:MOST_VALUES]:
        value = _value(budget.by, latest[account])
        yield Remainder(_left(account, budget, now), budget.limit, value)


def _left(account: str, budget: Budget, now: datetime) -> Decimal:
    # An edit may have lowered the limit to less than was spent.
    return max(Decimal(0), SUMS.subtract(budget.limit, balance(account, budget, now).spent))


def _value(path: str, approval_id: UUID) -> str | None:
    approval = Approval.objects.only("draft").filter(pk=approval_id, erased_at=None).first()
    return jsontext.dumps(value_at(path, approval.draft)) if approval else None
