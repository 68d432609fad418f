"""The links between the docs, and the README's table of them."""

import re
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.printed import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
MARKDOWN = MarkdownIt().enable("table")


def links_in(text):
    parts = [part for token in MARKDOWN.parse(text) for part in token.children or []]
    addresses = [part.attrGet("href") or part.attrGet("src") for part in parts]
    return [address for address in addresses if address and not urlsplit(address).scheme]


@cache
def anchors_of(page):
    """As GitHub makes them from the headings. It numbers those that repeat."""
    tokens, anchors = MARKDOWN.parse(page.read_text(encoding="utf-8")), set()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(part.content for part in heading.children).lower()
            anchor = first = re.sub(r"[^\w -]", "", words).replace(" ", "-")
            repeats = 0
            while anchor in anchors:
                repeats += 1
                anchor = f"{first}-{repeats}"
            anchors.add(anchor)
    return anchors


def broken_links_of(page):
    def works(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    return [link for link in links_in(page.read_text(encoding="utf-8")) if not works(link)]


@pytest.mark.parametrize(
    "page",
    [README, ROOT / "sdk/typescript/README.md", *PAGES],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert broken_links_of(page) == []


def test_a_missing_file_picture_or_heading_is_noticed(tmp_path):
    (tmp_path / "other.md").write_text("# The `key`, twice\n\n```sh\n# comment\n```\n")
    (page := tmp_path / "page.md").write_text(
        "# Top\n\n[a](#top) [b](other.md#the-key-twice) `[c](code.md)` [d](gone.md)\n\n"
        "| ![e](gone.png) | [f](#bottom) |\n| --- | --- |\n| [g](other.md#comment) | |\n"
    )

    assert broken_links_of(page) == ["gone.md", "gone.png", "#bottom", "other.md#comment"]


def test_the_readme_s_table_lists_every_page():
    _, table = README.read_text(encoding="utf-8").split("\n## Docs\n")

    assert set(PAGES) - {ROOT / link for link in links_in(table)} == set()
