import asyncio

from agents import Agent, function_tool
from waypost_client import AsyncClient
from waypost_client.openai_agents import ReviewedAgent

from tests.support import scripted_agents as script
from tests.support.frameworks import openai_model

model = openai_model([("refund", each) for each in script.calls()])
agent = Agent("refunds", model=model, tools=[function_tool(script.refund, needs_approval=True)])
reviewed = ReviewedAgent(agent, AsyncClient(patience=1), editable=True)
progress = asyncio.run(
    reviewed.advance(script.RUN_ID, "Go.", state=script.load(), save=script.save, wait=script.WAIT)
)
if progress:
    script.say_finished(progress.result)
else:
    script.say_waiting()
