"""The judge: pure functions of the evidence, which import nothing of Waypost."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from chaos.checker import compensations, decisions, quorums, rules, runs, silence, tools
from chaos.evidence import Evidence

# Each check gives the id of an approval, a run or a tool call, and what is wrong with it.
CHECKS: dict[str, Callable[[Evidence], Iterator[tuple[str, str]]]] = {
    "lost decision": decisions.lost,
    "second or different decision": decisions.different,
    "made-up decision": decisions.made_up,
    "gate passed unapproved": runs.passed_unapproved,
    "checkpointed step repeated": runs.repeated,
    "unfinished and unlisted": runs.unfinished,
    "record that does not verify": decisions.unverified,
    "file lost or changed": decisions.changed_files,
    "quorum short": quorums.short,
    "budget overspent": rules.overspent,
    "outage taken for consent": silence.taken_for_consent,
    "tool run twice": tools.run_twice,
    "tool run unapproved": tools.run_unapproved,
    "tool run with other arguments": tools.run_with_other_arguments,
    "wrong compensation": compensations.wrong,
}


@dataclass(frozen=True)
class Violation:
    check: str
    subject: str
    detail: str


def judge(evidence: Evidence) -> list[Violation]:
    return [
        Violation(name, subject, detail)
        for name, check in CHECKS.items()
        for subject, detail in dict.fromkeys(check(evidence))
    ]
