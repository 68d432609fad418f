"""The reason that goes with a vote to reject, where the policy has a list of them."""

import re

from approvals.documents import fold
from approvals.models import Action
from approvals.policy.definition import Policy
from approvals.problems import Invalid, quoted


def as_listed(policy: Policy, typed: str) -> str:
    """As the policy spells it, so `Wrong amount` is `wrong-amount`. An unknown one is unchanged."""
    if (name := " ".join(fold(typed).split())) in policy.reasons:
        return name
    alike = [each for each in policy.reasons if _words(each) == _words(name)]
    return alike[0] if len(alike) == 1 else typed


def check(policy: Policy, action: Action, reason: str | None) -> None:
    """`reason` comes from `as_listed`."""
    if action is Action.REJECT and policy.reasons:
        if reason not in policy.reasons:
            fault = (
                f"{quoted(reason)} is not a reason." if reason else "A rejection needs a reason."
            )
            raise Invalid.at("/reason", f"{fault} Choose one of: {', '.join(policy.reasons)}.")
    elif reason and policy.reasons:
        raise Invalid.at("/reason", "A reason only goes with a rejection. Use `comment`.")
    elif reason:
        raise Invalid.at("/reason", "This approval's policy has no `reasons`. Use `comment`.")


def _words(name: str) -> list[str]:
    return re.split(r"[ _-]+", name)
