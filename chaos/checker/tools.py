"""That one approval buys at most one execution of a tool, with the approved arguments.

These checks name the call's ticket. An agent in a local run may repeat an interrupted execution
under the same key, so what has one key counts once.
"""

from collections import defaultdict
from collections.abc import Iterator

from chaos.checker import rules
from chaos.evidence import Evidence, Json, ToolRun


def run_twice(evidence: Evidence) -> Iterator[tuple[str, str]]:
    keys = defaultdict[tuple[str, int], set[str]](set)
    for run, approved in _with_approved_arguments(evidence):
        (used := keys[run.ticket, run.arguments["amount"]]).add(run.key)
        if 0 < (bought := approved.count(run.arguments)) < len(used):
            yield run.ticket, f"Its tool ran {len(used)} times, on approvals for {bought}."


def run_unapproved(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for run, approved in _with_approved_arguments(evidence):
        if not approved:
            yield run.ticket, "Its tool ran before a reviewer or the rule had approved."


def run_with_other_arguments(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for run, approved in _with_approved_arguments(evidence):
        if approved and run.arguments not in approved:
            yield run.ticket, f"Its tool ran with {run.arguments}, and {approved} was approved."


def _with_approved_arguments(evidence: Evidence) -> Iterator[tuple[ToolRun, list[Json]]]:
    """Each execution, and the arguments of each approval that its call had by then."""
    approved = defaultdict[str, list[tuple[float, Json]]](list)
    for since, draft in _approved_drafts(evidence):
        if arguments := (draft.get("data") or {}).get("arguments"):
            approved[arguments["ticket"]].append((since, arguments))
    for run in evidence.tool_runs:
        yield run, [arguments for since, arguments in approved[run.ticket] if since < run.at]


def _approved_drafts(evidence: Evidence) -> Iterator[tuple[float, Json]]:
    """By what reviewers sent, and not by what Waypost says that they did."""
    for ballots in evidence.taken_ballots().values():
        if first := next((each for each in ballots if each.action == "approve"), None):
            yield first.sent_at, first.draft
    asked = evidence.as_first_told()
    for id, final in evidence.approvals.items():
        if (final["decision"] or {}).get("rule") and rules.is_small_credit(asked[id]):
            yield float("-inf"), asked[id]["current_draft"]
