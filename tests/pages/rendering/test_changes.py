import random
import re
from html import unescape

import pytest

from approvals.pages.rendering import changes, comparing
from tests.pages.reading import elements, words


def compared(old, new):
    return changes.render(changes.between_drafts(old, new))


def inside(tag, html):
    return [words(text) for text in re.findall(f"<{tag}>(.*?)</{tag}>", html, re.DOTALL)]


def test_only_the_words_that_changed_are_marked():
    shown = compared({"text": "We will refund 120 euros."}, {"text": "We will refund 90 euros."})
    assert (inside("del", shown.html), inside("ins", shown.html)) == (["120"], ["90"])


def test_each_changed_value_has_a_row_with_its_place():
    old = {"lines": [{"price": 5}], "code": 7, "gone": None, "same": 1}
    new = {"lines": [{"price": 6}], "code": "7", "same": 1.0, "new": True}
    shown = compared({"data": old}, {"data": new})
    assert [words(row) for row in shown.html.split("</dd>")[:-1]] == [
        "lines / #1 / price5 → 6",
        'code7 → "7" text',
        "gonenull removed",
        "newtrue added",
    ]


def test_a_change_that_cannot_be_seen_is_made_visible_and_markup_stays_text():
    shown = compared({"text": "Pay the old <b>shop now"}, {"text": "Pay the old <b>sh\u200bop now"})
    assert inside("ins", shown.html) == ["<b>sh⟦U+200B⟧op"]
    assert elements(shown.html, "b") == []


@pytest.mark.parametrize("seed", range(20))
def test_both_texts_can_be_read_back_from_their_comparison(seed):
    pieces = ["pay", "paid", "a", " ", " ", "  ", "\n", "<", "\u652f", "\u4ed8"]
    old, new = ("".join(random.Random(seed + n).choices(pieces, k=30)) for n in (0, 100))
    html = comparing.render(old, new, comparing.Allowance()).replace("↵", "")

    def without(tag):
        return unescape(re.sub("<[^>]+>", "", re.sub(f"(?s)<{tag}>.*?</{tag}>", "", html)))

    assert (without("ins"), without("del")) == (old, new)


def test_one_change_in_a_megabyte_is_found_exactly():
    old = "".join(f"Line {number} says {'x' * 80}\n" for number in range(11_000))
    shown = compared({"text": old}, {"text": old.replace("Line 5000 ", "Line five ")})
    assert (inside("del", shown.html), inside("ins", shown.html)) == (["5000"], ["five"])
    assert (shown.is_coarse, shown.is_cut_short, len(shown.html) < 1000) == (False, False, True)


@pytest.mark.parametrize("separator", [" ", "\n"])
def test_a_huge_comparison_is_cut_short_and_says_so(separator):
    old, new = (separator.join(random.Random(n).choices("ab", k=400_000)) for n in (1, 2))
    shown = compared({"text": old}, {"text": new})
    assert (shown.is_coarse, shown.is_cut_short) == (True, True)
    assert len(shown.html) < 2 * comparing.MOST_SHOWN


def test_very_many_changed_values_are_cut_short():
    shown = compared({"data": [0] * 50_000}, {"data": [1] * 50_000})
    assert (len(elements(shown.html, "dt")), shown.is_cut_short) == (changes.MOST_ROWS, True)


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        (["a", "b"], ["a", "b", "c"], [], ['"c"']),
        ([1, 2, 3], [1, 2], ["3"], []),
        ([], ["7"], [], ['"7"']),
    ],
)
def test_only_the_entries_that_a_list_gained_or_lost_are_marked(old, new, removed, added):
    shown = compared({"data": {"to": old}}, {"data": {"to": new}})
    assert (inside("del", shown.html), inside("ins", shown.html)) == (removed, added)
