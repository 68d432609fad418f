"""Registering under a policy that has rules."""

import json

import pytest

from approvals.access import grants
from approvals.models import Approval, Delivery, Occasion, Probe, RuleState, SpotCheck
from tests.support.api import refusal
from tests.support.cast import api_of, person, policy, stage
from tests.support.rules import EMBARGO, draft, small


def ruling(shop, approval):
    [registered] = shop.events(approval)
    return registered["data"]["ruling"]


def test_the_answer_to_a_registration_has_the_decision_of_its_rule(refunds, shop):
    refunds.save(EMBARGO, small())

    approval = refunds.register("12.50", editable=True)

    decision = approval["decision"]
    assert (approval["status"], decision["rule"], decision["reason"]) == ("approved", "small", None)
    assert (decision["decided_by"]["type"], decision["decided_by"]["id"]) == ("policy", "refunds")
    assert (decision["approvers"], decision["draft"]) == ([], approval["draft"])
    assert shop.read(approval) == approval
    registered, decided = shop.events(approval)
    assert (registered["type"], decided["type"]) == ("approval.registered", "approval.decided")
    assert decided["data"]["values"] == {"/data/amount": "12.50", "/data/currency": "EUR"}


def test_a_rule_rejects_with_its_comment_and_a_late_voter_is_told_so(refunds, reviewer):
    refunds.save(EMBARGO, small())

    approval = refunds.register(data={"country": "xa "})

    assert (approval["status"], approval["decision"]["rule"]) == ("rejected", "embargo")
    assert approval["decision"]["comment"] == "We cannot pay into that country."
    late = reviewer.vote(approval)
    assert refusal(late) == (409, "already_ended")
    assert "The rule 'embargo' rejected this" in late.json()["detail"]


def test_what_no_rule_decides_goes_to_people_and_the_trail_says_why(refunds, shop, reviewer):
    refunds.save(EMBARGO, small())

    approval = refunds.register(5000)

    assert ruling(shop, approval) == {
        "rule": None,
        "why": "No rule applies.",
        "passed_over": {"embargo": {"/data/country": "DE"}, "small": {"/data/amount": 5000}},
    }
    assert reviewer.vote(approval).json()["decision"]["rule"] is None


def test_a_rule_that_asks_keeps_a_later_one_from_approving(refunds, shop):
    new = {"name": "new", "when": {"path": "/data/orders", "below": 1}, "then": "ask"}
    refunds.save(new, small())

    assert refunds.register(data={"orders": 3})["status"] == "approved"
    approval = refunds.register(data={"orders": 0})
    assert ruling(shop, approval)["why"] == "The rule “new” asks for a person: orders is 0."


def test_a_rules_decision_is_delivered_and_nobody_is_told(refunds, receiver, google, smtp, drain):
    refunds.save(small())
    callback = google.create_callback()

    hooked = refunds.register(target=receiver.target)
    called = refunds.register(target={"type": "cloud_workflows", "url": callback.url})
    drain()

    assert [json.loads(each.body) for each in receiver.requests_to("/")] == [hooked["decision"]]
    assert google.decision_at(callback) == called["decision"]
    assert (Occasion.objects.count(), Probe.objects.count()) == (0, 0)


def test_a_repeat_finds_the_decision_whatever_the_rules_now_say(refunds, shop, receiver):
    refunds.save(small(sample="100%"))
    body = {"key": "k", "policy": "refunds", "draft": draft(), "target": receiver.target}
    approval = shop.register(**body)

    again = shop.try_register(**body)
    refunds.save({"name": "none", "then": "reject"})
    later = shop.try_register(**body)

    assert [(each.status_code, each.json()) for each in (again, later)] == [(200, approval)] * 2
    assert [model.objects.count() for model in (Approval, Delivery, SpotCheck)] == [1, 1, 1]
    assert refusal(shop.try_register(**body | {"draft": draft(1)}))[:2] == (422, "key_reused")


def test_only_the_reviewers_who_would_have_been_asked_first_can_read_it(refunds, reviewer):
    later, never = api_of(person("finance-1", "finance")), api_of(person("lead-1", "leads"))
    large = {"path": "/data/amount", "above": 1000}
    stages = [stage("group:leads", when=large), stage("group:reviewers"), stage("group:finance")]
    refunds.save(small(), stages=stages)

    path = f"/approvals/{refunds.register()['id']}"

    assert [each.get(path).status_code for each in (reviewer, later, never)] == [200, 404, 404]


def test_a_rule_never_approves_a_revision_but_may_reject_one(refunds, reviewer):
    refunds.save(EMBARGO, small())
    first = refunds.register(50)
    reviewer.vote(first, "reject")

    barred = refunds.register(data={"country": "XA"}, revises=first["id"])

    assert barred["status"] == "rejected"
    assert refunds.register(12, revises=barred["id"])["status"] == "pending"


@pytest.mark.parametrize(("required", "status"), [([], "approved"), (["code"], "pending")])
def test_a_rule_approves_a_form_only_if_it_needs_no_answer(refunds, required, status):
    refunds.save(small())
    form = {"type": "object", "properties": {"code": {"type": "string"}}, "required": required}

    assert refunds.register(form=form)["status"] == status


def test_a_rule_approves_only_for_a_service_that_was_granted_the_policy(shop, named_policy):
    named_policy("default", policy(rules=[EMBARGO, small()]))
    granted = api_of(grants.add_service("granted", [("policy", "default")]))

    approval = shop.register(draft=draft())

    assert "only for a service that was granted this policy" in ruling(shop, approval)["why"]
    assert "--policy default" in approval["warnings"][-1]
    assert shop.register(draft=draft(country="XA"))["status"] == "rejected"
    assert granted.register(draft=draft())["status"] == "approved"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"rules": [EMBARGO, small()]}, (403, "not_granted", "/policy/rules/1/then")),
        ({"rules": [EMBARGO | {"sample": "5%"}]}, (400, "invalid", "/policy/rules/0")),
        ({"owners": ["group:leads"]}, (400, "invalid", "/policy/owners")),
    ],
)
def test_an_inline_policy_cannot_approve_or_have_what_takes_a_name(shop, fields, expected):
    assert refusal(shop.try_register(policy=policy(**fields), draft=draft())) == expected


def test_an_inline_policy_may_reject(shop):
    approval = shop.register(policy=policy(rules=[EMBARGO]), draft=draft(country="XB"))

    assert (approval["status"], approval["decision"]["rule"]) == ("rejected", "embargo")


def test_a_paused_rule_sends_its_cases_to_people_and_spares_the_others(refunds, shop):
    refunds.save(EMBARGO, small())
    RuleState.objects.create(policy_name="other", rule="embargo", paused_at="2030-01-01T00:00Z")
    RuleState.objects.create(policy_name="refunds", rule="small", paused_at="2030-01-01T00:00Z")

    assert "is paused" in ruling(shop, refunds.register())["why"]
    assert refunds.register(data={"country": "XA"})["status"] == "rejected"


def test_the_trail_keeps_only_the_start_of_a_long_value(refunds, shop):
    refunds.save({"name": "odd", "when": {"path": "/text", "not_one_of": ["ok"]}, "then": "reject"})

    approval = shop.register(policy="refunds", draft="x" * 9000)

    assert shop.events(approval)[1]["data"]["values"] == {"/text": "x" * 100 + "…"}
