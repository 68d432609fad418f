"""The permanent name that Waypost gives to a new person or group, from the directory's name."""

import re
import secrets
import unicodedata
from collections.abc import Callable

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from approvals import jsontext
from approvals.documents import fold
from approvals.models import Ask, Group, NamedPolicy, Person
from approvals.policy.names import read_name

# Leaves room for a number, and is short enough to type into a policy.
_LONGEST_STEM = 60
_MOST_NUMBERED = 9


def key(name: str) -> str:
    """The `name_key` of a record that has this name in the directory."""
    return jsontext.digest(" ".join(fold(name).split()))[-64:]


def as_written(name: str) -> str | None:
    """The name as a policy would spell it, if a policy can."""
    try:
        return read_name(name)
    except ValueError:
        return None


def for_person(user_name: str) -> str:
    """Never a whole address: nobody else could be given that address afterwards."""

    def exists(name: str) -> bool:
        return Person.objects.filter(Q(username=name) | Q(email=name)).exists()

    written = None if "@" in user_name else as_written(user_name)
    if written and not exists(written):
        return written
    # Entra names a guest `NAME_THEIR.DOMAIN#EXT#@OUR.DOMAIN`.
    local = re.split("@|#ext#", fold(user_name))[0]
    return _make_up("user", _stem(local, "-") or "person", exists)


def for_group(display_name: str) -> str:
    def exists(name: str) -> bool:
        return Group.objects.filter(name=name).exists()

    written = as_written(display_name)
    if written and not exists(written):
        return written
    return _make_up("group", _stem(fold(display_name), " ") or "group", exists)


def _stem(text: str, gap: str) -> str:
    # A name cannot hold a combining mark, and a gap in its place would split the word.
    letters = "".join(each for each in text if not unicodedata.category(each).startswith("M"))
    words = gap.join(re.findall(r"\w[\w.+'-]*", letters))
    return read_name(words[:_LONGEST_STEM]) if words else ""


def _make_up(kind: str, stem: str, exists: Callable[[str], bool]) -> str:
    """A policy may be written before its group arrives, but it cannot mean a name made up here."""
    for name in (stem, *(f"{stem}-{number}" for number in range(2, _MOST_NUMBERED + 1))):
        if not exists(name) and not _is_mentioned(f"{kind}:{name}"):
            return name
    # Counting on would make each namesake slower than the one before.
    return f"{stem}-{secrets.token_hex(4)}"


def _is_mentioned(reviewer: str) -> bool:
    policies = NamedPolicy.objects.annotate(stored=Cast("rules", TextField()))
    return (
        Ask.objects.filter(reviewer=reviewer).exists()
        or policies.filter(stored__contains=jsontext.dumps(reviewer)).exists()
    )
