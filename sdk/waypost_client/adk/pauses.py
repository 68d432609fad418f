"""Reading a session's events for the places where an agent stopped to ask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from google.adk.events import Event
from google.genai import types

from waypost_client.adk.failures import CannotContinue
from waypost_client.tools.calls import ToolCall

CONFIRMATION_CALL = "adk_request_confirmation"
INPUT_CALL = "adk_request_input"
_CREDENTIAL_CALL = "adk_request_credential"


class Asks(Enum):
    TOOL_CONFIRMATION = auto()
    NODE_CONFIRMATION = auto()
    # A workflow's `RequestInput`, the `request_input` tool, or any other long-running tool.
    INPUT = auto()


@dataclass(frozen=True)
class Pause:
    # Made from the stored event's id, because the call's own id can come round again.
    gate: str
    event: Event
    call: types.FunctionCall
    # The model's words in the turn that led here.
    words: str
    # What the session has been told, if anything.
    answer: types.FunctionResponse | None = None
    # The tool that waited for a confirmation has since run, or been blocked.
    acted_on: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        return self.call.args or {}

    @property
    def asks(self) -> Asks:
        if self.call.name == CONFIRMATION_CALL:
            return Asks.TOOL_CONFIRMATION
        schema = self.arguments.get("response_schema")
        if self.is_from_node and schema and schema.get("title") == "ToolConfirmation":
            return Asks.NODE_CONFIRMATION
        return Asks.INPUT

    @property
    def is_owed(self) -> bool:
        """The run that was given its answer ended before its tool did."""
        return bool(self.answer) and self.asks is Asks.TOOL_CONFIRMATION and not self.acted_on

    @property
    def is_from_node(self) -> bool:
        return self.call.name == INPUT_CALL and "interruptId" in self.arguments

    @property
    def gated_call(self) -> types.FunctionCall:
        """The call that waits: the one to be confirmed, or else the one that asks."""
        if self.asks is Asks.TOOL_CONFIRMATION:
            return types.FunctionCall.model_validate(self.arguments["originalFunctionCall"])
        payload = self.arguments.get("payload") or {}
        if self.asks is Asks.NODE_CONFIRMATION and "tool_name" in payload:
            return types.FunctionCall(name=payload["tool_name"], args=payload["args"])
        return self.call

    @property
    def tool_call(self) -> ToolCall:
        return ToolCall(str(self.gated_call.name), self.gated_call.args or {})


def text_of(event: Event) -> str:
    parts = (event.content and event.content.parts) or []
    return "".join(part.text for part in parts if part.text and not part.thought)


def pauses_in(events: Sequence[Event]) -> list[Pause]:
    """Every pause so far, oldest first."""
    pauses: list[Pause] = []
    words: dict[str | None, str] = {}
    for event in events:
        for response in event.get_function_responses():
            pauses = [_after(pause, response, event.author) for pause in pauses]
        for position, call in enumerate(event.get_function_calls()):
            words[call.id] = text_of(event)
            if call.id not in (event.long_running_tool_ids or ()):
                continue
            pause = Pause(f"{event.id}.{position}", event, call, "")
            if _is_new(pause, pauses):
                pauses.append(replace(pause, words=words.get(pause.gated_call.id, "")))
    return pauses


def _after(pause: Pause, response: types.FunctionResponse, author: str) -> Pause:
    if author == "user":
        is_its_answer = pause.answer is None and response.id == pause.call.id
        return replace(pause, answer=response) if is_its_answer else pause
    if pause.answer and not pause.acted_on and response.id == pause.gated_call.id:
        return replace(pause, acted_on=True)
    return pause


def _is_new(pause: Pause, earlier: Sequence[Pause]) -> bool:
    if pause.call.name == _CREDENTIAL_CALL:
        raise CannotContinue(
            f"{pause.event.author!r} asked for a person's credentials, which an approval cannot "
            "carry. Give the tool credentials of its own."
        )
    for other in earlier:
        if other.answer is None and other.call.id == pause.call.id:
            if (other.call, other.event.node_info.path) == (pause.call, pause.event.node_info.path):
                return False
            raise CannotContinue(
                f"Two open requests share the id {pause.call.id!r}, so one answer would settle "
                "both. Give each its own interrupt_id, or leave it out."
            )
    return True
