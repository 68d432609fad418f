"""A verdict as tables."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping

from chaos.checker import CHECKS
from chaos.checker.runs import calls_by_step
from chaos.policies import QUORUM_POLICY, RULE_POLICY
from chaos.trial import Trial, Verdict

_MOST_SHOWN = 20


def describe(trial: Trial, verdict: Verdict) -> Iterator[str]:
    yield f"\n## {trial.setup}, seed {trial.seed}: {verdict.seconds:.0f} seconds"
    yield from _table("Fault", "Times", dict(sorted(verdict.faults.items())))
    yield from _table("What happened", "Count", _figures(verdict))
    if verdict.exits:
        yield from _table("Why a process exited by itself", "Times", _exits(verdict))
    found = Counter(violation.check for violation in verdict.violations)
    yield from _table("Check", "Violations", {name: found[name] for name in CHECKS})
    if verdict.sabotaged:
        caught = {name: "yes" if verdict.caught(name) else "NO" for name in verdict.sabotaged}
        yield from _table("Sabotage", "Caught", caught)
    yield ""
    for violation in verdict.violations[:_MOST_SHOWN]:
        yield f"{violation.check}: {violation.subject}: {violation.detail}"
    for each in verdict.unexplained[:_MOST_SHOWN]:
        yield f"{each.process} ended with {each.status}, at {each.fault!r}:\n{each.last_words}"


def _exits(verdict: Verdict) -> Counter[str]:
    """Each cause, and below it the kinds of process, their statuses and the faults."""
    rows = Counter[str]()
    for cause, times in Counter(each.cause for each in verdict.exits).most_common():
        rows[cause or "NO KNOWN CAUSE"] = times
        rows.update(
            f"  {each.process.rstrip('-0123456789')}, {each.status}, at {each.fault!r}"
            for each in verdict.exits
            if each.cause == cause
        )
    return rows


def _figures(verdict: Verdict) -> dict[str, int]:
    evidence = verdict.evidence
    approvals = Counter(approval["status"] for approval in evidence.approvals.values())
    runs = Counter(run["status"] for run in evidence.runs.values())
    sent = {json.loads(webhook.body)["approval_id"] for webhook in evidence.webhooks}
    finals = evidence.approvals.values()
    ruled = [each["decision"] for each in finals if each["policy"] == RULE_POLICY]
    silent = Counter(evidence.approvals.get(id, {}).get("status") for id in evidence.silences)
    return {
        "Approvals, with the runs' gates": approvals.total(),
        **{f"  {status}": count for status, count in sorted(approvals.items())},
        "Under a quorum": sum(each["policy"] == QUORUM_POLICY for each in finals),
        "Under a rule with budgets": len(ruled),
        "  that the rule approved": sum(bool(each and each["rule"]) for each in ruled),
        "Left to a deadline that approves": silent.total(),
        "  that it approved": silent["approved"],
        "  that expired, as nobody could have objected": silent["expired"],
        "With a file": len(evidence.uploads),
        "Approvals and runs erased": len(evidence.erased),
        "Approvals and runs pruned": len(evidence.gone),
        "Runs": runs.total(),
        **{f"  {status} ": count for status, count in sorted(runs.items())},
        "Votes": len(evidence.ballots),
        "  that lost a race": sum(ballot.status == 409 for ballot in evidence.ballots),
        "Deliveries received": len(evidence.webhooks),
        "  at a Cloud Workflows callback": sum(bool(each.callback) for each in evidence.webhooks),
        "  that were repeats": len(evidence.webhooks) - len(sent),
        "Calls of steps": len(evidence.executions),
        "  that repeated an interrupted one": len(evidence.executions)
        - len(calls_by_step(evidence)),
        "  of compensations": sum(bool(call.undoes) for call in evidence.executions),
        "Executions of the gated tool": len(evidence.tool_runs),
        "  by agents in runs": sum(run.ticket in evidence.runs for run in evidence.tool_runs),
        "  that repeated an interrupted one ": len(evidence.tool_runs)
        - len({run.key for run in evidence.tool_runs}),
        "Gateways killed": len(evidence.gateway_kills),
        "Requests sent again": verdict.setbacks.total(),
        **{
            f"  after {status or 'no answer'}": count
            for status, count in verdict.setbacks.most_common()
        },
        "Listed as stuck, because a target was gone": len(evidence.listed),
        "Processes that exited by themselves": len(verdict.exits),
    }


def _table(name: str, value: str, rows: Mapping[str, int | str]) -> Iterator[str]:
    width = max(map(len, [name, *rows]))
    yield f"\n| {name:<{width}} | {value:>10} |"
    yield f"| {'-' * width} | {'-' * 9}: |"
    for label, cell in rows.items():
        shown = f"{cell:,}" if isinstance(cell, int) else cell
        yield f"| {label:<{width}} | {shown:>10} |"
