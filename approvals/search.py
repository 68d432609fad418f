"""Matching what someone types into a search box, alike on SQLite and PostgreSQL.

Letter case and accents do not count. Neither database can be relied on to ignore them, so each
term becomes a regular expression that lists the spellings of its letters. That needs no extension,
and no copy of the stored text.
"""

import re
from collections import defaultdict
from functools import cache
from typing import Any
from unicodedata import normalize
from uuid import UUID

from django.db import models
from django.db.models import Q

# PostgreSQL keeps 32 compiled expressions, and would compile any more again for every row.
MOST_TERMS = 30

_QUOTES = '"“”„«»'
_TERM = re.compile(f"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]|([^\\s{_QUOTES}]+)")
_ID = re.compile(r"(?:[^\s?#]*/)?([0-9a-f]{32})(?:[?#/]\S*)?")
_ACCENT = "[\u0300-\u036f]"
_SPACES = "[ \t\r\n\u00a0\u202f\u3000]+"
# Unicode does not take these apart into a letter and an accent.
_PLAINER = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"}
)


def matching(typed: str, *columns: str) -> Q:
    """Rows that have every word and quoted phrase, each in any of the columns."""
    return Q(*(mentioning(term, *columns) for term in terms(typed)))


def mentioning(term: str, *columns: str) -> Q:
    return Q(*((f"{column}__mentions", term) for column in columns), _connector=Q.OR)


def terms(typed: str) -> list[str]:
    """The quoted phrases, and the other words without the signs around them, as in `#1042,`."""
    typed = " ".join(typed.replace("\0", " ").split())
    found = (
        phrase.strip() or word.lstrip("#'([").rstrip("',.;:?!)]") or word
        for phrase, word in _TERM.findall(typed)
    )
    return [*dict.fromkeys(filter(None, found))][:MOST_TERMS] or typed.split()[:1]


def id_in(term: str) -> UUID | None:
    """The id of an approval or a run, by itself or in a link to its page."""
    named = _ID.fullmatch(term.strip().lower().replace("-", ""))
    return UUID(named[1]) if named else None


@models.CharField.register_lookup
@models.TextField.register_lookup
class Mentions(models.Lookup):
    """`title__mentions="emile"` finds "Refund to Émile". It reads every row that it is given."""

    lookup_name = "mentions"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} ~ %s", [*params, _pattern(self.rhs)]

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """REGEXP calls Python, so SQLite first rules out the ASCII text that cannot match."""
        column, params = self.process_lhs(compiler, connection)
        is_not_ascii = f"length({column}) < length(CAST({column} AS BLOB))"
        longest_word = max(plainest(self.rhs).split(), key=len, default="")
        return (
            f"(({is_not_ascii} OR instr(lower({column}), %s)) AND {column} REGEXP %s)",
            [*params, *params, *params, longest_word, *params, _pattern(self.rhs)],
        )


def plainest(text: str) -> str:
    bare = re.sub(_ACCENT, "", normalize("NFD", text.casefold()))
    return normalize("NFC", bare).translate(_PLAINER)


@cache
def _spellings() -> dict[str, str]:
    """For a plain letter, or a pair such as "ss", the other characters that stand for it."""
    spellings: dict[str, str] = defaultdict(str)
    # Later characters have no accents, and only those of a few rare scripts have another case.
    for character in map(chr, range(0x10000)):
        if (plain := plainest(character)) not in ("", character):
            spellings[plain] += character
    return dict(spellings)


def _pattern(term: str) -> str:
    """Its choices never overlap, so matching cannot take exponential time."""
    pieces = re.findall(r"\s+|ss|ae|oe|.", plainest(term))
    return "|".join(filter(None, [re.escape(term), "".join(map(_any_spelling, pieces))]))


def _any_spelling(piece: str) -> str:
    if piece.isspace():
        return _SPACES
    others = re.escape(_spellings().get(piece, ""))
    if len(piece) == 1:
        return f"[{re.escape(piece)}{others}]{_ACCENT}*"
    return f"(?:{''.join(map(_any_spelling, piece))}|[{others}])"
