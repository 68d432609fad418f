"""Which policy a registration gets. No choice may let a service approve its own request."""

import shlex
from dataclasses import dataclass

from approvals import sql
from approvals.access import grants
from approvals.jsontext import Verbatim
from approvals.models import GrantKind, Service
from approvals.policy.definition import OnDeadline, Policy
from approvals.policy.rules import Then
from approvals.problems import Invalid, NotGranted

DEFAULT = "default"
# Each approval has a copy of its policy, and a list reads those of all its rows.
LARGEST_INLINE = 32 * 1024
_DEFINITION = sql.Statement("""
    SELECT rules, rule FROM approvals_namedpolicy
    LEFT JOIN approvals_rulestate ON policy_name = name AND paused_at IS NOT NULL
    WHERE name = $1
""")


@dataclass(frozen=True)
class Choice:
    # An inline policy has none.
    name: str | None
    policy: Policy
    # The names of those of its rules that spot checks have paused.
    paused: frozenset[str] = frozenset()
    is_granted: bool = False

    @property
    def warnings(self) -> list[str]:
        """Not a refusal, or adding a rule would stop every flow that lacks the grant."""
        if self.is_granted or all(rule.then is not Then.APPROVE for rule in self.policy.rules):
            return []
        grant = f"--policy {shlex.quote(str(self.name))}"
        return [f"The policy's rules approve nothing for this service, until it has {grant}."]


def choose_policy(service: Service, wanted: str | Policy | None, *, vouched: bool) -> Choice:
    """A choice is `vouched` for if the operator's own code made it, and then needs no grant.

    Approving without a person always does, even under `default`.
    """
    if isinstance(wanted, Policy):
        _check_inline(service, wanted, vouched)
        return Choice(None, wanted)
    name = wanted or default_policy_name(service)
    if not vouched and name != default_policy_name(service):
        grants.require(service, GrantKind.POLICY, name, "/policy")
    choice = _load(name, service)
    if choice.policy.on_deadline is OnDeadline.APPROVE:
        grants.require(service, GrantKind.POLICY, name, "/policy")
    return choice


def default_policy_name(service: Service) -> str:
    return next(iter(service.granted(GrantKind.POLICY)), DEFAULT)


def _load(name: str, service: Service) -> Choice:
    if rows := _DEFINITION.run(name):
        policy = Policy.stored(Verbatim(rows[0][0]))
        paused = frozenset(rule for _, rule in rows if rule)
        return Choice(name, policy, paused, name in service.granted(GrantKind.POLICY))
    detail = f"There is no policy {name!r}. An operator adds it with `waypost loadpolicies`."
    raise Invalid.at("/policy", detail)


def _check_inline(service: Service, policy: Policy, vouched: bool) -> None:
    if not (vouched or service.inline_policies):
        raise NotGranted.at(
            "/policy",
            f"The service {service.name!r} may not send an inline policy. "
            "The grant that would allow it is --inline-policies.",
        )
    if not vouched and len(policy.model_dump_json(exclude_defaults=True).encode()) > LARGEST_INLINE:
        detail = "An inline policy may be 32 KB at most. Ask a group in place of its members."
        raise Invalid.at("/policy", detail)
    if policy.on_deadline is OnDeadline.APPROVE:
        raise NotGranted.at(
            "/policy/on_deadline",
            "An inline policy may not approve at its deadline. "
            "That takes a named policy, granted with --policy NAME.",
        )
    for number, rule in enumerate(policy.rules):
        if rule.then is Then.APPROVE:
            raise NotGranted.at(
                f"/policy/rules/{number}/then",
                "An inline policy may not have a rule that approves. "
                "That takes a named policy, granted with --policy NAME.",
            )
        if rule.budgets or rule.sample or rule.pause_after:
            detail = "Budgets and spot checks belong to a policy's name, which an inline one lacks."
            raise Invalid.at(f"/policy/rules/{number}", detail)
    if policy.owners:
        raise Invalid.at("/policy/owners", "Only a named policy can have owners.")
