"""Files that an agent's tools make, as attachments."""

import asyncio
from uuid import uuid4

import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import START, Workflow
from google.genai.types import Part
from waypost_client.adk.scripted import ScriptedModel, call, say

from runs.agents.storing import read
from runs.models import StoredCheckpoint, StoredSession
from runs.models.sessions import artifacts_in
from tests.support.storage import original_of
from waypost.flow import Agent, Approval, Each, Flow, Loop, Retry, Step
from waypost.testing import Rehearsal


async def write(name: str, text: str, tool_context):
    return await tool_context.save_artifact(name, Part(text=text))


def agent(*turns, tools=(write,), name="writer"):
    """Makes one of the calls in each turn."""
    model = ScriptedModel(lambda talk: [*turns, say("Done.")][len(talk.results)])
    return LlmAgent(name=name, model=model, tools=list(tools))


def review(**fields):
    return Approval("review", attachments=lambda ctx: ctx.artifacts_of("draft"), **fields)


def texts(approval):
    return [(each["name"], original_of(each).read_text()) for each in approval["attachments"]]


def noting(message):
    async def note(ctx, node_input):
        await ctx.save_artifact("note.txt", node_input.parts[0])
        return "Done."

    return Agent("draft", Workflow(name="graph", edges=[(START, note)]), input=message)


def test_a_later_approval_attaches_the_last_of_each_name_that_tools_saved(flows):
    inner = agent(call("write", name="c.txt", text="Inner"), name="inner")
    writer = agent(
        call("write", name="a.txt", text="First"),
        call("write", name="b.txt", text="Other"),
        call("write", name="a.txt", text="Second"),
        call("inner", request="Go"),
        tools=[write, AgentTool(inner)],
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


def test_after_a_gate_a_tool_loads_each_version_as_it_was_saved(flows, reviewer):
    photo, seen = Part.from_bytes(data=b"\xff\0", mime_type="image/png"), []

    async def draw(tool_context):
        save = tool_context.save_artifact
        seen.append([await save("a", Part(text="€")), await save("a", photo, {"by": "me"})])

    async def look(tool_context):
        seen.append([await tool_context.load_artifact("a", each) for each in (0, 1, None, 2)])
        seen.append((await tool_context.get_artifact_version("a")).custom_metadata)
        seen.append(await tool_context.list_artifacts())
        service = tool_context.get_invocation_context().artifact_service
        await service.delete_artifact(filename="a")
        seen.append([await tool_context.load_artifact("a"), tool_context.state.to_dict()])

    tools = [draw, FunctionTool(look, require_confirmation=True)]
    run = flows.run(Flow("draws", [Agent("draft", agent(call("draw"), call("look"), tools=tools))]))
    reviewer.vote(*flows.pending(run))
    flows.settle(run)

    loaded = [Part(text="€"), photo, photo, None]
    assert seen == [[0, 1], loaded, {"by": "me"}, ["a"], [None, {}]]


def test_files_that_are_saved_at_once_are_all_kept(flows):
    async def write_all(tool_context):
        await asyncio.gather(*(write(name, name, tool_context) for name in "edcba"))

    writer = agent(call("write_all"), tools=[write_all])
    run = flows.run(Flow("writes", [Agent("draft", writer), review()]), "Go")

    assert texts(*flows.pending(run)) == [(name, name) for name in "abcde"]


def test_an_attempt_that_has_lost_its_step_saves_nothing(flows):
    async def late(tool_context):
        await read(lambda: StoredCheckpoint.objects.update(lease_token=uuid4()))
        await write("a.txt", "Late", tool_context)

    flows.run(Flow("writes", [Agent("draft", agent(call("late"), tools=[late]))]), "Go")

    assert (StoredSession.objects.count(), artifacts_in(StoredSession.objects.all())) == (1, {})


@pytest.mark.parametrize(
    ("name", "part", "why"),
    [
        ("user:a.txt", Part(text="Mine"), "belongs to one run"),
        ("a.txt", Part.from_uri(file_uri="gs://a/b", mime_type="text/plain"), "Part.from_bytes"),
    ],
)
def test_what_cannot_be_kept_is_refused(flows, name, part, why):
    async def save(tool_context):
        await tool_context.save_artifact(name, part)

    run = flows.run(Flow("writes", [Agent("draft", agent(call("save"), tools=[save]))]), "Go")

    assert why in run["error"]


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
    ],
)
def test_a_mistaken_use_says_what_is_wrong(steps, why):
    assert why in Rehearsal(Flow("mistaken", steps)).error
