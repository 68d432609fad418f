"""Agents in whole flows, with real approvals."""

import pytest
from google.adk.agents import LlmAgent
from google.adk.events import RequestInput
from google.adk.tools import exit_loop
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field
from waypost_client.adk.scripted import ScriptedModel, call

from tests.agents.desk import Desk
from waypost.flow import Agent, Flow, Loop


def test_an_agent_that_keeps_asking_meets_its_ceiling(flows, reviewer):
    desk = Desk()
    model = ScriptedModel(lambda _: call("refund", order=1, amount=120))
    agent = LlmAgent(name="support", model=model, tools=[desk.refund()])
    run = flows.run(Flow("insists", steps=[Agent("help", agent, max_approvals=2)]), "Refund it")
    for _ in range(2):
        [approval] = flows.pending(run)
        reviewer.vote(approval, "reject", comment="No")
        run = flows.settle(run)

    assert (run["status"], desk.refunds) == ("failed", [])
    assert "ceiling of 2" in run["error"]


def test_an_escalation_ends_the_loop_around_the_agent(flows):
    desk = Desk()
    critic = desk.agent("critic", call("exit_loop"), tools=[exit_loop])
    loop = Loop("rounds", [Agent("judge", critic)], max_iterations=3)
    assert flows.run(Flow("judged", steps=[loop]), "A draft")["status"] == "completed"
    assert desk.model_calls == ["critic"]


def test_approvals_decided_out_of_order_reach_their_own_calls(flows, reviewer):
    desk = Desk()
    run = flows.run(Flow("three", steps=[Agent("help", desk.support("support", 1, 2, 3))]), "Go")
    asked = {each["draft"]["data"]["arguments"]["order"]: each for each in flows.pending(run)}
    for order, action in [(3, "approve"), (1, "reject"), (2, "approve")]:
        reviewer.vote(asked[order], action, comment="Checked")
        run = flows.settle(run)

    assert (run["status"], desk.refunds) == ("completed", [(3, 120), (2, 120)])


def test_a_workflows_question_is_answered_through_a_form(flows, reviewer):
    def ask():
        return RequestInput(message="How many?", response_schema=int)

    def double(node_input):
        return node_input * 2

    graph = Workflow(name="graph", edges=[(START, ask, double)])
    run = flows.run(Flow("asks", steps=[Agent("count", graph)]), "Go")
    [approval] = flows.pending(run)
    reviewer.vote(approval, answers={"answer": 21})

    assert flows.settle(run)["state"]["count"] == 42


def test_editable_opens_every_argument_and_never_the_tools_name(flows, reviewer):
    desk = Desk()
    run = flows.run(Flow("edits", steps=[Agent("help", desk.support(), editable=True)]), "Go")
    [approval] = flows.pending(run)
    edited = {"tool": "refund", "arguments": {"order": 7, "amount": 100}}

    assert reviewer.vote(approval, draft={"data": {**edited, "tool": "pay"}}).status_code == 400
    assert reviewer.vote(approval, draft={"data": edited}).status_code < 300
    assert flows.settle(run)["status"] == "completed"
    assert repr(desk.refunds) == "[(7, 100)]"


def asking_for(schema):
    def ask():
        return RequestInput(message="Where to?", response_schema=schema)

    def note(node_input):
        return {"noted": node_input}

    graph = Workflow(name="graph", edges=[(START, ask, note)])
    return Flow("asks", steps=[Agent("ask", graph)])


class Address(BaseModel):
    city: str


class Parcel(BaseModel):
    to: Address
    kilos: float = Field(gt=0)
    note: str | None = None


def test_an_object_schema_becomes_a_form_that_refuses_a_bad_answer(flows, reviewer):
    run = flows.run(asking_for(Parcel), "Go")
    [approval] = flows.pending(run)
    answers = {"to": {"city": "Oslo"}, "kilos": 1.5, "note": "42"}

    assert reviewer.vote(approval, answers={**answers, "kilos": 0}).status_code == 400
    reviewer.vote(approval, answers=answers)
    assert flows.settle(run)["state"]["ask"] == {"noted": answers}


@pytest.mark.parametrize(
    ("field", "answer"),
    [({"type": "number", "multipleOf": 0.01}, 19.99), ({"pattern": r"^\p{Lu}+$"}, "ÅS")],
)
def test_an_answer_that_the_form_took_resumes_the_agent(flows, reviewer, field, answer):
    run = flows.run(asking_for({"type": "object", "properties": {"value": field}}), "Go")
    [approval] = flows.pending(run)
    reviewer.vote(approval, answers={"value": answer})
    assert flows.settle(run)["state"]["ask"] == {"noted": {"value": answer}}


class Tree(BaseModel):
    branches: list["Tree"]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (Tree, "may not refer to itself"),
        ({"type": "string", "pattern": "^(x"}, "regular expression"),
        ({"type": "object", "patternProperties": {"^a": {}}}, "patternProperties"),
    ],
)
def test_a_schema_that_no_form_can_hold_fails_the_step_with_the_cause(flows, schema, cause):
    run = flows.run(asking_for(schema), "Go")
    assert (run["status"], flows.pending(run)) == ("failed", [])
    assert cause in run["error"]
    assert "/form/" in run["error"]
