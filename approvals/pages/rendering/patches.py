"""A draft that is a unified diff, with its files, its hunks and their line numbers."""

import re
from collections.abc import Iterator
from itertools import pairwise

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

MOST_LINES = 20_000
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@", re.ASCII)
_ABOUT_A_FILE = re.compile(
    r"(diff|index|(new|deleted) file|(old|new) mode|similarity index|rename|copy|Binary files) "
)
_KINDS = {"+": "added", "-": "removed", "\\": "remark"}
_STRUCTURE = ("@@", "diff --git ")
# What `git format-patch` writes between the last hunk and its signature.
_SIGNATURE = re.compile(r"-- ?\r?\n[^-+ @\\\r\n]")


def can_colour(text: str) -> bool:
    return text.count("\n") <= MOST_LINES


def render(text: str) -> SafeString:
    """For text whose hidden characters are already spelled out."""
    lines = list(_classified(re.findall(r"[^\n]*\n|[^\n]+", text)))
    spans = format_html_join("", '<span class="{}" data-old="{}" data-new="{}">{}</span>', lines)
    style = "diff numbered" if any(old or new for _, old, new, _ in lines) else "diff"
    return format_html('<pre class="{}">{}</pre>', style, spans)


def _classified(lines: list[str]) -> Iterator[tuple[str, int | str, int | str, str]]:
    """Each line after its kind, and its numbers in the old file and the new."""
    old = new = iter(range(0))
    # A model may write the changed lines alone, or a hunk with no counts or wrong ones.
    in_hunk = not any(line.startswith(_STRUCTURE) for line in lines)
    lines_left, is_counted, is_header, kind = 0, False, False, ""
    for line, following in pairwise([*lines, ""]):
        # Inside a hunk, "--- x" is the removal of "-- x", and must not pass for a heading.
        follows_header = is_header and line.startswith("+++ ")
        is_header = lines_left <= 0 and line.startswith("--- ") and following.startswith("+++ ")
        is_about_file = _ABOUT_A_FILE.match(line) and (kind == "file" or line.startswith("diff "))
        if is_header or follows_header or is_about_file:
            kind, in_hunk, is_counted, lines_left = "file", True, False, 0
            old = new = iter(range(0))
        elif line.startswith("@@"):
            hunk = _HUNK.match(line)
            numbers = map(int, hunk.groups("1")) if hunk else (0, 0, 0, 0)
            old_start, old_count, new_start, new_count = numbers
            old = iter(range(old_start, old_start + old_count))
            new = iter(range(new_start, new_start + new_count))
            kind, in_hunk, is_counted, lines_left = "hunk", True, bool(hunk), old_count + new_count
        else:
            is_prose = is_counted and line[0] not in "+- \\\r\n"
            if lines_left <= 0 and (is_prose or _SIGNATURE.match(line + following)):
                in_hunk = False
            kind = _KINDS.get(line[0], "same") if in_hunk else "message"
        in_old, in_new = kind in ("same", "removed"), kind in ("same", "added")
        lines_left -= in_old + in_new
        yield kind, next(old, "") if in_old else "", next(new, "") if in_new else "", line
