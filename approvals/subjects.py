"""Subjects: a service's names for the people whom an approval or a run is about."""

import re
from typing import Annotated
from unicodedata import normalize

from pydantic import AfterValidator, Field

from approvals.documents import Storable

MOST_SUBJECTS = 20
LONGEST_SUBJECT = 200

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


def spelling_of(text: str) -> str:
    """The one spelling by which a subject is found. Stored links depend on it, so never change it.

    It ignores letter case, spare spaces, invisible characters and variant forms of letters.
    """
    folded = normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    return re.sub(" ?: ?", ":", " ".join(normalize("NFKC", folded).split()))


def read_subject(text: str) -> str:
    # The first test spares a long text the second.
    if len(text := text.strip()) > LONGEST_SUBJECT or len(spelling_of(text)) > LONGEST_SUBJECT:
        raise ValueError(f"Must be at most {LONGEST_SUBJECT} characters long.")
    if not spelling_of(text):
        raise ValueError("Must not be blank.")
    return text


def each_once(subjects: tuple[str, ...]) -> tuple[str, ...]:
    first = dict[str, str]()
    for each in subjects:
        first.setdefault(spelling_of(each), each)
    return tuple(first.values())


Subjects = Annotated[
    tuple[Annotated[str, Storable, AfterValidator(read_subject)], ...],
    Field(max_length=MOST_SUBJECTS),
    AfterValidator(each_once),
]
