"""Files that an agent's tools make, as attachments."""

import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import START, Workflow
from waypost_client.adk.scripted import ScriptedModel, call, say

from tests.support.storage import original_of
from waypost.flow import Agent, Approval, Each, Flow, Loop, Retry, Step, save_artifact
from waypost.testing import Rehearsal


def write(name: str, text: str, tool_context):
    return save_artifact(tool_context, name, text)


async def write_async(name: str, text: str, tool_context):
    return save_artifact(tool_context, name, text)


def agent(*turns, tools=(write, write_async), name="writer"):
    """Makes one of the calls in each turn."""
    model = ScriptedModel(lambda talk: [*turns, say("Done.")][len(talk.results)])
    return LlmAgent(name=name, model=model, tools=list(tools))


def review(**fields):
    return Approval("review", attachments=lambda ctx: ctx.artifacts_of("draft"), **fields)


def texts(approval):
    return [(each["name"], original_of(each).read_text()) for each in approval["attachments"]]


def noting(message):
    def note(ctx, node_input):
        save_artifact(ctx, "note.txt", node_input.parts[0].text)
        return "Done."

    return Agent("draft", Workflow(name="graph", edges=[(START, note)]), input=message)


def test_a_later_approval_attaches_the_last_of_each_name_that_tools_saved(flows):
    inner = agent(call("write", name="c.txt", text="Inner"), name="inner")
    writer = agent(
        call("write", name="a.txt", text="First"),
        call("write_async", name="b.txt", text="Other"),
        call("write", name="a.txt", text="Second"),
        call("inner", request="Go"),
        tools=[write, write_async, AgentTool(inner)],
    )
    run = flows.run(Flow("writes", [Agent("draft", writer), review()]), "Go")

    [approval] = flows.pending(run)
    assert texts(approval) == [("a.txt", "Second"), ("b.txt", "Other"), ("c.txt", "Inner")]


def test_a_file_outlives_the_attempt_that_saved_it(flows):
    failures = [RuntimeError("Not yet")]

    def flaky():
        if failures:
            raise failures.pop()
        return "Fine"

    writer = agent(call("write", name="a.txt", text="Kept"), call("flaky"), tools=[write, flaky])
    run = flows.run(Flow("writes", [Agent("draft", writer, retry=Retry(2)), review()]), "Go")

    assert (run["steps"][0]["attempts"], texts(*flows.pending(run))) == (2, [("a.txt", "Kept")])


def test_each_round_and_each_item_has_its_own_agents_files(flows, reviewer):
    steps = [noting(lambda ctx: f"{ctx.item}{ctx.iteration}"), review()]
    run = flows.run(
        Flow("notes", [Each("all", ["a", "b"], [Loop("twice", steps, max_iterations=2)])])
    )

    for round in "12":
        pending = flows.pending(flows.settle(run))
        assert sorted(map(texts, pending)) == [[("note.txt", f"{item}{round}")] for item in "ab"]
        for approval in pending:
            reviewer.vote(approval)


def test_an_agents_own_gate_shows_what_it_has_made_so_far(flows, reviewer):
    def send():
        return "Sent"

    tools = [write, FunctionTool(send, require_confirmation=True)]
    writer = agent(call("write", name="offer.txt", text="€120"), call("send"), tools=tools)
    step = Agent("draft", writer, attachments=lambda ctx: ctx.artifacts_of("draft"))
    run = flows.run(Flow("sends", [step]), "Go")

    [approval] = flows.pending(run)
    assert texts(approval) == [("offer.txt", "€120")]
    reviewer.vote(approval)
    assert flows.settle(run)["status"] == "completed"


def test_in_a_rehearsal_an_agents_stand_in_saves_its_files():
    def draft(ctx):
        ctx.save_artifact("offer.txt", "€120")
        return "Done."

    flow = Flow("writes", [Agent("draft", agent()), review()])
    [asked] = Rehearsal(flow, results={"draft": draft}).pending

    assert [(each["name"], each["size"]) for each in asked.fields["attachments"]] == [
        ("offer.txt", 6)
    ]


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([Step("draft", lambda ctx: 1), review()], "The flow has no agent 'draft'."),
        ([review(), Agent("draft", agent())], "The agent 'draft' has not run before this step."),
        ([Step("save", lambda ctx: save_artifact(ctx, "a", "b"))], "use ctx.save_artifact"),
    ],
)
def test_a_mistaken_use_says_what_is_wrong(steps, why):
    assert why in Rehearsal(Flow("mistaken", steps)).error
