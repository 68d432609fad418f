"""Durations and policies, over generated ways of writing them rightly and wrongly."""

import json
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals import jsontext
from approvals.policy.definition import Policy
from approvals.policy.durations import read_deadline, read_duration, spell
from approvals.policy.files import read_policy
from approvals.policy.slips import Miswritten, lines_of
from approvals.policy.writing import text_of
from tests.support.samples import fewer
from tests.support.seeded import seeded

pytestmark = pytest.mark.sqlite

YEAR = timedelta(days=365)
lengths = st.integers(1, 365 * 86_400_000).map(lambda count: timedelta(milliseconds=count))


@seeded(fewer(300))
@given(lengths)
def test_every_spelling_of_a_duration_means_the_same(length):
    days, hours, minutes = length.days, length.seconds // 3600, length.seconds // 60 % 60
    seconds = f"{length.seconds % 60}.{length.microseconds // 1000:03}"
    spellings = [
        length.total_seconds(),
        str(length.total_seconds()),
        f"{days}d{hours}h{minutes}m{seconds}s",
        f" {days // 7} Weeks, {days % 7} days, {hours} HOURS and {minutes} min {seconds} sec",
        f"P{days}DT{hours}H{minutes}M{seconds}S",
        spell(length),
        spell(length, in_days=False),
    ]

    assert [read_duration(each) for each in spellings] == [length] * len(spellings)


PIECES = [
    *"0159 .,-+:/ePTZwdhmsy",
    "9" * 30,
    "1.2.3",
    "nan",
    "inf",
    "ms",
    "\u0661",
    "\xb2",
    "2030-01-31",
]


@seeded(fewer(1000))
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.floats() | st.integers())
def test_a_deadline_is_within_a_year_or_has_a_zone_or_is_refused_with_what_was_sent(written):
    try:
        deadline = read_deadline(written)
    except ValueError as error:
        refusal = str(error)
    else:
        assert deadline.tzinfo if isinstance(deadline, datetime) else timedelta() < deadline <= YEAR
        return
    assert repr(" ".join(str(written).lower().split())) in refusal or repr(str(written)) in refusal


AWKWARD = ["no", "null", "007", "1.000", "1e3", "~", "a: b", "a #b", "[a]", "? a", "'", "\x85", "é"]
names = st.sampled_from(["group:support", "Group: 007", "user:o'neil@example.com", "user:a#b@c,d"])
reviewers = st.lists(names, min_size=1, max_size=3)
durations = lengths.map(timedelta.total_seconds)
numbers = st.integers(-(10**20), 10**20) | st.floats(-1e20, 1e20)
options = st.sampled_from(AWKWARD) | st.text(max_size=4) | st.booleans() | numbers
paths = st.sampled_from(["/text", "/data/amount", "/data/a: b/0", "/data/a~1b #c"])
conditions = st.fixed_dictionaries({"path": paths, "above": numbers}) | st.fixed_dictionaries(
    {"path": paths, "one_of": st.lists(options, min_size=1, max_size=4)}
)
levels = st.lists(st.fixed_dictionaries({"after": durations, "to": reviewers}), max_size=2)
of_a_stage = {"quorum": st.integers(1, 20), "escalation": levels}
first_stages = st.fixed_dictionaries({"reviewers": reviewers}, optional=of_a_stage)
later_stages = st.fixed_dictionaries({"reviewers": reviewers, "when": conditions})
calendars = st.fixed_dictionaries(
    {"timezone": st.sampled_from(["UTC", "europe/oslo"])},
    optional={
        "days": st.sampled_from(["sun-thu", ["sat"], "mon, wed"]),
        "hours": st.sampled_from(["9am-5pm", "22:00-06:00", "11am-2am", "00:00-24:00"]),
        "holidays": st.lists(st.sampled_from(["NO", "gb-eng", "24 Dec 2030"]), max_size=2),
    },
)
policies = st.fixed_dictionaries(
    {"stages": st.tuples(first_stages, later_stages).map(list)},
    optional={
        "remind_every": durations,
        "deadline": durations,
        "on_deadline": st.sampled_from(["reject", "Cancel", "approve"]),
        "bulk_approve": st.booleans(),
        "decide_in_slack": st.booleans(),
        "calendar": calendars,
    },
)


def stored(policy):
    """As text, in which true is not 1."""
    return jsontext.dumps(policy.model_dump(mode="json"))


@seeded(fewer(100))
@given(policies)
def test_a_policy_is_the_same_sent_inline_stored_filed_as_json_or_shown_in_the_editor(rules):
    policy = Policy.parse(jsontext.read(json.dumps(rules).encode()))

    assert stored(Policy.parse(jsontext.loads(stored(policy)))) == stored(policy)
    assert stored(read_policy(json.dumps(rules))) == stored(policy)
    assert stored(read_policy(text_of(policy))) == stored(policy)


TEXT = """\
stages:
  - reviewers: &first [group:support]
    escalation: [{after: 4h, to: *first}]
  - {reviewers: group:finance, quorum: 2, when: {path: /data/amount, above: 1000}}
calendar: {timezone: UTC, days: mon-fri, hours: "09:00-17:30", holidays: [2030-12-24]}
"""
TYPOS = [*"\n\t\r :,-?[]{}#&*!|>'\"%\\\x85\u2028", "", "<<: ", "\n---\n", "!!int ", "null", "1e999"]


@seeded(fewer(250))
@given(st.lists(st.tuples(st.sampled_from(range(len(TEXT))), st.sampled_from(TYPOS)), max_size=3))
def test_a_mistyped_policy_is_read_or_refused_on_one_of_its_lines(typos):
    text = TEXT
    for at, typed in typos:
        text = text[:at] + typed + text[at + 1 :]

    try:
        policy = read_policy(text)
    except Miswritten as problem:
        lines = {slip.line for slip in problem.slips}
    else:
        assert read_policy(text_of(policy)) == policy
        return
    assert lines
    assert lines <= {*range(1, len(lines_of(text)) + 1)}
