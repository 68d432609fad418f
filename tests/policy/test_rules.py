"""Rules as people write them: faults, warnings, and what is stored."""

import pytest

from approvals.policy.files import read_alone, read_policy
from approvals.policy.slips import Miswritten
from approvals.policy.summary import summarise
from approvals.policy.writing import text_of

STAGES = "stages: [{reviewers: [group:support]}]\n"
SMALL = """\
rules:
  - name: small
    when:
      - {path: /data/amount, above: 0, at_most: 20}
    then: approve
"""
WHOLE = """\
owners: [group:support-leads]
reasons: [fraud, duplicate, wrong-amount]
rules:
  - name: embargo
    when: [{path: /data/country, one_of: [XA, XB]}]
    then: reject
    comment: We cannot pay into that country.
  - name: small
    when:
      - {path: /data/amount, above: 0, at_most: 20}
      - {path: /data/currency, one_of: [EUR]}
    then: approve
    budgets:
      - {per: 1d, sum: /data/amount, total: 2000}
      - {per: 7d, count: 2, by: /data/customer}
    sample: 5%
    pause_after: 3
"""


def cautions(text):
    return [str(each) for each in read_alone(STAGES + text).cautions]


def test_rules_are_read_back_in_words():
    assert summarise(read_policy(STAGES + WHOLE)) == (
        'Rule \'embargo\' rejects if country is "XA" or "XB". '
        "Rule 'small' approves if amount is above 0 and at most 20 and currency is \"EUR\", "
        "up to 2,000 of amount in 1 day and 2 decisions for each customer in 7 days, "
        "with 5% spot-checked, until 3 checks disagree. "
        "Otherwise asks group:support; expires after 1 day. "
        "A rejection needs a reason: fraud, duplicate, wrong-amount. Owned by group:support-leads."
    )
    assert cautions(WHOLE) == []


def test_rules_survive_being_stored_and_written_out_again():
    policy = read_policy(STAGES + WHOLE)

    assert type(policy).stored(policy.unparsed) == policy
    assert read_policy(text_of(policy)) == policy
    assert "per: 7d" in text_of(policy)


def test_a_policy_stores_no_field_that_the_release_before_rules_would_refuse():
    text = "stages: [{reviewers: group:a}, {reviewers: group:b, when: {path: /data/n, above: 1}}]"
    stored = read_policy(f"{text}\nrules: []\nreasons: []\nowners: []").model_dump(mode="json")

    assert list(stored) == [
        *("stages", "remind_every", "deadline", "on_deadline", "bulk_approve", "calendar")
    ]
    assert stored["stages"][1]["when"] == {"path": "/data/n", "above": 1, "one_of": None}


def test_rules_as_people_type_them_mean_the_same():
    typed = """\
Owners: Group:Support-Leads
reasons: Fraud, duplicate , WRONG-AMOUNT, fraud
rules:
  - Name: " Embargo"
    when: {path: /data/country, One-Of: [XA, XB]}
    then: Reject
    comment: "We cannot pay into that country. "
  - name: SMALL
    when:
      - {path: /data/amount, above: "0", at most: 20.00}
      - {path: /data/currency, one_of: EUR}
    then: " approve"
    budgets:
      - {per: 24 hours, sum: /data/amount, total: "2000"}
      - {per: 1w, count: "2", by: /data/customer}
    sample: 5.0 %
    pause-after: 3
"""
    assert read_policy(STAGES + typed.replace("\n", "\r\n")) == read_policy(STAGES + WHOLE)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("rules:\n  - {name: all, then: approve}", 3, "needs at least one test"),
        ("rules:\n  - {name: all, when: [], then: approve}", 3, "needs at least one test"),
        ("rules:\n  - name: all\n    when:\n    then: reject", 4, "Has no value"),
        ("rules:\n  - then: reject", 3, "required"),
        (SMALL.replace("at_most: 20", "at_most: "), 5, "Has no value"),
        (SMALL.replace("at_most", "at_mots"), 5, "Did you mean 'at_most'"),
        (SMALL.replace("above: 0", "above: 50"), 5, "No number is above 50 and at most 20"),
        (SMALL.replace("20", "1.000"), 5, "could be read in two ways"),
        (SMALL.replace("20", "19,99"), 5, "The comma before 99 ends the value"),
        (SMALL + "    budgets: [{per: 1d, sum: /data/n, total: 2,000}]", 7, "comma before 000"),
        (SMALL.replace("approve", "aprove"), 6, "Must be 'approve', 'reject' or 'ask'"),
        (SMALL.replace("small", "s" * 61), 3, "up to 60 letters"),
        (SMALL + "  - {name: Small, then: ask}", 7, "An earlier rule is named 'small' too"),
        (SMALL + "on_deadline: approve", 2, "cannot have `on_deadline: approve`"),
        (SMALL + "    sample: 0.5", 7, "with the sign, as in 5%"),
        (SMALL + "    sample: 101%", 7, "from 0% to 100%"),
        (SMALL + "    pause_after: 0", 7, "whole number from 1"),
        (SMALL + "    budgets: [{per: 1d}]", 7, "either `count`"),
        (SMALL + "    budgets: [{per: 1d, total: 5}]", 7, "`sum` and `total`"),
        (SMALL + "    budgets: [{per: 1d, count: 1, sum: /data/n, total: 5}]", 7, "either"),
        (SMALL + "    budgets: [{count: 5}]", 7, "required"),
        (SMALL + "    budgets: [{per: 1d, count: 1.5}]", 7, "whole number"),
        (SMALL + "    budgets: [{per: 1d, sum: /data/n, total: -5}]", 7, "above 0"),
        (SMALL + "    budgets: [{per: 1d, sum: amount, total: 5}]", 7, "such as /data/amount"),
        (SMALL + "    budgets: [{per: 1 month, count: 5}]", 7, "Write days"),
        (SMALL + "    budgets: [{per: 1 working day, count: 5}]", 7, "counts all time"),
        (SMALL.replace("approve", "ask") + "    sample: 5%", 7, "decides nothing"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_line_and_the_cause(text, line, cause):
    with pytest.raises(Miswritten) as refused:
        read_policy(STAGES + text)

    [slip] = refused.value.slips
    assert (slip.line, cause in slip.detail) == (line, True), slip


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (SMALL.replace("above: 0, ", ""), 5, "no lower end for amount"),
        (SMALL + "    pause_after: 3", 7, "never pauses"),
        (SMALL + "    budgets:", 7, "the rule has no limit"),
        (SMALL + "    budgets: [{per: 1M, count: 5}]", 7, "means 1 minute"),
        (SMALL + "    budgets: [{per: 1m, count: 5}]", 7, "Write 1min if you mean that"),
        (SMALL.replace("above: 0, at_most: 20", "one_of: [XA XB]"), 5, "'XA XB' is one value"),
        (SMALL + "    budgets: [{per: 7, count: 5}]", 7, "means 7 seconds"),
    ],
)
def test_what_is_likely_a_slip_gets_a_warning_on_its_line(text, line, words):
    [caution] = cautions(text)

    assert caution.startswith(f"Line {line}: ")
    assert words in caution


