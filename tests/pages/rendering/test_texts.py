import pytest

from approvals.pages.rendering import markdown, patches
from approvals.pages.rendering.texts import show
from tests.pages.reading import elements, words


def formatted(text):
    shown = show(text, "markdown")
    assert not shown.unformatted_because
    return shown.html


def test_markdown_has_tables_and_code_and_no_inline_style():
    html = formatted("| a | b |\n|---|--:|\n| 1 \\| 2 | `3` |\n\n```\nx < y\n```")

    assert {"table", "td", "pre", "code"} <= {element["tag"] for element in elements(html)}
    assert elements(html, "td")[1] == {"tag": "td", "class": "align-right"}
    assert words(html) == "a b 1 | 2 3 x < y"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src="https://example.com/x.png">',
        '<div hx-get="/live">x</div>',
        "<!-- a comment -->",
        "[x](javascript:alert(1))",
        "[x](data:image/png;base64,AAAA)",
        "[x](/accounts/logout/)",
        "[unused]: https://example.com/secret 'and a title'",
    ],
)
def test_markup_and_unsafe_links_stay_text(text):
    html = formatted(text)

    assert [element["tag"] for element in elements(html)] == ["div", "p"]
    assert words(html) == text


@pytest.mark.parametrize(
    "text",
    [
        "[our policy](https://example.com/secret)",
        "[](https://example.com/secret)",
        '[x](https://example.com "secret")',
        "![chart](https://example.com/secret.png)",
        "```python secret\nx\n```",
    ],
)
def test_what_markdown_would_hide_is_written_out(text):
    html = formatted(text)

    assert "secret" in words(html)
    assert not elements(html, "img")


def test_a_link_tells_its_destination_nothing_and_is_not_repeated_needlessly():
    html = formatted("<https://example.com/a>")

    assert elements(html, "a")[0]["rel"] == "noopener noreferrer"
    assert words(html) == "https://example.com/a"


def test_a_list_keeps_the_numbers_that_were_written():
    assert words(formatted("1. a\n500. b\n\n007) c")) == "1. a 500. b 007) c"


def test_headings_fall_in_below_the_pages_own():
    html = formatted("## a\n#### b\n# c")

    assert [element["tag"] for element in elements(html)] == ["div", "h3", "h4", "h3"]


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("a&#x202E;b", "a&#x202E;b"),
        ("**a\u200cb**", "a⟦U+200C⟧b"),
        ("\x1fa\0", "⟦U+001F⟧a⟦U+0000⟧"),
    ],
)
def test_hidden_characters_survive_markdown_to_be_seen(text, spelled):
    assert words(formatted(text)) == spelled


def test_the_source_is_offered_where_it_reads_differently():
    assert show("Pay **now**", "markdown").source == "Pay **now**"
    assert show("Pay now & then.\n\nThanks", "markdown").source is None


@pytest.mark.parametrize(
    "text",
    [
        ">" * 200 + " deep",
        "[" * 50_000,
        ("|a" * 200 + "\n" + "|-" * 200 + "\n" + "x\n" * 300 + "\n") * 60,
        "*a* " * markdown.LONGEST,
    ],
    ids=["deep quotes", "open brackets", "sparse tables", "too long"],
)
def test_markdown_that_cannot_be_formatted_faithfully_is_shown_as_written(text):
    shown = show(text, "markdown")

    assert shown.unformatted_because
    assert words(shown.html) == " ".join(text.split())


def test_markdown_that_uses_up_its_time_is_shown_as_written(monkeypatch):
    monkeypatch.setattr(markdown, "_CPU_SECONDS", -1)

    assert words(show("**slow**", "markdown").html) == "**slow**"


def test_plain_text_is_not_formatted():
    assert words(show("**a** <b>", "plain").html) == "**a** <b>"


def test_a_diffs_lines_are_coloured_by_their_first_character():
    html = show("@@ -1 +1 @@\n-<old>\n+new\x0c-\n\n same", "diff").html

    kinds = [line["class"] for line in elements(html, "span")]
    assert kinds == ["hunk", "removed", "added", "same", "same"]
    assert words(html) == "@@ -1 +1 @@ -<old> +new⟦U+000C⟧- same"


def test_a_huge_diff_is_whole_but_not_coloured():
    html = show("+a\n" * (patches.MOST_LINES + 1), "diff").html

    assert (html.count("+a"), elements(html, "span")) == (patches.MOST_LINES + 1, [])


def test_a_diffs_lines_are_numbered_and_a_removal_cannot_pass_for_a_heading():
    text = "--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@\n same\n--- old\n+++ new\n--- a/y\n+++ b/y\n"

    lines = elements(show(text, "diff").html, "span")
    assert [(line["class"], line["data-old"], line["data-new"]) for line in lines[3:]] == [
        ("same", "7", "9"),
        ("removed", "8", ""),
        ("added", "", "10"),
        ("file", "", ""),
        ("file", "", ""),
    ]


PATCH = """\
From 1a2b3c Mon Sep 17 00:00:00 2001
Subject: [PATCH] Raise the limit

- a bullet
+ another
rename the setting
---
 limits.py | 2 +-

diff --git a/limits.py b/limits.py
index 1a..2b 100644
--- a/limits.py
+++ b/limits.py
@@ -1,2 +1 @@
-LIMIT = 1
--\x20
+LIMIT = 2
--\x20
2.39.5

From 4d5e6f Mon Sep 17 00:00:00 2001
- the next message
"""


def marked(text, kinds=("added", "removed")):
    spans = elements(show(text, "diff").html, "span")
    lines = zip(text.splitlines(), spans, strict=True)
    return [line for line, span in lines if span["class"] in kinds]


def test_only_lines_in_hunks_are_marked_in_a_mailed_patch():
    assert marked(PATCH) == ["-LIMIT = 1", "-- ", "+LIMIT = 2"]
    assert "rename the setting" not in marked(PATCH, ["file"])


@pytest.mark.parametrize(
    "start", ["", "--- a\n+++ b\n", "@@\nno space\n", "@@ -1 +1 @@\n same\n\n"]
)
def test_changes_are_marked_though_their_hunk_is_missing_or_miscounted(start):
    assert marked(f"{start}-old\n+new") == ["-old", "+new"]


def test_a_fenced_diff_is_coloured():
    html = formatted("```diff\n@@ -3 +3 @@\n-<old>\n+new\u200b\n```")

    lines = [(span["class"], span["data-new"]) for span in elements(html, "span")[1:]]
    assert lines == [("hunk", ""), ("removed", ""), ("added", "3")]
    assert words(html) == "diff @@ -3 +3 @@ -<old> +new⟦U+200B⟧"
    assert len(elements(html, "mark")) == 1


def test_an_image_is_a_clean_link():
    html = formatted("See ![receipt](https://example.com/r.png).")

    assert words(html) == "See receipt (https://example.com/r.png)."
    assert [link["href"] for link in elements(html, "a")] == ["https://example.com/r.png"]
