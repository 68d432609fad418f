"""Reads the beginning of a file as text, and text as a table."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from math import inf
from typing import IO

HEAD_BYTES = 64 * 1024
# What Windows and Excel save, best first, with the name that a reviewer is told. Among all
# encodings, a short "Müller" is taken for Urdu, and "£12" for Japanese.
ENCODINGS = {"utf_8": None, "utf_16": "UTF-16", "utf_32": "UTF-32", "cp1252": "Windows-1252"}
# In this order, because a table with semicolons often has a decimal comma in each row too.
DELIMITERS = "\t;,"
# Rows that have the usual number of columns. The rest are titles, totals and notes.
REGULAR_SHARE = 0.6

# Logs have bells, backspaces, form feeds and escapes. No text has these.
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_EXCEL_HINT = re.compile(r'"?sep=([^\w\n"])"?\n', re.IGNORECASE)
_HEADING = re.compile(r"(\s*+[^\s=]++){0,3}(?<![.!?])\s*")  # Three words at most.
_LOG_TIME = re.compile(r"\d:\d\d,\d{3}[ \]]")


@dataclass(frozen=True)
class Head:
    data: bytes
    is_cut: bool


@dataclass(frozen=True)
class Text:
    value: str
    encoding: str | None  # None for UTF-8 and ASCII.


def head_of(content: IO[bytes]) -> Head:
    """The next `HEAD_BYTES` at most, ending with a whole character."""
    data = content.read(HEAD_BYTES + 1)
    if len(data) <= HEAD_BYTES:
        return Head(data, is_cut=False)
    return Head(data[: _last_boundary(data)], is_cut=True)


def _last_boundary(data: bytes) -> int:
    end = HEAD_BYTES
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        high_byte = data[end - 2 if data.startswith(codecs.BOM_UTF16_BE) else end - 1]
        return end - 2 if 0xD8 <= high_byte <= 0xDB else end  # Half of a surrogate pair.
    # In UTF-8, these bytes continue a character.
    return next((at for at in range(end, end - 4, -1) if not 0x80 <= data[at] <= 0xBF), end)


def text_of(head: Head) -> Text | None:
    """None if the bytes are not text."""
    from charset_normalizer import from_bytes

    # No threshold, because tables and logs are as far from prose as a wrong encoding is.
    names = list(ENCODINGS)
    matches = from_bytes(head.data, cp_isolation=names, threshold=inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: names.index(match.encoding), default=None)
    if match is None or _CONTROL.search(value := str(match)):
        return None
    value = value.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Text(value, ENCODINGS[match.encoding])


def rows_of(text: str, is_cut: bool) -> list[list[str]] | None:
    """The rows that are not empty, or None if the text is not a table."""
    if hint := _EXCEL_HINT.match(text):
        return _split(text[hint.end() :], hint[1], is_cut) or None
    for delimiter in DELIMITERS:
        rows = _split(text, delimiter, is_cut)
        if _is_table(rows):
            return rows
    return None


def _split(text: str, delimiter: str, is_cut: bool) -> list[list[str]]:
    rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
    if is_cut:
        # Half a row could show 12 where the file says 1200.
        del rows[-1:]
    return [row for row in rows if any(cell.strip() for cell in row)]


def _is_table(rows: list[list[str]]) -> bool:
    regular = _regular(rows)
    if len(regular) < max(2, REGULAR_SHARE * len(rows)):
        return False
    # Code ends its lines with a semicolon or starts them with a tab, which leaves one column.
    filled = sum(sum(bool(cell.strip()) for cell in row) > 1 for row in regular)
    if filled < max(2, len(regular) / 2) or _LOG_TIME.search(",".join(regular[0])):
        return False
    return not _is_code(regular) and not _is_prose(regular)


def _regular(rows: list[list[str]]) -> list[list[str]]:
    # Some programs leave out the empty cells at the end of a row.
    if len(rows) > 2 and all(1 < len(row) <= len(rows[0]) for row in rows):
        return rows
    widths = Counter(len(row) for row in rows if len(row) > 1)
    usual = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == usual]


def _is_code(rows: list[list[str]]) -> bool:
    """In code and JSON, the delimiters are inside brackets."""
    broken = sum(any(_has_open_bracket(cell) for cell in row) for row in rows)
    return broken >= len(rows) / 2


def _has_open_bracket(cell: str) -> bool:
    return any(cell.count(left) != cell.count(right) for left, right in ("()", "[]", "{}"))


def _is_prose(rows: list[list[str]]) -> bool:
    """Prose has a space after each comma. So has a typed table, but its cells are short."""
    if not all(cell.startswith(" ") for row in rows for cell in row[1:] if cell):
        return False
    has_headings = all(_HEADING.fullmatch(cell) for cell in rows[0])
    return not has_headings or len(rows) * len(rows[0]) < 6
