"""A function behind `@gate`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from waypost_client import AlreadyDone, NotApproved, gate

from tests.sdk.server_and_stand_in.worlds import pending


@pytest.fixture(params=["sync", "async"])
def gated(request, world):
    """A gated refund, and the arguments with which it has run. An amount of 13 makes it fail."""
    calls = []
    options = {"key": "refund/{order}", "editable": ["amount"], "hidden": ["bank"]}

    def refund(order, amount=120, *, bank=print):
        calls.append((amount, bank))
        return 1 / (amount - 13)

    def call_async(*args):
        async def run():
            async with world.async_client() as client:

                @gate(client, "Refund {order}", **options)
                async def refund_async(order, amount=120, *, bank=print):
                    return refund(order, amount, bank=bank)

                return await refund_async(*args)

        return asyncio.run(run())

    call = gate(world.client(), "Refund {order}", **options)(refund)
    return (call if request.param == "sync" else call_async), calls


def test_a_gated_function_runs_once_with_the_edit(world, gated, key):
    refund, calls = gated
    with ThreadPoolExecutor() as pool:
        result = pool.submit(refund, key)
        approval = pending(world, f"refund/{key}")
        assert (approval.title, calls) == (f"Refund {key}", [])
        world.approve(
            approval,
            draft={"data": {**approval.draft.data, "arguments": {"order": key, "amount": 14}}},
        )

    assert result.result() == 1
    with pytest.raises(AlreadyDone):
        refund(key)
    assert calls == [(14, print)]


@pytest.mark.parametrize(
    ("act", "error", "runs"), [("reject", NotApproved, 0), ("approve", ZeroDivisionError, 2)]
)
def test_a_gated_call_that_did_not_finish_ends_the_same_way_again(
    world, gated, key, act, error, runs
):
    refund, calls = gated
    with ThreadPoolExecutor() as pool:
        first = pool.submit(refund, key, 13)
        getattr(world, act)(pending(world, f"refund/{key}"))

    assert isinstance(first.exception(), error)
    with pytest.raises(error):
        refund(key, 13)
    assert len(calls) == runs
