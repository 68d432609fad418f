import datetime
from decimal import Decimal
from enum import Enum

import pytest
from pydantic import BaseModel, Field

from approvals.models import Grant, GrantKind
from tests.support.api import refusal
from tests.support.cast import policy


class Team(Enum):
    SALES = "sales"
    SUPPORT = "support"


class Address(BaseModel):
    city: str


class Request(BaseModel):
    team: Team = Field(description="Who pays")
    seats: int | None = Field(None, le=5)
    price: Decimal = Decimal("1.50")
    start: datetime.date | None = None
    code: str = Field("AB", pattern=r"^\w{2,8}$")
    teams: set[Team] = set()
    address: Address | None = None


FORM = Request.model_json_schema()


def asking(schema, **more):
    return {"type": "object", "properties": {"a": schema}, **more}


def doubling(levels):
    steps = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return asking({"$ref": "#/$defs/d0"}, **{"$defs": {**steps, f"d{levels}": {}}})


def repeating(schema, times):
    questions = {f"q{n}": {"$ref": "#/$defs/each"} for n in range(times)}
    return {"properties": questions, "$defs": {"each": schema}}


def test_answers_to_a_form_made_by_pydantic_are_part_of_the_decision(shop, reviewer):
    approval = shop.register(form=FORM)
    answers = {"team": "sales", "seats": None, "start": "2026-02-28", "address": {"city": "Oslo"}}
    ended = reviewer.vote(approval, answers=answers).json()
    assert (ended["form"], ended["decision"]["answers"]) == (FORM, answers)
    assert ended["decision"]["edited"] is False
    assert ended["decision"]["draft_hash"] == ended["draft_hash"] != approval["draft_hash"]


@pytest.mark.parametrize(
    ("answers", "pointer", "words"),
    [
        ({"team": "legal"}, "team", "one of"),
        ({"seats": 6}, "seats", "at most 5"),
        ({"seats": True}, "seats", "whole number"),
        ({"start": "2026-02-30"}, "start", "a date"),
        ({"code": "AB\n"}, "code", "pattern"),
        ({"teams": ["sales", "sales"]}, "teams", "twice"),
        ({"address": {}}, "address/city", "required"),
        ({"seat": 1}, "seat", "Did you mean 'seats'"),
    ],
)
@pytest.mark.parametrize("action", ["approve", "reject"])
def test_an_invalid_answer_is_named_and_the_approval_stays_open(
    shop, reviewer, action, answers, pointer, words
):
    approval = shop.register(form=FORM)
    refused = reviewer.vote(approval, action, answers={"team": "sales", **answers})
    assert refusal(refused) == (400, "invalid", f"/answers/{pointer}")
    assert words in refused.json()["detail"]
    assert shop.read(approval) == approval


def test_answers_are_required_only_of_a_reviewer_who_approves(shop, reviewer):
    approval = shop.register(form=FORM)
    assert refusal(reviewer.vote(approval)) == (400, "invalid", "/answers/team")
    decision = reviewer.vote(approval, "reject", answers={"seats": 2}).json()["decision"]
    assert decision["answers"] == {"seats": 2}


