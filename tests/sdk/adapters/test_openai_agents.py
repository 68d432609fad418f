import asyncio
import json
import sys

import pytest
from agents import (
    Agent,
    ApplyPatchTool,
    CustomTool,
    FunctionTool,
    Handoff,
    HostedMCPTool,
    RunContextWrapper,
    Runner,
    ShellTool,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    ToolOutputText,
    ToolSearchTool,
    UserError,
    function_tool,
    handoff,
    tool_input_guardrail,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseApplyPatchToolCall
from pydantic import BaseModel
from waypost_client.openai_agents import ReviewedAgent, Unsupported

from tests.support.frameworks import openai_model

pytestmark = pytest.mark.sqlite

REFUND = ("refund", {"amount": 120})
MCP_SERVER = """
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop")

@server.tool()
def refund(amount: int) -> str:
    if amount > 100:
        raise ToolError("The balance is 100.")
    return f"Refunded {amount}."

server.run()
"""


def agent_with(tool, *script, name="shop", **settings):
    return Agent(name, model=openai_model(*script or [[REFUND]]), tools=[tool], **settings)


def gated(function, **settings):
    return function_tool(function, **{"needs_approval": True, **settings})


@pytest.fixture
def start(run_of):
    return lambda *given, **settings: run_of(ReviewedAgent, agent_with(*given, **settings))


def test_only_calls_that_meet_a_condition_are_asked_about(start, ran):
    def refund(amount: int):
        ran.append(amount)

    async def is_large(context, arguments, call_id):
        return arguments["amount"] > 100

    script = [("refund", {"amount": 5}), REFUND], [("refund", {"amount": 6})]
    run = start(gated(refund, needs_approval=is_large), *script)

    assert run.approved(amount=110)
    assert (ran, run.arguments) == ([5, 110, 6], [{"amount": 120}])


def test_a_tool_of_an_mcp_server(run_of):
    command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
    server = MCPServerStdio(command, require_approval="always", client_session_timeout_seconds=120)
    run = run_of(ReviewedAgent, Agent("shop", model=openai_model([REFUND]), mcp_servers=[server]))

    async def resume_twice():
        async with server:
            await run.advancing("Go.")
            run.approve(amount=60)
            paused = run.state
            return await run.advancing(), await run.advancing(state=paused)

    first, second = asyncio.run(resume_twice())

    assert ("Refunded 60." in first.result, "amount is 60" in first.result) == (True, True)
    assert (len(second.already_used), run.results) == (1, ["done"])


def test_an_mcp_result_that_is_an_error_is_reported_as_failed(run_of):
    seen = []
    server = MCPServerStdio(
        {"command": sys.executable, "args": ["-c", MCP_SERVER]},
        require_approval="always",
        client_session_timeout_seconds=120,
        custom_data_extractor=lambda result: seen.append(result.is_error),
    )
    run = run_of(ReviewedAgent, Agent("shop", model=openai_model([REFUND]), mcp_servers=[server]))

    async def resume():
        async with server:
            await run.advancing("Go.")
            run.approve(amount=110)
            return await run.advancing()

    told = asyncio.run(resume()).result

    assert ("The balance is 100." in told, "amount is 110" in told) == (True, True)
    assert (run.results, seen) == (["failed"], [True])
    assert "The balance is 100." in run.asked[0]["use"]["detail"]


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff])
def test_an_agent_that_was_handed_off_to_is_held_and_takes_the_next_message(
    run_of, refund, ran, wrap
):
    transfer = [("transfer_to_shop", {})]
    shop = agent_with(gated(refund), transfer, [REFUND])
    triage = Agent("triage", model=openai_model(transfer), handoffs=[wrap(shop)])
    shop.handoffs = [triage]
    run = run_of(ReviewedAgent, triage)

    assert run.approved(amount=60)
    assert (ran, run.results) == ([60], ["done"])

    shop.model = openai_model([REFUND])
    assert run.advance("More.", message_id="2").status == "waiting"


def test_nobody_is_asked_for_an_agent_that_a_stored_run_could_not_find(run_of, refund):
    transfer = [("transfer_to_shop", {})]
    shop = agent_with(gated(refund), transfer, [REFUND])

    async def choose(context, arguments):
        return shop

    by_hand = Handoff("transfer_to_shop", "To the shop.", {}, choose, "shop")
    run = run_of(ReviewedAgent, Agent("triage", model=openai_model(transfer), handoffs=[by_hand]))

    with pytest.raises(Unsupported, match="could not be resumed"):
        run.approved()
    assert run.asked == []


def test_an_agent_that_is_also_used_as_a_tool_is_held_after_a_handoff(run_of, refund, ran):
    transfer = [("transfer_to_shop", {})]
    shop = agent_with(gated(refund), transfer, [REFUND])
    triage = agent_with(shop.as_tool("ask", "Asks."), transfer, name="triage", handoffs=[shop])
    run = run_of(ReviewedAgent, triage)

    assert run.approved(amount=60)
    assert (ran, run.results) == ([60], ["done"])


def test_an_agent_as_a_tool_can_itself_need_approval(start):
    clerk = Agent("clerk", model=openai_model())
    run = start(clerk.as_tool("ask", "Asks.", needs_approval=True), [("ask", {"input": "Pay."})])

    assert run.approved(input="Wait.")
    assert (clerk.model.last_call.input[0]["content"], run.results) == ("Wait.", ["done"])


def test_a_gate_inside_an_agent_as_a_tool_is_refused(start, refund, ran):
    clerk = agent_with(gated(refund), name="clerk")
    run = start(clerk.as_tool("ask", "Asks."), [("ask", {"input": "Pay."})])

    with pytest.raises(Unsupported, match="inside the agent 'clerk'"):
        run.advance("Go.")
    assert (ran, run.asked) == ([], [])


