"""That no decision is lost, changed or made up."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from chaos.checker import quorums, rules
from chaos.evidence import Ballot, Evidence, Json
from chaos.policies import QUORUM_POLICY, SILENCE_POLICY

_OUTCOMES = {"approve": "approved", "reject": "rejected"}
# What erasure must leave of a decision.
_FACTS = ("decision_id", "outcome", "approved", "decided_by", "decided_at", "rule")


def lost(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for told in evidence.approvals_told:
        final = evidence.approvals.get(told["id"])
        if final is None:
            yield told["id"], "A client was told of it, and it is gone."
        elif told["decision"] and not final["decision"]:
            yield told["id"], "A client was told of its decision, and it has none."

    for id, ballots in evidence.taken_ballots().items():
        if final := evidence.approvals.get(id):
            for ballot in ballots:
                if not _has_counted(ballot, final, ballots):
                    yield id, f"The vote of {ballot.person} was taken, and did not decide it."

    arrived, excused = accepted(evidence), refused_and_listed(evidence)
    for id, final in evidence.approvals.items():
        has_target = final["delivery"] and not final["run"]
        is_owed = has_target and final["decision"] and not _is_withdrawal(final["decision"])
        if is_owed and id not in arrived and id not in excused:
            yield id, "Its target never accepted the decision, and it is not listed as refused."
    yield from _removed_unasked(evidence)


def _has_counted(ballot: Ballot, final: Json, taken: list[Ballot]) -> bool:
    if final["policy"] != QUORUM_POLICY:
        return bool(final["decision"]) and _follows_from(final["decision"], ballot)
    is_recorded = any(vote["actor"]["id"] == ballot.person for vote in final["votes"])
    is_met = quorums.shortfall(final["current_draft"], taken) is None
    return is_recorded and (final["status"] == "approved" or not is_met)


def _removed_unasked(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for id in evidence.gone:
        if run := evidence.runs.get(id):
            ended_at = run["ended_at"]
        else:
            ended_at = (evidence.approvals.get(id, {}).get("decision") or {}).get("decided_at")
        if not ended_at or datetime.fromisoformat(ended_at) >= evidence.pruned_before:
            yield id, "It is gone, and was not old enough to be pruned."
    asked = {each["id"] for subject in evidence.erasures for each in evidence.subjects[subject]}
    for id, erased in evidence.erased.items():
        if not asked & {id, erased.get("run")}:
            yield id, "It was erased, and nobody asked for that."


def accepted(evidence: Evidence) -> set[str]:
    return {json.loads(each.body)["approval_id"] for each in evidence.webhooks if each.accepted}


def refused_and_listed(evidence: Evidence) -> set[str]:
    """All that a trial can leave for an operator: any other fault must cost only time."""
    refused = {json.loads(each.body)["approval_id"] for each in evidence.webhooks if each.gone}
    return refused & evidence.listed


def different(evidence: Evidence) -> Iterator[tuple[str, str]]:
    first: dict[str, Json] = {}
    for id, decision in _every_decision(evidence):
        if first.setdefault(id, decision) != decision:
            yield id, "Two accounts of its decision differ."
    for id, erased in evidence.erased.items():
        left = erased.get("decision") or {}
        if id in first and any(first[id].get(fact) != left.get(fact) for fact in _FACTS):
            yield id, "Erasure changed who decided what, or when."

    bodies: dict[str, bytes] = {}
    for webhook in evidence.webhooks:
        decision = json.loads(webhook.body)
        if bodies.setdefault(decision["approval_id"], webhook.body) != webhook.body:
            yield decision["approval_id"], "Two deliveries had different bytes."
        if not webhook.callback and webhook.webhook_id != decision["decision_id"]:
            yield decision["approval_id"], "A delivery's webhook-id was not its decision's id."

    # A local run has one gate, so it too stands for one question.
    asked: dict[str, str] = {}
    for approval in (*evidence.approvals_told, *evidence.approvals.values()):
        question = approval["run"] if approval["run"] in evidence.runs else approval["key"]
        if asked.setdefault(question, approval["id"]) != approval["id"]:
            yield approval["id"], "It is a second approval for the same key or gate."


def made_up(evidence: Evidence) -> Iterator[tuple[str, str]]:
    taken, asked = defaultdict(list, evidence.taken_ballots()), evidence.as_first_told()
    for id, decision in _every_decision(evidence):
        if id not in asked:
            yield id, "A target received a decision for an approval that does not exist."
        elif flaw := _flaw_in(decision, asked[id], taken[id], evidence.cancelled):
            yield id, flaw
    for webhook in evidence.webhooks:
        if _is_withdrawal(decision := json.loads(webhook.body)):
            yield decision["approval_id"], "Its service withdrew it, and yet it was delivered."
        target = asked.get(decision["approval_id"], {}).get("target") or {}
        if webhook.callback != (target["url"] if target.get("type") == "cloud_workflows" else None):
            yield decision["approval_id"], "Its decision went to another target than its own."


def _flaw_in(decision: Json, asked: Json, ballots: list[Ballot], cancelled: set[str]) -> str | None:
    outcome, by = decision["outcome"], decision["decided_by"]
    decided_at = datetime.fromisoformat(decision["decided_at"])
    deadline_at = datetime.fromisoformat(asked["deadline_at"])
    if decision["approved"] is not (outcome == "approved"):
        return f"It ended as {outcome}, and `approved` is {decision['approved']}."
    if decision["draft"] not in [asked["current_draft"], *(each.draft for each in ballots)]:
        return "Its decision carries another draft than was registered, or than a reviewer wrote."
    if by["type"] == "user":
        if not any(_follows_from(decision, ballot) for ballot in ballots):
            return f"It was {outcome} by {by['id']}, who cast no such vote."
        return "A vote counted after its deadline." if decided_at > deadline_at else None
    if decision.get("rule"):
        return None if rules.meets_a_rule(asked) else "A rule decided what does not meet it."
    by_silence = outcome == "approved" and asked["policy"] == SILENCE_POLICY
    if by["type"] == "policy" and (outcome == "expired" or by_silence):
        return f"It {outcome} before its deadline." if decided_at < deadline_at else None
    if outcome == "cancelled" and {asked["run"], asked["id"]} & cancelled:
        return None
    return f"It was {outcome} by the {by['type']}, which nobody asked for."


def changed_files(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for each in evidence.downloads:
        if (each.status, each.sha256) != (200, evidence.uploads[each.approval]):
            yield each.approval, f"A reviewer got {each.status}, and not the uploaded bytes."
    for id, decision in _every_decision(evidence):
        uploaded = [evidence.uploads[id]] if id in evidence.uploads else []
        if [file["sha256"] for file in decision.get("attachments", [])] != uploaded:
            yield id, "Its decision names other files than were uploaded."


def _every_decision(evidence: Evidence) -> Iterator[tuple[str, Json]]:
    for approval in (*evidence.approvals_told, *evidence.approvals.values()):
        if approval["decision"]:
            yield approval["id"], approval["decision"]
    for webhook in evidence.webhooks:
        decision = json.loads(webhook.body)
        yield decision["approval_id"], decision


def _follows_from(decision: Json, ballot: Ballot) -> bool:
    said = (decision["decided_by"]["id"], decision["outcome"], decision["draft"])
    return said == (ballot.person, _OUTCOMES[ballot.action], ballot.draft)


def _is_withdrawal(decision: Json) -> bool:
    return bool(decision["decided_by"]["type"] == "service")


def unverified(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """Nobody tampers in a trial, so any fault is a false alarm, or damage that a crash did."""
    for fault in evidence.audit_faults:
        about = re.search("[0-9a-f]{32}", fault)
        yield about[0] if about else "the log", fault
