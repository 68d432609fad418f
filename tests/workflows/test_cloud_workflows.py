"""The workflows in deploy/ and in docs/cloud-workflows.md, run against `waypost serve`."""

import threading
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from google.auth import jwt

from tests.support import printed
from tests.support.peers import drop_after_accepting, status
from tests.support.rules import approving, ruled_service
from tests.workflows.conftest import IAP_CLIENT_ID
from tests.workflows.execution import TIME_OUT, Execution
from tests.workflows.interpreter import Raised
from waypost.demo.fake_google import PROJECT

pytestmark = pytest.mark.sqlite

FOLDER = printed.ROOT / "deploy" / "workflows"
SUBWORKFLOWS = (FOLDER / "waypost.yaml").read_text()
REFUND = printed.block("docs/cloud-workflows.md", "waypost_ask", "yaml") + SUBWORKFLOWS
RESEARCH = (FOLDER / "research.yaml").read_text() + SUBWORKFLOWS


@pytest.fixture
def vote(waypost):
    def during_the_await(action="approve", then=None, **fields):
        def cast(approval):
            assert waypost.reviewer.vote(approval, action, **fields).status_code == 200
            return then

        return cast

    return during_the_await


@pytest.mark.parametrize(
    ("ballot", "result"),
    [
        ({"draft": {"data": {"amount": 80}}}, "Refunding 80"),
        ({"action": "reject"}, "No refund, as it was rejected"),
    ],
)
def test_a_decision_resumes_the_workflow_and_is_acknowledged(waypost, vote, ballot, result):
    execution = Execution(waypost, vote(**ballot))

    assert execution.run(REFUND) == result
    assert execution.approval["delivery"]["acknowledged_at"]
    assert execution.approval["key"] == f"{execution.id}/refund"
    assert execution.timeouts == [86400]
    assert "target.await_timeout" in execution.approval["warnings"][0]


def test_a_rule_s_decision_resumes_it_though_it_came_before_the_await(waypost):
    account, rule = "ruled@shop.iam.gserviceaccount.com", approving("/data/amount", at_most=200)
    grants = ("--workflows-project", PROJECT, "--google-account", account)
    ruled = replace(waypost, service=ruled_service(waypost.installation, [rule], *grants))
    execution = Execution(ruled, lambda approval: None)
    execution.account = account

    assert execution.run(REFUND) == "Refunding 120"
    assert execution.approval["decision"]["rule"] == "routine"
    assert execution.approval["delivery"]["acknowledged_at"]


def test_a_timeout_withdraws_the_approval(waypost):
    execution = Execution(waypost, lambda approval: TIME_OUT)

    assert execution.run(REFUND) == "No refund, as it was cancelled"
    assert execution.approval["decision"]["decided_by"]["type"] == "service"


def test_a_decision_just_before_the_withdrawal_is_not_lost(waypost, vote):
    execution = Execution(waypost, vote(then=TIME_OUT))

    assert execution.run(REFUND) == "Refunding 120"
    assert execution.approval["delivery"]["acknowledged_at"]


@pytest.mark.parametrize("stray", [{"approval_id": "another", "approved": True}, {}, "text"])
def test_a_stray_callback_is_ignored_and_gains_no_time(waypost, vote, stray):
    def an_hour_later(approval):
        execution.now += 3600
        return stray

    execution = Execution(waypost, an_hour_later, vote("reject"))

    assert execution.run(REFUND) == "No refund, as it was rejected"
    assert execution.timeouts == [86400, 86400 - 3600]
    assert len(waypost.relay.requests_to("/ack")) == 1


def test_a_stray_callback_at_the_last_moment_ends_the_wait(waypost):
    def a_day_later(approval):
        execution.now += 86400
        return {}

    execution = Execution(waypost, a_day_later)

    assert execution.run(REFUND) == "No refund, as it was cancelled"


def test_a_callback_cannot_make_up_a_decision(waypost, vote):
    def false_yes(approval):
        return {"approval_id": approval["id"], "approved": True, "draft": approval["draft"]}

    def false_yes_after_a_no(approval):
        return vote("reject", then=false_yes(approval))(approval)

    execution = Execution(waypost, false_yes, false_yes_after_a_no)

    assert execution.run(REFUND) == "No refund, as it was rejected"


