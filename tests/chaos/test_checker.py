"""The checker passes an honest history, and catches each way of doctoring it."""

from dataclasses import replace
from datetime import datetime

import pytest

from chaos.checker import CHECKS, judge
from chaos.evidence import ClockStep, Strike
from tests.chaos import histories
from tests.chaos.histories import (
    EARLY,
    LATE,
    VOTED_AT,
    add_agent,
    add_call_by_rule,
    add_callback,
    add_download,
    add_gateway_call,
    add_payout,
    add_silence,
    add_trip,
    add_vouchers,
    amend,
    call,
    decide,
    ended,
    pending,
    undo,
    webhook,
)


@pytest.fixture
def history():
    return histories.honest()


TWO_SEATS = [("deputy-1", 5), ("treasury-2", 5)]
# By check: the subject, words of the complaint, and what is done to the history.
DOCTORED = {
    "lost decision": [
        ("expired", "is gone", lambda h: h.approvals.pop("expired")),
        ("withdrawn", "has none", lambda h: h.approvals.update(withdrawn=pending("withdrawn"))),
        ("voted", "did not decide", lambda h: amend(h.ballots, 1, status=200)),
        ("expired", "never accepted", lambda h: h.webhooks.pop(0)),
        ("expired", "never accepted", lambda h: amend(h.webhooks, 0, accepted=False)),
        ("voted", "not old enough", lambda h: h.gone.add("voted")),
        ("paid", "not old enough", lambda h: h.gone.add("paid")),
        ("voted", "nobody asked", lambda h: h.erased.update(voted=h.approvals["voted"])),
        ("payout", "did not decide", lambda h: add_payout(h, *TWO_SEATS, outcome="cancelled")),
        ("called", "never accepted", lambda h: add_callback(h, 503)),
        ("called", "never accepted", lambda h: add_callback(h, 429, 429, delivery="dead")),
    ],
    "second or different decision": [
        ("gate", "accounts", lambda h: decide(h, "gate", decision_id="new")),
        ("expired", "accounts", lambda h: decide(h, "expired", decision_id="new")),
        ("voted", "bytes", lambda h: h.webhooks.append(webhook(h.approvals["voted"], indent=1))),
        ("voted", "webhook-id", lambda h: amend(h.webhooks, 1, webhook_id="new")),
        ("twin", "second approval", lambda h: h.approvals.update(twin=pending("twin", "paid"))),
        ("called", "accounts", lambda h: (add_callback(h, 200), decide(h, "called", rule="new"))),
        ("voted", "Erasure", lambda h: h.erased.update(voted=ended(pending("voted"), "rejected"))),
    ],
    "made-up decision": [
        ("voted", "no such vote", lambda h: amend(h.ballots, 0, status=409)),
        ("voted", "no such vote", lambda h: amend(h.ballots, 0, person="finance-3")),
        ("voted", "no such vote", lambda h: amend(h.ballots, 0, draft={"text": "other"})),
        ("voted", "another draft", lambda h: decide(h, "voted", draft={"text": "other"})),
        ("voted", "after its deadline", lambda h: decide(h, "voted", decided_at=LATE)),
        ("expired", "before its deadline", lambda h: decide(h, "expired", decided_at=EARLY)),
        ("expired", "`approved` is True", lambda h: decide(h, "expired", approved=True)),
        ("expired", "nobody", lambda h: decide(h, "expired", outcome="approved", approved=True)),
        ("withdrawn", "nobody asked", lambda h: h.cancelled.remove("withdrawn")),
        ("withdrawn", "withdrew", lambda h: h.webhooks.append(webhook(h.approvals["withdrawn"]))),
        ("x", "not exist", lambda h: h.webhooks.append(webhook(ended(pending("x"), "approved")))),
        ("voucher-0", "does not meet", lambda h: add_vouchers(h, "a", amount=20.01)),
        ("voucher-0", "does not meet", lambda h: add_vouchers(h, "a", amount=-5)),
        ("voucher-0", "does not meet", lambda h: add_vouchers(h, "a", amount="12,50")),
        ("voucher-0", "does not meet", lambda h: add_vouchers(h, "a", currency="eur ")),
        ("silent", "before its deadline", lambda h: add_silence(h, at=EARLY)),
        ("call", "does not meet", lambda h: add_call_by_rule(h, 51)),
        ("called", "another target", lambda h: add_callback(h, 200, at="/callbacks/2")),
        ("called", "another target", lambda h: add_callback(h, 200, at=None)),
    ],
    "gate passed unapproved": [
        ("paid", "pay ran", lambda h: amend(h.ballots, 2, action="reject")),
        ("paid", "pay ran", lambda h: amend(h.ballots, 2, sent_at=VOTED_AT + 2)),
        ("undone", "pay ran", lambda h: h.executions.append(call("pay", run="undone"))),
        ("undone", "completed", lambda h: h.runs["undone"].update(status="completed")),
        ("agent", "give_credit ran", lambda h: add_agent(h, "reject")),
    ],
    "checkpointed step repeated": [
        ("paid", "again after attempt 2", lambda h: h.executions.append(call("reserve", 3))),
        ("paid", "again after attempt 1", lambda h: h.executions.append(call("notify", 2))),
        ("paid", "after attempt 1", lambda h: amend(h.executions, 2, saw={"reserve": "reserve 1"})),
        ("paid", "same attempt", lambda h: h.executions.append(call("pay"))),
        ("paid", "two idempotency keys", lambda h: amend(h.executions, 1, key="new")),
        ("paid", "key of another", lambda h: amend(h.executions, 2, key="paid/reserve")),
        ("agent", "two idempotency keys", lambda h: add_agent(h, keys="ab")),
        ("agent", "again after attempt 1", lambda h: add_agent(h, keys="aa", kept=1)),
    ],
    "unfinished and unlisted": [
        ("new", "still pending", lambda h: h.approvals.update(new=pending("new"))),
        ("voted", "is dead", lambda h: h.approvals["voted"].update(delivery={"status": "dead"})),
        ("paid", "still waiting", lambda h: h.runs["paid"].update(status="waiting")),
        ("paid", "ended as failed", lambda h: h.runs["paid"].update(status="failed")),
        ("undone", "ended as cancelled", lambda h: h.cancelled.remove("undone")),
        ("paid", "is gone", lambda h: h.runs.pop("paid")),
        ("undone", "same key", lambda h: h.runs_told[1].update(key="paid")),
        ("paid", "score was left out", lambda h: h.executions.pop(2)),
        ("agent", "give_credit was left out", lambda h: add_agent(h, keys="")),
        ("called", "is dead", lambda h: add_callback(h, 200, 404, delivery="dead")),
        ("called", "is unconfirmed", lambda h: add_callback(h, 404, delivery="unconfirmed")),
        ("called", "is unconfirmed", lambda h: add_callback(h, 200, 429, delivery="unconfirmed")),
        ("paid", "no target refused", lambda h: h.listed.add("paid")),
    ],
    "record that does not verify": [
        ("a" * 32, "votes", lambda h: h.audit_faults.append(f"Approval {'a' * 32}: Its votes…")),
        ("the log", "truncated", lambda h: h.audit_faults.append("The log was truncated.")),
    ],
    "file lost or changed": [
        ("voted", "other files", lambda h: h.uploads.update(voted="sent")),
        ("voted", "other files", lambda h: decide(h, "voted", attachments=[{"sha256": "new"}])),
        ("new", "got 200", lambda h: add_download(h, 200, "other")),
        ("new", "got 404", lambda h: add_download(h, 404, "sent")),
    ],
    "quorum short": [
        ("payout", "Only 1", lambda h: add_payout(h, ("treasury-1", 5))),
        ("payout", "Only 1", lambda h: add_payout(h, ("treasury-1", 5), ("deputy-1", 5))),
        ("payout", "Only 1", lambda h: add_payout(h, ("treasury-1", 4), ("treasury-2", 5))),
        ("payout", "Only 1", lambda h: add_payout(h, ("treasury-1", 5), ("finance-1", 5))),
        (
            "payout",
            "second stage",
            lambda h: add_payout(h, ("treasury-1", 1001), ("treasury-2", 1001), amount=1001),
        ),
    ],
    "budget overspent": [
        ("voucher-3", "4 vouchers", lambda h: add_vouchers(h, "aaaa", apart=60)),
        ("voucher-7", "spent 160", lambda h: add_vouchers(h, "abcdefgh", apart=1.4)),
    ],
    "outage taken for consent": [
        ("silent", "for 23 seconds", lambda h: add_silence(h, answered_at=[112, 135])),
        ("silent", "had failed", lambda h: add_silence(h, failed_at=112)),
    ],
    "tool run twice": [
        ("ticket", "2 times", lambda h: add_gateway_call(h, [70], ran=[70, 70])),
        ("ticket", "2 times", lambda h: add_gateway_call(h, [70, 60], ran=[60, 60])),
        ("ticket", "2 times", lambda h: add_call_by_rule(h, 50, times=2)),
        ("ticket", "2 times", lambda h: add_agent(h, keys="ab")),
    ],
    "tool run unapproved": [
        ("ticket", "before", lambda h: add_gateway_call(h, [], ran=[70])),
        ("ticket", "before", lambda h: add_gateway_call(h, [70], ran=[70], action="reject")),
        ("ticket", "before", lambda h: add_gateway_call(h, [70], ran=[70], at=VOTED_AT - 1)),
        ("ticket", "before", lambda h: add_call_by_rule(h, 51)),
        ("ticket", "before", lambda h: add_agent(h, "reject")),
    ],
    "tool run with other arguments": [
        ("ticket", "'amount': 70}, and", lambda h: add_gateway_call(h, [60], ran=[70])),
    ],
    "wrong compensation": [
        ("undone", "reserve ran, and was not undone", lambda h: h.executions.pop()),
        ("undone", "another key", lambda h: amend(h.executions, -1, undoes="paid/reserve")),
        ("paid", "yet reserve was undone", lambda h: h.executions.append(undo("reserve", "paid"))),
        ("trip", "hotel ran, and was not undone", lambda h: add_trip(h, "flight")),
        ("trip", "flight was undone before hotel", lambda h: add_trip(h, "flight", "hotel")),
        ("trip", "hotel was undone again", lambda h: add_trip(h, "hotel", "flight", ("hotel", 2))),
        ("trip", "never begun", lambda h: add_trip(h, "car", "flight", fails_at="hotel")),
        ("trip", "only raised", lambda h: add_trip(h, "car", "hotel", "flight")),
        ("trip", "says that", lambda h: add_trip(h, "hotel", "flight", said=["hotel"])),
    ],
}


