"""Which of an approval's files a text means, by a name or an id as someone wrote it."""

import re
from collections.abc import Callable
from unicodedata import normalize
from urllib.parse import unquote

from approvals.characters import spell_out
from approvals.models.files import FileBody
from approvals.search import plainest

_PREFIX = re.compile(r"\A(?:attachment:(?://| *))?(?:\./)?", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:[a-z]+:)?//|data:", re.IGNORECASE)
# The strictest first, so that `a.jpg` and `A.jpg` can each be named.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda name: normalize("NFC", name),
    lambda name: normalize("NFC", name.casefold()),
    lambda name: " ".join(plainest(name).split()),
)


def meant_by(written: str, files: list[FileBody]) -> list[FileBody]:
    """More than one if it is ambiguous. `written` has its hidden characters spelled out."""
    typed = _PREFIX.sub("", written)
    for spelling in _SPELLINGS:
        for name in (typed, spell_out(unquote(typed))):
            id, wanted = name.lower().replace("-", ""), spelling(name)
            found = [f for f in files if id == f["id"] or wanted == spelling(spell_out(f["name"]))]
            if found:
                return found
    return []


def is_an_address(written: str) -> bool:
    return bool(_ADDRESS.match(_PREFIX.sub("", written)))