def test_failures_and_lost_answers_leave_one_approval_and_its_decision(waypost, vote):
    faults = [*map(status, [429, 500, 502, 503, 504]), drop_after_accepting]

    def fail_again(approval):
        waypost.relay.faults.extend(faults)
        return vote()(approval)

    waypost.relay.faults.extend(faults)
    execution = Execution(waypost, fail_again)

    assert execution.run(REFUND) == "Refunding 120"
    assert len(waypost.relay.requests) == 2 * (len(faults) + 1)


def test_a_refusal_is_raised_at_once_with_its_reason(waypost):
    with pytest.raises(Raised, match="/titel: Unknown field") as raised:
        Execution(waypost).run(REFUND.replace("title:", "titel:"))

    assert raised.value.error["body"]["code"] == "invalid"
    assert len(waypost.relay.requests) == 1


@pytest.mark.parametrize("outcome", ["rejected", "cancelled"])
def test_a_draft_of_over_half_the_variables_room_still_fits(waypost, vote, outcome):
    half = "x" * 135_000
    source = REFUND.replace("{amount: 120}", f"{{amount: 120, before: {half}, after: {half}}}")
    ending = vote("reject") if outcome == "rejected" else lambda approval: TIME_OUT

    assert Execution(waypost, ending).run(source) == f"No refund, as it was {outcome}"


def test_research_is_drafted_in_order_and_waits_two_days(waypost, vote):
    topics = ["tea", "milk", "tea", 'caffè: "lungo"']
    waypost.relay.faults.extend([*map(status, [409, 429, 500, 503]), drop_after_accepting])
    execution = Execution(waypost, vote(draft={"text": "Shorter."}))

    result = execution.run(RESEARCH, input={"topics": topics})

    approval = execution.approval
    assert result == {"outcome": "approved", "brief": "Shorter."}
    assert approval["draft"]["text"].split("**")[1::2] == topics
    assert not waypost.relay.faults
    created, deadline = (datetime.fromisoformat(approval[f]) for f in ("created_at", "deadline_at"))
    assert (deadline - created, execution.timeouts) == (timedelta(hours=47), [48 * 3600])
    assert approval["delivery"]["acknowledged_at"]


def test_topics_are_researched_three_at_a_time(waypost, vote):
    # With fewer at once the barrier breaks, and with more there is a fourth branch.
    three, branches = threading.Barrier(3, timeout=60), set()

    class InThrees(Execution):
        def _post(self, url, **arguments):
            if url.endswith("/steps/research"):
                branches.add(threading.get_ident())
                three.wait()
            return super()._post(url, **arguments)

    result = InThrees(waypost, vote()).run(RESEARCH, input={"topics": list("abcdef")})

    assert (result["outcome"], len(branches)) == ("approved", 3)


def test_a_rejected_brief_is_shelved(waypost, vote):
    execution = Execution(waypost, vote("reject", comment="Too thin."))

    result = execution.run(RESEARCH, input={"topics": ["tea"]})

    assert result == {"outcome": "rejected", "comment": "Too thin."}


def test_a_brief_too_large_for_the_decision_is_published_as_drafted(waypost, vote):
    execution = Execution(waypost, vote())

    result = execution.run(RESEARCH, input={"topics": ["tea " * 17_000]})

    assert execution.approval["decision"]["draft_omitted"]
    assert result["brief"] == execution.approval["draft"]["text"]


def test_a_failed_agent_is_not_called_again(waypost):
    # The scripted writer takes this topic for JSON, and fails on it.
    source = RESEARCH.replace("endpoint: research", "endpoint: draft")

    with pytest.raises(Raised) as raised:
        Execution(waypost).run(source, input={"topics": ['{"findings"']})

    assert raised.value.error["body"]["code"] == "step_failed"
    assert len(waypost.relay.requests) == 1


def test_behind_iap_every_call_is_made_out_to_its_client(waypost, vote):
    for source, arguments in [(REFUND, {}), (RESEARCH, {"input": {"topics": ["tea"]}})]:
        execution = Execution(waypost, vote(), WAYPOST_IAP_CLIENT_ID=IAP_CLIENT_ID)
        execution.run(source, **arguments)
        assert execution.approval["delivery"]["acknowledged_at"]

    tokens = [request.headers["authorization"].split()[1] for request in waypost.relay.requests]
    assert {jwt.decode(token, verify=False)["aud"] for token in tokens} == {IAP_CLIENT_ID}
