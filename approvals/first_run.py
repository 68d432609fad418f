"""How far a new installation is on the way to its first decision, and a request to try it with."""

import json
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from approvals import clock
from approvals.access import eligibility
from approvals.access.members import active_people
from approvals.lifecycle import registration
from approvals.models import (
    Approval,
    GrantKind,
    NamedPolicy,
    Person,
    Service,
    Status,
    Tombstone,
    Vote,
)
from approvals.policy.definition import Policy
from approvals.policy.summary import summarise
from approvals.problems import Problem

# The guide is for a few of each. The admin's lists have the rest.
_MOST = 5


def is_over() -> bool:
    by_a_rule = Approval.objects.filter(rule__isnull=False)
    return Vote.objects.exists() or by_a_rule.exists() or Tombstone.objects.exists()


def sample(key: str = "first-request") -> dict[str, Any]:
    return {
        "key": key,
        "title": "Refund order 1042",
        "context": "A sample request. Nothing runs, whatever you decide.",
        "draft": "Refund **120 EUR** for a kettle that arrived broken?",
    }


def sample_command(token: str = "YOUR_TOKEN") -> str:
    lines = [
        ["curl", f"{settings.WAYPOST_URL}/api/v1/approvals"],
        ["-H", f"Authorization: Bearer {token}"],
        ["-d", json.dumps(sample())],
    ]
    return " \\\n  ".join(map(shlex.join, lines))


def send_sample(service: Service, by: Person) -> Approval:
    """A repeat finds the same approval, for as long as that one is pending."""
    ended = service.approvals.exclude(status=Status.PENDING).count()
    body = sample(f"first-request/{by.username}/{ended + 1}")
    body["context"] += f" `{by.username}` sent it from Get started."
    approval, _ = registration.register(service, body)
    return approval


@dataclass(frozen=True)
class PolicyState:
    policy: NamedPolicy
    summary: str
    asks_anyone: bool


@dataclass(frozen=True)
class ServiceState:
    service: Service
    # Why the sample request would be refused.
    refusal: str

    @property
    def has_a_policy(self) -> bool:
        return bool(self.service.granted(GrantKind.POLICY))


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    is_done: bool


class Guide:
    @cached_property
    def reviewers(self) -> list[Person]:
        in_a_group = Person.objects.filter(is_active=True, groups__isnull=False).distinct()
        return list(in_a_group.order_by("username")[:_MOST])

    @cached_property
    def policies(self) -> list[PolicyState]:
        return [_policy_state(each) for each in NamedPolicy.objects.order_by("-pk")[:_MOST]]

    @cached_property
    def to_grant(self) -> NamedPolicy | None:
        """The newest policy that reaches someone, unless a service gets it without a grant."""
        newest = next((each.policy for each in self.policies if each.asks_anyone), None)
        return newest if newest and newest.name != "default" else None

    @cached_property
    def services(self) -> list[ServiceState]:
        active = Service.objects.filter(is_active=True, scim=False).order_by("-pk")
        return [ServiceState(service, _refusal(service)) for service in active[:_MOST]]

    @cached_property
    def sender(self) -> Service | None:
        return next((each.service for each in self.services if not each.refusal), None)

    @cached_property
    def pending(self) -> Approval | None:
        return self._waiting.only("title").first()

    @cached_property
    def deciders(self) -> list[Person]:
        """Who can vote on the pending request."""
        approval = self._waiting.first()
        voters = eligibility.voters(approval, clock.now()) if approval else []
        return sorted({voter.person for voter in voters}, key=lambda each: each.username)

    @property
    def _waiting(self) -> QuerySet[Approval]:
        return Approval.objects.filter(status=Status.PENDING).order_by("deadline_at", "pk")

    @cached_property
    def steps(self) -> list[Step]:
        has_request = bool(self.pending) or is_over()
        has_policy = any(each.asks_anyone for each in self.policies) or bool(self.sender)
        return [
            Step("people", "Add the people who decide", has_policy or bool(self.reviewers)),
            Step("policy", "Check the policy", has_policy),
            Step("service", "Add a service", bool(self.sender)),
            Step("request", "Send a request", has_request),
            Step("decision", "Decide it", is_over()),
        ]

    @property
    def next(self) -> Step | None:
        """With a request waiting, the earlier steps were done in some way."""
        unfinished = self.steps[-1:] if self.steps[-2].is_done else self.steps
        return next((step for step in unfinished if not step.is_done), None)


def next_step(person: Person) -> Step | None:
    """What the header reminds an admin of."""
    return Guide().next if person.has_perm("approvals.add_service") and not is_over() else None


def _policy_state(stored: NamedPolicy) -> PolicyState:
    policy = Policy.stored(stored.rules)
    asked = policy.stage(1).reviewers
    people = active_people(asked)
    return PolicyState(stored, summarise(policy), any(people[reviewer] for reviewer in asked))


def _refusal(service: Service) -> str:
    try:
        registration.check(service, sample())
    except Problem as problem:
        return " ".join(fault.detail for fault in problem.faults) or problem.detail
    return ""
