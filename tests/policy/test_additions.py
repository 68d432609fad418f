import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.policy.additions import with_rule
from approvals.policy.files import read_policy
from approvals.policy.rules import Rule
from approvals.problems import pointer_to
from tests.support import cast
from tests.support.rules import EMBARGO, small

RULE = Rule.parse(small(budgets={"per": "1d", "count": 9}, sample="10%"))
STAGES = "stages: [{reviewers: [group:support]}]  # Agreed with finance.\n"


def is_kept_in(text, longer):
    characters = iter(longer)
    return all(each in characters for each in text)


def test_it_follows_the_last_rule_and_leaves_the_comments_where_they_were():
    above = "# Ours.\nrules:\n- name: all\n  then: ask  # For now.\n"
    below = f"\n# Who is asked.\n{STAGES}"

    assert with_rule(above + below, RULE) == (
        f"""{above}\
- name: small
  when:
    - {{path: /data/amount, above: 0, at_most: 20}}
    - path: /data/currency
      one_of: [EUR]
  then: approve
  budgets:
    - {{per: 1d, count: 9}}
  sample: 10%
{below}"""
    )


@pytest.mark.parametrize(
    "text",
    [
        STAGES,
        STAGES.rstrip(),
        f"---\n{STAGES}# The end.\n...\n",
        f"  {STAGES}  deadline: 2h",
        f"{STAGES}remind_every:\n",
        f"rules:  # None yet.\n{STAGES}",
        f"Rules: []\n{STAGES}",
        f"{STAGES}rules: [{{name: all, then: ask}},]\n",
        f"rules:\n  -  name: all\n     then: ask\n     comment: |\n       😀 Why\n{STAGES}",
        f"rules:\n  - name: all\n    then: ask\n    comment:\n{STAGES}",
        f"rules: {{name: all, then: ask}}\n{STAGES}",
        f"rules:\n  name: all  # Alone.\n  then: ask\n{STAGES}",
        json.dumps(cast.policy(), indent=2),
        json.dumps(cast.policy(rules=[EMBARGO]), indent=2),
    ],
)
def test_it_fits_however_the_policy_is_laid_out(text):
    added = with_rule(text, RULE)

    assert read_policy(added).rules == (*read_policy(text).rules, RULE)
    assert is_kept_in(text, added)


@pytest.mark.parametrize(
    "more", ["on_deadline: approve", "rules: [{name: small, then: ask}]", "deadline: [soon"]
)
def test_it_is_not_added_where_the_policy_would_be_at_fault(more):
    assert with_rule(STAGES + more, RULE) is None


@given(
    st.text(st.sampled_from("/~'\"#:,{}[]&*!|>%@`\\? -aé\n\t\x85\u2028\0😀"), min_size=1),
    st.sampled_from(["no", "true", "null", "1e3", "a, b", "a: b", "x #y", "1.250", "~", "é"]),
    st.sampled_from([STAGES, json.dumps(cast.policy())]),
)
def test_odd_names_and_values_mean_the_same(name, value, text):
    when = {"path": pointer_to(["data", name, "x"]), "one_of": [value]}
    rule = Rule.parse({"name": "odd", "when": when, "then": "approve"})

    assert read_policy(with_rule(text, rule)).rules == (rule,)
