"""What a trial's clients and witness might have written down."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

from chaos.evidence import (
    AFTER_GATE,
    BEFORE_GATE,
    Ballot,
    Download,
    Evidence,
    Execution,
    Silence,
    Webhook,
)

EARLY, DEADLINE, LATE = (f"2030-01-07T{hour}:00:00.000Z" for hour in ("09", "10", "11"))
VOTED_AT = 10


def pending(id, run=None):
    return {
        **{"id": id, "key": id, "run": run, "status": "pending", "deadline_at": DEADLINE},
        **{"current_draft": {"text": id}, "decision": None, "delivery": {"status": "waiting"}},
        "policy": "default",
    }


def ended(approval, outcome, by=("user", "finance-1"), at=EARLY, delivery="delivered"):
    decision = {
        **{"approval_id": approval["id"], "decision_id": f"of-{approval['id']}", "decided_at": at},
        **{"outcome": outcome, "approved": outcome == "approved", "rule": None},
        **{"decided_by": {"type": by[0], "id": by[1]}, "draft": approval["current_draft"]},
    }
    return {**approval, "status": outcome, "decision": decision, "delivery": {"status": delivery}}


def webhook(approval, **spelling):
    decision = approval["decision"]
    return Webhook(decision["decision_id"], json.dumps(decision, **spelling).encode(), True)


def call(step, attempt=1, run="paid", saw=None):
    at = VOTED_AT + (1 if step in AFTER_GATE else -1)
    return Execution(run, step, f"{run}/{step}", attempt, f"{step} {attempt}", saw or {}, 1, at)


def honest():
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
        {"id": "paid", "key": "paid", "status": "completed", "state": state, "ended_at": EARLY},
        {"id": "undone", "key": "undone", "status": "cancelled", "state": {}, "ended_at": EARLY},
    ]
    return Evidence(
        approvals_told=[*asked, voted, withdrawn, gate],
        runs_told=[{**run, "status": "running", "state": {}} for run in runs],
        ballots=[
            Ballot("voted", "finance-1", "approve", {"text": "voted"}, VOTED_AT, 200),
            Ballot("voted", "finance-2", "reject", {"text": "voted"}, VOTED_AT, 409),
            Ballot("gate", "finance-1", "approve", {"text": "gate"}, VOTED_AT, 200),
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


def _add(history, id, policy, data, outcome, by, at=EARLY, **more):
    asked = pending(id) | {"policy": policy, "current_draft": {"data": data}}
    history.approvals[id] = ended(asked, outcome, by, at) | {"delivery": None, **more}
    history.approvals_told.append(asked)
    return asked


def add_payout(history, *votes, amount=5, outcome="approved"):
    """Each vote is a person and the amount that they approved."""
    recorded = [{"actor": {"id": person}} for person, _ in votes]
    by = ("user", votes[-1][0]) if outcome == "approved" else ("service", "shop")
    _add(history, "payout", "payouts", {"amount": amount}, outcome, by, votes=recorded)
    history.cancelled.add("payout")
    for person, seen in votes:
        draft = {"data": {"amount": seen}}
        history.ballots.append(Ballot("payout", person, "approve", draft, VOTED_AT, 200))


def add_vouchers(history, customers, amount=20, currency="EUR", apart=0):
    for number, customer in enumerate(customers):
        at = (datetime.fromisoformat(EARLY) + timedelta(seconds=number * apart)).isoformat()
        data = {"amount": amount, "currency": currency, "customer": customer}
        _add(history, f"voucher-{number}", "vouchers", data, "approved", ("policy", "vouchers"), at)
        decide(history, f"voucher-{number}", rule="small")


def add_silence(history, answered_at=range(100, 200), failed_at=None, at=LATE):
    """It was pending from the 110th second to the 115th."""
    asked = _add(history, "silent", "notices", None, "approved", ("policy", "notices"), at)
    history.silences["silent"] = Silence(110, 115)
    history.answered_at += answered_at
    if failed_at:
        draft = asked["current_draft"]
        history.ballots.append(Ballot("silent", "finance-1", "reject", draft, 111, 409, failed_at))


def add_download(history, status, sha256):
    history.uploads["new"] = "sent"
    history.downloads.append(Download("new", status, sha256))
