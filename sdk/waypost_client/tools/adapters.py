"""An agent whose framework pauses at a tool's call, and hands its state to the caller."""

import inspect
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar

from pydantic_core import to_json

from waypost_client import exact
from waypost_client.clients import AsyncClient
from waypost_client.errors import Invalid, WaypostError
from waypost_client.progress import Progress
from waypost_client.records import Approval
from waypost_client.tools import messages, permits
from waypost_client.tools.resumptions import Resumption
from waypost_client.tools.states import State, Stop


class Unsupported(WaypostError):
    """The agent does something that Waypost could not hold to one approved execution."""


class Adapter(ABC):
    framework: ClassVar[str]

    def __init__(self, client: AsyncClient, fields: dict[str, Any]) -> None:
        if not isinstance(client, AsyncClient):
            raise TypeError("A ReviewedAgent takes an AsyncClient.")
        if own := sorted(fields.keys() & {"key", "revises"}):
            raise TypeError(f"Each call has its own approval, so `{own[0]}` cannot be given.")
        self._client, self._fields = client, fields

    @abstractmethod
    async def _run(
        self,
        history: str | None,
        message: str | None,
        resumption: Resumption,
        options: dict[str, Any],
    ) -> tuple[Stop, Any]:
        """Take a message, or without one resume. It gives the next stop, and any answer."""

    async def advance(
        self,
        run_id: str,
        message: str | None = None,
        *,
        state: str | bytes | None,
        save: Callable[[str], object],
        message_id: str | None = None,
        wait: bool = False,
        **options: Any,
    ) -> Progress:
        """Start the run with `message`, go on from `state`, or give a finished run a new message.

        `state` is the text that `save` was given last, or None at first. `save` may be async.
        A further message needs a `message_id`. It is sent once, however often it is given.
        It returns at a call that has no decision, unless told to `wait`. Further keywords are the
        framework's options for a run.
        """
        if not (run_id := "" if run_id is None else str(run_id).strip()):
            raise ValueError("Give the run an id of its own.")
        if not callable(save):
            raise TypeError("`save` must be a function that stores the text that it is given.")
        now = self._stored(run_id, state)
        if now is None and message is None:
            raise ValueError(f"The run {run_id!r} has not begun: give a message, or its state.")
        said, position = _placed(message, message_id, now.messages if now else {})
        answers = list(now.answers) if now else []
        if position < len(answers):
            return Progress("finished", result=json.loads(answers[position]))
        used: list[Approval] = []

        async def go_on(news: str | None, resumption: Resumption) -> tuple[State, Any]:
            history = now.stop.history if now else None
            try:
                stop, answer = await self._run(history, news, resumption, options)
            except Exception:
                if resumption.failure is None:
                    raise
            if resumption.failure is not None:
                raise resumption.failure
            used.extend(resumption.already_used)
            if not stop.is_pause:
                answers.append(
                    to_json(answer, serialize_unknown=True, bytes_mode="base64").decode()
                )
            stops = now.stops + 1 if now else 1
            text = State(self.framework, run_id, said, answers, stops, stop).as_text()
            # First of all, so that no approval exists whose run could be lost.
            if inspect.isawaitable(saving := save(text)):
                await saving
            # Read back, so that this process goes on exactly as another would.
            return State.from_text(text), answer

        if now is None or not now.stop.is_pause:
            now, answer = await go_on(message, Resumption(self._client))
        elif said != now.messages:
            raise ValueError(f"The run {run_id!r} must finish before it takes another message.")

        while now.stop.is_pause:
            resumption = Resumption(self._client)
            asked = await self._ask(now, resumption)
            pending = [each for each in asked.values() if each.decision is None]
            if pending and not wait:
                return Progress("waiting", pending=pending, already_used=used)
            if pending:
                await self._client.wait(pending[0])
                continue
            for id, approval in asked.items():
                await resumption.add(id, now.stop.held[id], approval)
            now, answer = await go_on(None, resumption)
        return Progress("finished", result=answer, already_used=used)

    def _stored(self, run_id: str, text: str | bytes | None) -> State | None:
        if text is None:
            return None
        state = State.from_text(text)
        if (state.framework, state.run_id) != (self.framework, run_id):
            raise ValueError(f"This state is that of the {state.framework} run {state.run_id!r}.")
        return state

    async def _ask(self, state: State, resumption: Resumption) -> dict[str, Approval]:
        """Keys leave out the model's ids. Two processes that resume one state get different ids
        for the next call, and would each be given an approval for it.
        """
        resumption.refusals.update(state.stop.invalid)
        fields, asked = {"run": state.run_id, **self._fields}, {}
        alike: Counter[str] = Counter()
        for id, call in state.stop.held.items():
            alike[name := exact.digest(call.data)] += 1
            scope = [self.framework, state.run_id, state.stops, alike[name]]
            try:
                asked[id] = await self._client.perform(permits.ask(call, scope, fields))
            except Invalid as error:
                if not _is_about_the_arguments(error):
                    raise
                resumption.refusals[id] = messages.failed(error)
        return asked


def _placed(text: str | None, id: str | None, before: dict[str, str]) -> tuple[dict[str, str], int]:
    """The run's messages with this one among them, and its position."""
    if not isinstance(text, str | None):
        raise TypeError(f"The message must be text, not {type(text).__name__}.")
    if id is None and text is None:
        return before, len(before) - 1
    if id is None:
        name = next(iter(before), "")
    elif not (name := str(id).strip()):
        raise ValueError("A message_id must not be blank.")
    if text is None and name not in before:
        raise ValueError(f"The message {name!r} has not been sent: give its text.")
    said = {**before, name: before.get(name, exact.digest(text))}
    if text is not None and said[name] != exact.digest(text):
        if id is None:
            raise ValueError("The run began with another message. Give a further one a message_id.")
        raise ValueError(f"The message {name!r} was sent with other text. Use a new message_id.")
    return said, list(said).index(name)


def _is_about_the_arguments(error: Invalid) -> bool:
    """Then the model can mend it, and no later attempt with this state could."""
    in_draft = [pointer.startswith("/draft") for pointer in error.errors]
    return all(in_draft) if in_draft else error.status == 413
