"""The hot path's cost in statements, leaving out those that begin and end transactions."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.delivery.outbox import Outbox
from approvals.work import leases
from tests.support.cast import policy
from tests.support.rules import small


@pytest.fixture(autouse=True)
def within_one_second(shop, time_machine):
    """A process asks only once a second whether there is any chat channel."""
    time_machine.move_to(clock.now(), tick=False)
    shop.register()


def statements(action):
    with CaptureQueriesContext(connection) as captured:
        action()
    return [query["sql"] for query in captured if "SAVEPOINT" not in query["sql"][:20]]


def writes(tables):
    return 1 if connection.vendor == "postgresql" else tables


def test_registering(shop, receiver):
    # Token, policy, reviewers; approval, asks, event.
    made = statements(lambda: shop.register(target=receiver.target, requested_by="a"))
    assert len(made) == 3 + writes(3)


def test_registering_what_a_rule_decides(refunds):
    refunds.save(small(pause_after=3))
    # Token, policy with its pauses, reviewers; approval, asks, events.
    assert len(statements(refunds.register)) == 3 + writes(3)


def test_voting(shop, reviewer, receiver):
    approval = shop.register(target=receiver.target)
    # Token, lock, asked; vote, events, delivery, approval.
    assert len(statements(lambda: reviewer.vote(approval))) == 3 + writes(4)


def test_redeeming_and_reporting_what_a_rule_decided(refunds, shop):
    refunds.save(small())
    approval = refunds.register()
    # Token, lock, use and delivery; use, event; and the delivery for the report.
    assert len(statements(lambda: shop.redeem(approval))) == 3 + writes(2)
    assert len(statements(lambda: shop.ack(approval, result="done"))) == 3 + writes(3)


def test_reading(shop):
    approval = shop.register()
    assert len(statements(lambda: shop.read(approval))) == 2


@pytest.mark.parametrize("count", [1, 10])
def test_listing(shop, reviewer, receiver, count):
    for _ in range(count):
        reviewer.vote(shop.register(target=receiver.target))
    # Token, ids, hand-overs, sizes, approvals, votes.
    assert len(statements(lambda: shop.get("/approvals"))) == 6


@pytest.mark.parametrize("count", [1, 10])
def test_listing_what_is_claimed(shop, reviewer, count):
    for _ in range(count):
        reviewer.claim(shop.register(policy=policy(claim_for="10m")))
    # The same, and the claims.
    assert len(statements(lambda: shop.get("/approvals"))) == 7
    assert sum(len(each["claims"]) for each in shop.get("/approvals").json()["results"]) == count


@pytest.mark.parametrize("count", [1, 10])
def test_delivering(shop, reviewer, receiver, count):
    for _ in range(count):
        reviewer.vote(shop.register(target=receiver.target))
    outbox = Outbox()

    def deliver():
        rows = leases.acquire(outbox, clock.now(), []).rows
        for row in rows:
            outbox.load(row)
        outbox.settle_batch([(row, outbox.perform(row)) for row in rows])

    # For the whole batch: due rows with their grants, lease, settlement, events.
    assert len(statements(deliver)) == 4
    assert len(receiver.requests) == count
