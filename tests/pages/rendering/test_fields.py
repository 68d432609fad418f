import pytest

from approvals import jsontext
from approvals.pages.rendering import fields
from tests.pages.reading import elements, words


@pytest.mark.parametrize(
    "literal", ["120", "120.50", "-1E+3", "9" * 50, "true", "null", "[]", "{}"]
)
def test_a_literal_keeps_its_spelling_and_differs_from_its_string(literal):
    assert words(fields.render(jsontext.loads(literal))) == literal
    assert words(fields.render(literal)) == f'"{literal}" text'


@pytest.mark.parametrize("text", ["", " EUR", "EUR "])
def test_text_whose_ends_cannot_be_seen_is_quoted(text):
    assert words(fields.render(text)) == f'"{text}" text'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("  a\nb", "a b text, 2 lines"),
        ("a\r\nb\r\n", "a b text, 2 lines, with a final line break"),
        ("a\nb\n\n", '"a b " text'),
        ("\na\nb", '" a b" text'),
        ("\n\n", '" " text'),
    ],
)
def test_several_lines_are_a_block_unless_that_would_hide_an_end(text, said):
    assert words(fields.render(text)) == said


def test_nested_values_are_labelled_in_their_own_order():
    html = fields.render({"z": {"<b>": "EUR"}, "a\u202e": ["x\0"]})

    assert len(elements(html, "dt")) == 3
    assert words(html) == "z<b>EURa⟦U+202E⟧x⟦U+0000⟧"


def test_very_deep_data_loses_nothing():
    assert '["core"]' in words(fields.render(jsontext.loads("[" * 60 + '"core"' + "]" * 60)))


def test_very_many_values_are_shown_whole_as_json():
    data = list(range(fields.MOST_FIELDS + 1))

    assert jsontext.loads(words(fields.render(data))) == data


def test_a_key_reads_as_words_and_can_still_be_told_from_its_neighbours():
    html = fields.render({"cost_centre": "a", "costCentre": "b"})

    assert words(html) == "Cost centre cost_centreaCost centre costCentreb"


@pytest.mark.parametrize(("name", "arguments"), [("tool", "arguments"), ("name", "args")])
def test_a_tool_call_reads_as_its_name_and_arguments_and_hides_nothing(name, arguments):
    html = fields.render({"id": "c1", arguments: {"amount": 120}, name: "refund"})

    assert 'class="call"' in html
    assert words(html) == f"{name} refund{arguments} amount120idc1"


@pytest.mark.parametrize(
    "data",
    [
        {"tool": "read", "name": "delete", "args": {}},
        {"tool": "read", "args": {}, "arguments": {"all": True}},
        {"name": "A long name", "input": {}},
        {"tool": "read", "args": "all"},
    ],
)
def test_what_might_not_be_that_call_is_shown_as_plain_fields(data):
    assert 'class="call"' not in fields.render(data)
