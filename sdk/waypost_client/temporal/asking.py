"""A workflow's wait for a decision. This is workflow code, which Temporal replays.

A signal only wakes the wait. Anyone with access to the namespace can send one, so the decision
itself is read from Waypost.
"""

import asyncio
import json
from collections.abc import Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any, Unpack

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from waypost_client import values
from waypost_client.awaiting import Unawaited
from waypost_client.calls import Fields, as_sent
from waypost_client.errors import Invalid
from waypost_client.records import Decision
from waypost_client.temporal import calling
from waypost_client.temporal.signals import SIGNAL, Signals

# Longer than the client's own patience.
_ONE_ATTEMPT = timedelta(minutes=3)
_RETRIES = RetryPolicy(maximum_interval=timedelta(minutes=1))
# How long an outage of Waypost may hold up a workflow that needs nothing more from it.
_PARTING = timedelta(minutes=10)
_LONGEST_RUN_NAME = 500


def ask(
    title: str, *, check_every: timedelta = timedelta(hours=6), **fields: Unpack[Fields]
) -> Coroutine[Any, Any, Decision]:
    """Ask a person, and wait for the decision. Cancelling the wait withdraws the approval.

    Each call is an approval of its own. `check_every` finds an ending that no signal brought.
    """
    return Unawaited(_ask(title, check_every, fields))


async def _ask(title: str, check_every: timedelta, fields: Fields) -> Decision:
    signals = Signals.of_this_run()
    registering = _start(calling.REGISTER, _registration(title, fields))
    try:
        # Shielded, or an approval could be left behind whose id the workflow never learns.
        approval_id = await asyncio.shield(registering)
        decision = await _wait(approval_id, signals, check_every)
    except asyncio.CancelledError:
        await _withdraw(registering)
        raise
    await _try(calling.ACKNOWLEDGE, approval_id)
    return decision


def _registration(title: str, fields: Fields) -> str:
    if fields.keys() & {"key", "target"}:
        raise ApplicationError("`ask` sets `key` and `target` itself.", non_retryable=True)
    info = workflow.info()
    target = {
        "type": "temporal",
        "namespace": info.namespace,
        "workflow_id": info.workflow_id,
        "signal": SIGNAL,
    }
    given: Fields = {"run": info.workflow_id[:_LONGEST_RUN_NAME], **fields, "target": target}
    # The same on every replay, and never another run's: a reused workflow id inherits no yes.
    key = f"temporal/{workflow.uuid4()}"
    try:
        return values.dumps(as_sent({"key": key, "title": title, **given}), ensure_ascii=False)
    except Invalid as fault:
        # After any other kind of error Temporal would replay the workflow, for ever.
        raise ApplicationError(str(fault), type="Invalid", non_retryable=True) from None


async def _wait(approval_id: str, signals: Signals, check_every: timedelta) -> Decision:
    while True:
        with suppress(TimeoutError):
            await workflow.wait_condition(lambda: signals.has(approval_id), timeout=check_every)
        # Before the read, so that a signal that comes during it is not lost.
        signals.forget(approval_id)
        if text := await _result(_start(calling.READ, approval_id)):
            return Decision.from_json(json.loads(text))


async def _withdraw(registering: workflow.ActivityHandle[str]) -> None:
    with suppress(TimeoutError):
        await workflow.wait_condition(registering.done, timeout=_PARTING)
    if not registering.done():
        registering.cancel()
    elif not registering.exception():
        await _try(calling.WITHDRAW, registering.result())


async def _try(activity: str, approval_id: str) -> None:
    """A call whose failure must change neither a decision nor a cancellation."""
    try:
        await _result(_start(activity, approval_id, give_up_after=_PARTING))
    except ActivityError as error:
        workflow.logger.warning("%s failed for %s: %s", activity, approval_id, error.cause)


async def _result(call: workflow.ActivityHandle[Any]) -> Any:
    """Awaited directly, an activity swallows a cancellation that comes just as it completes."""
    try:
        return await asyncio.shield(call)
    except asyncio.CancelledError:
        call.cancel()
        raise


def _start(
    activity: str, argument: str, give_up_after: timedelta | None = None
) -> workflow.ActivityHandle[Any]:
    return workflow.start_activity(
        activity,
        argument,
        start_to_close_timeout=_ONE_ATTEMPT,
        schedule_to_close_timeout=give_up_after,
        retry_policy=_RETRIES,
    )
