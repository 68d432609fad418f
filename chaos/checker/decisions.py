"""The promises about decisions. Every approval in a trial needs one vote, and none is edited."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from chaos.evidence import Ballot, Evidence, Json

_OUTCOMES = {"approve": "approved", "reject": "rejected"}


def lost(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for told in evidence.approvals_told:
        final = evidence.approvals.get(told["id"])
        if final is None:
            yield told["id"], "A client was told of it, and it is gone."
        elif told["decision"] and not final["decision"]:
            yield told["id"], "A client was told of its decision, and it has none."

    for ballot in evidence.ballots:
        decision = evidence.approvals.get(ballot.approval, {}).get("decision")
        if ballot.status == 200 and not (decision and _follows_from(decision, ballot)):
            yield ballot.approval, f"The vote of {ballot.person} was taken, and did not decide it."

    arrived = {json.loads(each.body)["approval_id"] for each in evidence.webhooks if each.accepted}
    excused = refused_and_listed(evidence)
    for id, final in evidence.approvals.items():
        is_owed = final["decision"] and not final["run"] and not _is_withdrawal(final["decision"])
        if is_owed and id not in arrived and id not in excused:
            yield id, "Its target never accepted the decision, and it is not listed as refused."


def refused_and_listed(evidence: Evidence) -> set[str]:
    """All that a trial can leave for an operator: any other fault must cost only time."""
    refused = {json.loads(each.body)["approval_id"] for each in evidence.webhooks if each.gone}
    return refused & evidence.listed


def different(evidence: Evidence) -> Iterator[tuple[str, str]]:
    first: dict[str, Json] = {}
    for id, decision in _every_decision(evidence):
        if first.setdefault(id, decision) != decision:
            yield id, "Two accounts of its decision differ."

    bodies: dict[str, bytes] = {}
    for webhook in evidence.webhooks:
        decision = json.loads(webhook.body)
        if bodies.setdefault(decision["approval_id"], webhook.body) != webhook.body:
            yield decision["approval_id"], "Two deliveries had different bytes."
        if webhook.webhook_id != decision["decision_id"]:
            yield decision["approval_id"], "A delivery's webhook-id was not its decision's id."

    # A run has one gate, so it too stands for one question.
    asked: dict[str, str] = {}
    for approval in (*evidence.approvals_told, *evidence.approvals.values()):
        if asked.setdefault(approval["run"] or approval["key"], approval["id"]) != approval["id"]:
            yield approval["id"], "It is a second approval for the same key or gate."


def made_up(evidence: Evidence) -> Iterator[tuple[str, str]]:
    taken = defaultdict(list)
    for ballot in evidence.ballots:
        if ballot.status == 200:
            taken[ballot.approval].append(ballot)
    # As first told, so that a draft or a deadline that was changed afterwards excuses nothing.
    asked = evidence.approvals | {each["id"]: each for each in reversed(evidence.approvals_told)}

    for id, decision in _every_decision(evidence):
        if id not in asked:
            yield id, "A target received a decision for an approval that does not exist."
        elif flaw := _flaw_in(decision, asked[id], taken[id], evidence.cancelled):
            yield id, flaw
    for webhook in evidence.webhooks:
        if _is_withdrawal(decision := json.loads(webhook.body)):
            yield decision["approval_id"], "Its service withdrew it, and yet it was delivered."


def _flaw_in(decision: Json, asked: Json, ballots: list[Ballot], cancelled: set[str]) -> str | None:
    outcome, by = decision["outcome"], decision["decided_by"]
    decided_at = datetime.fromisoformat(decision["decided_at"])
    deadline_at = datetime.fromisoformat(asked["deadline_at"])
    if decision["approved"] is not (outcome == "approved"):
        return f"It ended as {outcome}, and `approved` is {decision['approved']}."
    if decision["draft"] != asked["current_draft"]:
        return "Its decision carries another draft than was registered."
    if by["type"] == "user":
        if not any(_follows_from(decision, ballot) for ballot in ballots):
            return f"It was {outcome} by {by['id']}, who cast no such vote."
        return "A vote counted after its deadline." if decided_at > deadline_at else None
    if by["type"] == "policy" and outcome == "expired":
        return "It expired before its deadline." if decided_at < deadline_at else None
    if outcome == "cancelled" and (asked["run"] or asked["id"]) in cancelled:
        return None
    return f"It was {outcome} by the {by['type']}, which nobody asked for."


def _every_decision(evidence: Evidence) -> Iterator[tuple[str, Json]]:
    for approval in (*evidence.approvals_told, *evidence.approvals.values()):
        if approval["decision"]:
            yield approval["id"], approval["decision"]
    for webhook in evidence.webhooks:
        decision = json.loads(webhook.body)
        yield decision["approval_id"], decision


def _follows_from(decision: Json, ballot: Ballot) -> bool:
    said = (decision["decided_by"]["id"], decision["outcome"], decision["draft_hash"])
    return said == (ballot.person, _OUTCOMES[ballot.action], ballot.draft_hash)


def _is_withdrawal(decision: Json) -> bool:
    return bool(decision["decided_by"]["type"] == "service")


def unverified(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """Nobody tampers in a trial, so any fault is a false alarm, or damage that a crash did."""
    for fault in evidence.audit_faults:
        about = re.search("[0-9a-f]{32}", fault)
        yield about[0] if about else "the log", fault
