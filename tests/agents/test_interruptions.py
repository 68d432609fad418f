"""Each kind of agent is cut off at each of its events in turn, and must end as if it never was."""

from collections import Counter
from itertools import count

import pytest
from google.adk.agents import LoopAgent, ParallelAgent, SequentialAgent
from google.adk.events import Event, RequestInput
from google.adk.tools import exit_loop, request_input
from google.adk.workflow import START, JoinNode, Workflow, node
from waypost_client.adk.scripted import call

from runs.agents.sessions import DjangoSessionService
from runs.outcomes import Paused, Succeeded
from tests.agents.desk import Desk
from tests.support import samples

REFUND = call("refund", order=1, amount=120)
SECOND_REFUND = call("refund", order=2, amount=120)


def one_gate(desk):
    return desk.support("support", 1), "support is done", [1]


def three_gates(desk):
    return desk.support("support", 1, 2, 3), "support is done", [1, 2, 3]


def gated_and_ungated(desk):
    turn = [call("look_up", order=1), REFUND]
    tools = [desk.look_up(), desk.refund()]
    return desk.agent("support", turn, SECOND_REFUND, tools=tools), "support is done", [1, 2]


def tool_that_asks(desk):
    return desk.support("support", 1, tools=[desk.refund_that_asks()]), "support is done", [1]


def question(desk):
    asks = call("adk_request_input", message="Which order?")
    return desk.agent("support", asks, tools=[request_input]), "support is done", []


def transfer(desk):
    hand_on = call("transfer_to_agent", agent_name="support")
    root = desk.agent("front", hand_on, sub_agents=[desk.support("support", 1, 2)])
    return root, "support is done", [1, 2]


def single_turn(desk):
    support = desk.support("support", 1, mode="single_turn")
    root = desk.agent("front", call("support", request="Refund it"), sub_agents=[support])
    return root, "front is done", [1]


def sequence(desk):
    inner = SequentialAgent(name="inner", sub_agents=[desk.agent("a"), desk.agent("b")])
    agents = [inner, desk.support("support", 1, 2), desk.agent("last")]
    return SequentialAgent(name="line", sub_agents=agents), "last is done", [1, 2]


def parallel(desk):
    reader = desk.agent("reader", call("look_up", order=1), tools=[desk.look_up()])
    both = ParallelAgent(name="both", sub_agents=[desk.support("support", 1), reader])
    return SequentialAgent(name="line", sub_agents=[both, desk.agent("last")]), "last is done", [1]


def loop_that_exits(desk):
    critic = desk.agent("critic", call("exit_loop"), tools=[exit_loop])
    agents = [desk.support("support", 1), critic]
    return LoopAgent(name="rounds", sub_agents=agents, max_iterations=3), "support is done", [1]


def loop_around_parallel(desk):
    both = ParallelAgent(name="both", sub_agents=[desk.agent("a"), desk.agent("b")])
    agents = [desk.agent("first"), both, desk.agent("last")]
    return LoopAgent(name="rounds", sub_agents=agents, max_iterations=2), "last is done", []


def workflow(desk):
    def ask(node_input):
        return RequestInput(message="Which order?")

    @node(require_confirmation=True, rerun_on_resume=True)
    def pay(node_input):
        return {"paid": node_input}

    edges = [(START, ask, desk.support("support", 1, 2), pay)]
    return Workflow(name="graph", edges=edges), {"paid": "support is done"}, [1, 2]


def workflow_with_join(desk):
    left = desk.agent("left", REFUND, SECOND_REFUND, tools=[desk.refund()])
    right, join = desk.support("right", 3), JoinNode(name="join")
    edges = [(START, left, join), (START, right, join), (join, desk.agent("last"))]
    return Workflow(name="graph", edges=edges), "last is done", [1, 2, 3]


def workflow_without_gates(desk):
    turns = [call("look_up", order=1), call("look_up", order=2)]
    reader = desk.agent("reader", *turns, tools=[desk.look_up()])
    edges = [(START, desk.agent("first"), reader, desk.agent("last"))]
    return Workflow(name="graph", edges=edges), "last is done", []


def join_without_gates(desk):
    left = desk.agent("left", call("look_up", order=1), tools=[desk.look_up()])
    right = desk.agent("right", call("look_up", order=2), tools=[desk.look_up()])
    join = JoinNode(name="join")
    edges = [(START, left, join), (START, right, join), (join, desk.agent("last"))]
    return Workflow(name="graph", edges=edges), "last is done", []