@pytest.mark.parametrize(
    "text",
    [
        SMALL.replace("above: 0, ", "above: 0}\n      - {path: /data/amount, "),
        SMALL.replace("above: 0, ", "").replace("approve", "reject"),
        SMALL.replace("above: 0, at_most: 20", "one_of: [New York, XA]"),
        SMALL + "    budgets: [{per: 1min, count: 5}]",
        SMALL + "    budgets: [{per: 7d, count: 5}]\ndeadline: 8h"
        "\ncalendar: {timezone: UTC, hours: 09:00-17:00}",
    ],
)
def test_a_sound_rule_gets_no_warning(text):
    assert cautions(text) == []


@pytest.mark.parametrize(
    ("first", "second", "is_reached"),
    [
        ("", "{path: /data/n, above: 5}", False),
        ("{path: /data/n, above: 5}", "", True),
        ("{path: /data/n, above: 5}", "{path: /data/n, above: 5}", False),
        ("{path: /data/n, above: 5}", "{path: /data/n, at_least: 5}", True),
        ("{path: /data/n, at_least: 5}", "{path: /data/n, above: 5, below: 9}", False),
        ("{path: /data/n, above: 0, at_most: 20}", "{path: /data/n, above: 0, at_most: 50}", True),
        ("{path: /data/n, below: 9}", "{path: /data/n, below: 5}, {path: /text, one_of: a}", False),
        ("{path: /data/n, below: 9}, {path: /text, one_of: a}", "{path: /data/n, below: 5}", True),
        ("{path: /data/n, below: 9}", "{path: /data/m, below: 5}", True),
        ("{path: /data/n, below: 9}", "{path: /data/n, one_of: [1, 2]}", False),
        ("{path: /data/n, below: 9}", "{path: /data/n, one_of: ['10']}", True),
        ("{path: /text, one_of: [a, b]}", "{path: /text, one_of: [A]}", False),
        ("{path: /text, one_of: [a]}", "{path: /text, one_of: [a, b]}", True),
        ("{path: /text, not_one_of: [a]}", "{path: /text, one_of: [b]}", False),
        ("{path: /text, not_one_of: [a]}", "{path: /text, not_one_of: [a, b]}", False),
        ("{path: /text, not_one_of: [a, b]}", "{path: /text, not_one_of: [a]}", True),
        ("{path: /data/n, not_one_of: [0]}", "{path: /data/n, above: 0}", False),
    ],
)
def test_a_rule_that_an_earlier_one_hides_gets_a_warning(first, second, is_reached):
    said = cautions(
        f"rules:\n  - {{name: one, when: [{first}], then: ask}}"
        f"\n  - {{name: two, when: [{second}], then: reject}}"
    )

    assert [each[:39] for each in said] == ["Line 4: The rule 'two' is never reached"] * (
        not is_reached
    )
