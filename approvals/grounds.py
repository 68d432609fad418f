"""What a policy's rules made of an approval, as its events stored it. Nothing is judged again."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from approvals.models import Approval, Event, EventType
from approvals.policy.conditions import label_of
from approvals.policy.rules import Rule, Then
from approvals.policy.summary import spell_rule, spell_tests

# Each with its label, such as ("amount", 12).
Values = list[tuple[str, Any]]


@dataclass(frozen=True)
class Grounds:
    """Of a rule's decision."""

    rule_in_words: str
    values: Values


@dataclass(frozen=True)
class Referral:
    """Why no rule decided."""

    why: str
    # What a rule that asks for a person has to say to them.
    comment: str
    # Each earlier rule's name, the value that did not meet it, and the rule's tests of that value.
    passed_over: list[tuple[str, Values, str]]


def deciding_rule(event: Event) -> str | None:
    """The policy is the actor both when a rule decides and when the deadline does."""
    return event.data.get("rule") if event.type == EventType.DECIDED else None


def grounds(approval: Approval, events: Iterable[Event]) -> Grounds | None:
    if approval.erased_at and not approval.policy_name:
        # An inline rule has lost its conditions, and would read as one that decides everything.
        return None
    decided = next(filter(deciding_rule, events), None)
    if not (decided and (rule := approval.policy.rule(decided.data["rule"]))):
        return None
    return Grounds(spell_rule(rule), _labelled(decided.data["values"]))


def referral(approval: Approval, events: Iterable[Event]) -> Referral | None:
    registered = (event for event in events if event.type == EventType.REGISTERED)
    if not (ruling := next((event.data.get("ruling") for event in registered), None)):
        return None
    rule = approval.policy.rule(ruling["rule"]) if ruling["rule"] else None
    # Any other rule's comment belongs to a decision that it did not make.
    comment = rule.comment if rule and rule.then is Then.ASK else ""
    passed_over = [
        (name, _labelled(values), _tests_of(approval.policy.rule(name), values))
        for name, values in ruling["passed_over"].items()
    ]
    return Referral(ruling["why"], comment, passed_over)


def _tests_of(rule: Rule | None, paths: Container[str]) -> str:
    tests = [each for each in (rule.when if rule else ()) if each.path in paths]
    return " and ".join(map(spell_tests, tests))


def _labelled(values: Mapping[str, Any]) -> Values:
    return [(label_of(path), value) for path, value in values.items()]
