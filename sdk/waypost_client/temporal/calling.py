"""The activities through which a workflow calls Waypost.

Documents pass as JSON text, because Temporal's converter would sort a draft's keys.
"""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from temporalio import activity
from temporalio.exceptions import ApplicationError

from waypost_client import errors
from waypost_client.clients import AsyncClient

REGISTER = "waypost.register"
READ = "waypost.read"
ACKNOWLEDGE = "waypost.acknowledge"
WITHDRAW = "waypost.withdraw"

# Not a bad token or address: those are mended on the worker, and must not fail a waiting workflow.
_FINAL = (
    errors.Invalid,
    errors.NotGranted,
    errors.NotFound,
    errors.KeyReused,
    errors.Pruned,
    errors.Erased,
)


def activities(waypost: AsyncClient) -> list[Callable[[str], Awaitable[str | None]]]:
    """For the worker of any workflow that calls `ask`."""

    @activity.defn(name=REGISTER)
    async def register(registration: str) -> str:
        with _refusals_not_retried():
            return (await waypost.register(**json.loads(registration))).id

    @activity.defn(name=READ)
    async def read(approval_id: str) -> str | None:
        with _refusals_not_retried():
            approval = await waypost.get(approval_id)
            errors.refuse_if_erased(approval)
        if approval.decision is None:
            return None
        # With the draft, even if it was too large for the signal.
        whole = {"draft": approval.raw["current_draft"], "draft_omitted": False}
        return json.dumps({**approval.decision.raw, **whole}, ensure_ascii=False)

    @activity.defn(name=ACKNOWLEDGE)
    async def acknowledge(approval_id: str) -> None:
        with _refusals_not_retried():
            await waypost.ack(approval_id)

    @activity.defn(name=WITHDRAW)
    async def withdraw(approval_id: str) -> None:
        with _refusals_not_retried():
            await waypost.cancel(approval_id)

    return [register, read, acknowledge, withdraw]


@contextmanager
def _refusals_not_retried() -> Iterator[None]:
    try:
        yield
    except _FINAL as refusal:
        kind = type(refusal).__name__
        raise ApplicationError(str(refusal), type=kind, non_retryable=True) from None
