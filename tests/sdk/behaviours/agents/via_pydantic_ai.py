import asyncio

from pydantic_ai import Agent, Tool
from waypost_client import AsyncClient
from waypost_client.pydantic_ai import ReviewedAgent

from tests.support import scripted_agents as script
from tests.support.frameworks import pydantic_model

model = pydantic_model([("refund", each) for each in script.calls()])
agent = Agent(model, tools=[Tool(script.refund, requires_approval=True)])
reviewed = ReviewedAgent(agent, AsyncClient(patience=1), editable=True)
progress = asyncio.run(
    reviewed.advance(script.RUN_ID, "Go.", state=script.load(), save=script.save, wait=script.WAIT)
)
if progress:
    script.say_finished(progress.result)
else:
    script.say_waiting()
