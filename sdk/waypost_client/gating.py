"""A decorator that calls a function only once a person has approved its arguments."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

from waypost_client import calls, values
from waypost_client.clients import AsyncClient, Client
from waypost_client.errors import AlreadyDone, NotApproved, NotJson, WaypostError
from waypost_client.exchanging import Call, logger
from waypost_client.records import Decision
from waypost_client.tools.drafts import call_draft, pointer_to

Function = TypeVar("Function", bound=Callable[..., Any])


def gate(
    client: Client | AsyncClient,
    title: str,
    *,
    key: str,
    editable: Collection[str] = (),
    hidden: Collection[str] = (),
    **fields: Any,
) -> Callable[[Function], Function]:
    """`title` and `key` are formats over the function's arguments, as in "refund/{order}".

    `editable` names the arguments that a reviewer may change, or maps each to a JSON Schema.
    `hidden` names those that are not shown, such as a connection; `self` and `cls` never are.
    Further keywords are fields of the registration.
    """
    editable, hidden = ([each] if isinstance(each, str) else each for each in (editable, hidden))
    schemas = editable if isinstance(editable, Mapping) else {name: {} for name in editable}

    def decorate(function: Function) -> Function:
        signature, is_async = inspect.signature(function), inspect.iscoroutinefunction(function)
        if unknown := {*schemas, *hidden} - set(signature.parameters):
            raise TypeError(f"{function.__name__} has no argument {min(unknown)!r}.")
        if isinstance(client, AsyncClient) != is_async:
            needed = "an AsyncClient" if is_async else "a Client"
            raise TypeError(f"Gating {function.__name__} takes {needed}.")

        def clear(*args: Any, **kwargs: Any) -> Call[tuple[Decision, inspect.BoundArguments]]:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = bound.arguments
            shown = {name: given[name] for name in given if name not in (*hidden, "self", "cls")}
            decision = yield from _permission(
                title.format_map(given),
                key=key.format_map(given),
                draft=call_draft(function.__name__, shown),
                editable={pointer_to(name): schemas[name] for name in schemas} or None,
                **fields,
            )
            approved = decision.draft.data["arguments"]
            for name in shown:
                # The reviewer edited it, or the caller's own object changed during the wait.
                if not _is_written_as(given[name], approved[name]):
                    given[name] = approved[name]
            return decision, bound

        @wraps(function)
        def gated(*args: Any, **kwargs: Any) -> Any:
            assert isinstance(client, Client)
            decision, bound = client.perform(clear(*args, **kwargs))
            result = function(*bound.args, **bound.kwargs)
            with _failure_logged(decision):
                client.ack(decision)
            return result

        @wraps(function)
        async def gated_async(*args: Any, **kwargs: Any) -> Any:
            assert isinstance(client, AsyncClient)
            decision, bound = await client.perform(clear(*args, **kwargs))
            result = await function(*bound.args, **bound.kwargs)
            with _failure_logged(decision):
                await asyncio.shield(client.ack(decision))
            return result

        return cast(Function, gated_async if is_async else gated)

    return decorate


def _permission(title: str, **fields: Any) -> Call[Decision]:
    approval = yield from calls.register(title, **fields)
    if approval.decision:
        trail = yield from calls.events(approval)
        if any(event.type == "delivery.acknowledged" for event in trail):
            raise AlreadyDone(f"{approval.key!r} has been approved and done. Use a new key.")
    decision = yield from calls.wait(approval)
    if not decision:
        yield from calls.ack(decision)
        raise NotApproved(decision)
    return decision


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
