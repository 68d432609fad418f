import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.pages.rendering.texts import show
from tests.pages.reading import elements, words


def shown(text):
    result = show(text, "markdown")
    assert not result.unformatted_because
    return result.html


@pytest.mark.parametrize(
    "text",
    [
        "rm -rf /var/*/tmp/*",
        "rm -rf *cache*",
        "Delete *.log and tmp*",
        "Match '*draft*' and *[0-9]* and *2024* and **/build/**",
        r"C:\Users\me\.config and \\server\share\_old",
        "make \\\ninstall",
        "lib/__init__.py calls __main__",
        "f(*args, **kwargs) and g(**a, *b)",
        "SELECT *, count(*) FROM orders",
        "Pass *args to count(*) here",
        "3*40*2 EUR, 2**8**2 and 3 *40 + 1* 2",
        "**a* and *_b* and ~~~c~~",
        "a~~b~~c",
        "/backup/`date`/db",
        "https://example.com/?a=1&copy;=2&#38;b",
        "handlers[0]() and rows[1](https://example.com)",
        r"[a](https://example.com/a\_b)",
        "/数据/甲**乙**丙",
        "- 120 EUR\n+ 80 EUR",
        "* * * * * backup",
        "* * * * *",
        "> 500 EUR",
        "> $500",
        ">= 5",
        "> Limits\n>=5",
        "- >5 days",
        "> /etc/passwd",
        "# 1042",
        "# of items: 3",
        "## Then press #",
        "120\n-\n80",
        "120\n---\n4",
        "| a |\n|---|\n| shown | dropped |",
        "| a | b |\n|---|---|\n| 1 | 2 | > |",
        "| a |\n|---|\n| grep x\\|y |",
        "| a | b |\n|---|---|\nls|wc",
    ],
)
def test_a_mark_that_may_be_part_of_the_meaning_is_shown(text):
    assert words(shown(text)) == " ".join(text.split())


@pytest.mark.parametrize(
    ("text", "tags", "reads"),
    [
        ("Pay *now*, or _very soon_.", "em em", "Pay now, or very soon."),
        ("**Total:** (**-5%**) __in all__", "strong strong strong", "Total: (-5%) in all"),
        ("***Stop!*** ~~120~~ EUR", "em strong s", "Stop! 120 EUR"),
        ("*It is a **big** sum.*", "em strong", "It is a big sum."),
        ("**Edit lib/__init__.py now**", "strong", "Edit lib/__init__.py now"),
        ("Run **`rm *`**—twice", "strong code", "Run rm *—twice"),
        ("~~120~~ 80, **5** 6", "s strong", "120 80, 5 6"),
        ("**`lib/a.py`**", "strong code", "lib/a.py"),
        ("这是**重要**的", "strong", "这是重要的"),
        ("[**a**](https://b.example).", "a strong span", "a (https://b.example)."),
        ("> Dear sir,\n> 500 is due", "blockquote br", "Dear sir, 500 is due"),
        ("# 1. Refund\n\n---\nTerms\n===", "h3 hr h3", "1. Refund Terms"),
    ],
)
def test_ordinary_formatting_still_works(text, tags, reads):
    html = shown(text)

    assert [each["tag"] for each in elements(html)[1:] if each["tag"] != "p"] == tags.split()
    assert words(html) == reads


def test_a_block_in_doubt_leaves_the_others_formatted():
    assert words(shown("**Limit**\n\n> 500\n\n*Thanks*")) == "Limit > 500 Thanks"


def joined(*pieces, most):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=most).map("".join)


MARKS = (*"*_~`\\[]()<>#!|-+=./&:", "**", "__", "~~", "&amp;", "&#42;", "```")
BREAKS = (" ", " ", "\n", "\n\n", "\n- ", "\n> ", "\n# ", "\n1. ", "\n    ")


@settings(deadline=None, derandomize=True, max_examples=500)
@given(joined(*MARKS, *BREAKS, *["a", "é", "40"] * 6, most=30))
def test_formatting_never_removes_a_character_from_inside_a_word(text):
    rest = words(show(text, "markdown").html)

    # Each word, from its first letter or digit to its last.
    for core in re.findall(r"[^\W_](?:\S*[^\W_])?", text):
        _, found, rest = rest.partition(core)
        assert found


PATHS = st.builds(
    str.join,
    st.sampled_from("/\\"),
    st.lists(joined("a", "1", "*", "**", "_", "__", ".", "~", most=3), min_size=2, max_size=4),
)
NUMBERS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "-", "- ", "+ ", "* ", ">", "> ", ">= ", "~", "#", "# "]),
    joined("3*", "40**", "1_", "2.", "5~~", most=3),
    st.integers(0, 99),
)


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.lists(PATHS | NUMBERS, min_size=1, max_size=4),
    st.sampled_from([" ", "\n", "\n\n", " and **so** ", "\n- ", "\n\n## To "]),
)
def test_a_path_or_a_number_keeps_even_its_first_and_last_character(values, between):
    rest = words(shown(between.join(values)))

    for value in values:
        _, found, rest = rest.partition(value)
        assert found
