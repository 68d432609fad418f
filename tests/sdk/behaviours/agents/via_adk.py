"""`ReviewedAgent` with `once=True`. Its sessions are in memory, and saved after each event."""

import asyncio
import json

from google.adk.agents import LlmAgent
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools import FunctionTool
from waypost_client import AsyncClient
from waypost_client.adk.reviewed import ReviewedAgent
from waypost_client.adk.scripted import ScriptedModel, call

from tests.support import scripted_agents as program

OWNER = {"app_name": "support", "user_id": "user"}


class SavedSessions(InMemorySessionService):
    async def load(self):
        for saved in map(Session.model_validate_json, json.loads(program.load() or "[]")):
            session = await self.create_session(**OWNER, session_id=saved.id)
            for event in saved.events:
                await super().append_event(session, event)

    async def append_event(self, session, event):
        event = await super().append_event(session, event)
        listed = (await self.list_sessions(**OWNER)).sessions
        whole = [await self.get_session(**OWNER, session_id=each.id) for each in listed]
        program.save(json.dumps([each.model_dump_json() for each in whole]))
        return event


def script(conversation):
    if not conversation.results:
        return [call("refund", **arguments) for arguments in program.calls()]
    return json.dumps([each.response for each in conversation.results])


async def main():
    tools = [FunctionTool(program.refund, require_confirmation=True)]
    agent = LlmAgent(name="support", model=ScriptedModel(script), tools=tools)
    await (sessions := SavedSessions()).load()
    async with AsyncClient(patience=1) as waypost:
        fields = {"editable": True, "title": lambda call: call.title}
        reviewed = ReviewedAgent(agent, sessions, waypost, once=True, **fields)
        progress = await reviewed.advance(program.RUN_ID, "Refund", wait=program.WAIT)
    if progress:
        program.say_finished(progress.result)
    else:
        program.say_waiting()


asyncio.run(main())
