"""A balance costs the same however many lines there are. The database's work is counted."""

from datetime import UTC, datetime, timedelta
from functools import partial
from uuid import uuid4

import pytest
from django.db import connection

from approvals.lifecycle import budgets
from approvals.models import Spend
from approvals.policy.rules import Budget
from tests.support.costs import effort_of

LINES = 3000
NOW = datetime(2030, 1, 7, 9, tzinfo=UTC)
HOURLY = Budget.model_validate({"per": "1h", "count": 100})
EARLIER, BUSY, LATER = "1" * 32, "5" * 32, "9" * 32


def spend(account, count, until):
    """One a minute."""
    Spend.objects.bulk_create(
        Spend(
            account=account,
            at=until - timedelta(minutes=count - number - 1),
            before=number,
            after=number + 1,
            approval_id=uuid4(),
        )
        for number in range(count)
    )


@pytest.mark.django_db
@pytest.mark.parametrize("plans", ["force_generic_plan", "force_custom_plan"])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_one_account_with_nearly_every_line_slows_no_balance(plans, is_renamed):
    if connection.vendor == "postgresql":
        # The index entries of rows that earlier tests deleted would be counted too.
        connection.cursor().execute("TRUNCATE approvals_spend")
    spend(EARLIER, 2, NOW - timedelta(days=9))
    spend(budgets._pseudonyms(BUSY)[0] if is_renamed else BUSY, LINES, NOW)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE approvals_spend")
        if connection.vendor == "postgresql":
            cursor.execute(f"SET LOCAL plan_cache_mode = {plans}")

    for account, spent, total in [(EARLIER, 0, 2), (BUSY, 60, LINES), (LATER, 0, 0)]:
        balance = partial(budgets.balance, account, HOURLY, NOW)
        assert (balance().spent, balance().total) == (spent, total)
        assert effort_of(balance, Spend) < 100
