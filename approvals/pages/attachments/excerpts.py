"""As much of a text or a table as a page has room for. Nothing in either is live."""

from dataclasses import dataclass

from django.template.defaultfilters import pluralize
from django.utils.html import escape
from django.utils.safestring import SafeString

from approvals.characters import spell_out
from approvals.files import previews
from approvals.pages.rendering import hidden

# For all of an approval's files together. One file's whole preview fits.
MOST_CHARACTERS = 130_000
MOST_CELLS = previews.MAX_ROWS * previews.MAX_COLUMNS
_MOST_TITLES = 3


@dataclass(frozen=True)
class Excerpt:
    html: SafeString
    is_table: bool
    # Empty if the whole file is shown.
    limit: str
    # Its box scrolls, and a phone shows no scroll bar.
    extent: str


def excerpt(preview: previews.Preview, one_of: int) -> Excerpt | None:
    """Each of the approval's texts and tables gets an equal share of the room."""
    characters = MOST_CHARACTERS // one_of
    if preview.rows:
        return _of_table(preview.rows, preview.is_cut, characters, MOST_CELLS // one_of)
    if preview.text is None:
        return None
    is_cut = preview.is_cut or len(preview.text) > characters
    # The mark keeps half a number from passing for the whole.
    text = preview.text[:characters] + " […]" * is_cut
    extent = _count(text.rstrip("\n").count("\n") + 1, "line")
    return Excerpt(hidden.visible(text), False, "Only the beginning is shown." * is_cut, extent)


def _of_table(rows: list[list[str]], is_cut: bool, characters: int, cells: int) -> Excerpt:
    shown: list[list[str]] = []
    for row in rows:
        characters, cells = characters - sum(map(len, row)), cells - len(row)
        if shown and min(characters, cells) < 0:
            break
        shown.append(row)
    titles = _titles(shown)
    heading, *body = shown[len(titles) :]
    caption = _cell("\n".join(titles), "caption") if titles else ""
    head = f"{caption}<thead>{_row(heading, 'th')}</thead>"
    html = f"{head}<tbody>{''.join(map(_row, body))}</tbody>"
    limit = ""
    if is_cut or len(shown) < len(rows):
        part = "row" if len(shown) == 1 else f"{len(shown)} rows"
        if is_cut and len(heading) == previews.MAX_COLUMNS:
            part += f" and {len(heading)} columns"
        limit = f"Only part of the table is shown: its first {part}."
    extent = f"{_count(len(shown), 'row')}, {_count(len(heading), 'column')}"
    return Excerpt(hidden.highlight(html), True, limit, extent)


def _titles(rows: list[list[str]]) -> list[str]:
    """The rows above the header in which only the first cell is filled."""
    for count, row in enumerate(rows[:-1][: _MOST_TITLES + 1]):
        if any(cell.strip() for cell in row[1:]):
            return [title[0] for title in rows[:count]]
    return []


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def _row(cells: list[str], tag: str = "td") -> str:
    return f"<tr>{''.join(_cell(cell, tag if cell.strip() else 'td') for cell in cells)}</tr>"


def _cell(text: str, tag: str) -> str:
    return f"<{tag}>{escape(spell_out(text))}</{tag}>"
