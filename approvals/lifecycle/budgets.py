"""Holding a rule to its budgets, exactly and across processes.

Budgets that add up the same thing share a meter, whatever their spans and limits. So changing a
span or a limit refills nothing, and a new or longer one catches up with the rule's decisions.

Erasure leaves the lines, and renames their account, whose name is a digest of the value at `by`.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from time import monotonic
from typing import cast
from uuid import UUID

from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Concat

from approvals import clock, jsontext, sql
from approvals.batches import Bytes, batches, windows
from approvals.models import Approval, RuleState, Spend
from approvals.policy.definition import Policy
from approvals.policy.rules import Budget, Rule
from approvals.policy.rulings import SUMS, Charge, Ruling, Unknown, charge_of
from approvals.pseudonyms import pseudonyms_of

_LOCK = sql.Select(
    [sql.Instance(RuleState)],
    "FROM approvals_rulestate WHERE policy_name = $1 AND rule = $2 FOR NO KEY UPDATE",
)
_RENAMED = "-"
_WARY_SECONDS = 60
# After this process has found a rule over budget. By the names of the policy and the rule.
_wary_until: dict[tuple[str, str], float] = {}

# Neither query says `account =`, or has a list of one. PostgreSQL would then drop the account from
# the order, and when one account has most of the lines it would read them all to find another's.

# The name that an account's lines have: one of its pseudonyms, or else its own.
_NAME = """COALESCE(
    (SELECT account FROM approvals_spend WHERE account IN ($3, '') ORDER BY account LIMIT 1), $1
)"""
# An account's first line after a time, and its last line.
_ENDS = sql.Select(
    [sql.Values(Spend, "account", "at", "before", "after")],
    f"""
    FROM approvals_spend WHERE id IN (
        (SELECT id FROM approvals_spend WHERE (account, at) > ({_NAME}, $2) AND account <= {_NAME}
            ORDER BY account, at, id LIMIT 1),
        (SELECT id FROM approvals_spend WHERE account BETWEEN {_NAME} AND {_NAME}
            ORDER BY account DESC, at DESC, id DESC LIMIT 1)
    ) ORDER BY at, id
    """,
)


@dataclass(frozen=True)
class Balance:
    """An account at one moment, for a budget's span."""

    # As its lines name it.
    account: str
    spent: Decimal = Decimal(0)
    # The running total and the time of its last line.
    total: Decimal = Decimal(0)
    last_at: datetime | None = None


class OverBudget(Exception):
    def __init__(self, ruling: Ruling) -> None:
        self.ruling = ruling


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


def forecast(approval: Approval, ruling: Ruling) -> Ruling:
    """The ruling as the budgets leave it, if the rule has lately been over budget.

    This only reads, so a spent budget costs no lock, and no decision that must be undone.
    """
    if not ruling.charges or monotonic() > _wary_until.get(_names_of(approval, ruling), 0):
        return ruling
    return _lines_for(approval, ruling)[0]


def charge(approval: Approval, ruling: Ruling, *, among_others: bool) -> None:
    """Spend under the rule's lock, or raise `OverBudget`, which must undo the decision.

    Call it after storing the decision, since others wait for the lock until the commit. They may
    take it out of the order of their times. Whichever of a span's decisions comes last still counts
    all the rest, because a balance includes every later line.
    """
    if among_others:
        _lock_among_others()
    lock_rule(*_names_of(approval, ruling))
    ruling, lines = _lines_for(approval, ruling)
    if not ruling.decides:
        raise OverBudget(ruling)
    sql.write(*lines)


def _lines_for(approval: Approval, ruling: Ruling) -> tuple[Ruling, list[Spend]]:
    assert approval.policy_name is not None
    assert ruling.rule is not None
    now, balances, lines = approval.created_at, {}, {}
    for each in ruling.charges:
        meter = meter_of(approval.policy_name, ruling.rule, each.budget)
        balances[each] = balance(_account_of(meter, each), each.budget, now)
        lines[meter] = _line(meter, each.amount, balances[each], approval, now)
    ruling = ruling.within_budgets(lambda each: balances[each].spent)
    if not ruling.decides:
        _wary_until[_names_of(approval, ruling)] = monotonic() + _WARY_SECONDS
    return ruling, list(lines.values())


def _names_of(approval: Approval, ruling: Ruling) -> tuple[str, str]:
    assert approval.policy_name is not None
    assert ruling.rule is not None
    return approval.policy_name, ruling.rule.name


def rename_accounts(approvals: Collection[Approval]) -> None:
    """In the transaction that erases these. Each account keeps its balance."""
    decided = {
        (each.policy_name, each.rule) for each in approvals if each.policy_name and each.rule
    }
    if not decided:
        return
    _lock_among_others()
    for policy_name, rule in decided:
        lock_rule(policy_name, rule)
    lines = Spend.objects.filter(approval_id__in=[each.id for each in approvals])
    for meter, account in set(lines.values_list("meter", "account")):
        if account != meter and not account.startswith(_RENAMED):
            Spend.objects.filter(account=account).update(account=_pseudonyms(account)[0])


