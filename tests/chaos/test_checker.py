"""The checker passes an honest history, and catches each way of doctoring it."""

import json
from dataclasses import replace

import pytest

from chaos.checker import CHECKS, judge
from chaos.evidence import AFTER_GATE, BEFORE_GATE, Ballot, Evidence, Execution, Webhook

EARLY, DEADLINE, LATE = (f"2030-01-07T{hour}:00:00.000Z" for hour in ("09", "10", "11"))
VOTED_AT = 10


def pending(id, run=None):
    return {
        **{"id": id, "key": id, "run": run, "status": "pending", "deadline_at": DEADLINE},
        **{"current_draft": {"text": id}, "decision": None, "delivery": {"status": "waiting"}},
    }


def ended(approval, outcome, by=("user", "finance-1"), at=EARLY, delivery="delivered"):
    decision = {
        **{"approval_id": approval["id"], "decision_id": f"of-{approval['id']}", "decided_at": at},
        **{"outcome": outcome, "approved": outcome == "approved", "draft_hash": "seen"},
        **{"decided_by": {"type": by[0], "id": by[1]}, "draft": approval["current_draft"]},
    }
    return {**approval, "status": outcome, "decision": decision, "delivery": {"status": delivery}}


def webhook(approval, **spelling):
    decision = approval["decision"]
    return Webhook(decision["decision_id"], json.dumps(decision, **spelling).encode(), True)


def call(step, attempt=1, run="paid", saw=None):
    at = VOTED_AT + (1 if step in AFTER_GATE else -1)
    return Execution(run, step, f"{run}/{step}", attempt, f"{step} {attempt}", saw or {}, 1, at)


@pytest.fixture
def history():
    """It has all that is allowed: a lost race, a repeated delivery and an interrupted step."""
    asked = [pending("voted"), pending("expired"), pending("withdrawn"), pending("gate", "paid")]
    voted, expired, withdrawn, gate = finals = [
        ended(asked[0], "approved"),
        ended(asked[1], "expired", ("policy", "default"), LATE),
        ended(asked[2], "cancelled", ("service", "shop"), delivery="skipped"),
        ended(asked[3], "approved"),
    ]
    state = {step: f"{step} 1" for step in (*BEFORE_GATE, *AFTER_GATE)} | {"reserve": "reserve 2"}
    runs = [
        {"id": "paid", "key": "paid", "status": "completed", "state": state},
        {"id": "undone", "key": "undone", "status": "cancelled", "state": {}},
    ]
    return Evidence(
        approvals_told=[*asked, voted, withdrawn, gate],
        runs_told=[{**run, "status": "running", "state": {}} for run in runs],
        ballots=[
            Ballot("voted", "finance-1", "approve", "seen", VOTED_AT, 200),
            Ballot("voted", "finance-2", "reject", "seen", VOTED_AT, 409),
            Ballot("gate", "finance-1", "approve", "seen", VOTED_AT, 200),
        ],
        cancelled={"withdrawn", "undone"},
        webhooks=[webhook(expired), webhook(voted), webhook(voted)],
        executions=[
            call("reserve"),
            call("reserve", 2),
            call("score", saw={"reserve": "reserve 2"}),
            *map(call, AFTER_GATE),
            call("reserve", run="undone"),
            call("release", run="undone"),
        ],
        approvals={approval["id"]: approval for approval in finals},
        runs={run["id"]: run for run in runs},
    )


def amend(rows, index, **changes):
    rows[index] = replace(rows[index], **changes)


def decide(history, id, **changes):
    history.approvals[id] = approval = dict(history.approvals[id])
    approval["decision"] = {**approval["decision"], **changes}


