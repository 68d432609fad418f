from datetime import timedelta

import pytest

from approvals.policy.files import read_alone, read_policy
from approvals.policy.slips import Miswritten

STAGES = "stages:\n  - reviewers: group:a\n"
OFFICE = "calendar: {timezone: UTC, hours: [09:00-12:00, 13:00-18:00]}\n"
WEEKDAYS = "calendar: {timezone: UTC}\n"


def cautions(text):
    return [str(each) for each in read_alone(STAGES + text).cautions]


@pytest.mark.parametrize(
    ("text", "line", "effect"),
    [
        ("    quorum:", 3, "`quorum` has no value, so one person's approval is enough"),
        ("    when: # later", 3, "the stage always applies"),
        ("    escalation:", 3, "nobody is added"),
        (
            "  - {reviewers: group:b, when: {path: /text, one_of: a, above: }}",
            3,
            "`above` has no value",
        ),
        ("deadline:", 3, "so it is 24 hours"),
        ("On-Deadline:", 3, "the approval expires"),
        ("calendar:\n  timezone: UTC\n  hours:", 5, "the whole day counts"),
    ],
)
def test_a_field_left_empty_gets_a_warning_on_its_line(text, line, effect):
    [caution] = cautions(text)

    assert caution.startswith(f"Line {line}: ")
    assert effect in caution


@pytest.mark.parametrize(
    ("text", "hours", "said"),
    [
        ("deadline: 24", 24 / 3600, "'24' means 24 seconds"),
        ("deadline: 1M", 1 / 60, "'1M' means 1 minute"),
        (f"deadline: 2 days\n{OFFICE}", 48, "is 6 working days. Write `2 working days`"),
        (f"deadline: P1D\n{OFFICE}", 24, "is 3 working days. Write `1 working day`"),
        (f"deadline: 1w\n{WEEKDAYS}", 168, "is 7 working days. Write `5 working days`"),
        (OFFICE, 24, "With no `deadline`, it is 24 hours of working time, which is 3 working"),
    ],
)
def test_a_duration_that_people_misread_keeps_its_meaning_and_gets_a_warning(text, hours, said):
    [caution] = cautions(text)

    assert caution.startswith("Line 3: ")
    assert said in caution
    assert read_policy(STAGES + text).deadline == timedelta(hours=hours)


@pytest.mark.parametrize(
    "text",
    [
        "deadline: 2 days",
        "deadline: 86400",
        "deadline: PT1M",
        f"deadline: 48h\n{OFFICE}",
        f"deadline: 2 working days\n{OFFICE}",
        f"deadline: 2d\n{WEEKDAYS}",
    ],
)
def test_a_clear_duration_gets_no_warning(text):
    assert cautions(text) == []


def test_warnings_of_one_kind_are_said_once():
    levels = "".join(f"      - {{after: {count}, to: group:b}}\n" for count in range(1, 14))

    [caution] = cautions(f"    escalation:\n{levels}")

    assert caution.startswith("Line 4: '1' means 1 second.")
    assert caution.endswith("Also check lines 5, 6, 7, 8, 9, 10, 11, 12, 13, 14 and 2 more.")


def test_a_working_day_is_as_long_as_the_calendars_hours():
    def policy(after, every, deadline):
        levels = f"    Escalation: {{After: {after}, to: group:b}}\n"
        return read_policy(f"{STAGES}{levels}remind-every: {every}\ndeadline: {deadline}\n{OFFICE}")

    in_days = policy("1 Working Day", "0.5 workdays", "2 business days")

    assert in_days == policy("8h", "4h", "16h")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("deadline: 2 working days", "only in a policy that has a `calendar`"),
        (f"deadline: 0 working days\n{OFFICE}", "longer than zero"),
        ("calendar: {timezone: Mars}\ndeadline: 2 working days", "not a time zone"),
        ("    when: amount > 500", "Write {path: /data/amount, above: 500}."),
        ("    when: region == eu", "Write {path: /data/region, one_of: [eu]}."),
        ("    when: amount < 500", "{path: /data/amount, above: 500} or "),
    ],
)
def test_what_cannot_be_meant_gets_one_fault_that_shows_the_way(text, cause):
    with pytest.raises(Miswritten) as refused:
        read_policy(STAGES + text)

    [slip] = refused.value.slips
    assert slip.line == 3
    assert cause in slip.detail


def test_claim_for_counts_all_time_has_bounds_and_is_warned_of_like_other_durations():
    assert cautions(f"deadline: 8h\nclaim_for: 1d\n{OFFICE}") == []
    assert "'10' means 10 seconds" in cautions("claim_for: 10")[0]
    assert "cannot be claimed" in cautions("claim_for:")[0]
    with pytest.raises(Miswritten, match="`claim_for` counts all time"):
        cautions(f"claim_for: 1 working day\n{OFFICE}")
    for length in ("0.5s", "8d"):
        with pytest.raises(Miswritten, match="from 1 second to 7 days"):
            cautions(f"claim_for: {length}")


def test_valid_for_counts_all_time_and_is_warned_of_like_other_durations():
    assert cautions(f"deadline: 8h\nvalid_for: 2d\n{OFFICE}") == []
    assert "'60' means 1 minute" in cautions("valid_for: 60")[0]
    assert "can be redeemed at any time" in cautions("valid_for:")[0]
    with pytest.raises(Miswritten, match="`valid_for` counts all time"):
        cautions(f"valid_for: 2 working days\n{OFFICE}")


def test_decide_in_slack_without_a_value_is_off():
    assert "drafts are not sent to Slack" in cautions("decide_in_slack:")[0]
