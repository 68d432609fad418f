"""What the adapters for Pydantic AI and OpenAI Agents do alike, beyond the behaviours suite."""

import asyncio
import json
from datetime import date
from decimal import Decimal
from typing import Annotated, Any
from uuid import uuid4

import agents
import httpx
import pydantic_ai
import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr
from waypost_client import AsyncClient, Client, Refused, Unavailable, exact
from waypost_client.openai_agents import ReviewedAgent as ReviewedOpenAI
from waypost_client.pydantic_ai import ReviewedAgent as ReviewedPydantic

from tests.support.frameworks import openai_model, pydantic_model

pytestmark = pytest.mark.sqlite

REFUND = ("refund", {"amount": 120})


def with_pydantic(script, gated, free, timeout):
    tools = [pydantic_ai.Tool(gated, requires_approval=True, timeout=timeout), *free]
    return ReviewedPydantic, pydantic_ai.Agent(pydantic_model(*script), tools=tools)


def with_openai(script, gated, free, timeout):
    tool = agents.function_tool(gated, needs_approval=True, strict_mode=False, timeout=timeout)
    tools = [tool, *map(agents.function_tool, free)]
    return ReviewedOpenAI, agents.Agent("shop", model=openai_model(*script), tools=tools)


@pytest.fixture(params=[with_pydantic, with_openai])
def start(request, run_of):
    def start(gated, *script, free=(), timeout=None, **fields):
        return run_of(*request.param(script or [[REFUND]], gated, free, timeout), **fields)

    return start


class Outage(httpx.AsyncBaseTransport):
    """Fails each request of which `strikes` says so."""

    def __init__(self, strikes):
        self._strikes, self._real = strikes, httpx.AsyncHTTPTransport()

    async def handle_async_request(self, request):
        if await self._strikes(request):
            raise httpx.ConnectError("Refused.")
        return await self._real.handle_async_request(request)

    async def aclose(self):
        await self._real.aclose()


def failing(ending):
    async def strikes(request):
        return request.url.path.endswith(ending)

    return Outage(strikes)


def test_the_reviewer_sees_what_the_tool_will_receive_and_its_description(start, refund):
    run = start(refund, [("refund", {"amount": "120"})])

    progress = run.advance("Go.")

    [approval] = run.asked
    assert (bool(progress), [each.id for each in progress.pending]) == (False, [approval["id"]])
    assert approval["title"] == 'refund(amount=120, currency="EUR")'
    assert "Pay money back." in approval["context"]


def test_what_ran_is_reported(start, refund):
    run = start(refund)

    progress = run.approved(amount=60)

    assert progress.result.endswith("amount is 60 (you sent 120).\n\nRefunded 60.")
    assert (run.results, run.asked[0]["use"]["matches"]) == (["done"], True)


def test_fields_may_depend_on_the_call(start, refund):
    run = start(
        refund,
        [("refund", {"amount": 1}), REFUND],
        title=lambda call: f"Refund {call.arguments['amount']}",
        editable=lambda call: ["amount"] if call.arguments["amount"] > 100 else None,
    )

    run.advance("Go.")

    small, large = run.asked
    assert (small["title"], large["title"]) == ("Refund 1", "Refund 120")
    assert [run.vote(each, amount=5).ok for each in (small, large)] == [False, True]


def test_the_tools_schema_bounds_edits(start):
    def refund(amount: Annotated[int, Field(le=500)]): ...

    run = start(refund)
    run.advance("Go.")

    assert [run.vote(run.asked[0], amount=each).ok for each in (501, "5", 5)] == [
        False,
        False,
        True,
    ]


def only_tens(amount):
    if amount % 10:
        raise ValueError("Only in tens.")
    return amount