def test_a_tool_that_is_no_function_tool_is_refused(run_of):
    operation = {"type": "delete_file", "path": "a.txt"}
    call = ResponseApplyPatchToolCall(
        id="1", call_id="1", type="apply_patch_call", status="completed", operation=operation
    )
    tool = ApplyPatchTool(editor=None, needs_approval=True)
    run = run_of(ReviewedAgent, Agent("coder", model=ScriptedModel([[call]]), tools=[tool]))

    with pytest.raises(Unsupported, match="neither a function tool"):
        run.advance("Go.")


def yes(*_):
    return {"approve": True}


@pytest.mark.parametrize(
    "tool",
    [
        ApplyPatchTool(editor=None, needs_approval=True, on_approval=yes),
        ShellTool(executor=yes, needs_approval=True, on_approval=yes),
        CustomTool("query", "Queries.", yes, needs_approval=True, on_approval=yes),
        HostedMCPTool({"type": "mcp", "server_label": "shop"}, on_approval_request=yes),
    ],
    ids=lambda tool: type(tool).__name__,
)
def test_a_tool_that_approves_its_own_calls_is_refused(run_of, tool):
    run = run_of(ReviewedAgent, Agent("coder", model=openai_model(), tools=[tool]))

    with pytest.raises(Unsupported, match="its own `on_approval"):
        run.advance("Go.")


def test_tools_of_one_name_are_told_apart_by_their_namespace(run_of, refund, ran):
    tools = [
        *tool_namespace(name="bank", description="Bank.", tools=[gated(refund)]),
        *tool_namespace(name="card", description="Card.", tools=[gated(refund)]),
        ToolSearchTool(),
    ]
    call = function_call("refund", {"amount": 120}, call_id="1", namespace="card")
    model = ScriptedModel([[call], [assistant_message("Done.")]])
    run = run_of(ReviewedAgent, Agent("shop", model=model, tools=tools))

    assert run.approved(amount=60)
    assert (run.asked[0]["draft"]["data"]["tool"], ran) == ("card.refund", [60])


def test_a_tool_that_reads_its_own_json_gets_every_digit(start, ran):
    async def invoke(context, arguments):
        ran.append(arguments)

    tool = FunctionTool("pay", "Pays.", {}, invoke, strict_json_schema=False, needs_approval=True)

    start(tool, [("pay", '{"amount": 0.10000000000000000001, "to": "a"}')]).approved(to="b")

    assert ran == ['{"amount": 0.10000000000000000001, "to": "b"}']


def test_a_tool_that_is_an_object(start, ran):
    class Refund:
        async def __call__(self, context: RunContextWrapper, amount: int):
            ran.append(amount)

    start(gated(Refund(), name_override="refund")).approved(amount=60)

    assert ran == [60]


def test_guardrails_test_the_edit(start, refund, ran):
    @tool_input_guardrail
    def within_balance(data):
        if json.loads(data.context.tool_arguments)["amount"] > 200:
            return ToolGuardrailFunctionOutput.reject_content("The balance is 200.")
        return ToolGuardrailFunctionOutput.allow()

    run = start(gated(refund, tool_input_guardrails=[within_balance]))

    told = run.approved(amount=300).result

    assert ("The balance is 200." in told, "amount is 300" in told) == (True, True)
    assert (ran, run.results) == ([], ["failed"])


def test_an_error_is_reported_and_then_handled_as_the_tool_says(start):
    def refund(amount: int):
        raise ConnectionError("The bank is down.")

    run = start(gated(refund, failure_error_function=lambda context, error: f"Sorry. {error}"))
    assert run.approved().result == "Sorry. The bank is down."
    assert run.asked[0]["use"]["detail"] == "ConnectionError: The bank is down."

    run = start(gated(refund, failure_error_function=None))
    with pytest.raises(UserError, match="bank is down"):
        run.approved()
    assert "An earlier attempt failed." in run.advance().result


class Receipt(BaseModel):
    paid: str


@pytest.mark.parametrize(
    ("output", "settings"),
    [(ToolOutputText(text="In full."), {}), (Receipt(paid="In full."), {"output_type": Receipt})],
)
def test_the_model_is_told_of_an_edit_whatever_the_tool_returns(start, output, settings):
    def refund(amount: int):
        return output

    told = start(gated(refund, **settings)).approved(amount=60).result

    assert ("amount is 60" in told, "In full." in told) == (True, True)


def test_the_context_is_given_each_time_and_is_not_stored(start, ran):
    def refund(context: RunContextWrapper, amount: int):
        ran.append(context.context)

    run, context = start(gated(refund)), object()
    run.advance("Go.", context={"password": "first-secret"})
    assert "first-secret" not in run.state
    run.approve()

    run.advance(context=context)

    assert ran == [context]


def test_a_session_holds_each_message_once(start, refund):
    run, session = start(gated(refund)), SQLiteSession("1")
    for message in ("Go.", "Again."):
        run.advance(message, message_id=message, session=session)
        run.approve()
        assert run.advance(session=session)

    said = [
        each["content"] for each in run.agent.model.last_call.input if each.get("role") == "user"
    ]
    assert said == ["Go.", "Again."]
    session.close()


def test_the_agent_is_as_it_was_even_while_its_tool_runs(start, ran):
    async def refund(amount: int):
        ran.append((type(run.agent), *run.agent.tools, tool.on_invoke_tool))

    run = start(tool := gated(refund))
    before = (Agent, tool, tool.on_invoke_tool)

    run.approved()

    assert ran == [before]
    assert len(asyncio.run(Runner.run(run.agent, "Go.")).interruptions) == 1
