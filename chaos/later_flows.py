"""The flows that a trial runs after its first round: one with compensations, one with an agent."""

from contextvars import ContextVar

from google.adk.agents import LlmAgent
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext
from waypost_client.adk.scripted import Conversation, Reply, ScriptedModel, call, say

from chaos.flows import gate_after, report_step, reported_step
from chaos.outlines import AGENT_FLOW, ANSWER, BOOKINGS, CHARGE, PROPOSAL, TOOL, TRIP_FLOW
from chaos.reporter import TOOLS_PATH, report
from waypost.flow import Agent, Context, Flow

trip = Flow(
    TRIP_FLOW,
    version=1,
    steps=[*map(reported_step, BOOKINGS), gate_after(BOOKINGS[-1]), reported_step(CHARGE)],
)

# ADK tells a model or a tool neither the run nor the attempt, and the checker needs both.
_attempt = ContextVar[Context]("attempt")


def _message(ctx: Context) -> str:
    _attempt.set(ctx)
    return "My parcel was late."


def _script(conversation: Conversation) -> Reply:
    """Like a real model, it says something else each time that it is asked."""
    ctx = _attempt.get()
    if not conversation.results:
        chance = report_step(ctx, PROPOSAL, f"{ctx.key}/{PROPOSAL}", {})
        return call(TOOL, ticket=ctx.run_id, amount=int(chance[:4], 16))
    receipt = conversation.results[-1].response.get("receipt")
    return say(report_step(ctx, ANSWER, ctx.key, {TOOL: receipt} if receipt else {}))


async def give_credit(ticket: str, amount: int, tool_context: ToolContext) -> dict[str, str]:
    """Credit a customer's account."""
    key = str(tool_context.function_call_id)
    report(TOOLS_PATH, {"arguments": {"ticket": ticket, "amount": amount}, "key": key})
    return {"receipt": report_step(_attempt.get(), TOOL, key, {})}


_agent = LlmAgent(
    name="support",
    model=ScriptedModel(_script),
    tools=[FunctionTool(give_credit, require_confirmation=True)],
)
support = Flow(
    AGENT_FLOW,
    version=1,
    steps=[
        Agent(
            ANSWER,
            _agent,
            input=_message,
            editable={"amount": {}},
            deadline=lambda ctx: ctx.input["deadline"],
        )
    ],
)
