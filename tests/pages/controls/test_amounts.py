"""Numbers that are written as text, and values that may be either."""

from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from tests.pages.inputs import marked
from tests.pages.reading import path, submit, words
from tests.support.api import refusal

LIMITS = {"minimum": 0, "maximum": 120}


class Refund(BaseModel):
    amount: Decimal = Field(ge=0, le=120)


DECIMAL = Refund.model_json_schema()["properties"]["amount"]


def asking(schema):
    return {"properties": {"amount": schema}}


@pytest.mark.parametrize("schema", [LIMITS, DECIMAL])
def test_limits_bind_an_edit_of_decimal_text_which_stays_text(shop, tab, reviewer, schema):
    approval = shop.register(
        draft={"data": {"amount": "120.00"}}, editable={"/data/amount": schema}
    )
    assert approval["warnings"] == []
    assert "at most 120" in words(tab.get(path(approval)))
    for wrong in ("5000", "-1", "1e9", "99,50 eur", " 5000", "lots", "NaN", ""):
        assert marked(submit(tab, approval, **{"edit-0": wrong})) == ["edit-0"]
        refused = reviewer.vote(approval, draft={"data": {"amount": wrong}})
        assert refusal(refused) == (400, "edit_not_allowed", "/draft/data/amount")

    submit(tab, approval, **{"edit-0": " 99.50"})
    assert shop.read(approval)["decision"]["draft"]["data"] == {"amount": "99.50"}


@pytest.mark.parametrize(
    ("schema", "answer"),
    [
        (LIMITS | {"type": "string"}, "99.50"),
        (LIMITS | {"default": "120.00"}, "99.50"),
        (DECIMAL | {"default": "120.00"}, "99.50"),
        (DECIMAL, 99.5),
    ],
)
def test_limits_bind_an_answer_in_decimal_text(shop, tab, reviewer, schema, answer):
    approval = shop.register(form=asking(schema))
    for wrong in ("5000", "99,50 eur", "5_000"):
        assert marked(submit(tab, approval, **{"answer-0": wrong})) == ["answer-0"]
        refused = reviewer.vote(approval, answers={"amount": wrong})
        assert refusal(refused) == (400, "invalid", "/answers/amount")

    submit(tab, approval, **{"answer-0": "99.50"})
    assert shop.read(approval)["decision"]["answers"] == {"amount": answer}


@pytest.mark.parametrize(
    ("typed", "answer"), [("auto", "auto"), ("5", 5), ("1.5", "1.5"), ("gpt-4", "gpt-4")]
)
def test_a_whole_number_or_text_takes_either(shop, tab, typed, answer):
    either = {"anyOf": [{"type": "integer", "maximum": 10}, {"type": "string"}]}
    approval = shop.register(form=asking(either))
    for wrong in ("11", "1,200"):
        assert marked(submit(tab, approval, **{"answer-0": wrong})) == ["answer-0"]
    submit(tab, approval, **{"answer-0": typed})
    assert shop.read(approval)["decision"]["answers"] == {"amount": answer}


def test_a_point_before_three_digits_is_asked_about(shop, tab):
    approval = shop.register(draft={"data": {"amount": 2500}}, editable=True)
    assert "Write 2499 or 2.4990." in words(submit(tab, approval, **{"edit-0": "2.499"}))
    assert shop.read(approval)["status"] == "pending"


def test_an_edit_to_something_that_is_not_one_address_is_marked(shop, tab):
    editable = {"/data/to": {"format": "email"}}
    approval = shop.register(draft={"data": {"to": "a@example.com"}}, editable=editable)
    for wrong in ("@", "a@example.com, b@example.com"):
        page = submit(tab, approval, **{"edit-0": wrong})
        assert (marked(page), "Must be an email address." in words(page)) == (["edit-0"], True)


def test_a_word_that_the_schema_lists_may_replace_an_amount(shop, tab):
    editable = {"/data": LIMITS | {"anyOf": [{"type": "string"}, {"const": "all"}]}}
    approval = shop.register(draft={"data": "120.00"}, editable=editable)
    submit(tab, approval, **{"edit-0": "all"})
    assert shop.read(approval)["decision"]["draft"]["data"] == "all"
