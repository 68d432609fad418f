"""What a trial's clients and witness might have written down."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

from chaos.evidence import (
    Ballot,
    Download,
    Evidence,
    Execution,
    Silence,
    ToolRun,
    Webhook,
)
from chaos.outlines import AFTER_GATE, BEFORE_GATE, BOOKINGS, TOOL, UNDOS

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


def undo(step, run, at=VOTED_AT, attempt=1):
    return replace(call(UNDOS[step], attempt, run), at=at, undoes=f"{run}/{step}")


def ended_run(id, status, flow="refund", **more):
    return {
        **{"id": id, "key": id, "flow": flow, "status": status, "ended_at": EARLY},
        **{"input": {}, "state": {}, "steps": [], "compensated": [], **more},
    }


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
        ended_run("paid", "completed", state=state),
        ended_run("undone", "cancelled", compensated=["reserve"]),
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
            undo("reserve", "undone"),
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
    history.silences["silent"] = Silence(110, 115, sent_at=109)
    history.answered_at += answered_at
    if failed_at:
        draft = asked["current_draft"]
        history.ballots.append(Ballot("silent", "finance-1", "reject", draft, 111, 409, failed_at))


def add_download(history, status, sha256):
    history.uploads["new"] = "sent"
    history.downloads.append(Download("new", status, sha256))


def add_callback(history, *answers, delivery="delivered", at="/callbacks/1"):
    """Google gave these statuses to the attempts."""
    asked = pending("called") | {"target": {"type": "cloud_workflows", "url": "/callbacks/1"}}
    final = ended(asked, "expired", ("policy", "default"), LATE)
    history.approvals["called"] = final | {
        "delivery": {"status": delivery, "attempts": len(answers)}
    }
    body = webhook(final).body
    history.webhooks += [Webhook("", body, each == 200, each == 404, at) for each in answers]
    if delivery != "delivered":
        history.listed.add("called")


def _tool_draft(amount):
    return {"data": {"arguments": {"ticket": "ticket", "amount": amount}}}


def _tool_run(amount, key, at=VOTED_AT + 1):
    return ToolRun(_tool_draft(amount)["data"]["arguments"], key, at)


def add_gateway_call(history, approved, ran, action="approve", at=VOTED_AT + 1):
    """It asked for 70. Reviewers voted on the amounts in `approved`. Its tool used `ran`."""
    for number, amount in enumerate(approved):
        id, draft = f"call-{number}", _tool_draft(amount)
        outcome = {"approve": "approved", "reject": "rejected"}[action]
        _add(history, id, "tools", _tool_draft(70)["data"], outcome, ("user", "finance-1"))
        decide(history, id, draft=draft)
        # Twice, as when a vote is sent again. It is still one approval.
        history.ballots += [Ballot(id, "finance-1", action, draft, VOTED_AT, 200)] * 2
    history.tool_runs += [_tool_run(amount, f"key-{n}", at) for n, amount in enumerate(ran)]


def add_call_by_rule(history, amount, times=1):
    _add(history, "call", "tools", _tool_draft(amount)["data"], "approved", ("policy", "tools"))
    decide(history, "call", rule="small")
    history.tool_runs += [_tool_run(amount, f"key-{n}") for n in range(times)]


def add_agent(history, action="approve", keys="a", kept=None):
    """Its tool ran once for each of `keys`. Its model then saw the result of attempt `kept`."""
    gate = pending("credit", "agent") | {"current_draft": _tool_draft(70)}
    history.approvals["credit"] = ended(gate, {"approve": "approved", "reject": "rejected"}[action])
    history.ballots.append(Ballot("credit", "finance-1", action, _tool_draft(70), VOTED_AT, 200))
    for attempt, key in enumerate(keys, 1):
        history.tool_runs.append(_tool_run(70, key))
        history.executions.append(replace(call(TOOL, attempt, "agent"), key=key, at=VOTED_AT + 1))
    saw = {TOOL: f"{TOOL} {kept or len(keys)}"} if keys else {}
    history.executions.append(call("answer", run="agent", saw=saw))
    history.runs["agent"] = ended_run("agent", "completed", "support", state={"answer": "answer 1"})


def add_trip(history, *undone, fails_at="car", tried=None, said=None):
    """`undone` is in the order of arrival. Each is a step, or a step and its attempt."""
    done = BOOKINGS[: BOOKINGS.index(fails_at) + 1]
    history.executions += [call(step, run="trip") for step in done]
    undone = [(each, 1) if isinstance(each, str) else each for each in undone]
    history.executions += [undo(step, "trip", at, n) for at, (step, n) in enumerate(undone, 20)]
    attempts = dict.fromkeys(done, 1) | (tried or {})
    history.runs["trip"] = ended_run(
        "trip",
        "failed",
        "trip",
        input={"fails_at": fails_at},
        steps=[{"name": name, "kind": "step", "attempts": n} for name, n in attempts.items()],
        compensated=said or list(dict.fromkeys(step for step, _ in undone)),
    )
