"""Formats, patterns and what Pydantic and Zod write. `generated.json` is their own output."""

import json
from pathlib import Path

import pytest

from approvals import jsontext
from approvals.schemas.checking import faults_in
from approvals.schemas.reading import Reader
from approvals.schemas.terms import Terms

GENERATED = json.loads(Path(__file__).with_name("generated.json").read_text())
PYDANTIC, ZOD_3, ZOD_4_1, ZOD_4_6 = (GENERATED[name] for name in sorted(GENERATED))


def faults(schema, value):
    exact = jsontext.loads(json.dumps(value))
    return [fault.detail for fault in faults_in(exact, Reader().vet(schema, ()), ())]


def accepted(schema, values):
    return [value for value in values if not faults(schema, value)]


@pytest.mark.parametrize(
    ("format", "right", "wrong"),
    [
        (
            "email",
            ["a.b+c@example.com", '"a b@c"@example.com', "a@[127.0.0.1]", "a@[IPv6:::1]"],
            [
                *("@", "a@", "a@example.com, b@example.com", "a@example.com b@example.com"),
                *("a..b@example.com", "a@-example.com", "a@example.com\n", "A <a@example.com>"),
                *("a@[127.0.0.300]", "a" * 65 + "@example.com"),
            ],
        ),
        ("date", ["2028-02-29"], ["2026-02-29", "20260131", "2026-W05-6", "2026-01-31\n"]),
        (
            "date-time",
            ["2026-01-31T09:00:00Z", "2026-01-31t09:00:00.5z", "1998-12-31T15:59:60-08:00"],
            [
                *("2026-01-31T09:00:00", "2026-01-31T09Z", "20260131T090000Z"),
                *("2026-01-31x09:00:00Z", "2026-01-31T09:00:60Z", "2026-01-31T09:00:00+0100"),
            ],
        ),
        (
            "uuid",
            ["2EB8AA08-aa98-11ea-b4aa-73b441d16380"],
            ["2eb8aa08-aa98-11ea-b4aa-73b441d16380-", "2eb8aa08-aa98-11ea-b4aa-73b4_1d16380"],
        ),
    ],
)
def test_a_format_is_checked_as_its_rfc_says(format, right, wrong):
    assert accepted({"format": format}, right + wrong) == right


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        (PYDANTIC["decimal"], ["1.5", 1.5], [".", "lots"]),
        (PYDANTIC["money"], ["99.50", 99.5], ["99.505", 99.505, "5000", 5000, "99,50 eur"]),
        (PYDANTIC["digits"], ["999.99"], ["lots"]),
        (PYDANTIC["money_as_written"], ["99.50"], ["99.505", "-"]),
        (ZOD_3["tuple"], [["a", 1]], [[1, "a"], ["a"], ["a", 1, 1]]),
        (ZOD_3["tuple_with_rest"], [["a"], ["a", 1, 2]], [["a", "b"]]),
        (ZOD_3["shared_in_tuple"], [{"pair": [1, 5]}], [{"pair": [1, 6]}]),
        (ZOD_3["shared_in_union"], [{"a": None, "b": "x"}], [{"a": None, "b": "x" * 6}]),
        (ZOD_3["starts_with"], ["ord_<1"], ["ord_1"]),
        (ZOD_3["emoji"], ["😀"], ["a"]),
        (ZOD_3["local_datetime"], ["2026-01-31T09:00:00Z"], ["2026-01-31"]),
        (ZOD_4_1["email"], ["a.b@example.com"], [".a@example.com", "a@example"]),
        (ZOD_4_1["local_datetime"], ["2026-01-31T09:00:00"], ["2026-01-31T09:00:00+01:00"]),
        (ZOD_4_1["minutes"], ["2026-01-31T09:00"], ["2026-01-31T09:00:00Z"]),
        (ZOD_4_6["email"], ["a.b@example.com"], ["a..b@example.com"]),
        (ZOD_4_6["hostname"], ["example.com"], ["-example.com", "a." * 130 + "com"]),
        (ZOD_4_6["duration"], ["P1DT2H", "P2W"], ["P", "P1W2D"]),
        (ZOD_4_6["datetime"], ["2026-01-31T09:00:00Z"], ["2026-01-31T09:00:00"]),
        (ZOD_4_6["local_datetime"], ["2026-01-31T09:00"], ["2026-02-30T09:00"]),
        (ZOD_4_6["emoji"], ["😀"], ["1"]),
        (ZOD_4_6["tuple"], [["a", 1]], [["a", "b"]]),
        (ZOD_4_6["whole_or_text"], [5, "auto", "3 apples", "9" * 20], [1.5]),
        ({"maxLength": 5.0}, ["12345"], ["123456"]),
    ],
)
def test_a_generated_schema_is_registered_and_checked(schema, right, wrong):
    assert accepted(schema, right + wrong) == right


@pytest.mark.parametrize(
    ("pattern", "right", "wrong"),
    [
        (r"^\d\w$", "1a", "\u0661a"),
        (r"^a$", "a", "a\n"),
        (r"^a$", "a", "a\0b"),
        (r"^a.b$", "a😀b", "a\rb"),
        (r"^[^]\cJ$", "a\n", "a"),
        (r"^\ \é\.$", " é.", " éx"),
        (r"\bx", "éx", "ax"),
        (r"(?<!a)(b)\1", "bb", "abb"),
        (r"^(?!x)[\w-.]{$", "-{", "x{"),
        (r"(?i)\A(?P<word>[[:alpha:]]+)\z", "Ab", "A1"),
    ],
)
def test_a_pattern_means_what_ecmascript_says_or_else_what_pydantic_does(pattern, right, wrong):
    assert accepted({"pattern": pattern}, [right, wrong]) == [right]


def test_patterns_that_backtrack_share_one_allowance_and_then_let_nothing_through():
    schema = {"items": {"not": {"pattern": "^(?=a)(a+)+$"}}}
    assert faults(schema, ["a" * 50 + "!"] * 5000) == [
        "Takes too long to check against its pattern."
    ]


def test_a_pattern_without_look_around_gets_its_answer_however_it_backtracks():
    assert faults({"items": {"pattern": "^(a+)+$|!"}}, ["a" * 50 + "!"] * 1000) == []


def test_limits_bind_decimal_text_under_a_condition_too():
    schema = {"if": {"properties": {"amount": {"minimum": 100}}}, "then": {"required": ["why"]}}
    assert accepted(schema, [{"amount": "99.00"}, {"amount": "100.00"}]) == [{"amount": "99.00"}]


def test_the_limits_of_a_choice_are_worked_out_once_for_a_whole_list(monkeypatch):
    entry = {"anyOf": [{"type": "number", "maximum": 5}, {"type": "string"}]}
    worked_out, limits = [], Terms.limits
    monkeypatch.setattr(Terms, "limits", lambda *given: worked_out.append(1) or limits(*given))

    def times(length):
        worked_out.clear()
        assert faults({"items": entry}, ["1.5"] * length + ["6"]) == ["Must be at most 5."]
        return len(worked_out)

    assert times(50) == times(1)
