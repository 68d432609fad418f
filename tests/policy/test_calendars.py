from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.policy.calendars import WEEK, Calendar
from approvals.problems import Invalid

OFFICE = {"timezone": "Europe/London", "days": list(WEEK[:5]), "hours": "09:00-17:30"}


def after(start, hours, /, **changes):
    calendar = Calendar.parse(OFFICE | changes)
    zone = ZoneInfo(calendar.timezone)
    begins = datetime.fromisoformat(start).replace(tzinfo=zone).astimezone(UTC)
    return f"{calendar.after(begins, timedelta(hours=hours)).astimezone(zone):%Y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("start", "hours", "changes", "end"),
    [
        ("2030-01-07 10:00", 2, {}, "2030-01-07 12:00"),
        ("2030-01-07 06:00", 8.5, {}, "2030-01-07 17:30"),
        ("2030-01-11 17:00", 1, {}, "2030-01-14 09:30"),
        ("2030-01-12 12:00", 1, {}, "2030-01-14 10:00"),
        ("2030-12-24 17:00", 1, {"holidays": "GB"}, "2030-12-27 09:30"),
        ("2030-12-24 17:00", 1, {"holidays": ["gb", "2030-12-27"]}, "2030-12-30 09:30"),
        ("2030-01-12 03:00", 4, {"hours": "22:00-06:00"}, "2030-01-14 23:00"),
        ("2030-01-07 11:00", 2, {"hours": ["09:00-12:00", "13:00-17:00"]}, "2030-01-07 14:00"),
        ("2030-01-07 12:30", 5, {"hours": "9am-12pm, 1pm-5pm"}, "2030-01-08 10:00"),
        # The night on which the clocks go forward has 23 hours, and the other 25.
        ("2030-03-31 00:00", 24, {"hours": "00:00-24:00", "days": "sun-mon"}, "2030-04-01 01:00"),
        ("2030-10-27 00:00", 24, {"hours": "00:00-24:00", "days": "sun-mon"}, "2030-10-27 23:00"),
        ("2030-01-10 17:00", 1, {"timezone": "Asia/Riyadh", "days": "sun-thu"}, "2030-01-13 09:30"),
    ],
)
def test_only_working_time_counts(start, hours, changes, end):
    assert after(start, hours, **changes) == end


@settings(deadline=None, derandomize=True, max_examples=50)
@given(
    start=st.integers(0, 365 * 48),
    half_hours=st.integers(1, 100),
    zone=st.sampled_from(["Europe/London", "America/Santiago", "Australia/Lord_Howe"]),
    days=st.sets(st.sampled_from(WEEK), min_size=1),
)
def test_it_agrees_with_counting_half_hours_on_the_local_clock(start, half_hours, zone, days):
    step = timedelta(minutes=30)
    moment = begins = datetime(2030, 1, 1, tzinfo=UTC) + step * start
    counted = 0
    while counted < half_hours:
        local = moment.astimezone(ZoneInfo(zone))
        counted += WEEK[local.weekday()] in days and "09:00" <= f"{local:%H:%M}" < "17:30"
        moment += step

    calendar = Calendar.parse(OFFICE | {"timezone": zone, "days": list(days)})
    assert calendar.after(begins, step * half_hours) == moment


@pytest.mark.parametrize(
    "typed",
    [
        {"timezone": " europe/LONDON "},
        {"days": "Mon-Fri"},
        {"days": "monday to friday"},
        {"days": "Fri, Thurs, wed,tue , MON"},
        {"hours": "9:00 \u2013 17:30"},
        {"hours": "9am to 5.30 PM"},
    ],
)
def test_it_means_the_same_however_it_is_typed(typed):
    assert Calendar.parse(OFFICE | typed) == Calendar.parse(OFFICE)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"timezone": "new york"}, "as America/New_York"),
        ({"timezone": "../etc"}, "not a time zone"),
        ({"days": []}, "not be empty"),
        ({"days": "t"}, "not a day"),
        ({"days": [1, 5]}, "not a day"),
        ({"hours": "9-5"}, "two ways"),
        ({"hours": "9:00-5:30"}, "two ways"),
        ({"hours": "09:00-05:30"}, "two ways"),
        ({"hours": "1-5pm"}, "two ways"),
        ({"hours": "1pm-5"}, "two ways"),
        ({"hours": "1pm-5:30"}, "two ways"),
        ({"hours": "13:00-5:30"}, "two ways"),
        ({"hours": "13am-5pm"}, "not hours"),
        ({"hours": "9am-25pm"}, "not hours"),
        ({"hours": "09:00-25:00"}, "not hours"),
        ({"hours": "09:00-09:00"}, "not hours"),
        ({"hours": "9-12, 1-5"}, "out of order"),
        ({"hours": ["09:00-13:00", "12:00-17:00"]}, "overlap"),
        ({"hours": ["05:00-12:00", "22:00-06:00"]}, "overlap"),
        ({"hours": []}, "not be empty"),
        ({"hours": [{"from": 9}]}, "not hours"),
        ({"holidays": "XX"}, "neither a place"),
        ({"holidays": "GB-XYZ"}, "neither a place"),
        ({"holidays": "24/12/30"}, "nor a date"),
    ],
)
def test_what_is_wrong_or_ambiguous_gets_a_message(typed, cause):
    with pytest.raises(Invalid, match=cause):
        Calendar.parse(OFFICE | typed)


@pytest.mark.parametrize(
    ("day", "hours", "opens", "minutes"),
    [
        # Berlin's clocks change at 01:00 UTC: from 02:00 to 03:00 in March, and back in October.
        ("2030-03-31", "02:30-04:00", "01:00", 60),
        ("2030-03-31", "01:00-02:30", "00:00", 60),
        ("2030-10-27", "02:30-04:00", "00:30", 150),
    ],
)
def test_hours_may_begin_or_end_while_the_clocks_change(day, hours, opens, minutes):
    calendar = Calendar.parse({"timezone": "Europe/Berlin", "days": "sun", "hours": hours})
    opening, length = datetime.fromisoformat(f"{day}T{opens}Z"), timedelta(minutes=minutes)
    before = opening - timedelta(hours=3)

    assert calendar.after(before, length) == opening + length
    assert calendar.after(before, length + timedelta(seconds=1)) > opening + timedelta(days=6)


@pytest.mark.parametrize(
    ("hours", "length"),
    [
        ("6am-2am", 20),
        ("12pm-2am", 14),
        ("10pm-11am", 13),
        ("22-6", 8),
        ("9am-17:00", 8),
        (["9-12", "13-17"], 7),
    ],
)
def test_hours_that_were_accepted_can_be_read_again_once_stored(hours, length):
    stored = Calendar.parse({"timezone": "UTC", "days": "mon", "hours": hours}).model_dump()
    calendar, monday = Calendar.parse(stored), datetime(2030, 1, 7, tzinfo=UTC)

    ends = [calendar.after(monday, timedelta(hours=each)) for each in (length, length + 1)]
    assert [(end - monday).days // 7 for end in ends] == [0, 1]


def test_only_holidays_that_take_working_time_are_listed_as_skipped():
    saturday, later = "2030-12-28", "2030-12-31"
    calendar = Calendar.parse(OFFICE | {"holidays": ["GB", "2030-12-27", saturday, later]})
    start = datetime(2030, 12, 25, 18, tzinfo=UTC)

    skipped = calendar.holidays_between(start, calendar.after(start, timedelta(hours=1)))

    assert {day.day: name for day, name in skipped.items()} == {26: "Boxing Day", 27: ""}
