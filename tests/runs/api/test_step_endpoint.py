import json
from datetime import timedelta

import pytest
from django.test import Client
from google.adk.agents import LlmAgent
from google.adk.tools import FunctionTool
from waypost_client.adk import scripted

from approvals import clock
from approvals.access import grants
from approvals.models import Approval, GrantKind
from approvals.work.wakeups import wake_through
from runs.engine import loading
from runs.models import EndpointTally, Run
from tests.support.api import refusal
from tests.support.cast import api_of, policy
from tests.support.waiting import until
from waypost.drivers import embedded
from waypost.flow import Endpoint, FlowError


def wire(amount: int) -> str:
    return "sent"


@pytest.fixture
def heard():
    return []


@pytest.fixture
def call(flows, heard, monkeypatch):
    def script(conversation):
        heard.append(text := conversation.last_user_text)
        if text == "flaky" and heard.count(text) < 3:
            raise scripted.unavailable()
        return {"unsafe": scripted.blocked(), "pause": scripted.call("wire", amount=1)}.get(
            text, "Hi"
        )

    tool = FunctionTool(wire, require_confirmation=True)
    agent = LlmAgent(name="writer", model=scripted.ScriptedModel(script), tools=[tool])
    flows.deploy(
        Endpoint("draft", agent, deadline="47h", await_timeout="48h"), Endpoint("other", agent)
    )

    def call(input="hello", endpoint="draft", api=flows.api, **fields):
        body = json.dumps({"executionId": "exec-1", "step": "s", "input": input, **fields})
        headers = {"Authorization": f"Bearer {api.token}"}
        return Client().post(f"/steps/{endpoint}", body, "application/json", headers=headers)

    drainers = embedded.start()
    yield call
    wake_through(None)
    drainers.stop()


def test_a_key_is_the_service_the_endpoint_and_any_two_texts(call, heard):
    other = api_of(grants.add_service("other", [(GrantKind.ENDPOINT, "Draft")]))
    odd = "\0/é" * 2000
    firsts = [
        call(executionId="a/b", step="c"),
        call(executionId="a", step="b/c"),
        call(executionId="a", step="b/c", endpoint="other/"),
        call(executionId="a", step="b/c", api=other),
        call(executionId=odd, step=odd),
    ]
    assert [each.json() for each in firsts] == [{"text": "Hi", "replayed": False}] * 5
    assert call(executionId=odd, step=odd).json() == {"text": "Hi", "replayed": True}
    assert refusal(call("other", executionId=odd, step=odd)) == (422, "key_reused", "/step")
    assert len(heard) == 5


def test_only_the_caller_retries_a_transient_error_and_each_kind_of_call_is_counted(call, heard):
    assert [call("flaky").status_code for _ in range(4)] == [503, 503, 200, 200]
    assert len(heard) == 3
    counts = EndpointTally.objects.values_list("first_calls", "retries", "replays", "conflicts")
    assert counts.get() == (1, 2, 1, 0)


@pytest.mark.parametrize(
    ("input", "cause"), [("unsafe", "SAFETY"), ("pause", "paused for a person")]
)
def test_any_other_failure_is_the_same_500_each_time(call, heard, input, cause):
    first, repeat = call(input), call(input)

    assert (refusal(first), repeat.json(), len(heard)) == ((500, "step_failed"), first.json(), 1)
    assert cause in first.json()["detail"]
    assert not Approval.objects.exists()


def test_the_text_becomes_a_draft_under_the_calls_fields_over_the_endpoints(call, google, shop):
    fields = {"title": "Send it?", "editable": {"/text": {}}, "deadline": None}
    answer = call(callbackUrl=google.create_callback().url, approval=fields).json()

    approval = shop.read({"id": answer["approvalId"]})
    assert (approval["title"], approval["deadline"], approval["run"]) == (
        "Send it?",
        "47h",
        "exec-1",
    )
    assert (approval["draft"]["text"], approval["target"]["await_timeout"]) == ("Hi", 172_800)
    assert answer["deadlineAt"] == approval["deadline_at"]


def test_a_rule_decides_on_the_text_and_the_callback_gets_it(call, google, refunds):
    refunds.save({"name": "greeting", "when": {"path": "/text", "one_of": "Hi"}, "then": "approve"})
    callback = google.create_callback()

    answer = call(callbackUrl=callback.url, approval={"policy": "refunds"}).json()

    decision = google.decision_at(callback)
    assert (decision["approval_id"], decision["rule"]) == (answer["approvalId"], "greeting")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"callbackUrl": "https://example.com/x"}, (400, "invalid", "/callbackUrl")),
        ({"callbackUrl": None, "approval": {}}, (400, "invalid", "/callbackUrl")),
        ({"awaitTimeout": "soon"}, (400, "invalid", "/awaitTimeout")),
        ({"awaitTimeout": 3600}, (400, "invalid", "/approval/deadline")),
        ({"approval": {"draft": "mine"}}, (400, "invalid", "/approval/draft")),
        ({"approval": {"titel": "x"}}, (400, "invalid", "/approval/titel")),
        ({"approval": {"policy": "secret"}}, (403, "not_granted", "/approval/policy")),
        (
            {"approval": {"policy": policy("group:x")}},
            (400, "policy_unsatisfiable", "/approval/policy"),
        ),
        ({"executionId": "x" * 501}, (400, "invalid", "/executionId")),
        ({"execution_id": "x"}, (400, "invalid", "/execution_id")),
        ({"input": None}, (400, "invalid", "/input")),
        ({"endpoint": "drat"}, (404, "not_found")),
    ],
)
def test_a_bad_call_is_refused_before_the_model_is_called(call, google, heard, fields, expected):
    assert refusal(call(**{"callbackUrl": google.create_callback().url, **fields})) == expected
    assert heard == []


def test_an_endpoint_needs_its_grant(call, reviewer):
    assert "--endpoint draft" in call(api=api_of(grants.add_service("other"))).json()["detail"]
    assert refusal(call(api=reviewer)) == (403, "not_granted")


def test_a_deadline_beyond_the_wait_stops_start_up():
    agent = LlmAgent(name="writer", model=scripted.ScriptedModel(str))
    with pytest.raises(FlowError, match=r"Endpoint 'draft': Its deadline .* can never fire"):
        loading.check(Endpoint("draft", agent, deadline="3d", await_timeout="2d"))


def test_a_call_that_is_never_repeated_comes_to_an_end(call, time_machine):
    assert call("flaky").status_code == 503
    time_machine.move_to(clock.now() + timedelta(days=8))
    until(lambda: Run.objects.get().ended_at)
    assert refusal(call("flaky")) == (500, "step_failed")
