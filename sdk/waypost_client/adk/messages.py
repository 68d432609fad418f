"""The user's messages in a session, and the events that belong to each.

Each message is one invocation of ADK's. One that was given an id has an invocation id made from
it, so the event that holds the message also says that it has been sent.
"""

from collections.abc import Sequence
from itertools import pairwise

from google.adk.events import Event
from google.genai import types

from waypost_client.parking import digest
from waypost_client.values import whole

_PREFIX = "waypost-message-"


def invocation_id_for(session_id: str, message_id: str) -> str:
    """Stored sessions depend on it, so never change it."""
    return f"{_PREFIX}{digest(session_id, message_id)}"


def opening(invocation_id: str, message: str) -> Event:
    content = types.Content(role="user", parts=[types.Part(text=whole(message))])
    return Event(invocation_id=invocation_id, author="user", content=content)


def has_id(event: Event) -> bool:
    return event.invocation_id.startswith(_PREFIX)


def by_message(events: Sequence[Event]) -> list[Sequence[Event]]:
    """Oldest first. Each part begins with its message."""
    starts: dict[str, int] = {}
    for at, event in enumerate(events):
        if at == 0 or has_id(event):
            starts.setdefault(event.invocation_id, at)
    return [events[start:end] for start, end in pairwise([*starts.values(), len(events)])]


def of_last_message(events: Sequence[Event]) -> Sequence[Event]:
    return by_message(events)[-1] if events else []
