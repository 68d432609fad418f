"""Four made-up weeks of vouchers: first all decided by people, and then partly by a rule.

They go through the real lifecycle, with Waypost's clock set back.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from itertools import count
from random import Random
from typing import Any
from unittest.mock import patch

from django.db import transaction

from approvals import clock
from approvals.lifecycle import policy_history, spot_checks
from approvals.lifecycle.registration import register
from approvals.lifecycle.voting import vote
from approvals.models import Actor, Approval, NamedPolicy, Occasion, Person, Service, SpotCheck
from approvals.policy.files import read_policy

POLICY = "vouchers"

_DAYS, _DAYS_WITH_THE_RULE, _DAYS_UNCHECKED = 28, 12, 3
_CAUSES = ("late delivery", "damaged packaging", "wrong grind", "missing item")
# People approve every voucher up to this amount, except for two small duplicates.
_ROUTINE = 25
_DUPLICATES = (140, 270)
_DISAGREEMENT = {"agree": False, "comment": "The parcel was on time, by the carrier's record."}


@transaction.atomic
def add(service: Service, people: Sequence[Person], admin: Actor, texts: Mapping[str, str]) -> None:
    """`texts` has the policy as it was `before` its rule, and `after`."""
    today, stored, desk = clock.now(), NamedPolicy(name=POLICY), _Desk(service, people)
    for days_ago in range(_DAYS, 0, -1):
        start = today - timedelta(days=days_ago)
        text = texts["before" if days_ago > _DAYS_WITH_THE_RULE else "after"]
        with _at(start):
            policy_history.save(stored, read_policy(text), text, admin)
        desk.work_a_day(start, checks=days_ago > _DAYS_UNCHECKED)
    # The draw is by chance, and the demo promises a spot check.
    while not SpotCheck.objects.filter(answered_at=None).exists():
        desk.ask(amount=5)
    # Old news would bury the mail about today's samples.
    Occasion.objects.all().delete()


def _at(moment: datetime) -> AbstractContextManager[Any]:
    return patch.object(clock, "now", lambda: moment)


class _Desk:
    def __init__(self, service: Service, people: Sequence[Person]) -> None:
        self._service, self._people = service, people
        self._chance, self._orders = Random(1), count(100)
        self._has_disagreed = False

    def work_a_day(self, start: datetime, *, checks: bool) -> None:
        for minute in sorted(self._chance.sample(range(20 * 60), self._chance.randint(12, 20))):
            with _at(asked_at := start + timedelta(minutes=minute)):
                approval = self.ask(self._chance.randint(2, self._chance.choice([25, 25, 60])))
            pace, person = self._chance.choice(list(enumerate(self._people, start=1)))
            with _at(asked_at + timedelta(minutes=self._chance.randint(1, 15 * pace**2))):
                if approval.is_pending:
                    ballot = {**self._ballot(approval), "draft_hash": approval.draft_hash}
                    vote(person, approval.id, ballot)
                elif checks and spot_checks.check_of(approval):
                    verdict = {"agree": True} if self._has_disagreed else _DISAGREEMENT
                    spot_checks.answer(person, approval.id, verdict)
                    self._has_disagreed = True

    def ask(self, amount: int) -> Approval:
        order = next(self._orders)
        data = {
            "order": order,
            "customer": f"c-{self._chance.randint(1000, 1600)}",
            "amount": 8 if order in _DUPLICATES else amount,
            "cause": self._chance.choice(_CAUSES),
        }
        registration = {
            "key": f"voucher-{order}",
            "title": f"Send a €{data['amount']} voucher for order {order}",
            "policy": POLICY,
            "subjects": [f"customer:{data['customer']}"],
            "draft": {"data": data},
            "editable": {"/data/amount": {"minimum": 1}, "/data/cause": {}},
        }
        return register(self._service, registration)[0]

    def _ballot(self, approval: Approval) -> dict[str, Any]:
        data = approval.draft["data"]
        if data["order"] in _DUPLICATES:
            return {"action": "reject", "reason": "duplicate", "comment": "One was sent already."}
        choices: list[dict[str, Any]] = [
            {"action": "approve"},
            {"action": "approve", "draft": {"data": data | {"amount": _ROUTINE}}},
            {"action": "approve", "draft": {"data": data | {"cause": "goodwill"}}},
            *({"action": "reject", "reason": reason} for reason in approval.policy.reasons),
        ]
        is_routine = data["amount"] <= _ROUTINE
        return choices[0] if is_routine else self._chance.choices(choices, [6, 6, 1, 4, 2, 1])[0]
