"""One request to a target: no redirect followed, nothing sent twice, and no endless answer read."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import urllib3
from urllib3.exceptions import InvalidHeader

from approvals.delivery.attempts import Attempt, Result
from approvals.delivery.connections import Connections, NeverConnected, Response

CONNECTIONS_TO_A_HOST = 16
# Standard Webhooks advises 15 to 30.
TIMEOUT_SECONDS = 20
LONGEST_RETRY_AFTER = timedelta(hours=1)
_LONGEST_DOCUMENT = 2 * 1024 * 1024

_connections = Connections(CONNECTIONS_TO_A_HOST)


class NoAnswer(Exception):
    def __init__(self, result: Result, error: str) -> None:
        super().__init__(error)
        self.attempt = Attempt(result, error)


@dataclass(frozen=True)
class Answer:
    status: int
    retry_after: timedelta


def post(url: str, body: bytes, headers: Mapping[str, str]) -> Answer:
    """The status stands whatever becomes of the answer's body."""
    response = _send("POST", url, body, {"Content-Type": "application/json", **headers}, wanted=1)
    return Answer(response.status, _retry_after(response))


def _retry_after(response: Response) -> timedelta:
    """Given in seconds or as a date. One that cannot be read counts as none."""
    if response.status < 400 or not (header := response.headers.get(b"retry-after")):
        return timedelta(0)
    try:
        seconds = urllib3.Retry().parse_retry_after(header.decode("latin-1"))
    except (InvalidHeader, ValueError, OverflowError):
        return timedelta(0)
    return timedelta(seconds=min(seconds, LONGEST_RETRY_AFTER.total_seconds()))


def get(url: str, headers: Mapping[str, str]) -> tuple[int, bytes]:
    response = _send("GET", url, b"", headers, wanted=_LONGEST_DOCUMENT)
    if not response.is_complete and len(response.body) < _LONGEST_DOCUMENT:
        raise NoAnswer(Result.UNKNOWN, "The answer broke off.")
    return response.status, bytes(response.body)


def _send(method: str, url: str, body: bytes, headers: Mapping[str, str], wanted: int) -> Response:
    headers = {"User-Agent": "Waypost", "Accept-Encoding": "identity", **headers}
    try:
        return _connections.exchange(
            method, url, headers, body, seconds=TIMEOUT_SECONDS, wanted=wanted
        )
    except NeverConnected as error:
        raise NoAnswer(Result.REFUSED, f"Could not connect: {error}.") from None
    except TimeoutError:
        raise NoAnswer(Result.UNKNOWN, f"No answer within {TIMEOUT_SECONDS} seconds.") from None
    except OSError as error:
        cause = f"The connection failed before an answer came: {str(error)[:200]!a}."
        raise NoAnswer(Result.UNKNOWN, cause) from None


def judge(answer: Answer, refusal: str = "the target refused the decision.") -> Attempt:
    """What an answer means at any target. `refusal` words a 4xx."""
    status = answer.status
    if 200 <= status < 300:
        return Attempt(Result.ACCEPTED)
    if 300 <= status < 400:
        return Attempt(Result.REFUSED, f"HTTP {status}: a redirect, which is never followed.")
    waiting = " It asked Waypost to wait." if answer.retry_after else ""
    if status >= 500:
        # A server or its proxy can fail after it has passed the request on.
        error = f"HTTP {status}: the target failed.{waiting}"
        return Attempt(Result.UNKNOWN, error, answer.retry_after)
    return Attempt(Result.REFUSED, f"HTTP {status}: {refusal}{waiting}", answer.retry_after)
