"""Saying why a stage applies when its condition cannot be checked."""

import pytest

from approvals.policy.definition import Policy
from approvals.policy.summary import spell_doubts
from tests.support.cast import person, stage

LARGE = {"path": "/data/amount", "above": 500}


def stages(*conditions):
    return {
        "stages": [stage("group:reviewers"), *(stage("group:finance", when=c) for c in conditions)]
    }


@pytest.mark.parametrize(
    ("test", "data", "doubt"),
    [
        ({"above": 500}, {"amount": "100.00"}, "amount is the text '100.00', not a number"),
        ({"above": 500}, {"amount": "1" * 61}, "amount is text, not a number"),
        ({"above": 500}, {"amount": None}, "amount is empty, not a number"),
        ({"above": 0}, {"amount": False}, "amount is false, not a number"),
        ({"above": 500}, {}, "amount is missing"),
        ({"one_of": ["all", 5]}, {"amount": []}, "amount is a list, not text or a number"),
    ],
)
def test_a_stage_that_applies_in_doubt_says_what_could_not_be_compared(test, data, doubt):
    policy = Policy.parse(stages({"path": "/data/amount", **test}))

    [said] = spell_doubts(policy, {"data": data})

    assert policy.stages_for({"data": data}) == [1, 2]
    assert said.startswith(f"Stage 2 applies because {doubt}. ")


def test_one_doubt_about_several_stages_is_said_once():
    [said] = spell_doubts(Policy.parse(stages(LARGE, LARGE | {"above": 9000})), None)
    assert said.startswith("Stages 2, 3 apply because amount is missing.")


@pytest.mark.parametrize(("amount", "is_warned"), [("100.00", True), (100, False), (900, False)])
def test_a_service_is_warned_of_a_stage_that_applies_in_doubt(shop, amount, is_warned):
    person("finance-1", "finance", password=None)
    approval = shop.register(policy=stages(LARGE), draft={"data": {"amount": amount}})

    warning = (
        "Stage 2 applies because amount is the text '100.00', not a number. "
        "A condition that cannot be checked counts as met."
    )
    assert approval["warnings"] == [warning] * is_warned


def test_escalations_that_come_too_late_make_one_warning(shop):
    late = [{"after": after, "to": ["group:reviewers"]} for after in ("1h", "2d", "3d")]
    approval = shop.register(policy={"stages": [stage("group:reviewers", escalation=late)]})

    [warning] = approval["warnings"]
    assert warning.startswith("The escalations after 2 days or more will not happen")
