from approvals.schemas import patterns
from approvals.schemas.formats import FORMATS, format_of


def test_a_slow_pattern_beside_a_time_is_tried_once_however_often_it_is_read(monkeypatch):
    part = {"format": "date-time", "pattern": "^(?!x)(?:(?:.*)*.*)*!"}
    assert format_of(part) is FORMATS["date-time"]

    monkeypatch.delattr(patterns, "matches")

    assert format_of(part) is FORMATS["date-time"]


def test_what_a_time_looks_like_does_not_depend_on_the_time_that_other_patterns_took():
    local = {"format": "date-time", "pattern": r"^(?!0000)[\d-]+T\d\d:\d\d$"}

    with patterns.one_allowance():
        assert not patterns.matches("^(a+)+$", "a" * 60 + "!")
        assert patterns.matches("^a+$", "aaa")
        assert format_of(local).fits("2026-01-31T09:00")
