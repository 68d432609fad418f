"""A run goes on from its stored state, and each approval runs one call."""

import asyncio
import json

import pytest
from waypost_client import Erased

from tests.sdk.adapters.both.runs import REFUND, Outage

pytestmark = pytest.mark.sqlite


def test_calls_wait_for_each_other_and_ungated_ones_run_once(start, refund, ran):
    def look_up() -> str:
        ran.append("looked")
        return "Found."

    run = start(refund, [("look_up", {}), REFUND, ("refund", {"amount": 5})], free=[look_up])
    run.advance("Go.")
    run.vote(run.asked[0])

    assert [each.id for each in run.advance().pending] == [run.asked[1]["id"]]
    run.vote(run.asked[1], "reject", comment="Too small.")
    assert "Too small." in run.advance().result
    assert ran == ["looked", 120]


def test_each_of_several_identical_calls_needs_its_own_approval(start, refund, ran):
    run = start(refund, [REFUND, REFUND], [REFUND])

    assert (run.approved().status, ran) == ("waiting", [120] * 2)
    run.approve()
    assert (run.advance().status, ran) == ("finished", [120] * 3)
    assert run.results == ["done"] * 3


def test_a_second_resume_says_so_to_the_caller_and_the_model(start, refund, ran):
    run = start(refund)
    run.advance("Go.")
    run.approve(amount=60)
    paused = run.state
    assert run.advance().already_used == []

    again = run.advance(state=paused)

    assert (ran, [each.id for each in again.already_used]) == ([60], [run.asked[0]["id"]])
    assert "An earlier attempt ran it successfully." in again.result
    assert "amount is 60" in again.result
    assert "not run again" in str(again)


def test_two_resumes_at_once_share_this_approval_and_the_next(start, refund, ran):
    run = start(refund, [REFUND], [("refund", {"amount": 5})])
    run.advance("Go.")
    run.approve()

    async def both():
        return await asyncio.gather(run.advancing(), run.advancing())

    first, second = asyncio.run(both())

    assert (ran, len(run.asked)) == ([120], 2)
    assert len([*first.already_used, *second.already_used]) == 1


def test_an_approval_that_is_too_old_runs_nothing(start, refund, ran, site):
    run = start(refund, valid_for="1h")
    run.advance("Go.")
    run.approve()
    site.installation.run(
        "shell",
        "--command",
        "import datetime as d; from django.db.models import F;"
        f"Approval.objects.filter(run={run.id!r}).update(valid_for=d.timedelta(microseconds=1))",
    )

    assert ("too long ago" in run.advance().result, ran) == (True, [])


def test_waiting_ends_with_the_decision(start, refund):
    async def strikes(request):
        if "wait" in request.url.params:
            run.approve()
        return False

    run = start(refund, transport=Outage(strikes))

    assert run.advance("Go.", wait=True).result == "Refunded 120."


def test_a_finished_run_takes_further_messages_and_each_only_once(start, refund, ran):
    run = start(refund)
    run.advance("Go.")
    with pytest.raises(ValueError, match="must finish"):
        run.advance("Again.", message_id="2")
    run.approve()

    assert [run.advance("Go.").result for _ in range(2)] == ["Refunded 120."] * 2
    assert run.advance("Again.", message_id="2").status == "waiting"
    run.approve(amount=60)
    assert run.advance("Again.", message_id=" 2 ").result.endswith("Refunded 60.")
    assert run.advance("Go.").result == "Refunded 120."
    assert run.advance("Again.", message_id="3").status == "waiting"
    assert (ran, len(run.asked), "Go." in run.state) == ([120, 60], 3, True)


def test_a_message_that_could_be_taken_for_another_is_refused(start, refund):
    run = start(refund)
    run.advance("Go.", message_id="1")

    for id, why in [(None, "began with another"), ("1", "other text"), (" ", "blank")]:
        with pytest.raises(ValueError, match=why):
            run.advance("Stop.", message_id=id)
    with pytest.raises(ValueError, match="give its text"):
        run.advance(message_id="2")


def test_a_state_that_is_not_this_runs_is_refused(start, refund):
    run, other = start(refund), start(refund)
    with pytest.raises(ValueError, match="has not begun"):
        run.advance()
    other.advance("Go.")

    with pytest.raises(ValueError, match=other.id):
        run.advance(state=other.state)
    for broken in ["", other.state[:-9], "[]", "{}", json.dumps({"waypost": 2})]:
        with pytest.raises(ValueError, match="not the whole text"):
            other.advance("Go.", state=broken)
    as_saved = f"\ufeff{other.state}\r\n"
    assert [other.advance(state=each).status for each in (as_saved, as_saved.encode())] == [
        "waiting"
    ] * 2


def test_a_resume_after_erasure_runs_nothing_and_asks_nobody(start, refund, ran, site, key):
    run = start(refund, subjects=lambda call: f"customer:{key}")
    run.advance("Go.")
    run.approve()
    paused = run.state
    run.advance()
    site.installation.run("erase", "--subject", f"customer:{key}", "--reason", "Request 77")

    with pytest.raises(Erased):
        run.advance(state=paused)
    assert (ran, run.asked) == ([120], [])
