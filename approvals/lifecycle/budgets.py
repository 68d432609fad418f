"""Holding a rule to its budgets, exactly and across processes.

Budgets that add up the same thing share a meter, whatever their spans and limits. So changing a
span or a limit refills nothing, and a meter that is new catches up with the rule's decisions.
"""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import cast

from approvals import clock, jsontext, sql
from approvals.models import Approval, RuleState, Spend
from approvals.policy.rules import Budget, Rule
from approvals.policy.rulings import SUMS, Charge, Ruling

_LOCK = sql.Select(
    [sql.Instance(RuleState)],
    "FROM approvals_rulestate WHERE policy_name = $1 AND rule = $2 FOR NO KEY UPDATE",
)
# An account's last line, and the total before its first line after a time.
_ENDS = sql.Select(
    [sql.Values(Spend, "at", "before", "after")],
    """
    FROM approvals_spend WHERE id IN (
        (SELECT id FROM approvals_spend WHERE account = $1 AND at > $2 ORDER BY at, id LIMIT 1),
        (SELECT id FROM approvals_spend WHERE account = $1 ORDER BY at DESC, id DESC LIMIT 1)
    ) ORDER BY at, id
    """,
)


@dataclass(frozen=True)
class Balance:
    """An account at one moment, for a budget's span."""

    spent: Decimal = Decimal(0)
    # The running total and the time of its last line.
    total: Decimal = Decimal(0)
    last_at: datetime | None = None


def lock_rule(policy_name: str, rule: str) -> RuleState:
    """For this transaction."""
    while not (rows := _LOCK.rows(policy_name, rule)):
        state = RuleState(policy_name=policy_name, rule=rule)
        RuleState.objects.bulk_create([state], ignore_conflicts=True)
    return cast(RuleState, rows[0][0])


def charge(
    approval: Approval, ruling: Ruling, *, among_others: bool
) -> tuple[Ruling, list[Spend], datetime]:
    """The ruling as the budgets leave it, the lines to store with its decision, and their time.

    A transaction that may charge `among_others`, as a batch of runs' turns does, takes its rules
    in no set order. Such transactions go one at a time, or two of them could deadlock.
    """
    assert approval.policy_name is not None
    assert ruling.rule is not None
    if among_others:
        lock_rule("", "")
    lock_rule(approval.policy_name, ruling.rule.name)
    now, balances, lines = clock.now(), {}, {}
    for each in ruling.charges:
        meter = meter_of(approval.policy_name, ruling.rule, each.budget)
        balances[each] = balance(_account_of(meter, each), each.budget, now)
        lines[meter] = _line(meter, each, balances[each], approval, now)
    ruling = ruling.within_budgets(lambda each: balances[each].spent)
    return ruling, list(lines.values()) if ruling.decides else [], now


def balance(account: str, budget: Budget, now: datetime) -> Balance:
    since = now - budget.per
    if not (rows := _ENDS.rows(account, since)):
        return Balance()
    [[_, before, _]], [[last_at, _, after]] = rows[0], rows[-1]
    spent = SUMS.subtract(Decimal(after), Decimal(before)) if last_at > since else Decimal(0)
    return Balance(spent, Decimal(after), last_at)


def meter_of(policy_name: str, rule: Rule, budget: Budget) -> str:
    return _digest(policy_name, rule.name, budget.sum, budget.by)


def _account_of(meter: str, charge: Charge) -> str:
    return _digest(meter, charge.holder) if charge.holder else meter


def _line(meter: str, charge: Charge, last: Balance, approval: Approval, now: datetime) -> Spend:
    return Spend(
        meter=meter,
        account=_account_of(meter, charge),
        at=max(now, last.last_at or now),
        before=f"{last.total:f}",
        after=f"{SUMS.add(last.total, charge.amount):f}",
        approval_id=approval.id,
    )


def _digest(*names: str | None) -> str:
    return jsontext.digest(names)[-32:]