@pytest.mark.parametrize(
    ("validator", "why"),
    [(only_tens, "Only in tens."), (lambda amount: amount // 10 * 10, "another value for amount")],
)
def test_an_edit_that_validation_refuses_or_changes_does_not_run(start, ran, validator, why):
    def refund(amount: Annotated[int, AfterValidator(validator)]):
        ran.append(amount)

    run = start(refund)

    told = run.approved(amount=65).result

    assert (ran, run.results) == ([], ["failed"])
    assert why in told
    assert "amount is 65 (you sent 120)" in told
    assert why in run.asked[0]["use"]["detail"]


def test_an_edit_leaves_the_other_arguments_as_the_model_sent_them(start, ran):
    def refund(amount: Annotated[int, AfterValidator(lambda x: x * 100)], pin: SecretStr, to: str):
        ran.append((amount, pin.get_secret_value(), to))

    run = start(refund, [("refund", {"amount": 2, "pin": "1234", "to": "card"})])

    run.approved(to="bank")

    assert (run.arguments[0]["amount"], ran) == (200, [(200, "1234", "bank")])


class Card(BaseModel):
    pin: SecretStr
    amount: Decimal


def test_an_edit_in_a_list_keeps_digits_and_never_gives_asterisks_for_a_secret(start, ran):
    def refund(order: int, cards: list[Card]):
        ran.extend((each.pin.get_secret_value(), each.amount) for each in cards)

    script = [("refund", {"order": 7, "cards": [{"pin": "1234", "amount": 1}]})]
    card = {"pin": "**********", "amount": Decimal("0.123456789012345678901")}

    start(refund, script).approved(cards=[card])
    assert "asterisks" in start(refund, script).approved(cards=[card, card]).result

    assert ran == [("1234", card["amount"])]


class Payment(BaseModel):
    on: date
    tags: set[str]
    reference: str = Field(default_factory=lambda: uuid4().hex)


def test_a_default_that_differs_each_time_is_the_one_that_was_shown(start, ran):
    def refund(amount: int, payment: Payment):
        ran.append(payment)

    payment = {"on": "2031-02-03", "tags": ["b", "a"]}
    run = start(refund, [("refund", {"amount": 1, "payment": payment})])

    run.approved()

    assert ran == [Payment(**run.arguments[0]["payment"])]
    assert run.arguments[0]["payment"]["tags"] == ["a", "b"]


def test_numbers_keep_their_digits_and_their_types(start, ran):
    def refund(account: int, amount: Decimal, rate: float, more: dict[str, Any]):
        ran.extend([account, amount, rate, more["fee"]])

    sent = {"account": 2**70 + 1, "amount": "120.50", "rate": 0.1, "more": {"fee": 0.5}}
    run, amount = start(refund, [("refund", sent)]), Decimal("60.123456789012345678901")

    run.approved(amount=amount, rate=Decimal("0.3"), more={"fee": Decimal("0.25")})

    assert run.arguments[0]["amount"] == Decimal("120.50")
    assert ran == [2**70 + 1, amount, 0.3, 0.25]
    assert list(map(type, ran)) == [int, Decimal, float, float]
    assert run.asked[0]["use"]["matches"] is True


def test_an_edit_with_more_digits_than_the_tool_can_take_does_not_run(start, ran):
    def refund(amount: float):
        ran.append(amount)

    run = start(refund)

    assert "not run" in run.approved(amount=Decimal("0.12345678901234567890123")).result
    assert ran == []


@pytest.mark.parametrize("sent", ['{"amount": "lots"}', '{"amount": ', "[1]"])
def test_nobody_is_asked_about_arguments_that_the_tool_would_refuse(start, refund, ran, sent):
    run = start(refund, [("refund", sent)])

    assert run.advance("Go.")
    assert (run.asked, ran) == ([], [])


def test_a_call_that_waypost_cannot_store_is_refused_and_the_run_goes_on(start, refund, ran):
    run = start(refund, [("refund", {"amount": 1, "currency": "E" * 3_000_000})])

    assert "could not be approved" in run.advance("Go.").result
    assert ran == []


def test_a_mistake_in_the_fields_is_raised_and_not_told_to_the_model(start, refund):
    run = start(refund, policy="no-such-policy")

    with pytest.raises(Refused, match="no-such-policy"):
        run.advance("Go.")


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


@pytest.mark.parametrize("adapter", [ReviewedPydantic, ReviewedOpenAI])
def test_wrong_arguments_are_named(adapter):
    with pytest.raises(TypeError, match="AsyncClient"):
        adapter(None, Client("http://localhost", "token"))
    with pytest.raises(TypeError, match="`key`"):
        adapter(None, AsyncClient("http://localhost", "token"), key="k")


def test_stored_runs_keep_their_keys(start, refund, request):
    run = start(refund)
    run.advance("Go.")

    name = "Pydantic AI" if "pydantic" in request.node.name else "OpenAI Agents"
    data = {"tool": "refund", "arguments": {"amount": 120, "currency": "EUR"}}
    assert run.asked[0]["key"] == f"call/{exact.digest([[name, run.id, 1, 1], data])}"
