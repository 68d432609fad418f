"""Holding a rule to its budgets, exactly and across processes.

Budgets that add up the same thing share a meter, whatever their spans and limits. So changing a
span or a limit refills nothing, and a meter that is new catches up with the rule's decisions.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import cast

from django.db.models import Max, Q, Value
from django.db.models.functions import Concat

from approvals import clock, jsontext, sql
from approvals.batches import Bytes, batches, windows
from approvals.models import Approval, RuleState, Spend
from approvals.policy.definition import Policy
from approvals.policy.rules import Budget, Rule
from approvals.policy.rulings import SUMS, Charge, Ruling, Unknown, charge_of

_LOCK = sql.Select(
    [sql.Instance(RuleState)],
    "FROM approvals_rulestate WHERE policy_name = $1 AND rule = $2 FOR NO KEY UPDATE",
)
# An account's first line after a time, and its last line.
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


def _lock_among_others() -> None:
    """First, in a transaction that may lock several rules, as a batch of runs' turns does.

    It takes them in no set order, so two such transactions at once could deadlock.
    """
    lock_rule("", "")


def charge(
    approval: Approval, ruling: Ruling, *, among_others: bool
) -> tuple[Ruling, list[Spend], datetime]:
    """The ruling as the budgets leave it, the lines to store with its decision, and their time."""
    assert approval.policy_name is not None
    assert ruling.rule is not None
    if among_others:
        _lock_among_others()
    lock_rule(approval.policy_name, ruling.rule.name)
    now, balances, lines = clock.now(), {}, {}
    for each in ruling.charges:
        meter = meter_of(approval.policy_name, ruling.rule, each.budget)
        balances[each] = balance(_account_of(meter, each), each.budget, now)
        lines[meter] = _line(meter, each, balances[each], approval, now)
    ruling = ruling.within_budgets(lambda each: balances[each].spent)
    return ruling, list(lines.values()) if ruling.decides else [], now


def catch_up(policy_name: str, before: Policy | None, policy: Policy) -> None:
    """Count rules' earlier decisions in the meters that an edit adds, in the edit's transaction."""
    kept = {
        meter_of(policy_name, rule, budget)
        for rule in (before.rules if before else ())
        for budget in rule.budgets
    }
    for rule in policy.rules:
        shortest_first = sorted(rule.budgets, key=lambda budget: budget.per)
        meters = {meter_of(policy_name, rule, budget): budget for budget in shortest_first}
        for meter in meters.keys() - kept:
            _lock_among_others()
            lock_rule(policy_name, rule.name)
            _count(meter, meters[meter], policy_name, rule.name)


def _count(meter: str, budget: Budget, policy_name: str, rule: str) -> None:
    decided = Approval.objects.filter(policy_name=policy_name, rule=rule).order_by("created_at")
    if not (first := decided.values_list("created_at", flat=True).first()):
        return
    lines, since = Spend.objects.filter(meter=meter), max(first, clock.now() - budget.per)
    # The meter may have been in use before, and its lines must stay in order.
    since = lines.filter(at__gt=since).aggregate(last=Max("at"))["last"] or since
    counted = list(lines.filter(at=since).values_list("approval_id", flat=True))
    for window in windows(Q(decided_at__gte=since)):
        # As an expression, or the database might read all of a rule's decisions for each window.
        named = window.alias(by=Concat("policy_name", Value("/"), "rule"))
        missed = named.filter(by=f"{policy_name}/{rule}").exclude(pk__in=counted)
        for ids in batches(dict(missed.order_by("decided_at").values_list("pk", Bytes("draft")))):
            batch = Approval.objects.filter(pk__in=ids).only("draft", "decided_at")
            Spend.objects.bulk_create(_lines_of(batch.order_by("decided_at"), meter, budget))


def _lines_of(decided: Iterable[Approval], meter: str, budget: Budget) -> Iterator[Spend]:
    """A draft that the budget could not have counted is left out."""
    latest = dict[str, Balance]()
    for approval in decided:
        assert approval.decided_at is not None
        with suppress(Unknown):
            each = charge_of(budget, approval.draft)
            account = _account_of(meter, each)
            last = latest.get(account) or balance(account, budget, approval.decided_at)
            yield (line := _line(meter, each, last, approval, approval.decided_at))
            latest[account] = Balance(total=Decimal(line.after), last_at=line.at)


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
