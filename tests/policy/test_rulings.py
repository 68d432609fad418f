"""What rules make of a draft."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from operator import eq, ge, gt, le, lt
from unicodedata import normalize
from unittest.mock import Mock

import pytest
from hypothesis import event, given, reject, settings
from hypothesis import strategies as st

from approvals import jsontext
from approvals.policy.definition import Policy
from approvals.policy.rulings import SUMS, Case, judge
from approvals.problems import Invalid
from tests.support import samples
from tests.support.cast import policy
from tests.support.rules import EMBARGO, draft, small


def rules_of(*written):
    return Policy.stored(Policy.parse(policy(rules=list(written))).unparsed).rules


def result(then, test, value):
    """Of one test, on a value as JSON text: true, false or unknown."""
    rules = rules_of({"name": "r", "when": {"path": "/data/x", **test}, "then": then})
    ruling = judge(rules, Case(jsontext.read(f'{{"data": {{"x": {value}}}}}'.encode())))
    return "true" if ruling.decides else "unknown" if ruling.rule else "false"


UP_TO_20 = {"above": 0, "at_most": 20}


@pytest.mark.parametrize("then", ["approve", "reject"])
@pytest.mark.parametrize(
    ("test", "values", "expected"),
    [
        (UP_TO_20, ["20", "20.00", "2e1", "0.001", '"12.50"', '"20"'], "true"),
        (UP_TO_20, ["0", "-0.0", "-5", '"-5"', "20.000000000000000000000000000000001"], "false"),
        (UP_TO_20, ["1e999999999", '"20.01"', f'"{"9" * 5000}"', "9" * 5000], "false"),
        (UP_TO_20, ["null", "true", "[5]", '{"value": 5}', '""', '"five"'], "unknown"),
        (UP_TO_20, ['"1e1"', '"12,50"', '"+5"', '".5"', '"5."', '"05"', '"1_0"'], "unknown"),
        (UP_TO_20, ['"NaN"', '"-Infinity"', '"5 EUR"', '"€5"', '"\u0665"', '"0x5"'], "unknown"),
        ({"one_of": [7]}, ["7", "7.0", '"7.00"'], "true"),
        ({"one_of": [1]}, ["true"], "unknown"),
        ({"one_of": [True]}, ["1", '"true"'], "unknown"),
        ({"one_of": [True, 0]}, ["false", "1"], "false"),
        ({"one_of": ["7"]}, ["7"], "unknown"),
        ({"one_of": ["7"]}, ['"7.0"'], "false"),
        ({"one_of": [""]}, ['""'], "true"),
        ({"not_one_of": ["XA"]}, ['"DE"', '" de"'], "true"),
        ({"not_one_of": ["XA"]}, ["null", "5", '["XA"]', '""', '" "', '"\\u200b"'], "unknown"),
        ({"not_one_of": ["XA"]}, [f'"XA{" " * 10_000}"'], "unknown"),
    ],
)
def test_a_test_is_true_false_or_unknown(then, test, values, expected):
    assert {value[:20]: result(then, test, value) for value in values} == dict.fromkeys(
        (value[:20] for value in values), expected
    )


@pytest.mark.parametrize(
    "odd",
    [
        *("xa", "XA ", "\tXA\n", "XA\xa0", "X\u200bA", "XA\0", "\uff38\uff21"),
        # Python calls these printable, and they draw nothing.
        *("XA\ufe0f", "X\u034fA", "XA \u3164", "\u2800XA", "XA\U000e0100"),
    ],
)
@pytest.mark.parametrize(
    ("then", "test", "expected"),
    [
        ("approve", "one_of", "unknown"),
        ("approve", "not_one_of", "false"),
        ("reject", "one_of", "true"),
        ("reject", "not_one_of", "unknown"),
    ],
)
def test_an_odd_spelling_never_helps_towards_approval(then, test, odd, expected):
    assert result(then, {test: ["XA"]}, json.dumps(odd)) == expected


def test_a_number_in_spaces_meets_only_a_rule_that_does_not_approve():
    assert result("approve", UP_TO_20, '" 5"') == "unknown"
    assert result("reject", {"above": 1000}, '"5000 "') == "true"


def test_a_long_text_is_tidied_once_however_many_tests_read_it(monkeypatch):
    tidied = Mock(wraps=normalize)
    monkeypatch.setattr("approvals.policy.rulings.normalize", tidied)
    when = {"path": "/text", "one_of": "XA"}
    rules = rules_of(*({"name": f"r{n}", "when": when, "then": "reject"} for n in range(50)))

    ruling = judge(rules, Case({"text": "\ufdfa" * 10_000}))

    assert len(ruling.passed_over) == 50
    assert sum(len(call.args[1]) == 10_000 for call in tidied.call_args_list) == 1


def test_a_false_test_passes_a_rule_over_though_another_is_unknown():
    rest = {"name": "rest", "then": "reject"}

    ruling = judge(rules_of(small(), rest), Case(draft(amount=None, currency="USD")))

    assert (ruling.then, ruling.rule.name) == ("reject", "rest")
    assert ruling.passed_over == {"small": {"/data/currency": "USD"}}


@pytest.mark.parametrize("odd", [None, {"text": "12 EUR"}, {"data": [1]}, draft(country=None)])
def test_an_unknown_test_stops_the_search_so_that_no_later_rule_approves(odd):
    ruling = judge(rules_of(EMBARGO, small()), Case(odd))

    assert (ruling.then, ruling.rule.name) == ("ask", "embargo")
    assert ruling.why.startswith("The rule “embargo” could not be checked: country is ")


@pytest.mark.parametrize(
    ("case", "why"),
    [
        ({"is_revision": True}, "cannot approve a revision"),
        ({"needs_answers": True}, "cannot give the answers"),
        ({"is_granted": False}, "only for a service that was granted"),
        ({"paused": {"small"}}, "is paused"),
    ],
)
def test_what_a_rule_may_not_approve_goes_to_people_and_not_to_a_later_rule(case, why):
    rules = rules_of(EMBARGO, small(), small(name="again"))

    ruling = judge(rules, Case(draft(), **case))

    assert (ruling.then, ruling.rule.name, why in ruling.why) == ("ask", "small", True)
    assert judge(rules, Case(draft(country="XA"), **case)).then == "reject"


def charges(budget, **data):
    ruling = judge(rules_of(small(budgets={"per": "1d", **budget})), Case(draft(**data)))
    return ruling.charges if ruling.decides else ruling.why


@pytest.mark.parametrize(
    ("budget", "value", "why"),
    [
        ({"sum": "/data/x", "total": 9}, -1, "x is negative"),
        ({"sum": "/data/x", "total": 9}, "1,5", "x is the text '1,5', not a number"),
        ({"sum": "/data/y", "total": 9}, 1, "y is missing"),
        ({"count": 1, "by": "/data/x"}, None, "x is empty, not text or a number"),
        ({"count": 1, "by": "/data/x"}, ["c"], "x is a list, not text or a number"),
        ({"count": 1, "by": "/data/x"}, " ", "x is blank"),
    ],
)
def test_what_a_budget_cannot_count_goes_to_people(budget, value, why):
    assert charges(budget, x=value).endswith(f"could not count this in its budget: {why}.")


@pytest.mark.parametrize(
    "spellings",
    [
        ["acme inc", " ACME  Inc\n", "ac\u200bme\xa0inc", "acme inc\ufe0f"],
        [17, "17", " 17 ", Decimal("17.0"), "17.00"],
    ],
)
def test_every_spelling_of_a_customer_shares_one_budget(spellings):
    by = {"count": 1, "by": "/data/x"}
    holders = {charges(by, x=each)[0].holder for each in spellings}

    assert len(holders) == 1
    assert charges(by, x="18")[0].holder not in holders


@pytest.mark.parametrize(
    ("amount", "charged"),
    [("1e-999999999", "1e-18"), ("0.1", "0.1"), ("-0.0", "0"), ("1e999999999", "1e30")],
)
def test_an_amount_too_fine_or_too_large_to_add_still_counts_against_the_budget(amount, charged):
    [charge] = charges({"sum": "/data/x", "total": 9}, x=jsontext.Numeral(amount))

    assert charge.amount == Decimal(charged)


# No draft, however odd, is approved by a rule that it does not plainly meet.

COMPARISONS = {"above": gt, "at_least": ge, "below": lt, "at_most": le}
NAMES = ["a", "b", "A", "a "]
WORDS = ["EUR", "XA", "eur", "7", "true", "straße"]
NUMBERS = [-1, 0, 0.1, 1, 7, 20]
_paths = st.sampled_from(["/data/a", "/data/a", "/data/b", "/data/a/0", "/data/a/b", "/text"])
_numbers = st.sampled_from(NUMBERS)
_options = st.lists(st.sampled_from([*WORDS, *NUMBERS, True, False]), min_size=1, max_size=3)
_tests = st.one_of(
    st.dictionaries(st.sampled_from(list(COMPARISONS)), _numbers, min_size=1, max_size=2),
    st.fixed_dictionaries({"one_of": _options}),
    st.fixed_dictionaries({"not_one_of": _options}),
)
_conditions = st.builds(lambda path, test: {"path": path, **test}, _paths, _tests)
_rules = st.fixed_dictionaries(
    {
        "when": st.lists(_conditions, min_size=1, max_size=2),
        "then": st.sampled_from(["approve", "approve", "reject", "ask"]),
    }
)
_padding = st.sampled_from(["", "", " ", "\n", "\xa0", "\u200b", "0", ".0", "e0", "-", "\0"])
_disguised = st.builds(
    lambda before, word, change, after: before + change(str(word)) + after,
    _padding,
    st.sampled_from([*WORDS, *NUMBERS]),
    st.sampled_from([str, str.upper, str.lower]),
    _padding,
)
_near = st.builds(
    lambda number, digits, sign: SUMS.add(Decimal(str(number)), Decimal(f"{sign}e-{digits}")),
    _numbers,
    st.integers(1, 60),
    st.sampled_from([-1, 0, 1]),
)
_scalars = st.one_of(
    *(st.sampled_from(WORDS), _numbers, _disguised, _near, _near.map("{:f}".format)),
    *(st.none(), st.booleans(), st.integers(), st.text(max_size=4)),
)
_values = st.one_of(
    _scalars,
    _scalars,
    st.lists(_scalars, max_size=2),
    st.dictionaries(st.sampled_from(NAMES), _scalars, max_size=2),
)
_drafts = st.fixed_dictionaries(
    {
        "text": st.none() | _disguised,
        "data": st.fixed_dictionaries({"a": _values}, optional=dict.fromkeys(NAMES[1:], _values)),
    }
)


def plainly(condition, draft, *, in_any_case):
    """A condition as the manual states it, written apart from the product. None is unknown."""
    value = draft
    for step in condition["path"].split("/")[1:]:
        members = dict(zip("01", value, strict=False)) if isinstance(value, list) else value
        value = members.get(step) if isinstance(members, dict) else None

    def form(each):
        if isinstance(each, str):
            return each.strip().lower() if in_any_case else each
        return each if isinstance(each, bool) else Fraction(str(each))

    forms = [] if isinstance(value, dict | list | None) else [form(value)]
    if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?", forms[0], re.ASCII):
        forms.append(Fraction(forms[0]))
    results = []
    for name in condition.keys() - {"path"}:
        others = [condition[name]] if name in COMPARISONS else condition[name]
        pairs = [(a, b) for a in forms for b in map(form, others) if type(a) is type(b)]
        if not pairs:
            return None
        found = any(COMPARISONS.get(name, eq)(a, b) for a, b in pairs)
        results.append(found != (name == "not_one_of"))
    return all(results)


@settings(max_examples=samples.fewer(1500), deadline=None, derandomize=True)
@given(st.lists(_rules, min_size=1, max_size=3), st.lists(_drafts, min_size=5, max_size=5))
def test_no_draft_is_approved_by_a_rule_that_it_does_not_plainly_meet(written, drafts):
    written = [{"name": f"r{number}", **rule} for number, rule in enumerate(written)]
    try:
        rules = rules_of(*written)
    except Invalid:
        reject()
    for sent in map(jsontext.dumps, drafts):
        ruling = judge(rules, Case(jsontext.loads(sent)))
        event(f"The ruling is {ruling.then}")
        if ruling.then != "approve":
            continue
        read = json.loads(sent, parse_float=Fraction)
        *earlier, rule = written[: rules.index(ruling.rule) + 1]
        assert rule["then"] == "approve"
        for in_any_case in (False, True):
            assert all(plainly(each, read, in_any_case=in_any_case) for each in rule["when"])
        for passed in earlier:
            readings = [
                [plainly(each, read, in_any_case=case) for case in (False, True)]
                for each in passed["when"]
            ]
            # An approving rule may also be passed over for what only looks like a barred value.
            assert [False, False] in readings or passed["then"] == "approve"
