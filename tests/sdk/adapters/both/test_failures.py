"""A full disk, an outage or a slow tool neither loses nor repeats a call."""

import asyncio

import pytest
from waypost_client import Unavailable

from tests.sdk.adapters.both.runs import REFUND, Outage, failing

pytestmark = pytest.mark.sqlite


def test_the_state_is_saved_before_anything_is_asked(start, refund):
    run = start(refund)

    async def save(text):
        raise OSError("The disk is full.")

    with pytest.raises(OSError, match="full"):
        run.advance("Go.", save=save)
    assert run.asked == []

    run.transport = failing("/approvals")
    with pytest.raises(Unavailable):
        run.advance("Go.")
    run.transport = None
    assert run.advance().status == "waiting"


def test_an_outage_just_before_the_tool_wastes_nothing(start, refund, ran):
    run = start(refund, transport=failing("/redeem"))

    with pytest.raises(Unavailable):
        run.approved()
    assert ran == []

    run.transport = None
    assert (run.advance().result, ran) == ("Refunded 120.", [120])


def test_an_outage_does_not_cut_short_a_call_that_has_begun(start, ran):
    begun, struck = asyncio.Event(), asyncio.Event()

    async def refund(amount: int):
        begun.set()
        await struck.wait()
        # Long enough for the other call's error to arrive, if it did not wait.
        await asyncio.to_thread(lambda: run.asked)
        ran.append(amount)

    async def strikes(request):
        if request.url.path.endswith("/redeem") and b'"amount": 5' in request.content:
            await begun.wait()
            struck.set()
            return True
        return False

    run = start(refund, [REFUND, ("refund", {"amount": 5})], transport=Outage(strikes))
    with pytest.raises(Unavailable):
        run.approved()
    assert (ran, run.results) == ([120], ["done", None])

    run.transport = None
    assert (run.advance().status, ran) == ("finished", [120, 5])


def test_a_lost_report_does_not_lose_the_result(start, refund):
    assert start(refund, transport=failing("/ack")).approved().result == "Refunded 120."


def test_a_tool_that_times_out_has_used_its_approval(start, ran):
    async def refund(amount: int):
        ran.append(amount)
        await asyncio.Event().wait()

    run = start(refund, [REFUND], [REFUND], timeout=0.05)

    assert run.approved(amount=60).status == "waiting"
    assert (ran, run.results) == ([60], ["failed", None])
    run.vote(run.asked[1], "reject")
    told = run.advance().result
    assert ("imed out" in told, "amount is 60" in told) == (True, True)