# By check: the subject, words of the complaint, and what is done to the history.
DOCTORED = {
    "lost decision": [
        ("expired", "is gone", lambda h: h.approvals.pop("expired")),
        ("withdrawn", "has none", lambda h: h.approvals.update(withdrawn=pending("withdrawn"))),
        ("voted", "did not decide", lambda h: amend(h.ballots, 1, status=200)),
        ("expired", "never accepted", lambda h: h.webhooks.pop(0)),
        ("expired", "never accepted", lambda h: amend(h.webhooks, 0, accepted=False)),
    ],
    "second or different decision": [
        ("gate", "accounts", lambda h: decide(h, "gate", decision_id="new")),
        ("expired", "accounts", lambda h: decide(h, "expired", decision_id="new")),
        ("voted", "bytes", lambda h: h.webhooks.append(webhook(h.approvals["voted"], indent=1))),
        ("voted", "webhook-id", lambda h: amend(h.webhooks, 1, webhook_id="new")),
        ("twin", "second approval", lambda h: h.approvals.update(twin=pending("twin", "paid"))),
    ],
    "made-up decision": [
        ("voted", "no such vote", lambda h: amend(h.ballots, 0, status=409)),
        ("voted", "no such vote", lambda h: amend(h.ballots, 0, person="finance-3")),
        ("voted", "no such vote", lambda h: amend(h.ballots, 0, draft_hash="other")),
        ("voted", "another draft", lambda h: decide(h, "voted", draft={"text": "other"})),
        ("voted", "after its deadline", lambda h: decide(h, "voted", decided_at=LATE)),
        ("expired", "before its deadline", lambda h: decide(h, "expired", decided_at=EARLY)),
        ("expired", "`approved` is True", lambda h: decide(h, "expired", approved=True)),
        ("expired", "nobody", lambda h: decide(h, "expired", outcome="approved", approved=True)),
        ("withdrawn", "nobody asked", lambda h: h.cancelled.remove("withdrawn")),
        ("withdrawn", "withdrew", lambda h: h.webhooks.append(webhook(h.approvals["withdrawn"]))),
        ("x", "not exist", lambda h: h.webhooks.append(webhook(ended(pending("x"), "approved")))),
    ],
    "gate passed unapproved": [
        ("paid", "pay ran", lambda h: amend(h.ballots, 2, action="reject")),
        ("paid", "pay ran", lambda h: amend(h.ballots, 2, sent_at=VOTED_AT + 2)),
        ("undone", "pay ran", lambda h: h.executions.append(call("pay", run="undone"))),
        ("undone", "completed", lambda h: h.runs["undone"].update(status="completed")),
    ],
    "checkpointed step repeated": [
        ("paid", "again after attempt 2", lambda h: h.executions.append(call("reserve", 3))),
        ("paid", "again after attempt 1", lambda h: h.executions.append(call("notify", 2))),
        ("paid", "after attempt 1", lambda h: amend(h.executions, 2, saw={"reserve": "reserve 1"})),
        ("paid", "same attempt", lambda h: h.executions.append(call("pay"))),
        ("paid", "two idempotency keys", lambda h: amend(h.executions, 1, key="new")),
        ("paid", "key of another", lambda h: amend(h.executions, 2, key="paid/reserve")),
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
        ("undone", "release was left out", lambda h: h.executions.pop()),
        ("paid", "yet release ran", lambda h: h.executions.append(call("release"))),
        ("paid", "no target refused", lambda h: h.listed.add("paid")),
    ],
    "record that does not verify": [
        ("a" * 32, "votes", lambda h: h.audit_faults.append(f"Approval {'a' * 32}: Its votes…")),
        ("the log", "truncated", lambda h: h.audit_faults.append("The log was truncated.")),
    ],
}


def test_an_honest_history_passes(history):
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
    history.approvals["expired"]["delivery"] = {"status": "dead"}
    assert {each.check for each in judge(history)} == {"lost decision", "unfinished and unlisted"}

    history.listed.add("expired")
    assert judge(history) == []

    amend(history.webhooks, 0, gone=False)
    assert {each.check for each in judge(history)} == {"lost decision", "unfinished and unlisted"}