def catch_up(policy_name: str, before: Policy | None, policy: Policy) -> None:
    """In an edit's transaction, count earlier decisions in the meters that it adds or lengthens."""
    kept = _longest_budgets(policy_name, before.rules if before else ())
    for (rule, meter), budget in _longest_budgets(policy_name, policy.rules).items():
        if (rule, meter) not in kept or budget.per > kept[rule, meter].per:
            _lock_among_others()
            lock_rule(policy_name, rule)
            _count(meter, budget, policy_name, rule)


def _longest_budgets(policy_name: str, rules: Iterable[Rule]) -> dict[tuple[str, str], Budget]:
    """By the rule's name and the meter."""
    return {
        (rule.name, meter_of(policy_name, rule, budget)): budget
        for rule in rules
        for budget in sorted(rule.budgets, key=lambda budget: budget.per)
    }


def _count(meter: str, budget: Budget, policy_name: str, rule: str) -> None:
    decided = Approval.objects.filter(policy_name=policy_name, rule=rule)
    lines = Spend.objects.filter(meter=meter)
    if not (since := _where_to_begin(decided, lines, clock.now() - budget.per)):
        return
    is_erased = Approval.objects.filter(pk=OuterRef("approval_id"), erased_at__isnull=False)
    erased = {line.approval_id: line for line in lines.filter(Exists(is_erased), at__gt=since)}
    # Lines are running totals, so those after a missed decision are written again.
    again = lines.filter(at__gt=since)
    renamed = set(again.filter(account__startswith=_RENAMED).values_list("account", flat=True))
    again.delete()
    counted = list(lines.filter(at=since).values_list("approval_id", flat=True))
    for window in windows(Q(decided_at__gte=since)):
        # As an expression, or the database might read all of a rule's decisions for each window.
        named = window.alias(by=Concat("policy_name", Value("/"), "rule"))
        missed = named.filter(by=f"{policy_name}/{rule}").exclude(pk__in=counted)
        for ids in batches(dict(missed.order_by("decided_at").values_list("pk", Bytes("draft")))):
            batch = Approval.objects.filter(pk__in=ids).only("draft", "decided_at")
            Spend.objects.bulk_create(
                _lines_of(batch.order_by("decided_at"), meter, budget, erased, renamed)
            )


def _where_to_begin(
    decided: QuerySet[Approval], lines: QuerySet[Spend], start: datetime
) -> datetime | None:
    """At the first decision without a line, but after any line that could not be written again."""
    ids = decided.filter(decided_at__gte=start).order_by().values("pk")
    missed = ids.difference(lines.filter(at__gte=start).values("approval_id"))
    since = Approval.objects.filter(pk__in=missed).aggregate(at=Min("decided_at"))["at"]
    while since:
        # A line's approval may have been pruned, or decided before the line above it.
        later = Approval.objects.filter(pk=OuterRef("approval_id"), decided_at__gte=since)
        if not (last := lines.filter(~Exists(later), at__gt=since).aggregate(at=Max("at"))["at"]):
            break
        since = last
    return cast(datetime | None, since)


def _lines_of(
    decided: Iterable[Approval],
    meter: str,
    budget: Budget,
    erased: Mapping[UUID, Spend],
    renamed: Collection[str],
) -> Iterator[Spend]:
    """A draft that the budget could not have counted is left out.

    An erased approval counts as its old line did. The `renamed` accounts may have no lines left.
    """
    latest = dict[str, Balance]()
    for approval in decided:
        assert approval.decided_at is not None
        if old := erased.get(approval.id):
            account, amount = old.account, SUMS.subtract(Decimal(old.after), Decimal(old.before))
        else:
            try:
                each = charge_of(budget, approval.draft)
            except Unknown:
                continue
            account, amount = _account_of(meter, each), each.amount
            account = next((name for name in _pseudonyms(account) if name in renamed), account)
        last = latest.get(account) or balance(account, budget, approval.decided_at)
        yield (line := _line(meter, amount, last, approval, approval.decided_at))
        latest[account] = Balance(line.account, total=Decimal(line.after), last_at=line.at)


def balance(account: str, budget: Budget, now: datetime) -> Balance:
    since = now - budget.per
    if not (rows := _ENDS.rows(account, since, _pseudonyms(account))):
        return Balance(account)
    [[_, _, before, _]], [[name, last_at, _, after]] = rows[0], rows[-1]
    spent = SUMS.subtract(Decimal(after), Decimal(before)) if last_at > since else Decimal(0)
    return Balance(name, spent, Decimal(after), last_at)


def meter_of(policy_name: str, rule: Rule, budget: Budget) -> str:
    return _digest(policy_name, rule.name, budget.sum, budget.by)


def _account_of(meter: str, charge: Charge) -> str:
    return _digest(meter, charge.holder) if charge.holder else meter


def _pseudonyms(account: str) -> Sequence[str]:
    return [f"{_RENAMED}{each}"[:32] for each in pseudonyms_of(account)]


def _line(meter: str, amount: Decimal, last: Balance, approval: Approval, now: datetime) -> Spend:
    return Spend(
        meter=meter,
        account=last.account,
        at=max(now, last.last_at or now),
        before=f"{last.total:f}",
        after=f"{SUMS.add(last.total, amount):f}",
        approval_id=approval.id,
    )


def _digest(*names: str | None) -> str:
    return jsontext.digest(names)[-32:]