@pytest.mark.parametrize(
    ("form", "pointer"),
    [
        (asking({"type": "text"}), "/properties/a/type"),
        (asking({"maximun": 5}), "/properties/a/maximun"),
        (asking({"$ref": "http://127.0.0.1:9/schema.json"}), "/properties/a/$ref"),
        (asking({"$ref": "#/$defs/missing"}), "/properties/a/$ref"),
        (asking({"$ref": "#"}), "/properties/a/$ref"),
        (asking({"items": {"$ref": "#/properties/a"}}), "/properties/a/items/$ref"),
        (asking({"pattern": "("}), "/properties/a/pattern"),
        (asking({"pattern": r"\A(?=a)"}), "/properties/a/pattern"),
        (asking({"$ref": "#/default"}, default={"pattern": "("}), "/properties/a/$ref"),
        (asking({"maxLength": 5.5}), "/properties/a/maxLength"),
        (asking({"additionalItems": False}), "/properties/a/additionalItems"),
        (asking({}, patternProperties={"(a+)+$": {}}), "/patternProperties"),
        (asking({}, unevaluatedProperties=False), "/unevaluatedProperties"),
        (asking({"description": "x" * 70_000}), ""),
        (doubling(10), ""),
        (doubling(40), ""),
        (asking({"allOf": [1] * 20_000}), ""),
        (asking({"required": [{"n": n} for n in range(4000)]}), "/properties/a/required"),
        (asking({"type": ["string", *range(8000)]}), "/properties/a/type"),
        (
            asking({"dependentRequired": {"a": ["b", *range(8000)]}}),
            "/properties/a/dependentRequired",
        ),
        (repeating({"enum": list(range(9000))}, 200), ""),
        (repeating({"description": "x" * 50_000}, 6), ""),
    ],
)
def test_an_invalid_or_unsafe_schema_is_refused_at_registration(shop, form, pointer):
    assert refusal(shop.try_register(form=form)) == (400, "invalid", f"/form{pointer}")
    refused = shop.try_register(draft={"data": {}}, editable={"/data": form})
    assert refusal(refused)[:2] == (400, "invalid")


@pytest.mark.parametrize(
    ("form", "pointer", "words"),
    [
        ({"type": "object"}, "", "names no 'properties'"),
        ({"oneOf": [asking({}), {"properties": {"b": {}}}]}, "", "different fields"),
        (asking({"type": "object"}), "/properties/a", "names no 'properties'"),
        (asking({"type": "array", "items": asking({})}), "/properties/a", "no 'enum'"),
        (asking({"type": ["string", "boolean"]}), "/properties/a", "boolean, string"),
        (asking(asking({"type": "array"})), "/properties/a/properties/a", "no 'enum'"),
    ],
)
def test_a_question_without_an_input_is_refused_unless_json_is_asked_for(
    shop, form, pointer, words
):
    refused = shop.try_register(form=form)
    assert refusal(refused) == (400, "invalid", f"/form{pointer}")
    assert words in refused.json()["detail"]
    assert shop.try_register(form=form | {"x-json-boxes": True}).status_code == 201


@pytest.mark.parametrize(
    ("question", "most"),
    [
        ({"type": "string"}, 200),
        ({"enum": list(range(1000))}, 5),
        ({"type": "array", "items": {"enum": list(range(100))}}, 3),
    ],
)
def test_a_form_may_be_only_so_long(shop, question, most):
    assert shop.try_register(form=repeating(question, most)).status_code == 201
    refused = shop.try_register(form=repeating(question, most + 1))
    assert refusal(refused) == (400, "invalid", "/form/properties")


def test_a_pattern_that_would_backtrack_for_ever_is_simply_matched(shop, reviewer):
    older = {"$schema": "http://json-schema.org/draft-07/schema#"}
    approval = shop.register(form=asking({"pattern": "^(a+)+$", **older}, **older))
    refused = reviewer.vote(approval, answers={"a": "a" * 5000 + "!"})
    assert refusal(refused) == (400, "invalid", "/answers/a")


def test_a_deadline_cannot_approve_in_place_of_required_answers(shop, service, named_policy):
    named_policy("lenient", policy(on_deadline="approve"))
    Grant.objects.create(service=service, kind=GrantKind.POLICY, value="lenient")
    assert refusal(shop.try_register(form=FORM)) == (400, "invalid", "/form")
    assert shop.try_register(form=asking({})).status_code == 201


def test_a_null_inside_a_schema_makes_it_another_request(shop):
    shop.register(key="k", form=asking({}))
    refused = shop.try_register(key="k", form=asking({"const": None}))
    assert refusal(refused) == (422, "key_reused", "/key")
