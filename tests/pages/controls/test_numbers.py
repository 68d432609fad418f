import pytest

from approvals import jsontext
from approvals.pages.controls.numbers import read_number


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1,200.50", "1200.50"),
        ("1,200,000", "1200000"),
        ("1\u202f200", "1200"),
        ("1.200,50", "1200.50"),
        ("-1 200,5", "-1200.5"),
        ("1.200.000", "1200000"),
        (" +007 ", "7"),
        ("\u2212.5", "-0.5"),
        ("5.", "5"),
        ("3.1410", "3.1410"),
        ("1234.567", "1234.567"),
        ("0.500", "0.500"),
        ("\u0661\u0662", "12"),
        ("1e3", "1e3"),
    ],
)
def test_numbers_are_read_as_people_type_them(typed, meant):
    assert jsontext.dumps(read_number(typed)) == meant


@pytest.mark.parametrize(
    "typed", ["1,200", "1.200", "12,5", "1.20,50", "1 2", "10²", "NaN", ".", "$5", "1e" + "9" * 30]
)
def test_a_doubtful_number_is_never_guessed(typed):
    with pytest.raises(ValueError, match="number"):
        read_number(typed)


@pytest.mark.parametrize(
    ("typed", "whole", "fraction"),
    [
        ("2.499", "2499", "2.4990"),
        ("1,234", "1234", "1.2340"),
        ("1.200", "1200", "1.2"),
        ("12,50", "1250", "12.50"),
    ],
)
def test_a_doubtful_number_is_offered_in_two_spellings_that_are_both_taken(typed, whole, fraction):
    with pytest.raises(ValueError, match="two numbers") as refused:
        read_number(typed, replacing="2500")
    assert str(refused.value).endswith(f"Write {whole} or {fraction}.")
    assert [jsontext.dumps(read_number(each)) for each in (whole, fraction)] == [whole, fraction]


def test_three_decimals_are_not_doubted_where_the_value_had_them():
    assert jsontext.dumps(read_number("3.142", replacing="3.141")) == "3.142"
