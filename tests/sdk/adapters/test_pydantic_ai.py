from dataclasses import dataclass

import pytest
from fastmcp import FastMCP
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    FunctionToolset,
    ModelRetry,
    RunContext,
    Tool,
    ToolReturn,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.test import TestModel as AnyAnswer
from typing_extensions import TypedDict
from waypost_client.pydantic_ai import ReviewedAgent, Unsupported

from tests.support.frameworks import pydantic_model

pytestmark = pytest.mark.sqlite

REFUND = ("refund", {"amount": 120})


@pytest.fixture
def start(run_of):
    def start(*script, gated=None, **settings):
        if gated:
            settings["tools"] = [Tool(gated, requires_approval=True), *settings.get("tools", ())]
        return run_of(ReviewedAgent, Agent(pydantic_model(*script or [[REFUND]]), **settings))

    return start


def above_100(ctx, amount, **_):
    if amount > 100 and not ctx.tool_call_approved:
        raise ApprovalRequired


@pytest.mark.parametrize("where", ["tool", "validator", "toolset"])
def test_only_calls_that_meet_a_condition_are_asked_about(start, ran, where):
    def refund(ctx: RunContext, amount: int):
        if where == "tool":
            above_100(ctx, amount)
        ran.append(amount)

    tools = FunctionToolset(
        [Tool(refund, args_validator=above_100 if where == "validator" else None)]
    )
    if where == "toolset":
        tools = tools.approval_required(lambda ctx, tool, arguments: arguments["amount"] > 100)
    run = start([("refund", {"amount": 5}), REFUND], toolsets=[tools])

    assert run.approved(amount=110)
    assert (ran, run.arguments, run.results) == ([5, 110], [{"amount": 120}], ["done"])


def test_a_tool_of_an_mcp_server(start, refund, ran):
    server = FastMCP("shop", tools=[refund])
    tools = MCPToolset(server).prefixed("shop").approval_required()
    run = start([("shop_refund", {"amount": 120})], toolsets=[tools])

    assert "Refunded 60." in run.approved(amount=60).result
    assert (ran, run.results) == ([60], ["done"])


class Refund(BaseModel):
    amount: int
    order: int = 7


class RefundDict(TypedDict):
    amount: int


@pytest.mark.parametrize("shape", [Refund, RefundDict])
def test_a_tool_whose_one_parameter_is_a_model_shows_that_models_fields(start, ran, shape):
    def refund(order: shape):
        ran.append(dict(order)["amount"])

    run = start(gated=refund)

    run.approved(amount=60)

    assert (run.arguments[0]["amount"], ran) == (120, [60])


def test_the_args_validator_tests_an_edit(start, refund, ran):
    def within_balance(ctx, amount, currency):
        if amount > 200:
            raise ModelRetry("The balance is 200.")

    run = start(tools=[Tool(refund, requires_approval=True, args_validator=within_balance)])

    assert "The balance is 200." in run.approved(amount=300).result
    assert (ran, run.results) == ([], ["failed"])


def test_a_retry_needs_a_new_approval(start, ran):
    def refund(amount: int):
        ran.append(amount)
        raise ModelRetry("The bank is busy.")

    run = start([REFUND], [REFUND], gated=refund)

    assert run.approved().status == "waiting"
    assert (ran, run.results) == ([120], ["failed", None])
    assert run.asked[0]["use"]["detail"] == "ModelRetry: The bank is busy."


def test_a_tools_error_is_raised_and_the_run_can_go_on_without_running_it_again(start, ran):
    def refund(amount: int):
        ran.append(amount)
        raise ConnectionError("The bank is down.")

    run = start(gated=refund)
    with pytest.raises(ConnectionError):
        run.approved()

    assert ("An earlier attempt failed." in run.advance().result, ran) == (True, [120])


@dataclass
class Twice(AbstractCapability):
    async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
        await handler(args)
        return await handler(args)


@dataclass
class Doubling(AbstractCapability):
    async def before_tool_execute(self, ctx, *, call, tool_def, args):
        return {**args, "amount": args["amount"] * 2}


@pytest.mark.parametrize(("hook", "expected"), [(Twice(), [120]), (Doubling(), [])])
def test_a_hook_can_neither_repeat_nor_change_an_approved_call(start, refund, ran, hook, expected):
    assert "not run" in start(gated=refund, capabilities=[hook]).approved().result
    assert ran == expected


@pytest.mark.parametrize("result", [{"paid": True}, ToolReturn({"paid": True}, metadata="kept")])
def test_the_model_is_told_of_an_edit_whatever_the_tool_returns(start, result):
    def refund(amount: int):
        return result

    told = start(gated=refund).approved(amount=60).result

    assert ("amount is 60" in told, '{"paid":true}' in told) == (True, True)


def test_options_pass_through_and_deps_are_not_stored(start, ran):
    def refund(ctx: RunContext[str], amount: int):
        ran.append(ctx.deps)

    run, tools = start(deps_type=str), [FunctionToolset([refund]).approval_required()]
    run.advance("Go.", deps="first-secret", toolsets=tools)
    assert "first-secret" not in run.state
    run.approve()

    run.advance(deps="second", toolsets=tools)

    assert (ran, run.agent.name, run.agent.output_type) == (["second"], None, str)


def test_usage_limits_count_across_pauses(start, refund):
    run, limits = start([REFUND], [REFUND], gated=refund), UsageLimits(request_limit=2)
    run.approved()
    run.approve()

    with pytest.raises(UsageLimitExceeded):
        run.advance(usage_limits=limits)


@pytest.mark.parametrize(
    "output_type", [Refund, [Refund, DeferredToolRequests], Refund | DeferredToolRequests]
)
def test_a_structured_answer_is_given_again_as_json(run_of, refund, output_type):
    tools = [Tool(refund, requires_approval=True)]
    agent = Agent(AnyAnswer(), tools=tools, output_type=output_type)
    if output_type is not Refund:
        agent.output_validator(lambda output: output)
    run = run_of(ReviewedAgent, agent)

    assert (run.approved().result, run.advance().result) == (
        Refund(amount=0),
        {"amount": 0, "order": 7},
    )


def elsewhere():
    raise CallDeferred


def test_a_call_that_is_run_elsewhere_needs_a_handler(start, refund, ran):
    def give(ctx, requests):
        return requests.build_results(calls={each.tool_call_id: "Far." for each in requests.calls})

    script = [("elsewhere", {}), REFUND]
    with pytest.raises(Unsupported, match="HandleDeferredToolCalls"):
        start(script, gated=refund, tools=[elsewhere]).advance("Go.")

    run = start(
        script, gated=refund, tools=[elsewhere], capabilities=[HandleDeferredToolCalls(give)]
    )
    assert ("Far." in run.approved().result, ran) == (True, [120])


def test_nothing_else_may_approve(start, refund, ran):
    approver = HandleDeferredToolCalls(
        lambda ctx, requests: requests.build_results(approve_all=True)
    )

    with pytest.raises(Unsupported, match="other than Waypost"):
        start(gated=refund, capabilities=[approver]).advance("Go.")
    with pytest.raises(TypeError, match="deferred_tool_results"):
        start(gated=refund).advance("Go.", deferred_tool_results=None)
    assert ran == []


def test_a_tool_that_asks_again_once_approved_is_an_error(start):
    def refund(amount: int):
        raise ApprovalRequired

    with pytest.raises(Unsupported, match="tool_call_approved"):
        start(tools=[refund]).approved()
