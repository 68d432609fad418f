"""From a call to the one permission to run it, and the report afterwards.

Each function is a `Call`, for a client's `perform`. Numbers keep every digit: see `exact`.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal
from unicodedata import normalize
from uuid import uuid4

from waypost_client import attachments, calls, exact
from waypost_client.errors import (
    Conflict,
    Erased,
    Invalid,
    KeyReused,
    Pruned,
    StillWaiting,
    WaypostError,
    refuse_if_erased,
)
from waypost_client.exchanging import Call, exactly, logger
from waypost_client.records import Approval
from waypost_client.tools import messages
from waypost_client.tools.calls import CallFields, ToolCall, fields_for, registration

REFUSAL_STANDS_FOR = timedelta(minutes=10)
VALID_FOR = "1h"

Cause = Literal["pending", "refused", "used", "late"]


class NotRun(WaypostError):
    """The call must not run. The message is for the model."""

    def __init__(self, message: str, cause: Cause, approval: Approval) -> None:
        super().__init__(message)
        self.cause, self.approval = cause, approval


@dataclass(frozen=True)
class Permit:
    """Leave to run `call` once, now. It has the reviewer's edits."""

    call: ToolCall
    approval: Approval
    # For the model: what the reviewer changed. Empty if nothing.
    note: str


def name_of(call: ToolCall, scope: object) -> str:
    """The same in any order of keys. Calls that are waiting depend on it, so never change it."""
    return f"call/{exact.digest([scope, call.data])}"


@exactly
def ask(call: ToolCall, scope: object, fields: CallFields) -> Call[Approval]:
    """The only approval of a call that `scope` tells from all others: its run's id and its own."""
    key = name_of(call, scope)
    # Looking first keeps a decision within reach after a deploy has changed, say, the policy.
    if found := (yield from calls.approvals(key=key)):
        refuse_if_erased(found[0])
        files = fields_for(call, {"attachments": fields.get("attachments")}).get("attachments")
        yield from attachments.check_unchanged(found[0], files)
        return found[0]
    return (yield from _register(key, registration(call, fields)))


@exactly
def redeem(call: ToolCall, approval: Approval) -> Call[Permit]:
    """Do this just before running the call. Raises `NotRun`."""
    if (decision := approval.decision) is None:
        raise NotRun(messages.pending(approval), "pending", approval)
    if not decision:
        with suppress(WaypostError):
            yield from calls.ack(approval)
        raise NotRun(messages.refused(decision), "refused", approval)
    if not _is_about(approval, call):
        raise WaypostError(f"{approval.url} is about another call.")
    approved = replace(call, arguments=decision.draft.data["arguments"])
    try:
        redeemed = yield from calls.redeem(approval, data=approved.data)
    except Conflict as conflict:
        if conflict.code == "already_redeemed":
            raise NotRun(messages.ALREADY_USED, "used", approval) from None
        if conflict.code == "no_longer_valid":
            raise NotRun(messages.TOO_LATE, "late", approval) from None
        raise
    return Permit(approved, redeemed, messages.edited(call.arguments, approved.arguments))


@exactly
def hold(
    call: ToolCall,
    scope: object,
    fields: CallFields,
    seconds: float,
    after: str = "first",
    watch: Callable[[Approval], None] = lambda approval: None,
) -> Call[Permit]:
    """For a call that has no id of its own, and may be made many times. Raises `NotRun`.

    It waits for the call's open approval, or asks for a new one. `after` saves two requests if it
    is the id of the approval that the same call used last. `watch` is shown the approval before
    the wait, and again before it is redeemed.
    """
    until, name = time.monotonic() + seconds, name_of(call, scope)
    asked = {**registration(call, {"valid_for": VALID_FOR, **fields}), "run": name}
    was_late = False
    while True:
        approval = yield from _open_approval(call, asked, after)
        watch(approval)
        with suppress(StillWaiting):
            left = max(0, until - time.monotonic())
            approval = replace(approval, decision=(yield from calls.wait(approval, timeout=left)))
        watch(approval)
        try:
            return (yield from redeem(call, approval))
        except NotRun as refusal:
            # A second in a row means that `valid_for` is too short for any to be in time.
            if refusal.cause in ("pending", "refused") or (refusal.cause == "late" and was_late):
                raise
            after, was_late = approval.id, refusal.cause == "late"


@exactly
def report(
    permit: Permit,
    result: Literal["done", "failed"],
    detail: str = "",
    executed: ToolCall | None = None,
) -> Call[None]:
    """It never raises: the work is done, and an error now would invite doing it again."""
    data = executed.data if executed else None
    try:
        yield from calls.ack(permit.approval, result=result, detail=detail, executed=data)
    except WaypostError as error:
        logger.warning("The result of %s could not be reported. %s", permit.approval.url, error)


def _open_approval(call: ToolCall, asked: dict[str, Any], after: str) -> Call[Approval]:
    """A call's approvals share a `run`, and each one's key names the one before it.

    So two processes that ask at the same moment get the same approval.
    """
    name = asked["run"]
    if (approval := (yield from _if_open(call, f"{name}/{after}", asked))) is not None:
        return approval
    for latest in (yield from calls.approvals(run=name, limit=1)):
        if _is_open(latest, call, asked):
            return latest
        if (approval := (yield from _if_open(call, f"{name}/{latest.id}", asked))) is not None:
            return approval
    # Pruning has taken the end of the chain, whose keys stay used, or others keep adding to it.
    return (yield from _register(f"{name}/{uuid4().hex}", asked))


def _if_open(call: ToolCall, key: str, asked: dict[str, Any]) -> Call[Approval | None]:
    with suppress(KeyReused, Pruned, Erased):
        if _is_open(approval := (yield from _register(key, asked)), call, asked):
            return approval
    return None


def _is_open(approval: Approval, call: ToolCall, asked: dict[str, Any]) -> bool:
    """Whether it still answers the call. Only the server can say that one is too old to redeem."""
    if approval.use or not _is_about(approval, call):
        return False
    if (decision := approval.decision) is None or decision:
        # Another policy may be a laxer one, which the settings no longer name.
        policy = normalize("NFC", " ".join(asked.get("policy", "").lower().split()))
        return policy in ("", approval.raw["policy"])
    return datetime.now(UTC) - decision.decided_at < REFUSAL_STANDS_FOR


def _is_about(approval: Approval, call: ToolCall) -> bool:
    return exact.same(approval.draft.data, call.data)


def _register(key: str, asked: dict[str, Any]) -> Call[Approval]:
    try:
        return (yield from calls.register(key=key, **asked))
    except Invalid as invalid:
        if not any(pointer.startswith("/editable") for pointer in invalid.errors):
            raise
        # A tool's schema that Waypost cannot enforce must not cost the approval.
        logger.warning("The arguments of %r cannot be edited. %s", asked["title"], invalid)
        locked: dict[str, Any] = {**asked, "editable": None}
        return (yield from calls.register(key=key, **locked))
