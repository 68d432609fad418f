"""The tool gets exactly what was approved, or does not run."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any
from uuid import uuid4

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

pytestmark = pytest.mark.sqlite


def test_what_ran_is_reported(start, refund):
    run = start(refund)

    progress = run.approved(amount=60)

    assert progress.result.endswith("amount is 60 (you sent 120).\n\nRefunded 60.")
    assert (run.results, run.asked[0]["use"]["matches"]) == (["done"], True)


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
