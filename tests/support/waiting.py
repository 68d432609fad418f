"""Waiting on a condition."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def until(condition: Callable[[], T | None], seconds: float = 30) -> T:
    """The condition's first true value. The limit only stops a broken test from hanging."""
    start = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - start) > seconds:
            raise TimeoutError(f"{condition} did not come true within {seconds} seconds.")
        # Most conditions ask a server, so a long wait at a quick pace would take half a core.
        time.sleep(min(max(0.02, waited / 5), 0.1))
    return value
