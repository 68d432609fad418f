"""Requests, their retries and their answers, with no I/O, so that both clients share them.

A call is a generator that yields a `Request` and is sent its JSON. `carry_out` turns that into one
that also yields the seconds to pause between attempts, and is sent each attempt's raw outcome.
"""

import logging
import random
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import httpx

from waypost_client import errors, exact, values

logger = logging.getLogger("waypost_client")

P = ParamSpec("P")
T = TypeVar("T")

_ANSWER_WITHIN_SECONDS = 30
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 10


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, Any] | None = None
    body: Any = None
    # For a long-poll: how long the server may hold it, and the monotonic time to retry until.
    wait: float = 0
    retry_until: float | None = None
    # Whether fractions go and come back as `Numeral`s, and not as floats.
    is_exact: bool = False

    def as_arguments(self) -> dict[str, Any]:
        """For httpx."""
        query = {**(self.query or {}), "wait": f"{self.wait:.3f}" if self.wait else None}
        body = exact.dumps(self.body) if self.is_exact else values.dumps(self.body)
        return {
            "method": self.method,
            "url": self.path,
            "params": {name: value for name, value in query.items() if value is not None},
            "content": None if self.body is None else body.encode(),
            "timeout": _ANSWER_WITHIN_SECONDS + self.wait,
        }


def seconds_in(length: float | timedelta) -> float:
    if not isinstance(length, int | float | timedelta):
        raise TypeError(f"Give a number of seconds or a timedelta, not {length!r}.")
    return length.total_seconds() if isinstance(length, timedelta) else length


Call = Generator[Request, Any, T]
Outcome = httpx.Response | Exception
Exchange = Generator[Request | float, Outcome | None, T]


def carry_out(call: Call[T], patience: float) -> Exchange[T]:
    """Every request of Waypost's is safe to repeat, since each write names its key or its id."""
    return _relay(call, lambda request: _persist(request, patience))


def exactly(function: Callable[P, Call[T]]) -> Callable[P, Call[T]]:
    """Makes each of a call's requests exact."""

    def as_exact(request: Request) -> Call[Any]:
        return (yield replace(request, is_exact=True))

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Call[T]:
        return _relay(function(*args, **kwargs), as_exact)

    return call


def _relay(
    call: Call[T], send: Callable[[Request], Generator[Any, Any, Any]]
) -> Generator[Any, Any, T]:
    """A request's error is raised inside the call, which may know what to do about it."""
    try:
        request = next(call)
        while True:
            try:
                answer = yield from send(request)
            except errors.WaypostError as error:
                request = call.throw(error)
            else:
                request = call.send(answer)
    except StopIteration as done:
        result: T = done.value
        return result


def _persist(request: Request, patience: float) -> Exchange[Any]:
    until = time.monotonic() + patience if request.retry_until is None else request.retry_until
    pause = _FIRST_PAUSE_SECONDS
    while True:
        outcome = yield request
        if isinstance(outcome, httpx.Response) and not _is_passing(outcome):
            return _read(outcome, request.is_exact)
        asked_for = _retry_after(outcome) if isinstance(outcome, httpx.Response) else 0
        failure = _failure(outcome, asked_for)
        if (left := until - time.monotonic()) <= asked_for:
            raise failure
        if pause == _FIRST_PAUSE_SECONDS:
            logger.warning("The call will be tried again. %s", failure)
        yield max(asked_for, min(pause * random.uniform(0.5, 1), left))
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def _is_passing(response: httpx.Response) -> bool:
    return response.status_code in (408, 429) or response.is_server_error


def _failure(outcome: Outcome | None, retry_after: float) -> errors.Unavailable:
    if not isinstance(outcome, httpx.Response):
        cause = f"{type(outcome).__name__}: {outcome}"
    elif not (problem := _problem_in(outcome)):
        cause = f"HTTP {outcome.status_code} from {outcome.url}."
    elif outcome.status_code == 429 and problem["code"] == "busy":
        limit = problem.get("limit", "")
        return errors.Busy(f"Waypost is busy. {problem['detail']}", limit, retry_after)
    else:
        cause = problem["detail"]
    return errors.Unavailable(f"Waypost is unavailable. {cause}")


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("Retry-After", "").strip()
    if header.isdecimal():
        return float(header)
    with suppress(ValueError):
        at = parsedate_to_datetime(header)
        return max(0, (at - datetime.now(at.tzinfo)).total_seconds())
    return 0


def _read(response: httpx.Response, is_exact: bool) -> Any:
    if response.is_success and _media_type(response) == "application/json":
        return exact.loads(response.content) if is_exact else response.json()
    if problem := _problem_in(response):
        raise errors.refusal(response.status_code, problem)
    raise errors.Refused(
        f"HTTP {response.status_code} from {response.url} is not an answer of Waypost's. "
        "Check its address, and any proxy in between.",
        response.status_code,
    )


def _problem_in(response: httpx.Response) -> Any:
    # A proxy may give this type to anything.
    with suppress(ValueError):
        match _media_type(response) == "application/problem+json" and response.json():
            case {"code": _, "detail": _} as problem:
                return problem
    return None


def _media_type(response: httpx.Response) -> str:
    return str(response.headers.get("Content-Type", "").partition(";")[0])
