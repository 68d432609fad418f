"""Further messages in one session."""

from itertools import count

import pytest
from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow
from waypost_client import Unavailable, parking
from waypost_client.adk.failures import ModelUnavailable, NotSent
from waypost_client.adk.scripted import ScriptedModel, call, unavailable

from tests.agents import test_interruptions as shapes
from tests.agents.desk import Desk
from tests.sdk.adk.test_reviewed import two_questions
from tests.support.trails import acknowledged

pytestmark = pytest.mark.sqlite


class Chat(Desk):
    """Its agents make their calls again for each message. The test counts the messages."""

    message = 1

    def agent(self, name, *turns, says=None, **options):
        def script(conversation):
            self.model_calls.append(name)
            prefix = f"{self.message}/{name}/"
            parts = [part for each in conversation.request.contents for part in each.parts]
            ids = {part.function_call.id for part in parts if part.function_call}
            for number, turn in enumerate(turns):
                if f"{prefix}{number}/0" not in ids:
                    calls = turn if isinstance(turn, list) else [turn]
                    for at, each in enumerate(calls):
                        each.function_call.id = f"{prefix}{number}/{at}"
                    return calls
            return says or f"{name} is done"

        return LlmAgent(name=name, model=ScriptedModel(script), **options)


@pytest.fixture
def desk():
    return Chat()


def echo(script=lambda conversation: " + ".join(conversation.user_texts)):
    return LlmAgent(name="echo", model=ScriptedModel(script))


@pytest.mark.parametrize("first_id", [None, "a"])
def test_a_restart_that_repeats_every_message_sends_none_twice(advance, first_id):
    messages = [("Yes", first_id), ("Yes", "b"), ("Yes", 7), ("Bye", "d")]
    answers = ["Yes", "Yes + Yes", "Yes + Yes + Yes", "Yes + Yes + Yes + Bye"]
    assert [advance(echo(), text, message_id=id).result for text, id in messages] == answers

    silent = echo(lambda conversation: pytest.fail("The model was called again."))

    again = [advance(silent, text, message_id=id).result for text, id in messages]
    assert again == [answers[0] if first_id else answers[-1], *answers[1:]]
    assert advance(silent, None).result == answers[-1]
    assert advance(silent, None, message_id=" 7\n").result == answers[2]


def test_a_message_whose_answer_failed_is_not_sent_again(advance):
    def down(conversation):
        raise unavailable()

    advance(echo(), "One")
    with pytest.raises(ModelUnavailable):
        advance(echo(down), "Two", message_id="2")
    with pytest.raises(NotSent):
        advance(echo(), "Three", message_id="3")

    assert advance(echo(), "Two", message_id="2").result == "One + Two"


@pytest.mark.parametrize(
    ("text", "id", "cause"),
    [
        ("Other", "1", "other text"),
        ("Other", None, "message_id"),
        ("Other", " ", "blank"),
        (None, "2", "give its text"),
        (" ", "2", "give its text"),
    ],
)
def test_an_unclear_message_is_refused_and_changes_nothing(advance, text, id, cause):
    advance(echo(), "One", message_id="1")

    with pytest.raises(ValueError, match=cause):
        advance(echo(), text, message_id=id)
    assert advance(echo(), "Two", message_id="2").result == "One + Two"


def test_a_message_is_refused_until_the_one_before_has_finished(advance, desk, fake):
    [approval] = advance(desk.support()).pending
    with pytest.raises(NotSent, match="'2' was not sent"):
        advance(desk.support(), "Again", message_id="2")
    fake.approve(approval)
    with pytest.raises(NotSent):
        advance(desk.support(), "Again", message_id="2")
    assert desk.refunds == []
    assert advance(desk.support(), None)
    desk.message = 2

    [second] = advance(desk.support(), "Again", message_id="2").pending

    assert (second.draft, second.id != approval.id) == (approval.draft, True)
    fake.reject(second)
    assert advance(desk.support(), None)
    assert (desk.refunds, acknowledged(fake)) == ([(1042, 120)], [True, True])