def noting(callback_context):
    callback_context.state["notes"] = callback_context.state.get("notes", 0) + 1


def callbacks_in_a_workflow(desk):
    support = desk.support("support", 1, before_agent_callback=noting, after_agent_callback=noting)
    return Workflow(name="graph", edges=[(START, support, desk.agent("last"))]), "last is done", [1]


def started_by_a_function(desk):
    @node(rerun_on_resume=True)
    def pay():
        yield Event(message="Paying")
        yield "paid"

    @node(rerun_on_resume=True)
    async def lead(ctx):
        return {"led": await ctx.run_node(pay)}

    return Workflow(name="graph", edges=[(START, lead)]), {"led": "paid"}, []


def functions_that_talk(desk):
    def ask():
        yield Event(message="About to ask")
        yield RequestInput(message="Which order?")

    def pay(node_input):
        yield Event(message="Paying")
        yield {"paid": node_input}

    return Workflow(name="graph", edges=[(START, ask, pay)]), {"paid": "1042"}, []


SHAPES = [
    one_gate,
    three_gates,
    gated_and_ungated,
    tool_that_asks,
    question,
    transfer,
    single_turn,
    sequence,
    parallel,
    loop_that_exits,
    loop_around_parallel,
    workflow,
    workflow_with_join,
    workflow_without_gates,
    join_without_gates,
    functions_that_talk,
    started_by_a_function,
    callbacks_in_a_workflow,
]


class Killed(Exception):
    pass


class Killer:
    """Lets so many events through. After that the attempt can write nothing, as if it had died."""

    def __init__(self, monkeypatch):
        self.left = None
        append = DjangoSessionService.append_event

        async def append_or_die(service, session, event):
            if self.left == 0:
                raise Killed
            await append(service, session, event)
            if self.left is not None:
                self.left -= 1
            if self.left == 0:
                raise Killed
            return event

        monkeypatch.setattr(DjangoSessionService, "append_event", append_or_die)


def run_to_the_end(step, desk, killer):
    """Decides one gate at a time, newest first."""
    asked, approved = set(), []
    for _ in range(8):
        try:
            outcome = step.attempt()
        except Exception:
            if killer.left != 0:
                raise
        if killer.left == 0:
            killer.left = None
            continue
        assert {order for order, _ in desk.refunds} <= set(approved)
        if not isinstance(outcome, Paused):
            return outcome, len(asked)
        assert "last" not in desk.model_calls
        asked.update(outcome.gates)
        gate, fields = [*outcome.gates.items()][-1]
        approved.append(fields.get("draft", {}).get("data", {}).get("arguments", {}).get("order"))
        step.decide(gate, answers={"answer": "1042"} if "form" in fields else {})
    pytest.fail("The agent never ended.")


@pytest.mark.parametrize("shape", SHAPES)
def test_an_agent_cut_off_after_any_event_ends_the_same_way(step_of, monkeypatch, shape):
    killer, undisturbed = Killer(monkeypatch), Desk()
    agent, result, orders = shape(undisturbed)
    outcome, gates = run_to_the_end(step_of(agent), undisturbed, killer)
    assert outcome == Succeeded(result)
    # A reply that is on its way to the database when the attempt dies is lost with it. ADK also
    # asks a single-turn sub-agent again if its answer had not yet reached its parent.
    in_flight = 1 if isinstance(agent, Workflow) or shape in (parallel, single_turn) else 0
    if shape in (loop_around_parallel, workflow_with_join, join_without_gates):
        in_flight = 2
    # These store events while a tool runs, so it may be cut off and run again under its key.
    overlapping = (
        parallel,
        workflow,
        workflow_with_join,
        join_without_gates,
        callbacks_in_a_workflow,
    )
    counted = set if shape in overlapping else list

    for events in count(min(samples.one_in, 3), samples.one_in):
        desk, killer.left = Desk(), events
        ending = run_to_the_end(step_of(shape(desk)[0]), desk, killer)

        assert ending == (outcome, gates), events
        assert len(desk.refund_keys) == len(undisturbed.refund_keys), events
        assert sorted(counted(desk.refunds)) == [(order, 120) for order in orders], events
        assert counted(desk.lookups) == counted(undisturbed.lookups), events
        made, needed = Counter(desk.model_calls), Counter(undisturbed.model_calls)
        assert not needed - made, events
        assert (made - needed).total() <= in_flight, (events, made - needed)
        if killer.left is not None:
            break
