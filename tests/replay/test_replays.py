import gc
import random
import sys
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from approvals.models import Approval
from approvals.policy.precedents import Outcome, Precedent
from approvals.policy.rules import Rule, Then
from approvals.replay import history
from approvals.replay.replays import replay
from tests.support.rules import EMBARGO, draft, small

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
REQUIRED = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
WATCHED = {"name": "watched", "when": [{"path": "/data/country", "one_of": ["XW"]}], "then": "ask"}


def past(amount=12, outcome=Outcome.APPROVED, second=0, is_revision=False, **data):
    at = START + timedelta(seconds=second)
    return Precedent(uuid4(), at, outcome, draft(amount, **data), is_revision)


def replayed(rules, precedents):
    return replay([Rule.parse(each) for each in rules], precedents)


def test_a_disagreement_is_approving_what_people_did_not_or_rejecting_what_they_approved():
    approved = [past(outcome=each) for each in Outcome]
    rejected = [past(outcome=each, country="XA") for each in Outcome]
    left = [past(500, each) for each in Outcome]

    with replayed([EMBARGO, small()], [*approved, *rejected, *left]) as result:
        found = [each.approval_id for each in result.disagreements()]

    assert found == [each.approval_id for each in (*approved[1:], *rejected[:2])]
    assert result.summary == (
        "would have approved 4 of the last 12; people rejected, sent back or edited 3 of those. "
        "It would have rejected 4; people approved 2 of those."
    )


def test_each_rule_says_why_it_left_requests_to_people():
    budget = {"per": "1d", "count": 1, "by": "/data/customer"}
    precedents = [
        past(outcome=Outcome.REJECTED, customer="a"),
        *[past(outcome=Outcome.REJECTED, customer=" A")] * 2,
        *[past("12,50"), past(None), past()],
        past(customer="b", is_revision=True),
        past(country="XW"),
    ]

    with replayed([WATCHED, small(budgets=budget)], precedents) as result:
        assert [str(each) for each in result.tallies.values()] == [
            "would have sent 1 to people",
            "would have approved 1; 1 against what people decided; 2 to people for a spent budget; "
            "3 to people for an unknown value, as when customer is missing; "
            "1 to people for a revision or a form with required answers",
        ]


@pytest.mark.parametrize(("second", "approved"), [(59.999, 1), (60, 2)])
def test_what_was_spent_exactly_one_span_ago_no_longer_counts(second, approved):
    with replayed(
        [small(budgets={"per": 60, "count": 1})], [past(), past(second=second)]
    ) as result:
        assert result.would(Then.APPROVE) == approved


def test_sums_are_exact_and_budgets_on_the_same_sum_are_charged_once():
    budgets = [{"per": per, "sum": "/data/amount", "total": 0.3} for per in ("1h", "1d")]
    precedents = [past(0.1), past("0.1"), past(0.1), past("0.000000000000000001")]

    with replayed([small(budgets=budgets)], precedents) as result:
        assert (result.would(Then.APPROVE), result.tallies["small"].over_budget) == (3, 1)


def test_accounts_and_disagreements_take_no_memory():
    rule = small(budgets={"per": "365d", "count": 1, "by": "/data/customer"})

    def objects_held(count):
        precedents = (past(5, Outcome.REJECTED, n, customer=n) for n in range(count))
        with replayed([rule], precedents) as result:
            assert sum(1 for _ in result.disagreements()) == count
            gc.collect()
            return sys.getallocatedblocks()

    assert objects_held(300) + 1000 > objects_held(4000)


@pytest.mark.parametrize("seed", range(2))
def test_replay_decides_as_registration_does(refunds, reviewer, time_machine, seed):
    budgets = [
        {"per": "1h", "sum": "/data/amount", "total": 45.5},
        {"per": "3h", "sum": "/data/amount", "total": 100},
        {"per": "2h", "count": 2, "by": "/data/customer"},
    ]
    rules = [{**EMBARGO, "budgets": {"per": "2h", "count": 1}}, WATCHED, small(budgets=budgets)]

    def ask_all():
        """The same requests at the same times. People reject whatever reaches them."""
        chance, asked = random.Random(seed), []
        time_machine.move_to(START, tick=False)
        for _ in range(70):
            time_machine.shift(chance.choice([0, 0, 600, 1800]))
            data = {
                "customer": chance.choice(["a", " A", "b", "c", "d", 7, "7", None]),
                "country": chance.choice(["DE"] * 7 + ["XA", "xb ", "XW"]),
            }
            amount = chance.choice([5, 10.5, "12.50", 15, 20, 20, 21, -1, "many"])
            more = chance.choice([{}] * 8 + [{"form": REQUIRED}, {"revises": None}])
            if "revises" in more:
                reviewer.vote(first := refunds.register(500), "reject")
                more = {"revises": first["id"]}
                asked.append(first)
            asked.append(refunds.register(amount, data, **more))
            if asked[-1]["status"] == "pending":
                reviewer.vote(asked[-1], "reject")
        return asked

    ask_all()
    precedents = list(history.precedents("refunds"))
    refunds.save(*rules)
    really = [Approval.objects.get(pk=each["id"]).rule for each in ask_all()]

    in_replay = []
    with replayed(rules, []) as result:
        for precedent in precedents:
            before = {name: tally.decided for name, tally in result.tallies.items()}
            result.add(precedent)
            grown = (name for name, n in before.items() if result.tallies[name].decided > n)
            in_replay.append(next(grown, None))
    assert in_replay == really
    assert set(really) == {"embargo", "small", None}
    assert min(result.tallies[name].over_budget for name in ("embargo", "small")) > 0