def test_a_model_that_reuses_a_call_s_id_gets_neither_its_approval_nor_its_result(
    advance, desk, fake
):
    def script(conversation):
        refund = call("refund", order=1, amount=120)
        refund.function_call.id = "call_0"
        return refund if len(conversation.results) < len(conversation.user_texts) else "Done"

    agent = LlmAgent(name="support", model=ScriptedModel(script), tools=[desk.refund()])
    for id in (1, 2):
        [approval] = advance(agent, message_id=id).pending
        assert len(desk.refunds) == id - 1
        fake.approve(approval)
        assert (advance(agent, message_id=id).result, len(desk.refunds)) == ("Done", id)


def test_a_session_that_has_stopped_takes_no_more(advance, fake):
    fake.reject(advance(two_questions()).pending[0])
    assert advance(two_questions()).status == "stopped"

    with pytest.raises(NotSent, match="stopped"):
        advance(two_questions(), "Go on anyway", message_id="2")


def test_the_next_message_makes_up_for_a_missed_acknowledgement(advance, desk, fake, monkeypatch):
    def down(keys):
        raise Unavailable("Down.")

    fake.on_ask = fake.approve
    with monkeypatch.context() as patch:
        patch.setattr(parking, "acknowledge", down)
        with pytest.raises(Unavailable):
            advance(desk.support())

    advance(desk.support(), "Thanks", message_id="2")

    assert acknowledged(fake) == [True]


def test_a_further_message_goes_to_the_agent_that_was_handed_the_last(advance):
    outages = [unavailable()]

    def front(conversation):
        if "Bye" in conversation.user_texts:
            return "Goodbye"
        return call("transfer_to_agent", agent_name="expert")

    def expert(conversation):
        if conversation.last_user_text == "More" and outages:
            raise outages.pop()
        if conversation.last_user_text == "Bye":
            return call("transfer_to_agent", agent_name="front")
        return f"Advice {len(conversation.said) + 1}"

    experts = [LlmAgent(name="expert", model=ScriptedModel(expert))]
    agent = LlmAgent(name="front", model=ScriptedModel(front), sub_agents=experts)
    assert advance(agent, "Help").result == "Advice 1"
    with pytest.raises(ModelUnavailable):
        advance(agent, "More", message_id="2")

    assert advance(agent, "More", message_id="2").result == "Advice 2"
    assert advance(agent, "Bye", message_id="3").result == "Goodbye"


def test_a_workflow_s_agent_gets_the_latest_message_after_its_gate(advance, desk, fake):
    def script(conversation):
        if conversation.request.contents[-1].parts[0].function_response:
            return f"Done for {conversation.last_user_text}"
        return call("refund", order=1, amount=120)

    agent = LlmAgent(name="support", model=ScriptedModel(script), tools=[desk.refund()])
    graph = Workflow(name="graph", edges=[(START, agent)])
    fake.on_ask = fake.approve

    results = [advance(graph, text, message_id=text).result for text in ("One", "Two")]

    assert (results, len(fake.asked)) == (["Done for One", "Done for Two"], 2)


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_each_kind_of_agent_treats_a_further_message_as_its_first(
    advance, fake, sessions, monkeypatch, shape
):
    """The second message is cut off after each fourth of its events in turn."""
    append, left = type(sessions).append_event, None

    async def append_or_die(service, session, event):
        nonlocal left
        if left == 0:
            raise shapes.Killed
        left = left and left - 1
        return await append(service, session, event)

    def to_the_end(session_id, message_id):
        nonlocal left
        asked = len(fake.asked)
        try:
            progress = advance(agent, session_id=session_id, message_id=message_id)
        except Exception:
            if left != 0:
                raise
        if left == 0:
            left = None
            progress = advance(agent, session_id=session_id, message_id=message_id)
        return progress.result, len(fake.asked) - asked

    monkeypatch.setattr(type(sessions), "append_event", append_or_die)
    fake.on_ask = lambda asked: fake.approve(
        asked, answers=asked.raw["form"] and {"answer": "1042"}
    )
    for events in count(1, 4):
        agent, result, orders = shape(desk := Chat())
        first = to_the_end(events, None)
        keys, desk.message, left = len(desk.refund_keys), 2, events

        assert to_the_end(events, "2") == first, events
        assert (first[0], len(desk.refund_keys)) == (result, 2 * keys), events
        assert len(desk.refunds) >= 2 * len(orders), events
        if left is not None:
            break
