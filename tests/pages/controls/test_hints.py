"""A hint promises only what is enforced."""

import pytest

from approvals import jsontext
from approvals.pages.controls.asking import form_of
from approvals.pages.controls.control import Control
from approvals.schemas.checking import faults_in
from approvals.schemas.formats import FORMATS
from approvals.schemas.reading import Reader
from approvals.schemas.terms import LIMITS

# For each rule that has a hint: its value, and a value that breaks it, of each type that it binds.
BREACHES = {
    "minimum": (5, [4, "4.00"]),
    "exclusiveMinimum": (5, [5, "5.00"]),
    "maximum": (5, [6, "6.00"]),
    "exclusiveMaximum": (5, [5, "5.00"]),
    "multipleOf": (5, [7, "7.00"]),
    "minLength": (5, ["ab"]),
    "maxLength": (1, ["ab"]),
    "minItems": (2, [["a"]]),
    "maxItems": (1, [["a", "b"]]),
    "minProperties": (2, [{"a": 1}]),
    "maxProperties": (1, [{"a": 1, "b": 2}]),
}
RULES = [({keyword: BREACHES[keyword][0]}, BREACHES[keyword][1]) for keyword in LIMITS]
RULES += [({"format": name}, ["ab"]) for name in FORMATS]
ORIGINALS = [10, "10.00", "words", ["x"], {"x": 1}]
WRAPPINGS = [
    lambda rule: rule,
    lambda rule: {"allOf": [{}, rule]},
    lambda rule: {"anyOf": [rule, {"type": "null"}]},
    lambda rule: {"anyOf": [rule, {}]},
    lambda rule: {"anyOf": [rule | {"type": "number"}, {"type": "string"}]},
    lambda rule: {"oneOf": [rule | {"type": "string"}, {"type": "integer"}]},
]


def control_for(schema, value):
    return Control(
        "edit-0", ("draft", "data"), "Data", Reader().vet(schema, ()), value, False, value
    )


@pytest.mark.parametrize(("rule", "breaches"), RULES, ids=str)
def test_wherever_a_rule_is_hinted_a_value_that_breaks_it_is_refused(rule, breaches):
    hinted = 0
    for wrap in WRAPPINGS:
        for original in ORIGINALS:
            control = control_for(wrap(rule), original)
            if control.hint == control_for(wrap({}), original).hint:
                continue
            hinted += 1
            typed = [each if isinstance(each, str) else jsontext.dumps(each) for each in breaches]
            if control.kind == "list":
                values = [control.read(breaches[0])]
            elif control.kind == "date":
                values = breaches
            else:
                values = [control.read([each]) for each in typed]
            for value in values:
                assert faults_in(value, control.schema, (), original=original), (control, value)
    assert hinted


@pytest.mark.parametrize(
    ("schema", "value", "hint"),
    [
        ({"allOf": [{"maximum": 500}, {"maximum": 120}]}, 1, "At most 120"),
        ({"minimum": 0, "maximum": 120}, "120.00", "At least 0 and at most 120"),
        ({"maxLength": 3}, 1, ""),
        ({"maximum": 3}, "words", ""),
        ({"type": ["integer", "string"], "maximum": 3}, "auto", "As a number, at most 3"),
        ({"maxItems": 2, "items": {"format": "uuid"}}, ["a"], "At most 2 entries · Each: A UUID"),
    ],
)
def test_a_hint_names_the_limits_that_bind_this_value(schema, value, hint):
    assert control_for(schema, value).hint == hint


def test_a_limit_under_a_condition_is_not_promised():
    form = {
        "properties": {"urgent": {"type": "boolean"}},
        "if": {"required": ["urgent"]},
        "then": {"properties": {"days": {"type": "integer", "maximum": 2}}},
    }
    days = form_of(form, {}, with_defaults=True).members["days"]
    assert (days.kind, days.hint) == ("number", "")
