"""Requests, their retries and their answers, with no I/O, so that both clients share them.

A call is a generator that yields a `Request` and is sent its JSON. `carry_out` turns that into one
that also yields the seconds to pause between attempts, and is sent each attempt's raw outcome.
A call may also yield `Work`, which blocks on the disk, and is sent its result.
"""

import json
import logging
import random
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

from waypost_client import errors, exact, values

if TYPE_CHECKING:
    from waypost_client.attachments import LocalFile

logger = logging.getLogger("waypost_client")

P = ParamSpec("P")
T = TypeVar("T")

_ANSWER_WITHIN_SECONDS = 30
# The server refuses any other wait at once, and says why.
_LONGEST_WAIT_SECONDS = 60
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
    # In place of JSON: a file to send as the body, and whether the answer is a file's bytes.
    file: "LocalFile | None" = None
    is_download: bool = False

    def as_arguments(self) -> dict[str, Any]:
        """As httpx takes them."""
        query = {**(self.query or {}), "wait": f"{self.wait:.3f}" if self.wait else None}
        # Escapes would make a tool's text up to three times as long, and a body has a limit.
        body = (
            exact.dumps(self.body, ensure_ascii=False) if self.is_exact else values.dumps(self.body)
        )
        return {
            "method": self.method,
            "url": self.path,
            "params": {name: value for name, value in query.items() if value is not None},
            # Half of a surrogate pair stays an escape, so that the server can name its field.
            "content": None if self.body is None else body.encode(errors="backslashreplace"),
            "timeout": _ANSWER_WITHIN_SECONDS + max(0, min(_LONGEST_WAIT_SECONDS, self.wait)),
        }


class Response(Protocol):
    """The part of httpx's that is used. Importing httpx takes longer than a hook's whole run."""

    @property
    def status_code(self) -> int: ...
    @property
    def headers(self) -> Mapping[str, str]: ...
    @property
    def content(self) -> bytes: ...
    @property
    def url(self) -> object: ...


def seconds_in(length: float | timedelta) -> float:
    if not isinstance(length, int | float | timedelta):
        raise TypeError(f"Give a number of seconds or a timedelta, not {length!r}.")
    return length.total_seconds() if isinstance(length, timedelta) else length


Work = Callable[[], Any]
Call = Generator[Request | Work, Any, T]
Outcome = Response | Exception
Exchange = Generator[Request | Work | float, Any, T]


def carry_out(call: Call[T], patience: float) -> Exchange[T]:
    """Every request of Waypost's is safe to repeat, since each write names its key or its id."""
    return _relay(call, lambda request: _persist(request, patience))


def complete(
    exchange: Exchange[T], send: Callable[[Request], Outcome], pause: Callable[[float], None]
) -> T:
    """Take each of its steps, in this thread."""
    outcome = None
    while True:
        try:
            step = exchange.send(outcome)
        except StopIteration as done:
            result: T = done.value
            return result
        if isinstance(step, Request):
            outcome = send(step)
        elif callable(step):
            outcome = step()
        else:
            pause(step)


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
        step = next(call)
        while True:
            try:
                answer = (yield from send(step)) if isinstance(step, Request) else (yield step)
            except errors.WaypostError as error:
                step = call.throw(error)
            else:
                step = call.send(answer)
    except StopIteration as done:
        result: T = done.value
        return result


def _persist(request: Request, patience: float) -> Exchange[Any]:
    until = time.monotonic() + patience if request.retry_until is None else request.retry_until
    pause = _FIRST_PAUSE_SECONDS
    while True:
        outcome: Outcome = yield request
        if not isinstance(outcome, Exception) and not _is_passing(outcome):
            return _read(outcome, request)
        asked_for = 0 if isinstance(outcome, Exception) else _retry_after(outcome)
        failure = _failure(outcome, asked_for)
        if (left := until - time.monotonic()) <= asked_for:
            raise failure
        if pause == _FIRST_PAUSE_SECONDS:
            logger.warning("The call will be tried again. %s", failure)
        yield max(asked_for, min(pause * random.uniform(0.5, 1), left))
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def _is_passing(response: Response) -> bool:
    return response.status_code in (408, 429) or 500 <= response.status_code < 600


def _failure(outcome: Outcome, retry_after: float) -> errors.Unavailable:
    if isinstance(outcome, Exception):
        cause = f"{type(outcome).__name__}: {outcome}"
    elif not (problem := _problem_in(outcome)):
        cause = f"HTTP {outcome.status_code} from {outcome.url}."
    elif outcome.status_code == 429 and problem["code"] == "busy":
        limit = problem.get("limit", "")
        return errors.Busy(f"Waypost is busy. {problem['detail']}", limit, retry_after)
    else:
        cause = problem["detail"]
    return errors.Unavailable(f"Waypost is unavailable. {cause}")


def _retry_after(response: Response) -> float:
    header = response.headers.get("retry-after", "").strip()
    if header.isdecimal():
        return float(header)
    with suppress(ValueError):
        at = parsedate_to_datetime(header)
        return max(0, (at - datetime.now(at.tzinfo)).total_seconds())
    return 0


def _read(response: Response, request: Request) -> Any:
    if request.is_download and response.status_code == 200:
        return response.content
    if 200 <= response.status_code < 300 and _media_type(response) == "application/json":
        return exact.loads(response.content) if request.is_exact else json.loads(response.content)
    if problem := _problem_in(response):
        raise errors.refusal(response.status_code, problem)
    raise errors.Refused(
        f"HTTP {response.status_code} from {response.url} is not an answer of Waypost's. "
        "Check its address, and any proxy in between.",
        response.status_code,
    )


def _problem_in(response: Response) -> Any:
    # A proxy may give this type to anything.
    with suppress(ValueError):
        match _media_type(response) == "application/problem+json" and json.loads(response.content):
            case {"code": _, "detail": _} as problem:
                return problem
    return None


def _media_type(response: Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0]
