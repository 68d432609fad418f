import pytest

from approvals import jsontext
from approvals.policy.conditions import Condition
from approvals.problems import Invalid


def holds(test, data):
    stored = Condition.parse({"path": "/data/x", **test}).model_dump(mode="json")
    return Condition.parse(jsontext.loads(jsontext.dumps(stored))).holds(
        {"data": jsontext.loads(data)}
    )


@pytest.mark.parametrize(
    ("test", "value", "applies"),
    [
        ({"above": 1000}, "1000", False),
        ({"above": 1000}, "1000.00000000000000000000000000000001", True),
        ({"above": "0.10"}, "0.1", False),
        ({"above": 1000}, "1e400", True),
        ({"one_of": ["EUR", "GBP"]}, '"USD"', False),
        ({"one_of": "EUR"}, '" eur"', True),
        ({"one_of": ["Acme, Inc."]}, '"acme, inc."', True),
        ({"one_of": [1, 2.5]}, "2.50", True),
        ({"one_of": True}, "false", False),
        ({"at_least": 1000}, "1000", True),
        ({"at_least": 1000}, "999.99", False),
        ({"below": 0}, "0", False),
        ({"at_most": 0}, "-0.0", True),
        ({"above": 10, "at_most": 20}, "20.01", False),
        ({"above": 10, "at_most": 20}, "20", True),
        ({"not_one_of": ["EUR"]}, '"eur "', False),
        ({"not_one_of": ["EUR"]}, '"USD"', True),
        ({"above": 0, "not_one_of": [13]}, "13", False),
    ],
)
def test_values_are_compared_exactly_and_text_in_any_case(test, value, applies):
    assert holds(test, f'{{"x": {value}}}') is applies


@pytest.mark.parametrize(
    "test", [{"above": 1000}, {"below": 0}, {"one_of": [7]}, {"not_one_of": [5]}]
)
@pytest.mark.parametrize("data", ['{"x": "5"}', '{"x": null}', '{"x": true}', "{}", "[]", "null"])
def test_a_missing_or_mistyped_value_means_that_the_stage_applies(test, data):
    assert holds(test, data)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"above": "1,000"}, "without separators"),
        ({"above": "1.000"}, "without separators"),
        ({"above": True}, "Must be a number"),
        ({"above": float("nan")}, "too many digits"),
        ({"above": jsontext.Numeral("1e999999999")}, "too many digits"),
        ({"above": 1, "one_of": [1]}, "either"),
        ({}, "either"),
        ({"above": 1, "at_least": 1}, "either `above` or `at_least`"),
        ({"above": 20, "at_most": 20}, "No number is above 20 and at most 20"),
        ({"at_least": 21, "at_most": 20}, "No number"),
        ({"above": 0, "not_one_of": [7, "13"]}, "can list only numbers, not '13'"),
        ({"one_of": []}, "not be empty"),
        ({"one_of": "EUR, USD"}, "in brackets"),
        ({"one_of": [[1]]}, "Must be text"),
        ({"path": "/amount", "above": 1}, "such as /data/amount"),
    ],
)
def test_a_wrong_condition_gets_a_message(fields, cause):
    with pytest.raises(Invalid, match=cause):
        Condition.parse({"path": "/data/x", **fields})