@pytest.mark.parametrize(
    "add",
    [
        lambda h: None,
        lambda h: add_payout(h, ("treasury-4", 4), *TWO_SEATS),
        lambda h: add_payout(h, ("treasury-1", 5), ("deputy-1", 5), outcome="cancelled"),
        lambda h: add_vouchers(h, "aaabbbcc", apart=1.5),
        lambda h: add_download(h, 200, "sent"),
        lambda h: add_silence(h),
        # An outage that was short, was nearly over at its start, or began after its deadline.
        lambda h: add_silence(h, answered_at=[112, 125]),
        lambda h: add_silence(h, answered_at=[60, 113, 114]),
        lambda h: add_silence(h, answered_at=[114, 116, 160]),
        lambda h: add_silence(h, failed_at=116),
        lambda h: add_callback(h, 503, 200),
        lambda h: add_callback(h, 404, delivery="dead"),
        lambda h: add_callback(h, 200, 429, 404, delivery="unconfirmed"),
        lambda h: add_callback(h, 503, 404, delivery="unconfirmed"),
        lambda h: add_gateway_call(h, [70, 60, 70], ran=[70, 70, 60]),
        # A gateway that was killed has used an approval up.
        lambda h: add_gateway_call(h, [70, 60], ran=[60]),
        lambda h: add_call_by_rule(h, 50),
        lambda h: add_agent(h, keys="aa"),
        lambda h: add_agent(h, "reject", keys=""),
        lambda h: add_trip(h, "hotel", "flight"),
        # An interrupted compensation, a thawed worker, and a failing step that was interrupted.
        lambda h: add_trip(h, "hotel", ("hotel", 2), "flight"),
        lambda h: add_trip(h, ("hotel", 2), "flight", "hotel"),
        lambda h: add_trip(h, "car", "hotel", "flight", tried={"car": 2}),
    ],
)
def test_an_honest_history_passes(history, add):
    add(history)

    assert judge(history) == []


