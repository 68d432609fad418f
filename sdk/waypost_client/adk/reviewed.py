"""An agent in its author's own process, whose gates are approvals in Waypost."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from google.adk.events import Event
from google.adk.sessions import BaseSessionService
from google.adk.workflow import BaseNode

from waypost_client import parking
from waypost_client.adk.answering import refusal
from waypost_client.adk.asking import registration
from waypost_client.adk.failures import CannotContinue, NotSent
from waypost_client.adk.keeping import SessionToolResults
from waypost_client.adk.messages import by_message, invocation_id_for, of_last_message
from waypost_client.adk.pauses import Asks, Pause, pauses_in, text_of
from waypost_client.adk.results import result_of
from waypost_client.adk.resuming import AgentSession, Finished, Stopped
from waypost_client.adk.shapes import lost_gates
from waypost_client.adk.uses import Uses
from waypost_client.clients import AsyncClient
from waypost_client.progress import Progress
from waypost_client.records import Approval, Json
from waypost_client.tools.calls import fields_for
from waypost_client.values import whole


class ReviewedAgent:
    """Further keywords, such as `policy` and `editable`, are fields of each approval.

    Each may be a function of the `ToolCall`. With `once`, an approved tool runs at most once.
    """

    def __init__(
        self,
        agent: BaseNode,
        sessions: BaseSessionService,
        client: AsyncClient,
        *,
        app_name: str | None = None,
        once: bool = False,
        **fields: Any,
    ) -> None:
        if not isinstance(client, AsyncClient):
            raise TypeError("A ReviewedAgent takes an AsyncClient.")
        if fields.get("valid_for") is not None and not once:
            raise TypeError("valid_for binds only an approval that is redeemed. Add once=True.")
        if problems := list(lost_gates(agent)):
            raise ValueError(" ".join(problems))
        self._agent, self._sessions, self._client = agent, sessions, client
        self._app_name, self._once, self._fields = app_name or agent.name, once, fields
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def advance(
        self,
        session_id: str,
        message: str | None = None,
        *,
        message_id: str | None = None,
        user_id: str = "user",
        wait: bool = False,
    ) -> Progress:
        """Start the session with `message`, or go on from wherever it stopped.

        A further message needs a `message_id`. It is sent once, however often it is given.
        It returns at a gate that has no decision, unless told to `wait`. Only one process at a
        time may advance a session.
        """
        # ADK's session services store it trimmed.
        session_id = str(session_id).strip()
        while True:
            async with self._locks.setdefault((user_id, session_id), asyncio.Lock()):
                session = self._session(user_id, session_id)
                if message_id is None:
                    progress = await self._go_on(session, await self._opening(session, message))
                else:
                    progress = await self._answer(session, message, str(message_id).strip())
            if not (wait and progress.pending):
                return progress
            await self._client.wait(progress.pending[0])

    def _session(self, user_id: str, session_id: str) -> AgentSession:
        names = (self._app_name, user_id, session_id)
        results = SessionToolResults(self._sessions, *names)
        session = AgentSession(self._agent, self._sessions, results, *names)
        if not self._once:
            return session
        return replace(session, uses=Uses(self._client, partial(self._approval, session)))

    async def _opening(self, session: AgentSession, message: str | None) -> str:
        events = await self._events(session)
        first = text_of(events[0]) if events else message
        if not first:
            whose = f"{session.session_id!r} of the user {session.user_id!r}"
            raise ValueError(f"The session {whose} has not begun: give a message.")
        if message is not None and whole(message) != whole(first):
            # It would be given the first message's result, as if this one had been dealt with.
            raise ValueError(
                f"The session {session.session_id!r} began with another message. "
                "Give a further message a message_id, or use a new session."
            )
        return first

    async def _answer(self, session: AgentSession, message: str | None, id: str) -> Progress:
        """How far the agent has come with one message, which is sent if it is new."""
        if not id:
            raise ValueError("A message_id must not be blank.")
        invocation_id = invocation_id_for(session.session_id, id)
        sent = by_message(await self._events(session))
        own = next((each for each in sent if each[0].invocation_id == invocation_id), None)
        if own is None:
            if not (message and message.strip()):
                raise ValueError(f"The message {id!r} has not been sent: give its text.")
            if sent and not session.is_finished(sent[-1]):
                raise NotSent(
                    f"The message {id!r} was not sent, because the session {session.session_id!r} "
                    "has not finished the one before it. Advance it without a message until it "
                    "has, then send this again. A session that has stopped takes no more."
                )
            # The process that finished the last message may have died before it did this.
            await self._acknowledge(session)
            await session.send(message, invocation_id)
            return await self._go_on(session, message)
        if message is not None and whole(message) != text_of(own[0]):
            raise ValueError(f"The message {id!r} was sent with other text. Use a new message_id.")
        if own is sent[-1]:
            return await self._go_on(session, text_of(own[0]))
        return Progress("finished", result=result_of(self._agent, own))

    async def _go_on(self, session: AgentSession, message: str) -> Progress:
        progress = await self._follow_decisions(session, message)
        await self._acknowledge(session, has_stopped=progress.status == "stopped")
        return progress

    async def _follow_decisions(self, session: AgentSession, message: str) -> Progress:
        decisions: dict[str, Json] = {}
        while True:
            reached = await session.advance(message, decisions)
            if isinstance(reached, Finished):
                return Progress("finished", result=reached.result)
            if isinstance(reached, Stopped):
                return await self._stop(session)
            asked = {pause.gate: await self._approval(session, pause) for pause in reached.pauses}
            ended = {gate: each.decision for gate, each in asked.items()}
            news = {gate: each.raw for gate, each in ended.items() if each is not None}
            if not news:
                return Progress("waiting", pending=list(asked.values()))
            decisions.update(news)

    async def _stop(self, session: AgentSession) -> Progress:
        """Withdraw the other open gates. The reason stays that of the first refusal, not theirs."""
        refusals = []
        for pause in await self._pauses(session):
            if pause.answer is None:
                # A file that has changed must not keep its approval from being withdrawn.
                approval = await self._approval(session, pause, attachments=None)
                ended = await self._client.cancel(approval)
                assert ended.decision is not None
                if reason := refusal(pause, ended.decision.raw):
                    refusals.append((ended.decision.decided_at, reason))
        return Progress("stopped", reason=min(refusals)[1])

    async def _acknowledge(self, session: AgentSession, has_stopped: bool = False) -> None:
        done = [pause for pause in await self._pauses(session) if pause.answer or has_stopped]
        await self._client.perform(parking.acknowledge(_key(session, each) for each in done))

    async def _approval(self, session: AgentSession, pause: Pause, **instead: Any) -> Approval:
        if self._once and pause.asks is Asks.NODE_CONFIRMATION:
            raise CannotContinue(
                f"once=True cannot keep ADK from running the node {pause.tool_call.tool!r} again. "
                "Make it a tool of an agent, with require_confirmation."
            )
        given = fields_for(pause.tool_call, {**self._fields, **instead})
        fields = {"run": session.session_id, **registration(pause, given)}
        return await self._client.perform(parking.find_or_register(_key(session, pause), fields))

    async def _pauses(self, session: AgentSession) -> list[Pause]:
        return pauses_in(of_last_message(await self._events(session)))

    async def _events(self, session: AgentSession) -> Sequence[Event]:
        stored = await self._sessions.get_session(
            app_name=session.app_name, user_id=session.user_id, session_id=session.session_id
        )
        return stored.events if stored else []


def _key(session: AgentSession, pause: Pause) -> str:
    names = (session.app_name, session.user_id, session.session_id)
    return f"adk/{parking.digest(*names, pause.gate)}"
