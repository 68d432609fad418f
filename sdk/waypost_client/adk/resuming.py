"""The resume rule: take a session as far as it can go, from wherever it stopped.

The stored events alone say what comes next, so a first run, a retry, a takeover and a wake-up are
all the same call. The caller must see to it that only one runs at a time for a session.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, ToolThreadPoolConfig
from google.adk.apps import App, ResumabilityConfig
from google.adk.artifacts import BaseArtifactService
from google.adk.events import Event
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService, Session
from google.adk.workflow import BaseNode
from google.genai import types

from waypost_client.adk import mending
from waypost_client.adk.answering import Decision, answer, refusal
from waypost_client.adk.endings import has_finished, in_charge, silent_end
from waypost_client.adk.failures import CannotContinue
from waypost_client.adk.messages import of_last_message, opening
from waypost_client.adk.pauses import Asks, Pause, pauses_in
from waypost_client.adk.plugin import ReviewPlugin, ToolResults
from waypost_client.adk.replaying import ReplayPlugin
from waypost_client.adk.restarting import missing_failure
from waypost_client.adk.results import has_escalated, result_of
from waypost_client.adk.shapes import lost_gates
from waypost_client.adk.tree import CONTAINERS
from waypost_client.adk.uses import Uses
from waypost_client.adk.values import ValuesPlugin
from waypost_client.adk.watching import WatchPlugin
from waypost_client.values import whole


@dataclass(frozen=True)
class Finished:
    result: Any
    escalated: bool


@dataclass(frozen=True)
class Waiting:
    # Only those without a decision.
    pauses: Sequence[Pause]


@dataclass(frozen=True)
class Stopped:
    """A gate was not approved, and ADK would run past it."""

    reason: str


@dataclass(frozen=True)
class AgentSession:
    """One agent's work on the last message of a session."""

    agent: BaseNode
    sessions: BaseSessionService
    results: ToolResults
    app_name: str
    user_id: str
    session_id: str
    # Added to after each model call.
    tokens: Counter[str] = field(default_factory=Counter)
    # Errors from tools that neither a model nor a callback may talk its way past.
    fatal: tuple[type[Exception], ...] = ()
    # With these, an approved tool runs at most once.
    uses: Uses | None = None
    artifacts: BaseArtifactService | None = None

    async def send(self, message: str, invocation_id: str) -> None:
        """Only stores it. To `advance`, that is a run which stopped after its first event."""
        await self.sessions.append_event(await self._load(), opening(invocation_id, message))

    def is_finished(self, events: Sequence[Event]) -> bool:
        """`events` are those of one message."""
        is_open = any(pause.answer is None or pause.is_owed for pause in pauses_in(events))
        return not is_open and has_finished(self.agent, events)

    async def advance(
        self, message: str, decisions: Mapping[str, Decision]
    ) -> Finished | Waiting | Stopped:
        """`message` is sent only to a new session. `decisions` are all so far, by gate."""
        events_before_run: int | None = None
        owed_before: list[str] = []
        while True:
            session = await self._load()
            pauses = await self._mend(session)
            events = of_last_message(session.events)
            unanswered = [pause for pause in pauses if pause.answer is None]
            decided = [pause for pause in unanswered if pause.gate in decisions]
            undecided = [pause for pause in unanswered if pause.gate not in decisions]
            owed = [pause for pause in pauses if pause.is_owed]

            self._refuse_lost_gates(unanswered)
            for pause in decided:
                if reason := refusal(pause, decisions[pause.gate]):
                    return Stopped(reason)
            if undecided and not ((decided or owed) and self._takes_answers_singly(unanswered)):
                return Waiting(undecided)
            if self.is_finished(events):
                return Finished(result_of(self.agent, events), has_escalated(self.agent, events))
            # An agent that ADK will not resume still records an end each time.
            progress = sum(not event.actions.end_of_agent for event in events)
            # The second case: a whole run has passed over a decided call.
            if progress == events_before_run or (owed and owed_before == [*map(_gate, owed)]):
                raise CannotContinue(f"ADK would not continue {self.agent.name!r} to its end.")
            events_before_run, owed_before = progress, [*map(_gate, owed)]

            if not events:
                await self._run([types.Part(text=whole(message))], None)
                continue
            # ADK looks for confirmations only in the latest message, so owed ones are sent again.
            await self._continue(session, [*owed, *decided], decisions)

    async def _continue(
        self, session: Session, pauses: Sequence[Pause], decisions: Mapping[str, Decision]
    ) -> None:
        """A message reaches one branch only, so each branch is given its own before any runs."""
        invocation_id = of_last_message(session.events)[0].invocation_id
        by_branch: dict[str | None, list[types.Part]] = {}
        for pause in pauses:
            response = pause.answer or answer(pause, decisions[pause.gate])
            part = types.Part(function_response=response)
            by_branch.setdefault(pause.event.branch, []).append(part)
        last = by_branch.popitem()[1] if by_branch else []
        for branch, parts in by_branch.items():
            told = types.Content(role="user", parts=parts)
            event = Event(invocation_id=invocation_id, author="user", branch=branch, content=told)
            await self.sessions.append_event(session, event)
        await self._run(last, invocation_id)

    def _refuse_lost_gates(self, pauses: Sequence[Pause]) -> None:
        asking = {pause.event.author: str(pause.gated_call.name) for pause in pauses}
        if asking and (problems := list(lost_gates(self.agent, asking))):
            raise CannotContinue(" ".join(problems))

    def _takes_answers_singly(self, pauses: Sequence[Pause]) -> bool:
        """Any other agent, if resumed with a gate still open, can take its silence for an end."""
        return isinstance(self.agent, LlmAgent) and all(
            pause.event.author == self.agent.name and pause.asks is Asks.TOOL_CONFIRMATION
            for pause in pauses
        )

    async def _load(self) -> Session:
        names: dict[str, Any] = {
            "app_name": self.app_name,
            "user_id": self.user_id,
            "session_id": self.session_id,
        }
        session = await self.sessions.get_session(**names)
        return session or await self.sessions.create_session(**names)

    async def _mend(self, session: Session) -> list[Pause]:
        while True:
            events = of_last_message(session.events)
            agent, pauses = in_charge(self.agent, events), pauses_in(events)
            missing = mending.missing_half_of_a_request(events, pauses)
            is_open = any(pause.answer is None for pause in pauses)
            if not (missing or is_open) and isinstance(agent, CONTAINERS):
                missing = mending.missing_progress(agent, events)
            if not (missing or has_finished(self.agent, events)):
                missing = missing_failure(events, pauses)
            if missing is None:
                return pauses
            await self.sessions.append_event(session, missing)

    async def _run(self, parts: list[types.Part], invocation_id: str | None) -> None:
        watch = WatchPlugin(self.session_id, self.tokens, self.fatal)
        replay, review = ReplayPlugin(), ReviewPlugin(self.results, self.uses, watch.stop)
        app = App(
            # ADK is stricter about an App's name than about the one that sessions go by.
            name="waypost",
            root_agent=self.agent,
            plugins=[watch, ValuesPlugin(watch.stop), replay, review],
            resumability_config=ResumabilityConfig(is_resumable=True),
        )
        # The runner is not closed: that would close toolsets which other sessions are using.
        runner = Runner(
            app=app,
            app_name=self.app_name,
            session_service=self.sessions,
            artifact_service=self.artifacts,
        )
        events = runner.run_async(
            user_id=self.user_id,
            session_id=self.session_id,
            invocation_id=invocation_id,
            new_message=types.Content(role="user", parts=parts) if parts else None,
            run_config=RunConfig(tool_thread_pool_config=ToolThreadPoolConfig()),
        )
        try:
            async with aclosing(events):
                async for _ in events:
                    replay.keep_calls_last()
            watch.check()
        except Exception as error:
            cause = watch.explain(error)
            if cause is error:
                raise
            raise cause from None
        session = await self._load()
        if end := silent_end(self.agent, of_last_message(session.events)):
            await self.sessions.append_event(session, end)


_gate = attrgetter("gate")
