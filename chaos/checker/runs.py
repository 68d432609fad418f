"""The promises about local runs, and that everything ends."""

from collections import defaultdict
from collections.abc import Iterator

from chaos.checker.decisions import accepted, refused_and_listed
from chaos.evidence import RUN_ENDINGS, Evidence, Execution, Json
from chaos.outlines import AGENT_FLOW, BOOKINGS, GATE, NEED_APPROVAL, STEPS, TOOL


def passed_unapproved(evidence: Evidence) -> Iterator[tuple[str, str]]:
    gates = {id: each["run"] for id, each in evidence.approvals.items() if each["run"]}
    approved_at = {
        gates[ballot.approval]: ballot.sent_at
        for ballot in evidence.ballots
        if ballot.approval in gates and (ballot.action, ballot.status) == ("approve", 200)
    }
    for call in evidence.executions:
        if call.step in NEED_APPROVAL and call.at < approved_at.get(call.run, float("inf")):
            yield call.run, f"{call.step} ran before anyone had approved."
    for id, run in evidence.runs.items():
        # An agent whose tool is refused hears why, and goes on.
        if run["status"] == "completed" and id not in approved_at and run["flow"] != AGENT_FLOW:
            yield id, "It completed, and nobody approved."


def repeated(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """An attempt older than the one kept is no repeat, however late a thawed worker makes it."""
    kept, owners = _results_kept(evidence), dict[str, tuple[str, str]]()
    for (run, step), calls in calls_by_step(evidence).items():
        if len({call.key for call in calls}) > 1:
            yield run, f"{step} ran under two idempotency keys."
        if owners.setdefault(calls[0].key, (run, step)) != (run, step):
            yield run, f"{step} had the idempotency key of another step."
        if len({call.attempt for call in calls}) < len(calls):
            yield run, f"{step} ran twice as the same attempt."
        results = kept.get((run, step), set())
        saved = [call.attempt for call in calls if call.result in results]
        if saved and max(call.attempt for call in calls) > min(saved):
            yield run, f"{step} ran again after attempt {min(saved)} was checkpointed."


def unfinished(evidence: Evidence) -> Iterator[tuple[str, str]]:
    excused = refused_and_listed(evidence)
    yield from _unfinished_approvals(evidence, excused)
    yield from _unfinished_runs(evidence)
    for id in evidence.listed - excused:
        yield id, "It is listed as stuck, though no target refused it."


def calls_by_step(evidence: Evidence) -> dict[tuple[str, str], list[Execution]]:
    calls = defaultdict(list)
    for call in evidence.executions:
        calls[call.run, call.step].append(call)
    return dict(calls)


def _results_kept(evidence: Evidence) -> dict[tuple[str, str], set[str]]:
    """A result was checkpointed if a later step read it, or a client did."""
    states = [(call.run, call.saw) for call in evidence.executions]
    states += [(run["id"], run["state"]) for run in (*evidence.runs_told, *evidence.runs.values())]
    kept = defaultdict(set)
    for run, state in states:
        for step in state.keys() - {GATE}:
            kept[run, step].add(state[step])
    return kept


def _unfinished_approvals(evidence: Evidence, excused: set[str]) -> Iterator[tuple[str, str]]:
    arrived = accepted(evidence)
    for id, approval in evidence.approvals.items():
        # Only what has been delivered is pruned, and it may have been since it was last read.
        has_delivery = approval["delivery"] and id not in evidence.gone
        delivery = approval["delivery"]["status"] if has_delivery else "skipped"
        if approval["status"] == "pending":
            yield id, "It is still pending."
        elif delivery not in _due_deliveries(approval, id in excused, id in arrived):
            yield id, f"It has ended, and its delivery is {delivery}."


def _due_deliveries(approval: Json, was_refused: bool, has_arrived: bool) -> set[str]:
    """`dead` says that no attempt arrived, and `unconfirmed` that an earlier one may have."""
    if not was_refused:
        return {"delivered", "skipped"}
    if has_arrived:
        return {"unconfirmed"}
    return {"dead", "unconfirmed"} if approval["delivery"]["attempts"] > 1 else {"dead"}


def _unfinished_runs(evidence: Evidence) -> Iterator[tuple[str, str]]:
    started: dict[str, str] = {}
    for told in evidence.runs_told:
        if told["id"] not in evidence.runs:
            yield told["id"], "A client was told of this run, and it is gone."
        if started.setdefault(told["key"], told["id"]) != told["id"]:
            yield told["id"], "It took the place of another run with the same key."

    calls = calls_by_step(evidence)
    gates = {each["run"]: each["status"] for each in evidence.approvals.values()}
    for id, run in evidence.runs.items():
        if run["status"] not in RUN_ENDINGS:
            yield id, f"The run is still {run['status']}."
        elif run["status"] not in _due_endings(run, gates.get(id), id in evidence.cancelled):
            yield id, f"The run ended as {run['status']}, with its gate {gates.get(id)}."
        elif run["status"] == "completed":
            left_out = _left_out(run, gates.get(id), calls)
            yield from ((id, f"{step} was left out.") for step in left_out)


def _due_endings(run: Json, gate: str | None, was_cancelled: bool) -> set[str | None]:
    """No step raises unless the input says so, and a fault must cost a run only time."""
    fails_at = run["input"].get("fails_at")
    refused = "completed" if run["flow"] == AGENT_FLOW else "rejected"
    by_gate = {
        None: "failed" if fails_at in BOOKINGS else None,
        "approved": "failed" if fails_at else "completed",
        "rejected": refused,
        "expired": refused,
    }
    return {by_gate.get(gate), "cancelled" if was_cancelled else None}


def _left_out(
    run: Json, gate: str | None, calls: dict[tuple[str, str], list[Execution]]
) -> Iterator[str]:
    for step in STEPS[run["flow"]]:
        if run["state"].get(step) not in [call.result for call in calls.get((run["id"], step), [])]:
            yield step
    if (run["flow"], gate) == (AGENT_FLOW, "approved") and (run["id"], TOOL) not in calls:
        yield TOOL
