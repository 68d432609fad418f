"""The reasons for rejecting several approvals at once, whose policies may each have a list."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from approvals import jsontext
from approvals.lifecycle import reasons
from approvals.models import Approval


@dataclass
class Question:
    """One choice of a reason, for the approvals that have the same policy and the same list."""

    # Of its input.
    name: str
    choices: tuple[str, ...]
    # Empty until one of the choices has been made.
    answer: str
    approvals: list[Approval] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return not self.answer and any(each.is_pending for each in self.approvals)


def questions(approvals: Iterable[Approval], answers: Mapping[str, str]) -> list[Question]:
    """`answers` are by the input's name. One named `reason` is for any list that has it."""
    found: dict[str, Question] = {}
    for approval in approvals:
        policy = approval.policy
        if not policy.reasons:
            continue
        name = f"reason-{jsontext.digest([approval.policy_name, list(policy.reasons)])[-12:]}"
        if name not in found:
            answer = reasons.as_listed(policy, answers.get(name) or answers.get("reason", ""))
            found[name] = Question(name, policy.reasons, answer if answer in policy.reasons else "")
        found[name].approvals.append(approval)
    return list(found.values())
