"""A flow and an endpoint that put their input in every place where a run can keep content."""

from google.adk.agents import LlmAgent
from google.genai.types import Part
from waypost_client.adk.scripted import ScriptedModel, call

from waypost.flow import Agent, Approval, Each, Endpoint, Fatal, Flow, Retry, Signal, Step


async def note(text: str, tool_context):
    tool_context.state.update({text: text, f"user:{text}": text})
    await tool_context.save_artifact(f"{text}.txt", Part(text=text))
    return {"noted": text}


def take_a_note(conversation):
    if conversation.results:
        return f"Noted {conversation.last_user_text}"
    return call("note", text=conversation.last_user_text)


def stumble(ctx):
    if ctx.attempt == 1:
        raise ValueError(f"Cannot use {ctx.item}")
    return ctx.save_artifact(ctx.item, f"About {ctx.item}")


def fail(ctx):
    raise Fatal(f"Gave up on {ctx.input}")


clerk = LlmAgent(name="clerk", model=ScriptedModel(take_a_note), tools=[note])

case = Flow(
    "case",
    steps=[
        Each(
            "all",
            lambda ctx: [ctx.input],
            [Step("stumble", stumble, retry=Retry(attempts=2, initial=0.01))],
        ),
        Agent("write", clerk, input=lambda ctx: ctx.input),
        Signal("go"),
        Approval(
            "review",
            title=lambda ctx: ctx.input,
            draft=lambda ctx: ctx.state["write"],
            attachments=lambda ctx: ctx.artifacts_of("write"),
        ),
        Step("fail", fail),
    ],
)
reply = Endpoint(
    "reply", LlmAgent(name="writer", model=ScriptedModel(lambda talk: talk.last_user_text))
)
