from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import batches, clock
from approvals.policy.precedents import Outcome
from approvals.replay import history
from tests.support import cast
from tests.support.rules import draft, small

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
FORM = {"type": "object", "properties": {"code": {"type": "string"}}}


def amounts(precedents):
    return [each.case().draft["data"]["amount"] for each in precedents]


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(history, "_PAGE", 2)


def test_it_holds_what_people_did_and_the_draft_before_their_edit(refunds, reviewer):
    reviewer.vote(refunds.register(1))
    reviewer.vote(refunds.register(2, editable=True), draft=draft(99))
    reviewer.vote(refunds.register(3), "reject")
    reviewer.vote(refunds.register(4, revisable=True), "request_changes", comment="Less.")

    found = list(history.precedents("refunds"))

    assert amounts(found) == [1, 2, 3, 4]
    assert [each.outcome for each in found] == [
        *(Outcome.APPROVED, Outcome.EDITED, Outcome.REJECTED, Outcome.SENT_BACK)
    ]
    assert history.recent("refunds") == found


def test_it_leaves_out_what_no_vote_ended(refunds, shop, reviewer, drain, time_machine):
    time_machine.move_to(START, tick=False)
    cast.person("reviewer-2", "reviewers")
    looks_voted = {"decided_by": {"type": "user"}}
    reviewer.vote(refunds.register(1, metadata={"decided_by": {"type": "policy"}}))
    reviewer.vote(shop.register(draft=draft(2), policy=cast.policy()))
    shop.cancel(refunds.register(3))
    refunds.register(4)
    both = cast.stage("group:reviewers", quorum=2)
    refunds.save(stages=[both], deadline="5s", on_deadline="approve")
    reviewer.vote(silent := refunds.register(5, metadata=looks_voted, run='"' * 500))
    time_machine.shift(10)
    drain()
    refunds.save(small())
    refunds.register(6)
    refunds.register(70)

    assert shop.read(silent)["status"] == "approved"
    assert amounts(history.precedents("refunds")) == [1]


def test_it_knows_revisions_and_required_answers(refunds, reviewer):
    reviewer.vote(first := refunds.register(form=FORM), "reject")
    reviewer.vote(refunds.register(revises=first["id"]))
    reviewer.vote(refunds.register(form={**FORM, "required": ["code"]}), answers={"code": "a"})

    found = [(each.is_revision, each.needs_answers) for each in history.precedents("refunds")]

    assert found == [(False, False), (True, False), (False, True)]


def test_the_order_is_that_of_registration_across_pages_and_within_a_millisecond(
    refunds, reviewer, time_machine, small_pages
):
    asked = []
    for amount, second in enumerate([0, 1, 1, 1, 1, 1, 2, 3, 3]):
        time_machine.move_to(START + timedelta(seconds=second), tick=False)
        asked.append(refunds.register(amount))
    for approval in reversed(asked):
        reviewer.vote(approval)

    assert amounts(history.precedents("refunds")) == amounts(history.recent("refunds"))
    assert amounts(history.precedents("refunds")) == list(range(9))


def test_since_is_on_the_time_of_the_decision(refunds, reviewer, time_machine):
    time_machine.move_to(START, tick=False)
    late, early = refunds.register(1), refunds.register(2)
    reviewer.vote(early)
    time_machine.shift(60)
    reviewer.vote(late)

    assert amounts(history.precedents("refunds", clock.now())) == [1]


@pytest.mark.parametrize(
    "limit", [("MOST_RECENT", 3), ("MOST_RECENT_BYTES", 35_000), ("MOST_SEARCHED", 4)]
)
def test_recent_history_is_bounded(
    refunds, reviewer, monkeypatch, time_machine, small_pages, limit
):
    time_machine.move_to(START, tick=False)
    for amount in range(6):
        reviewer.vote(refunds.register(amount, data={"note": "x" * 10_000}))
        time_machine.shift(1)
    refunds.register(6)
    monkeypatch.setattr(history, *limit)

    assert amounts(history.recent("refunds")) == [3, 4, 5]


def test_large_drafts_are_loaded_one_by_one(refunds, reviewer, monkeypatch):
    for amount in range(3):
        reviewer.vote(refunds.register(amount, data={"note": "x" * 1000}))
    monkeypatch.setattr(batches, "_LARGEST_BATCH", 1500)
    reading = history.precedents("refunds")
    next(reading)
    with CaptureQueriesContext(connection) as queries:
        rest = amounts(reading)

    assert (rest, len(queries)) == ([1, 2], 2)


@pytest.mark.django_db(transaction=True)
def test_no_transaction_is_open_between_two_precedents(refunds, reviewer, small_pages):
    for amount in range(3):
        reviewer.vote(refunds.register(amount))

    for _ in history.precedents("refunds"):
        if connection.vendor == "sqlite":
            # A checkpoint cannot finish while any statement is still reading.
            assert (
                connection.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
            )
        assert not connection.in_atomic_block
