from datetime import UTC, datetime, timedelta

import pytest
from django.forms import ValidationError

from waypost.operations.moments import MomentField

NOW = datetime(2030, 5, 31, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "hours"),
    [("30d", 720), (" 30 Days ago ", 720), ("1d 12h", 36), ("2w", 336), ("P1DT2H", 26)],
)
def test_a_duration_means_that_long_ago(time_machine, typed, hours):
    time_machine.move_to(NOW, tick=False)

    assert MomentField().clean(typed) == NOW - timedelta(hours=hours)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("2030", "Must be a date"),
        ("1 May", "Must be a date"),
        ("3 months", "Write days: 30d"),
        ("99999999999999d", "too far"),
    ],
)
def test_what_only_looks_like_a_duration_is_refused(typed, said):
    with pytest.raises(ValidationError, match=said):
        MomentField().clean(typed)
