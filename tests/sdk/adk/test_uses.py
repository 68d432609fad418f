"""`ReviewedAgent` with `once=True`, beyond what the suite of behaviours asks of every adapter."""

import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import FunctionTool
from waypost_client import Unavailable, calls, exact
from waypost_client.adk.failures import CannotContinue
from waypost_client.adk.keeping import SessionToolResults
from waypost_client.adk.scripted import call
from waypost_client.adk.tree import walk
from waypost_client.tools import messages

from tests.agents import test_interruptions as shapes
from tests.sdk.adk.test_reviewed import two_questions

pytestmark = pytest.mark.sqlite


@pytest.fixture
def fields(fake):
    fake.on_ask = fake.approve
    return {"once": True}


def uses(fake):
    return [each.use and (each.use.result, each.use.matches) for each in fake.asked]


@pytest.mark.parametrize(
    "shape",
    [
        *(shapes.three_gates, shapes.gated_and_ungated, shapes.tool_that_asks, shapes.transfer),
        *(shapes.single_turn, shapes.sequence, shapes.parallel, shapes.workflow_with_join),
    ],
)
@pytest.mark.parametrize("callback", [None, lambda tool, args, tool_context: None])
def test_each_approved_call_is_redeemed_and_reported(advance, desk, fake, shape, callback):
    agent, result, orders = shape(desk)
    for part in walk(agent):
        if isinstance(part, LlmAgent):
            part.before_tool_callback = callback

    assert advance(agent).result == result
    assert sorted(desk.refunds) == [(order, 120) for order in orders]
    assert uses(fake) == [("done", True)] * len(orders)


def test_a_tool_that_raised_is_reported_and_not_run_again(advance, desk, fake):
    def refund(order: int, amount: int) -> dict:
        desk.refunds.append(order)
        raise ConnectionError("The bank hung up.")

    agent = desk.support(tools=[FunctionTool(refund, require_confirmation=True)])
    with pytest.raises(ConnectionError):
        advance(agent)

    assert advance(agent)
    assert (desk.refunds, desk.heard["support"]) == ([1042], [{"error": messages.ALREADY_USED}])
    assert fake.asked[0].use.detail == "ConnectionError: The bank hung up."
    assert uses(fake) == [("failed", True)]


def test_a_crash_after_the_effect_does_not_repeat_it(advance, desk, fake, monkeypatch):
    async def die(*_):
        raise OSError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(SessionToolResults, "record", die)
        with pytest.raises(RuntimeError, match="disk is full"):
            advance(desk.support())

    assert advance(desk.support())
    assert (desk.refunds, uses(fake)) == ([(1042, 120)], [(None, None)])


def test_a_crash_after_the_result_was_kept_gives_the_model_that_result(advance, desk, fake):
    def die(tool, args, tool_context, tool_response):
        raise shapes.Killed

    with pytest.raises(shapes.Killed):
        advance(desk.support(after_tool_callback=die))

    assert advance(desk.support())
    assert (desk.refunds, desk.heard["support"]) == ([(1042, 120)], [{"refunded": 1042}])
    assert uses(fake) == [("done", True)]


@pytest.mark.parametrize("shape", [shapes.one_gate, shapes.single_turn])
def test_nothing_runs_unredeemed_and_the_approval_keeps(advance, desk, monkeypatch, shape):
    def down(*_, **__):
        raise Unavailable("Waypost is unavailable.")

    agent, result, _ = shape(desk)
    with monkeypatch.context() as patch:
        patch.setattr(calls, "redeem", down)
        with pytest.raises(Unavailable):
            advance(agent)
    assert desk.refunds == []

    assert (advance(agent).result, desk.refunds) == (result, [(1, 120)])


def test_an_old_approval_runs_nothing_and_the_model_hears_of_no_edit(advance, desk, fake, fields):
    fields.update(valid_for="1h", editable=True)
    fake.on_ask = None
    [approval] = advance(desk.support()).pending
    edit = {"tool": "refund", "arguments": {"order": 1042, "amount": 60}}
    fake.approve(approval, draft={"data": edit})
    fake.outdate(approval)

    assert advance(desk.support())
    assert (desk.refunds, desk.heard["support"]) == ([], [{"error": messages.TOO_LATE}])


def test_an_edit_that_a_float_would_round_is_not_run(advance, desk, fake, fields):
    arguments = {"order": 1042, "amount": exact.Numeral("0.12345678901234567890123")}
    edit = {"data": {"tool": "refund", "arguments": arguments}}
    fields["editable"], fake.on_ask = True, lambda approval: fake.approve(approval, draft=edit)

    assert advance(desk.support())
    assert (desk.refunds, "was not run" in desk.heard["support"][0]["error"]) == ([], True)


def test_an_argument_that_a_callback_replaced_is_not_run(advance, desk, fake):
    def double(tool, args, tool_context):
        if tool_context.tool_confirmation:
            args["amount"] *= 2

    advance(desk.support(before_tool_callback=double))

    assert (desk.refunds, uses(fake)) == ([], [("failed", None)])
    assert "another value for amount" in fake.asked[0].use.detail
    assert "another value for amount" in desk.heard["support"][0]["error"]


def test_a_call_that_a_callback_answered_is_not_recorded_as_run(advance, desk, fake):
    def closed(tool, args, tool_context):
        return tool_context.tool_confirmation and {"status": "The bank is closed."}

    assert advance(desk.support(before_tool_callback=closed))
    assert (desk.refunds, uses(fake)) == ([], [None])


def test_a_callback_that_raises_does_not_use_the_approval_up(advance, desk, fake):
    faults, seen = [shapes.Killed()], []

    def check(tool, args, tool_context):
        if tool_context.tool_confirmation:
            seen.append(args["amount"])
            if faults:
                raise faults.pop()

    agent = desk.support(before_tool_callback=[check])
    with pytest.raises(shapes.Killed):
        advance(agent)

    assert advance(agent)
    assert (desk.refunds, uses(fake), seen) == ([(1042, 120)], [("done", True)], [120, 120])


@pytest.mark.parametrize("result", [{"error": "No funds."}, {"isError": True, "text": "No funds."}])
def test_a_result_that_is_an_error_is_reported_as_failed(advance, desk, fake, result):
    def refund(order: int, amount: int) -> dict:
        return result

    assert advance(desk.support(tools=[FunctionTool(refund, require_confirmation=True)]))
    assert (uses(fake), "No funds." in fake.asked[0].use.detail) == ([("failed", True)], True)


def test_a_tool_that_changes_its_own_argument_still_matches(advance, desk, fake):
    def ship(items: list[int]) -> dict:
        return {"last": items.pop()}

    tools = [FunctionTool(ship, require_confirmation=True)]
    advance(desk.agent("clerk", call("ship", items=[1, 2]), tools=tools))

    assert uses(fake) == [("done", True)]


def test_an_answer_is_not_redeemed_and_a_gated_node_is_refused(advance, desk, fake):
    fake.on_ask = lambda asked: fake.approve(asked, answers=asked.raw["form"] and {"answer": "7"})
    assert advance(two_questions(), session_id="other")
    assert uses(fake) == [None, None]

    with pytest.raises(CannotContinue, match="the node 'pay'"):
        advance(shapes.workflow(desk)[0])
    assert all(each.draft.data["tool"] == "refund" for each in fake.asked if each.draft.data)


def test_valid_for_is_refused_where_nothing_would_enforce_it(advance, desk, fields):
    fields.update(once=False, valid_for="1h")

    with pytest.raises(TypeError, match="once=True"):
        advance(desk.support())
