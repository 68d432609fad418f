import pytest

from approvals.dates import read_date, read_moment


@pytest.mark.parametrize(
    "typed",
    [
        " 2026-01-31 ",
        "2026/1/31",
        "31.01.2026",
        "1/31/2026",
        "31 JAN 2026",
        "January 31st, 2026",
        "31st of January 2026",
        "\uff12\uff10\uff12\uff16-01-31",
    ],
)
def test_dates_are_read_as_people_type_them(typed):
    assert read_date(typed) == "2026-01-31"


def test_a_date_that_could_be_two_days_names_both():
    with pytest.raises(ValueError, match="Write 4 Mar 2026 or 3 Apr 2026"):
        read_date("03/04/2026")
    assert read_date("04/04/2026") == "2026-04-04"


@pytest.mark.parametrize(
    "typed", ["2026-02-30", "31/01/26", "31 Jan", "tomorrow", "0000-01-01", "2026-1-" + "9" * 5000]
)
def test_anything_else_is_refused_with_an_example(typed):
    with pytest.raises(ValueError, match="such as 2026-01-31"):
        read_date(typed)


@pytest.mark.parametrize(
    "typed",
    [
        "2026-01-31",
        " 31 Jan 2026 ",
        "2026-01-31t00:00:00z",
        "2026-01-31 00:00 UTC",
        "2026-01-31T01:00:00+01:00",
        "2026-01-31T01:00:00.000 01:00",
        "2026-01-31 05:30 0530",
        "2026-01-31 01:00:00 +01:00",
        "2026-01-31 01:00:00  01:00",
        "2026-01-30T19:00:00-05:00",
    ],
)
def test_a_moment_is_a_time_or_the_start_of_a_day_in_utc(typed):
    assert read_moment(typed).isoformat() == "2026-01-31T00:00:00+00:00"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("2026-01-31 10:00", "has no time zone"),
        ("31/01/2026 10:00", "not an RFC 3339 time"),
        ("03/04/2026", "two days"),
        ("0001-01-01T00:00:00+01:00", "years 1 to 9999"),
    ],
)
def test_a_moment_in_doubt_is_refused(typed, cause):
    with pytest.raises(ValueError, match=cause):
        read_moment(typed)
