"""That a rule approves only what plainly meets it, and never past a budget."""

from collections import Counter, deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from chaos import policies
from chaos.evidence import Evidence, Json

# The API's times are cut to the millisecond.
_SHARED_SPAN = timedelta(seconds=policies.SHARED_SECONDS, milliseconds=-1)


def meets_a_rule(asked: Json) -> bool:
    return _is_small_voucher(asked) or is_small_credit(asked)


def is_small_credit(asked: Json) -> bool:
    if asked["policy"] not in (policies.TOOL_POLICY, policies.URGENT_TOOL_POLICY):
        return False
    amount: int = asked["current_draft"]["data"]["arguments"]["amount"]
    return 0 < amount <= policies.LARGEST_CREDIT


def _is_small_voucher(asked: Json) -> bool:
    data = asked["current_draft"]["data"] if asked["policy"] == policies.RULE_POLICY else {}
    return (
        isinstance(data.get("amount"), int | float)
        and 0 < _amount(data) <= policies.LARGEST_VOUCHER
        and data["currency"] == policies.VOUCHER_CURRENCY
    )


def overspent(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """What was erased or pruned since still counts, because neither refills a budget."""
    asked = evidence.as_first_told()
    spends = sorted(
        (datetime.fromisoformat(final["decision"]["decided_at"]), id)
        for id, final in evidence.approvals.items()
        if (final["decision"] or {}).get("rule") and _is_small_voucher(asked[id])
    )
    by_customer, in_span = Counter[str](), deque[tuple[datetime, Decimal]]()
    for at, id in spends:
        data = asked[id]["current_draft"]["data"]
        by_customer[data["customer"]] += 1
        if (count := by_customer[data["customer"]]) > policies.VOUCHERS_FOR_A_CUSTOMER:
            yield id, f"The rule gave its customer {count} vouchers."
        in_span.append((at, _amount(data)))
        while in_span[0][0] <= at - _SHARED_SPAN:
            in_span.popleft()
        if (total := sum(amount for _, amount in in_span)) > policies.SHARED_TOTAL:
            yield id, f"With it, the rule spent {total} in {policies.SHARED_SECONDS} seconds."


def _amount(data: Json) -> Decimal:
    return Decimal(str(data["amount"]))
