"""Every refusal, with the status and code under which the API reports it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from typing import Self


@dataclass(frozen=True)
class Fault:
    """What is wrong with one field, which `pointer` locates as a JSON pointer."""

    pointer: str
    detail: str

    def __str__(self) -> str:
        return f"{self.pointer}: {self.detail}" if self.pointer else self.detail


class Problem(Exception):
    status: int
    code: str
    # For the header of that name, in seconds.
    retry_after: int | None = None

    def __init__(self, detail: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.faults = faults

    @classmethod
    def at(cls, pointer: str, detail: str) -> Self:
        return cls.of([Fault(pointer, detail)])

    @classmethod
    def of(cls, faults: Sequence[Fault]) -> Self:
        return cls(" ".join(map(str, faults)), faults)


class Invalid(Problem):
    status, code = 400, "invalid"


class PolicyUnsatisfiable(Problem):
    status, code = 400, "policy_unsatisfiable"


class EditNotAllowed(Problem):
    status, code = 400, "edit_not_allowed"


class Unauthenticated(Problem):
    status, code = 401, "unauthenticated"


class NotGranted(Problem):
    status, code = 403, "not_granted"


class NotEligible(Problem):
    status, code = 403, "not_eligible"


class NotFound(Problem):
    status, code = 404, "not_found"


class AlreadyEnded(Problem):
    status, code = 409, "already_ended"


class StaleDraft(Problem):
    status, code = 409, "stale_draft"


class Claimed(Problem):
    status, code = 409, "claimed"

    def __init__(self, detail: str, holders: list[dict[str, str]]) -> None:
        super().__init__(detail)
        # Each as an event names its actor.
        self.holders = holders


class FileMissing(Problem):
    status, code = 409, "file_missing"


class StillPending(Problem):
    status, code = 409, "still_pending"


class NotApproved(Problem):
    status, code = 409, "not_approved"


class AlreadyRedeemed(Problem):
    status, code = 409, "already_redeemed"


class NoLongerValid(Problem):
    status, code = 409, "no_longer_valid"


class DraftMismatch(Problem):
    status, code = 409, "draft_mismatch"


class NotSampled(Problem):
    status, code = 409, "not_sampled"


class AlreadyChecked(Problem):
    status, code = 409, "already_checked"


class CheckLapsed(Problem):
    status, code = 409, "check_lapsed"


class Pruned(Problem):
    status, code = 410, "pruned"


class Erased(Problem):
    status, code = 410, "erased"

    @classmethod
    def since(cls, erased_at: datetime, what: str) -> Self:
        return cls(
            f"The content of the {what} was erased on {erased_at:%Y-%m-%d}, so nothing more can be "
            "done with it. Its key stays used: send a new request under a new one."
        )


class RecordAltered(Problem):
    status, code = 409, "record_altered"


class TooLarge(Problem):
    status, code = 413, "too_large"


class KeyReused(Problem):
    # Not 409, because workflows retry that.
    status, code = 422, "key_reused"


class Busy(Problem):
    status, code = 429, "busy"

    def __init__(self, detail: str, *, limit: str, retry_after: int) -> None:
        super().__init__(detail)
        self.limit, self.retry_after = limit, retry_after


class Unavailable(Problem):
    status, code = 503, "unavailable"
    retry_after = 5


def pointer_to(path: Iterable[object]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def quoted(value: object) -> str:
    """A caller's value as it may appear in a message: short, and on one line."""
    text = str(value)
    return repr(text if len(text) <= 200 else text[:200] + "…")


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that points from an unknown name to the nearest known one, or to all of them."""
    names = list(known)
    if nearest := get_close_matches(typed[:100].lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Expected one of: {', '.join(names)}." if names else "None is expected."
