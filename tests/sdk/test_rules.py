"""Each way of asking, against a server whose rules decide before the registration is answered."""

import asyncio
import json

import pytest
from google.adk.agents import LlmAgent
from google.adk.sessions import InMemorySessionService
from google.adk.tools import FunctionTool
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from waypost_client import (
    AlreadyDone,
    AsyncClient,
    Client,
    Decision,
    NotApproved,
    command,
    gate,
)
from waypost_client.adk.reviewed import ReviewedAgent
from waypost_client.adk.scripted import ScriptedModel, call
from waypost_client.langgraph import ReviewedGraph

from tests.support.chat import RefundingModel
from tests.support.rules import approving, ruled_service

pytestmark = pytest.mark.sqlite

ORDER = "/data/arguments/order"
CLOSED = {
    "name": "closed",
    "when": [{"path": ORDER, "above": 1}],
    "then": "reject",
    "comment": "That order is closed.",
}
WHY_NOT = "The rule 'closed' rejected it automatically. Reason: That order is closed."


@pytest.fixture(scope="module")
def service(site):
    """Its policy approves a call about order 1, and rejects one about a later order."""
    return ruled_service(site.installation, [CLOSED, approving(ORDER, at_least=1, at_most=1)])


@pytest.fixture
def waypost(service):
    with Client(service.base_url, service.token) as client:
        yield client


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(order: int, amount: int) -> str:
        """Pay a customer back."""
        paid.append(order)
        return "Refunded."

    return refund


def test_asking_returns_the_decision(waypost, key):
    decision = waypost.ask("Refund", key=key, draft={"data": {"arguments": {"order": 1}}})

    assert (bool(decision), decision.rule, decision.raw["approvers"]) == (True, "routine", [])
    assert str(decision) == "Approved by the rule 'routine'."
    older = {name: value for name, value in decision.raw.items() if name not in ("rule", "reason")}
    assert (Decision.from_json(older).rule, Decision.from_json(older).reason) == (None, None)


def test_a_gated_function_runs_once_or_not_at_all(waypost, key, refund, paid):
    gated = gate(waypost, "Refund", key=key + "/{order}")(refund)

    assert gated(1, 10) == "Refunded."
    with pytest.raises(AlreadyDone):
        gated(1, 10)
    with pytest.raises(NotApproved, match="the rule 'closed': That order is closed"):
        gated(2, 10)
    assert paid == [1]


@pytest.mark.parametrize(("order", "heard"), [(1, "Refunded."), (2, WHY_NOT)])
def test_an_adk_agent_goes_on_without_waiting(service, key, refund, paid, order, heard):
    def script(conversation):
        results = conversation.results
        return str(results[-1]) if results else call("refund", order=order, amount=10)

    async def advance():
        tools = [FunctionTool(refund, require_confirmation=True)]
        agent = LlmAgent(name="desk", model=ScriptedModel(script), tools=tools)
        async with AsyncClient(service.base_url, service.token) as client:
            return await ReviewedAgent(agent, InMemorySessionService(), client).advance(key, "Go")

    assert heard in asyncio.run(advance()).result
    assert paid == [1] * (order == 1)


def test_a_graph_goes_on_without_waiting(waypost, key, refund, paid):
    middleware = [HumanInTheLoopMiddleware({"refund": True})]
    model, config = RefundingModel(orders=(1, 2)), {"configurable": {"thread_id": key}}
    agent = create_agent(model, [refund], middleware=middleware, checkpointer=InMemorySaver())
    agent.invoke({"messages": ["Refund"]}, config)

    messages = ReviewedGraph(agent, waypost).advance(config).result["messages"]

    assert paid == [1]
    assert any(WHY_NOT in message.content for message in messages)


@pytest.mark.parametrize(
    ("order", "status", "said"),
    [(1, 0, "approved by the rule 'routine'\n"), (2, 1, "rejected by the rule 'closed'\n")],
)
def test_the_command_ends_at_once(service, key, monkeypatch, capsys, order, status, said):
    monkeypatch.setenv("WAYPOST_TOKEN", service.token)
    data = json.dumps({"arguments": {"order": order}})

    ended = command.main(["Refund", f"--key={key}", f"--url={service.base_url}", f"--data={data}"])

    assert (ended, capsys.readouterr().err) == (status, said)


def test_the_stand_in_lets_a_rule_approve_but_not_edit(fake):
    approval = fake.client().register("Refund", key="k", policy="refunds", draft="Hi")
    with pytest.raises(ValueError, match="neither edits"):
        fake.approve(approval, draft="Hello", rule="small")

    fake.approve(approval, rule="small")

    decision = fake.client().wait(approval)
    assert (decision.decided_by.id, decision.raw["approvers"]) == ("refunds", [])
