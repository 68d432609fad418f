"""A decorator that calls a function only once a person has approved its arguments."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from functools import wraps
from typing import Any, TypeVar, cast

from waypost_client import calls, values
from waypost_client.attachments import check_unchanged
from waypost_client.clients import AsyncClient, Client
from waypost_client.errors import AlreadyDone, Conflict, NotApproved, NotJson, WaypostError
from waypost_client.exchanging import Call, logger
from waypost_client.records import Approval, Decision
from waypost_client.rounds import register_round
from waypost_client.tool_calls import call_draft, pointer_to
from waypost_client.tools import permits
from waypost_client.tools.calls import ToolCall
from waypost_client.tools.permits import NotRun, Permit

Function = TypeVar("Function", bound=Callable[..., Any])
_Cleared = tuple[Decision, Permit | None, inspect.BoundArguments]


def gate(
    client: Client | AsyncClient,
    title: str,
    *,
    key: str,
    editable: Collection[str] = (),
    hidden: Collection[str] = (),
    once: bool = False,
    rounds: bool = False,
    attachments: Any = None,
    subjects: Callable[[ToolCall], calls.Subjects] | calls.Subjects = None,
    **fields: Any,
) -> Callable[[Function], Function]:
    """`title` and `key` are formats over the function's arguments, as in "refund/{order}".

    `editable` names the arguments that a reviewer may change, or maps each to a JSON Schema.
    `hidden` names those that are not shown, such as a connection; `self` and `cls` never are.
    With `once`, an approval is for one attempt, even if that raises or crashes.
    With `rounds`, other arguments after a refusal ask again under the same key.
    `attachments` may be a function of the `ToolCall`, whose arguments include the hidden ones.
    `subjects` are formats too, or a function of that call.
    Further keywords are fields of the registration.
    """
    if fields.get("valid_for") is not None and not once:
        raise TypeError("valid_for binds only an approval that is redeemed. Add once=True.")
    register = register_round if rounds else calls.register
    editable, hidden = ([each] if isinstance(each, str) else each for each in (editable, hidden))
    schemas = editable if isinstance(editable, Mapping) else {name: {} for name in editable}

    def decorate(function: Function) -> Function:
        signature, is_async = inspect.signature(function), inspect.iscoroutinefunction(function)
        if unknown := {*schemas, *hidden} - set(signature.parameters):
            raise TypeError(f"{function.__name__} has no argument {min(unknown)!r}.")
        if isinstance(client, AsyncClient) != is_async:
            needed = "an AsyncClient" if is_async else "a Client"
            raise TypeError(f"Gating {function.__name__} takes {needed}.")
        if once and (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)):
            raise TypeError(f"{function.__name__} is a generator, which returns before it has run.")

        def clear(*args: Any, **kwargs: Any) -> Call[_Cleared]:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = bound.arguments
            shown = {name: given[name] for name in given if name not in (*hidden, "self", "cls")}
            call = ToolCall(function.__name__, given)
            files = attachments(call) if callable(attachments) else attachments
            approval = yield from register(
                title.format_map(given),
                key=key.format_map(given),
                draft=call_draft(function.__name__, shown),
                editable={pointer_to(name): schemas[name] for name in schemas} or None,
                attachments=files,
                subjects=subjects(call) if callable(subjects) else _formatted(subjects, given),
                **fields,
            )
            decision = yield from _permission(approval)
            yield from check_unchanged(approval, files)
            permit = None
            if once:
                permit = yield from _redeem(replace(approval, decision=decision))
            elif _has_lapsed(approval, decision):
                raise _too_old(approval)
            approved = decision.draft.data["arguments"]
            for name in shown:
                # The reviewer edited it, or the caller's own object changed during the wait.
                if not _is_written_as(given[name], approved[name]):
                    # A copy, or a function that changed it would also change the report.
                    given[name] = deepcopy(approved[name])
            return decision, permit, bound

        @wraps(function)
        def gated(*args: Any, **kwargs: Any) -> Any:
            assert isinstance(client, Client)
            decision, permit, bound = client.perform(clear(*args, **kwargs))
            try:
                result = function(*bound.args, **bound.kwargs)
            except Exception as error:
                if permit:
                    client.perform(_report(permit, error))
                raise
            with _failure_logged(decision):
                if permit:
                    client.perform(_report(permit))
                else:
                    client.ack(decision)
            return result

        @wraps(function)
        async def gated_async(*args: Any, **kwargs: Any) -> Any:
            assert isinstance(client, AsyncClient)
            decision, permit, bound = await client.perform(clear(*args, **kwargs))
            try:
                result = await function(*bound.args, **bound.kwargs)
            except Exception as error:
                if permit:
                    await asyncio.shield(client.perform(_report(permit, error)))
                raise
            with _failure_logged(decision):
                telling = client.perform(_report(permit)) if permit else client.ack(decision)
                await asyncio.shield(telling)
            return result

        return cast(Function, gated_async if is_async else gated)

    return decorate


def _formatted(subjects: calls.Subjects, arguments: Mapping[str, Any]) -> list[str]:
    return [each.format_map(arguments) for each in calls.listed_subjects(subjects) or ()]


def _permission(approval: Approval) -> Call[Decision]:
    if approval.decision:
        if approval.use:
            raise _used(approval)
        # Also with `once`: a gate that did not yet have that option left no other trace.
        trail = yield from calls.events(approval)
        if any(event.type == "delivery.acknowledged" for event in trail):
            raise AlreadyDone(f"{approval.key!r} has been approved and done. Use a new key.")
    decision = yield from calls.wait(approval)
    if not decision:
        yield from calls.ack(decision)
        raise NotApproved(decision)
    return decision


def _redeem(approval: Approval) -> Call[Permit]:
    try:
        return (yield from permits.redeem(ToolCall(**approval.draft.data), approval))
    except NotRun as refusal:
        raise (_too_old if refusal.cause == "late" else _used)(approval) from None
    except Conflict as conflict:
        if conflict.code == "draft_mismatch":
            conflict.add_note("Does an edit have more digits than a float? Pass numbers as text.")
        raise


def _report(permit: Permit, error: Exception | None = None) -> Call[None]:
    if error is None:
        return permits.report(permit, "done", executed=permit.call)
    return permits.report(permit, "failed", f"{type(error).__name__}: {error}", permit.call)


def _has_lapsed(approval: Approval, decision: Decision) -> bool:
    """A policy may set `valid_for`. Nothing is redeemed, so only this machine's clock can tell."""
    seconds = approval.raw.get("valid_for")
    return bool(seconds and (datetime.now(UTC) - decision.decided_at).total_seconds() > seconds)


def _too_old(approval: Approval) -> Conflict:
    detail = (
        f"{approval.key!r} was approved, but its valid_for of {approval.raw['valid_for']} seconds "
        "has passed, so the function was not called. Ask again under a new key."
    )
    return Conflict(detail, 409, "no_longer_valid")


def _used(approval: Approval) -> AlreadyDone:
    match approval.use and approval.use.result:
        case "done":
            how = "done"
        case "failed":
            how = "tried, and that call failed. Check its effect"
        case _:
            how = "taken by a call that is still running or has crashed. Check its effect"
    return AlreadyDone(f"{approval.key!r} has been approved and {how}. Use a new key.")


def _is_written_as(value: Any, approved: Any) -> bool:
    try:
        return values.dumps(value) == values.dumps(approved)
    except NotJson:
        return False


@contextmanager
def _failure_logged(decision: Decision) -> Iterator[None]:
    """The work is done, and an error now would invite doing it again."""
    try:
        yield
    except WaypostError as error:
        logger.warning("%r is done, but could not be acknowledged. %s", decision.key, error)
