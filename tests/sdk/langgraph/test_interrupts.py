"""Each interrupt gets its own decision, and no other."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from waypost_client import Erased, Invalid
from waypost_client.langgraph import AsyncReviewedGraph, CannotResume, ReviewedGraph, ask

from tests.sdk.langgraph.graphs import CONFIG, advance, begun, side_by_side
from tests.support.trails import acknowledged

pytestmark = pytest.mark.sqlite


def pay(state):
    return {"done": [ask("Pay?").outcome]}


def test_parallel_interrupts_each_get_their_own_answer(fake):
    def ship(state):
        return {"done": [f"shipping {ask('Ship?').outcome}"]}

    graph = begun(side_by_side(pay, ship))
    asked = {each.title: each for each in advance(graph, fake).pending}
    fake.reject(asked["Ship?"])
    assert [each.title for each in advance(graph, fake).pending] == ["Pay?"]
    assert acknowledged(fake) == [False, False]

    fake.approve(asked["Pay?"])

    assert advance(graph, fake).result == {"done": ["approved", "shipping rejected"]}
    assert acknowledged(fake) == [True, True]


def twice_in_a_node():
    return side_by_side(lambda state: {"done": [ask("Pay?").outcome for _ in range(2)]})


def twice_in_a_loop():
    return side_by_side(pay).add_conditional_edges(
        "pay", lambda state: END if len(state["done"]) == 2 else "pay"
    )


def twice_in_a_subgraph():
    return side_by_side(twice_in_a_node().compile())


@pytest.mark.parametrize("shape", [twice_in_a_node, twice_in_a_loop, twice_in_a_subgraph])
def test_the_same_question_again_is_a_new_approval(fake, shape):
    graph = begun(shape())
    fake.approve(*advance(graph, fake).pending)
    fake.expire(*advance(graph, fake).pending)

    assert advance(graph, fake).result == {"done": ["approved", "expired"]}
    assert acknowledged(fake) == [True, True]


def failing_between_two_questions():
    failures = [ConnectionError()]

    def pay_twice(state):
        interrupt("First?")
        if failures:
            raise failures.pop()
        interrupt("Second?")
        return {"done": ["paid"]}

    return side_by_side(pay_twice)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_node_that_failed_after_a_yes_does_not_take_it_for_its_next_question(fake, is_nested):
    builder = failing_between_two_questions()
    graph = begun(side_by_side(builder.compile()) if is_nested else builder)
    fake.approve(*advance(graph, fake).pending)
    with pytest.raises(ConnectionError):
        advance(graph, fake)

    assert [each.draft.text for each in advance(graph, fake).pending] == ["Second?"]
    assert acknowledged(fake) == [True, False]


def test_nor_a_subgraph_whose_parent_never_heard_of_its_next_question(fake, monkeypatch):
    inner = side_by_side(lambda state: {"done": [interrupt("First?"), interrupt("Second?")]})
    graph = begun(side_by_side(inner.compile()))
    fake.approve(*advance(graph, fake).pending)
    store = graph.checkpointer.put_writes

    def die_at_the_parent(config, *writes):
        if not config["configurable"]["checkpoint_ns"]:
            raise ConnectionError
        store(config, *writes)

    with monkeypatch.context() as patch:
        patch.setattr(graph.checkpointer, "put_writes", die_at_the_parent)
        with pytest.raises(ConnectionError):
            advance(graph, fake)

    assert [each.draft.text for each in advance(graph, fake).pending] == ["Second?"]


def test_tasks_of_the_functional_api_each_get_their_own_answer(fake):
    @task
    def review(order):
        return ask(f"Refund {order}?").outcome

    @entrypoint(InMemorySaver())
    def refunds(orders):
        return [each.result() for each in [review(order) for order in orders]]

    fake.on_ask = lambda each: (fake.approve if "1" in each.title else fake.reject)(each)
    refunds.invoke([1, 2], CONFIG)

    assert (advance(refunds, fake).result, len(fake.asked)) == (["approved", "rejected"], 2)


@pytest.mark.parametrize("ending", ["reject", "expire"])
def test_a_plain_interrupt_goes_on_only_if_it_is_approved(fake, ending):
    done = []

    def wire(state):
        interrupt({"amount": 120})
        done.append("wired")

    def mail(state):
        done.append(interrupt("Dear customer")["draft"]["text"])

    graph = begun(side_by_side(wire, mail))
    asked = {each.title: each for each in advance(graph, fake, editable=True).pending}
    assert asked["Allow wire to go on?"].draft.data == {"amount": 120}
    assert not any(each.raw["editable"] for each in fake.asked)
    getattr(fake, ending)(asked["Allow wire to go on?"])
    fake.approve(asked["Allow mail to go on?"])

    stopped = advance(graph, fake)

    assert (bool(stopped), stopped.status, ending in stopped.reason) == (False, "stopped", True)
    assert (advance(graph, fake), done) == (stopped, ["Dear customer"])
    assert acknowledged(fake) == [True, True]


class Payee(BaseModel):
    name: str


@pytest.mark.parametrize(
    ("schema", "answers", "value"),
    [(bool, {"answer": False}, False), (Payee, {"name": "Ada"}, Payee(name="Ada"))],
)
def test_a_response_schema_is_a_form(site, waypost, schema, answers, value):
    heard = []
    builder = side_by_side(lambda state: heard.append(interrupt("Who?", response_schema=schema)))
    reviewed = ReviewedGraph(begun(builder), waypost)
    [approval] = reviewed.advance(CONFIG).pending
    site.reviewer.vote(approval.raw, answers=answers).raise_for_status()

    assert (reviewed.advance(CONFIG).status, heard) == ("finished", [value])


class Limits(BaseModel):
    amount: int = 120


@pytest.mark.parametrize(
    ("schema", "status"),
    [
        (bool, "stopped"),
        (Payee, "stopped"),
        (Payee.model_json_schema(), "stopped"),
        (Limits, "finished"),
    ],
)
def test_a_yes_with_no_answers_as_at_a_deadline_is_no_answer_to_a_question(fake, schema, status):
    heard = []
    graph = begun(
        side_by_side(lambda state: heard.append(interrupt("Who?", response_schema=schema)))
    )
    fake.approve(*advance(graph, fake).pending)

    assert advance(graph, fake).status == status
    assert heard == ([Limits()] if status == "finished" else [])


def test_a_copy_of_a_thread_does_not_inherit_its_yes(fake):
    graph = begun(side_by_side(pay))
    saver, copy = graph.checkpointer, {"configurable": {"thread_id": "copy", "checkpoint_ns": ""}}
    saved = saver.get_tuple(CONFIG)
    copied = saver.put(copy, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
    for task_id, channel, value in saved.pending_writes:
        saver.put_writes(copied, [(channel, value)], task_id)
    fake.approve(*advance(graph, fake).pending)
    assert advance(graph, fake)

    progress = ReviewedGraph(graph, fake.client()).advance(copy)

    assert [each.run for each in progress.pending] == ["copy"]


def test_a_yes_is_not_given_to_a_draft_that_has_changed(fake):
    amounts = itertools.count(120)
    graph = begun(side_by_side(lambda state: {"done": [ask("Pay?", draft=str(next(amounts)))]}))
    fake.approve(*advance(graph, fake).pending)

    with pytest.raises(CannotResume, match="earlier node"):
        advance(graph, fake)
    assert acknowledged(fake) == [False]


def test_nor_to_a_plain_interrupt_that_is_known_to_have_changed(fake):
    amounts = [120]
    graph = begun(side_by_side(lambda state: {"done": [interrupt(amounts[-1])]}))
    fake.approve(*advance(graph, fake).pending)
    amounts.append(900)
    graph.invoke(None, CONFIG)

    assert [each.draft.data for each in advance(graph, fake).pending] == [900]


def test_ask_takes_nothing_but_a_decision():
    with pytest.raises(CannotResume):
        begun(side_by_side(pay)).invoke(Command(resume=True), CONFIG)


def test_a_later_call_finishes_and_acknowledges_what_a_failed_one_began(fake):
    failures = [ConnectionError()]

    def book(state):
        if failures:
            raise failures.pop()
        return {"done": ["booked"]}

    graph = begun(side_by_side(pay).add_node(book).add_edge("pay", "book"))
    fake.approve(*advance(graph, fake).pending)
    with pytest.raises(ConnectionError):
        advance(graph, fake)
    assert acknowledged(fake) == [False]

    assert advance(graph, fake).result == {"done": ["approved", "booked"]}
    assert acknowledged(fake) == [True]


@pytest.mark.parametrize("is_async", [False, True])
def test_calls_that_overlap_wait_and_run_the_node_once(fake, monkeypatch, is_async):
    paid = []
    graph = begun(side_by_side(lambda state: paid.append(ask("Pay?").outcome)))
    client = fake.async_client() if is_async else fake.client()
    [approval] = advance(graph, fake).pending
    wait, waits = client.wait, itertools.count(1)

    def decide_once_both_wait(pending):
        if next(waits) == 2:
            fake.approve(approval)
        return wait(pending)

    async def both():
        reviewed = AsyncReviewedGraph(graph, client)
        return await asyncio.gather(*(reviewed.advance(CONFIG, wait=True) for _ in range(2)))

    monkeypatch.setattr(client, "wait", decide_once_both_wait)
    if is_async:
        results = asyncio.run(both())
    else:
        reviewed = ReviewedGraph(graph, client)
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(lambda _: reviewed.advance(CONFIG, wait=True), range(2)))

    assert ([each.status for each in results], paid) == (["finished"] * 2, ["approved"])


def test_a_breakpoint_is_refused_rather_than_passed(fake):
    inner = side_by_side(pay).compile(interrupt_before=["pay"])
    with pytest.raises(ValueError, match="interrupt_before"):
        advance(begun(side_by_side(inner)), fake)


def test_a_thread_that_has_not_begun_has_not_finished(fake):
    with pytest.raises(ValueError, match="has not begun"):
        advance(side_by_side(pay).compile(InMemorySaver()), fake)


def test_a_refused_interrupt_is_asked_anew_once_its_node_is_mended(fake):
    fields = {"darft": "120 EUR"}
    graph = begun(side_by_side(lambda state: {"done": [ask("Pay?", **fields).outcome]}))
    with pytest.raises(Invalid):
        advance(graph, fake)

    fields["draft"] = fields.pop("darft")
    graph.invoke(None, CONFIG)

    assert [each.title for each in advance(graph, fake).pending] == ["Pay?"]


def test_valid_for_is_refused_because_nothing_would_enforce_it(fake):
    builder = StateGraph(dict).add_node("idle", lambda state: state).add_edge(START, "idle")

    with pytest.raises(TypeError, match="valid_for"):
        ReviewedGraph(builder.compile(), fake.client(), valid_for="1h")


def test_an_erased_approval_answers_no_interrupt(fake):
    def pay(state):
        return {"done": [ask("Pay?", subjects={"b:2", "a:1"}).outcome]}

    graph = begun(side_by_side(pay))
    [approval] = advance(graph, fake).pending
    fake.approve(approval)
    fake.erase(approval)

    with pytest.raises(Erased):
        advance(graph, fake)
    assert (approval.subjects, graph.get_state(CONFIG).values) == (("a:1", "b:2"), {"done": []})
