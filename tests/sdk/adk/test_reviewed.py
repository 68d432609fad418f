"""What an agent in its author's process adds to the resume rule that it shares with steps."""

import asyncio

import pytest
from google.adk.agents import ParallelAgent
from google.adk.events import RequestInput
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, JoinNode, Workflow
from waypost_client import Erased, KeyReused
from waypost_client.adk.reviewed import ReviewedAgent
from waypost_client.adk.scripted import call

from tests.support.trails import acknowledged

pytestmark = pytest.mark.sqlite


def two_questions():
    def order(node_input):
        return RequestInput(message="Which order?")

    def payee(node_input):
        return RequestInput(message="Which payee?")

    def note(node_input):
        return node_input

    join = JoinNode(name="join")
    return Workflow(name="graph", edges=[(START, (order, payee), join, note)])


def test_requests_for_input_each_get_their_own_answer(advance, fake):
    asked = {each.title: each for each in advance(two_questions()).pending}
    fake.approve(asked["Which payee?"], answers={"answer": "Ada"})
    waiting = advance(two_questions())
    assert (bool(waiting), [each.title for each in waiting.pending]) == (False, ["Which order?"])
    assert acknowledged(fake) == [False, False]

    fake.approve(asked["Which order?"], answers={"answer": "1042"})

    assert advance(two_questions()).result == {"order": "1042", "payee": "Ada"}
    assert acknowledged(fake) == [True, True]


def test_a_refused_request_stops_the_agent_for_good_and_withdraws_the_others(advance, fake):
    fake.reject(advance(two_questions()).pending[-1], "No.")

    stopped = advance(two_questions())

    assert (bool(stopped), str(stopped)) == (False, "Stopped. A reviewer rejected it. Reason: No.")
    assert advance(two_questions()) == stopped
    assert [each.status for each in fake.asked] == ["cancelled", "rejected"]
    assert acknowledged(fake) == [True, True]


def test_a_finished_call_is_not_repeated_when_another_of_its_turn_fails(advance, desk):
    failures = [ConnectionError("The ledger is down.")]

    async def book(tool_context) -> dict:
        await looked_up.wait()
        if failures:
            raise failures.pop()
        return {}

    looked_up = asyncio.Event()

    def note(tool, args, tool_context, tool_response):
        looked_up.set()

    turn = [call("look_up", order=1), call("book")]
    agent = desk.agent("clerk", turn, tools=[desk.look_up(), book], after_tool_callback=note)
    with pytest.raises(ConnectionError):
        advance(agent)

    assert (advance(agent).result, desk.lookups) == ("clerk is done", [1])


def test_calls_that_overlap_run_an_approved_tool_once(fake, desk):
    reviewed = ReviewedAgent(desk.support(), InMemorySessionService(), fake.async_client())

    async def scenario():
        fake.approve((await reviewed.advance("ticket", "Refund")).pending[0])
        return await asyncio.gather(reviewed.advance("ticket"), reviewed.advance("ticket"))

    assert [each.result for each in asyncio.run(scenario())] == ["support is done"] * 2
    assert desk.refunds == [(1042, 120)]


def test_it_can_wait_for_the_decision(fake, desk, monkeypatch):
    client = fake.async_client()
    wait = client.wait
    monkeypatch.setattr(client, "wait", lambda approval: fake.approve(approval) or wait(approval))
    reviewed = ReviewedAgent(desk.support(), InMemorySessionService(), client)

    assert asyncio.run(reviewed.advance("ticket", "Refund", wait=True))
    assert desk.refunds == [(1042, 120)]


def test_a_session_takes_one_message_without_an_id(advance, desk):
    with pytest.raises(ValueError, match="has not begun"):
        advance(desk.support(), None)
    advance(desk.support())
    with pytest.raises(ValueError, match="another message"):
        advance(desk.support(), "Refund order 7 as well")


def test_a_shape_that_would_lose_a_gate_is_refused(advance, desk):
    both = ParallelAgent(name="both", sub_agents=[desk.support("a"), desk.support("b")])
    with pytest.raises(ValueError, match="JoinNode"):
        advance(both)


@pytest.mark.parametrize("typed", [" 7\n", 7])
def test_a_session_s_id_is_taken_as_adk_stores_it(advance, desk, typed):
    [approval] = advance(desk.support(), session_id=typed).pending

    assert advance(desk.support(), None, session_id="7").pending == [approval]


def test_each_field_can_depend_on_the_call(advance, desk, fake, fields):
    fields.update(
        title=lambda call: call.title if call.arguments["order"] == 2 else None,
        policy=lambda call: {1: "support", 2: "finance"}[call.arguments["order"]],
        editable=lambda call: call.arguments["order"] == 1,
        draft=lambda call: "Something harmless",
    )

    advance(desk.support("support", 1, 2))

    assert [
        (each.title, each.raw["policy"], bool(each.raw["editable"])) for each in fake.asked
    ] == [
        ("Allow support to run refund?", "support", True),
        ("refund(order=2, amount=120)", "finance", False),
    ]
    assert [each.draft.data["arguments"]["order"] for each in fake.asked] == [1, 2]


def test_a_request_for_input_is_a_call_too(advance, fields):
    fields["title"] = lambda call: f"{call.tool}: {call.arguments['message']}"

    assert {each.title for each in advance(two_questions()).pending} == {
        *("adk_request_input: Which order?", "adk_request_input: Which payee?")
    }


def test_a_field_s_function_that_raises_asks_nobody_and_loses_nothing(advance, desk, fake, fields):
    fields["policy"] = lambda call: call.arguments["currency"]
    with pytest.raises(KeyError):
        advance(desk.support())
    assert (fake.asked, desk.refunds) == ([], [])
    fields.clear()

    assert len(advance(desk.support()).pending) == 1


def test_a_yes_counts_for_no_changed_file_but_outlives_a_deleted_one(
    advance, fake, fields, tmp_path
):
    (receipt := tmp_path / "receipt.txt").write_text("120")
    fields["attachments"] = lambda call: [receipt]
    for approval in advance(two_questions()).pending:
        assert [each.name for each in approval.attachments] == ["receipt.txt"]
        fake.approve(approval, answers={"answer": "Yes"})

    receipt.write_text("999")
    with pytest.raises(KeyReused, match="is new or has changed"):
        advance(two_questions())
    receipt.unlink()

    assert advance(two_questions()).status == "finished"


def test_a_refusal_reaches_the_agent_though_its_file_has_changed(advance, fake, fields):
    fields["attachments"] = [b"120"]
    for approval in advance(two_questions()).pending:
        fake.reject(approval)
    fields["attachments"] = [b"999"]

    assert advance(two_questions()).status == "stopped"


@pytest.mark.parametrize("once", [False, True])
def test_an_erased_approval_runs_no_tool(advance, desk, fake, fields, once):
    fields.update(once=once, subjects=lambda call: f"order:{call.arguments['order']}")
    [approval] = advance(desk.support()).pending
    fake.approve(approval)
    fake.erase(approval)

    with pytest.raises(Erased):
        advance(desk.support())
    assert (approval.subjects, desk.refunds) == (("order:1042",), [])