@pytest.mark.parametrize(
    ("check", "subject", "words", "doctor"),
    [(check, *case) for check in CHECKS for case in DOCTORED[check]],
)
def test_a_doctored_history_is_caught(history, check, subject, words, doctor):
    doctor(history)

    found = [each for each in judge(history) if (each.check, each.subject) == (check, subject)]
    assert any(words in each.detail for each in found), judge(history)


def test_a_thawed_worker_may_make_its_old_attempt_after_the_checkpoint(history):
    history.executions.append(replace(history.executions.pop(0), at=VOTED_AT + 5))

    assert judge(history) == []


def test_a_decision_that_never_arrived_is_not_lost_if_it_was_refused_and_is_listed(history):
    amend(history.webhooks, 0, accepted=False, gone=True)
    history.approvals["expired"]["delivery"] = {"status": "dead", "attempts": 1}
    assert {each.check for each in judge(history)} == {"lost decision", "unfinished and unlisted"}

    history.listed.add("expired")
    assert judge(history) == []

    amend(history.webhooks, 0, gone=False)
    assert {each.check for each in judge(history)} == {"lost decision", "unfinished and unlisted"}


def test_what_was_old_enough_may_be_pruned_and_what_was_asked_for_may_be_erased(history):
    history.pruned_before = datetime.fromisoformat(LATE)
    history.gone |= {"voted", "undone"}
    history.subjects["customer:1"], history.erasures = [history.runs["paid"]], {"customer:1"}
    history.erased |= {"paid": history.runs["paid"], "gate": history.approvals["gate"]}
    assert judge(history) == []

    history.gone.add("expired")
    assert [each.subject for each in judge(history)] == ["expired"]


@pytest.mark.parametrize(
    ("excuse", "is_excused"),
    [
        (lambda h: h.strikes.append(Strike("web server killed", 113, 118)), True),
        (lambda h: h.strikes.append(Strike("web server killed", 100, 110)), False),
        (lambda h: h.strikes.append(Strike("PostgreSQL killed", 110, 113)), False),
        (lambda h: h.clock_steps.append(ClockStep(109, 112, 60)), True),
        (lambda h: h.clock_steps.append(ClockStep(116, 119, 60)), False),
    ],
)
def test_a_failed_vote_may_be_forgotten_only_within_the_stated_limits(history, excuse, is_excused):
    add_silence(history, failed_at=112)
    excuse(history)

    assert (judge(history) == []) is is_excused
