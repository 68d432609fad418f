"""Everything that the client raises. A refusal carries the server's own words."""

from collections.abc import Mapping
from typing import Any

from waypost_client.records import Approval, Decision, Run


class WaypostError(Exception):
    pass


class Refused(WaypostError):
    """Waypost answered no, and sending the same again would not change that."""

    def __init__(
        self, detail: str, status: int = 0, code: str = "", errors: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(detail)
        self.status, self.code = status, code
        # What is wrong with each field, by JSON pointer.
        self.errors = dict(errors or {})


class Invalid(Refused):
    pass


class NotJson(Invalid, TypeError, ValueError):
    """A value that JSON cannot hold, found before anything was sent."""


class Unauthenticated(Refused):
    pass


class NotGranted(Refused):
    pass


class NotFound(Refused):
    pass


class Conflict(Refused):
    pass


class Pruned(Refused):
    pass


class Erased(Refused):
    """Its content was erased, so there is nothing left to act on."""


class KeyReused(Refused):
    pass


class Unavailable(WaypostError):
    """No answer came in time. The call may have had its effect, and is safe to make again."""


class Busy(Unavailable):
    """The service is past one of its limits, or paused, and stayed so while patience lasted."""

    def __init__(self, detail: str, limit: str = "", retry_after: float = 0) -> None:
        super().__init__(detail)
        self.limit = limit
        # The seconds that Waypost last asked the caller to wait.
        self.retry_after = retry_after


class StillWaiting(WaypostError, TimeoutError):
    """The wait's own `timeout` ran out. What it waited for, `pending`, goes on."""

    def __init__(self, pending: Approval | Run) -> None:
        super().__init__(f"{pending.url} is still {pending.status}.")
        self.pending = pending

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pending,)


class NotApproved(WaypostError):
    """A gated function was not called."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision


class AlreadyDone(WaypostError):
    """A gated function has already used the approval of this key, and one yes is for one run."""


class BadSignature(WaypostError):
    pass


class BadReceipt(WaypostError):
    """A receipt does not allow this call. `code` says why, such as `expired` or `wrong_data`."""

    def __init__(self, detail: str, code: str = "") -> None:
        super().__init__(detail)
        self.code = code


class BadEvidence(WaypostError):
    """A file proves nothing. `code` is `altered`, `unknown_key`, `malformed` or `bad_keys`."""

    def __init__(self, detail: str, code: str = "altered") -> None:
        super().__init__(detail)
        self.code = code


_BY_STATUS: dict[int, type[Refused]] = {
    400: Invalid,
    401: Unauthenticated,
    403: NotGranted,
    404: NotFound,
    409: Conflict,
    410: Pruned,
    413: Invalid,
    422: KeyReused,
}


def refusal(status: int, problem: Mapping[str, Any]) -> Refused:
    errors = {each["pointer"]: each["detail"] for each in problem.get("errors", [])}
    kind = Erased if problem["code"] == "erased" else _BY_STATUS.get(status, Refused)
    return kind(problem["detail"], status, problem["code"], errors)


def refuse_if_erased(record: Approval | Run) -> None:
    """It still reads as approved or completed, and its empty content would pass for real."""
    if record.erased_at:
        raise Erased(f"The content of {record.url} was erased.", 410, "erased")
