"""Why a correct call may still fail: Slack's rate limits, and faults that a test switches on."""

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Rate:
    per_minute: float
    # How many calls may come at once. Slack allows a burst, and does not publish its size.
    burst: int


RATES = {
    # For each channel. The others are for the workspace.
    "chat.postMessage": Rate(60, burst=5),
    "chat.update": Rate(50, burst=50),
    "conversations.open": Rate(50, burst=50),
    "users.info": Rate(100, burst=100),
    "users.lookupByEmail": Rate(50, burst=50),
    "views.open": Rate(100, burst=100),
    "apps.connections.open": Rate(50, burst=50),
}


class Down:
    """Answers 503, and not in JSON."""


class Dropped:
    """Does the work, then drops the connection without an answer."""


@dataclass(frozen=True)
class RateLimited:
    retry_after: int = 30


@dataclass(frozen=True)
class Error:
    code: str


class Hang:
    """Holds each call until `release()`, then does the work. The first call sets `reached`."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.released = threading.Event()

    def release(self) -> None:
        self.released.set()


Fault = Down | Dropped | RateLimited | Error | Hang
