"""The ways in which an agent's run goes wrong, told apart by what is worth doing next."""

import sys
from collections.abc import Iterator

from google.adk.models.llm_response import LlmResponse

_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504, 529}
# By name, so that none of these libraries has to be installed or loaded.
_TRANSPORT_ERRORS = [
    ("httpx", "TransportError"),
    ("httpx2", "TransportError"),
    ("aiohttp", "ClientConnectionError"),
    ("aiohttp", "ClientPayloadError"),
]
_BLOCKS = {
    "BLOCKLIST",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "IMAGE_SAFETY",
    "JAILBREAK",
    "MODEL_ARMOR",
    "PROHIBITED_CONTENT",
    "RECITATION",
    "SAFETY",
    "SPII",
}


class ModelUnavailable(Exception):
    """The model could not be reached or was overloaded. Continue the session later."""


class NoAnswer(Exception):
    """The model replied without an answer. Another try may get one."""


class CannotContinue(Exception):
    """Continuing the session would end the same way."""


class Blocked(CannotContinue):
    """The model's safety filter stopped the prompt or the answer."""


class NotSent(ValueError):
    """The agent has not finished with the message before this one, so it was not given this."""


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error and all that it wraps. ADK wraps what plugins and parallel branches raise."""
    yield error
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from causes(member)
    if error.__cause__:
        yield from causes(error.__cause__)


def is_transient(model_error: BaseException) -> bool:
    """Ask this only about what a model raised: a tool's HTTP errors look just the same."""
    transport: list[type] = [ConnectionError, TimeoutError]
    transport += [
        getattr(sys.modules[module], name)
        for module, name in _TRANSPORT_ERRORS
        if module in sys.modules
    ]
    for error in causes(model_error):
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        if isinstance(status, int):
            return status in _TRANSIENT_STATUSES
        if isinstance(error, tuple(transport)):
            return True
    return False


def fault_in(response: LlmResponse, agent: str) -> Exception | None:
    """ADK raises nothing for these, and would go on as if the model had answered."""
    code = response.error_code or response.finish_reason
    reason = getattr(code, "value", code)
    detail = f"({reason}). {response.error_message or ''}".strip()
    if reason in _BLOCKS:
        return Blocked(f"The model of {agent!r} blocked the request or its answer {detail}")
    if response.error_code and not (response.content and response.content.parts):
        return NoAnswer(f"The model of {agent!r} gave no answer {detail}")
    return None
