"""What a replay must remember for each decision, kept out of memory.

A budget's span can cover all of history, with an account for each customer, and every decision can
be a disagreement. So both go to a private SQLite database. It stays in memory up to 2 MB, and then
moves to a temporary file that vanishes with the process.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

from approvals.policy.precedents import Outcome
from approvals.policy.rules import Then
from approvals.policy.rulings import SUMS, Charge

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE totals (account TEXT, at INTEGER, total TEXT, PRIMARY KEY (account, at)) WITHOUT ROWID;
CREATE TABLE disagreements (approval TEXT, rule TEXT, ruled TEXT, outcome TEXT);
"""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Disagreement:
    approval_id: UUID
    rule: str
    then: Then
    outcome: Outcome

    def __str__(self) -> str:
        return f"“{self.rule}” would {self.then} it, but people {self.outcome}"


class Scratch:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def spent(self, rule: str, charge: Charge, now: datetime) -> Decimal:
        """What was charged exactly one span ago no longer counts."""
        account = _account(rule, charge)
        earlier = self._total(account, now - charge.budget.per)
        return SUMS.subtract(self._total(account, now), earlier)

    def spend(self, rule: str, charges: Iterable[Charge], now: datetime) -> None:
        """`now` never goes back. Budgets that add up the same thing share an account."""
        for account, amount in {_account(rule, each): each.amount for each in charges}.items():
            total = SUMS.add(self._total(account, now), amount)
            line = (account, _instant(now), str(total))
            self._database.execute("REPLACE INTO totals VALUES (?, ?, ?)", line)

    def note(self, found: Disagreement) -> None:
        row = (found.approval_id.hex, found.rule, found.then, found.outcome)
        self._database.execute("INSERT INTO disagreements VALUES (?, ?, ?, ?)", row)

    def disagreements(self, *, newest_first: bool) -> Iterator[Disagreement]:
        query = f"SELECT * FROM disagreements ORDER BY rowid {'DESC' if newest_first else 'ASC'}"
        for approval, rule, then, outcome in self._database.execute(query):
            yield Disagreement(UUID(approval), rule, Then(then), Outcome(outcome))

    def _total(self, account: str, until: datetime) -> Decimal:
        query = "SELECT total FROM totals WHERE account = ? AND at <= ? ORDER BY at DESC LIMIT 1"
        row = self._database.execute(query, (account, _instant(until))).fetchone()
        return Decimal(row[0] if row else 0)


def _account(rule: str, charge: Charge) -> str:
    return ascii((rule, charge.budget.sum, charge.budget.by, charge.holder[-32:]))


def _instant(time: datetime) -> int:
    return (time - _EPOCH) // timedelta.resolution
